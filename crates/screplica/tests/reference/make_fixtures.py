"""Write the .h5ad fixtures beside this script: one study's counts, saved in several ways."""

from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

HERE = Path(__file__).parent
COUNTS = (
    np.random.default_rng(0).poisson(np.linspace(0.5, 6, 10), (12, 10)).astype("f4")
)
NORMALIZED = COUNTS / COUNTS.sum(1, keepdims=True) * 1e4
LOGS = np.log1p(NORMALIZED)
SCALED = (LOGS - LOGS.mean(0)) / LOGS.std(0)


def write(name: str, main: Any, raw: Any = None, **layers: Any) -> None:
    cells = pd.DataFrame(index=[f"cell{cell}" for cell in range(12)])
    cells["total"] = COUNTS.sum(1)

    def genes(matrix: Any) -> Any:
        return pd.DataFrame(index=[f"gene{gene}" for gene in range(matrix.shape[1])])

    data = ad.AnnData(main, obs=cells, var=genes(main), layers=layers)
    if raw is not None:
        data.raw = ad.AnnData(raw, obs=cells, var=genes(raw))
    data.write_h5ad(HERE / f"{name}.h5ad")


def spoiled(value: float) -> Any:
    counts = COUNTS.copy()
    counts[3, 7] = value
    return counts


write(
    "counts_in_x",
    COUNTS,
    spliced=COUNTS // 2,
    nan=spoiled(np.nan),
    negative=spoiled(-1),
)
write("counts_in_raw", SCALED[:, :4], raw=sparse.csr_matrix(COUNTS), logs=LOGS[:, :4])
write("copied_counts", LOGS, raw=sparse.csc_matrix(COUNTS), counts=COUNTS)
write("rival_counts", LOGS, counts=COUNTS, spliced=COUNTS // 2)
write("no_counts", SCALED, normalized=NORMALIZED, logcounts=np.log2(1 + NORMALIZED))

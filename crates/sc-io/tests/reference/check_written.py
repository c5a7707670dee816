"""Check that anndata opens, without warnings, the files that the writer's test leaves.

Usage: SCREPLICA_KEEP_DIR=DIR cargo test -p sc-io --test files writing; check_written.py DIR
"""

import sys
import warnings
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

warnings.simplefilter("error")
COUNTS = np.array(
    [[(c * 7 + g * 3) % 5 * (c != 2) for g in range(4)] for c in range(6)]
)
for name in ["plain", "gzip"]:
    data = ad.read_h5ad(Path(sys.argv[1]) / f"{name}.h5ad")
    assert np.array_equal(data.X.toarray(), COUNTS)
    assert list(data.var_names) == ["CD3E", "MS4A1", "LYZ", "NKG7"]
    assert list(data.obs["category"].cat.categories) == ["NA", "1", "01", "é", "unused"]
    assert data.obs["flag"].dtype == bool
    assert data.obs["maybe"].tolist()[:3] == [True, pd.NA, False]
    assert data.obs["age"].tolist()[:3] == [30, pd.NA, 50]
    assert np.array_equal(data.obsm["X_pca"], COUNTS[:, :2])
    assert np.array_equal(data.varm["PCs"], COUNTS.T)
    long = ad.read_h5ad(Path(sys.argv[1]) / f"long_{name}.h5ad")
    cells, genes = np.indices(long.shape)
    assert np.array_equal(long.X.toarray(), (cells * 7 + genes * 3) % 5 * (cells != 2))
print("anndata opens every written file")

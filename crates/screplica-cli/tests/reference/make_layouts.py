"""Write layouts.h5ad: one small study stored dense, as CSR, as CSC and with unsorted indices."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

generator = np.random.default_rng(1)
donors = np.repeat(np.arange(8), 12)
means = generator.gamma(1.0, 1.5, 60) * generator.lognormal(0, 0.2, (8, 60))
means[::2, :6] *= 4
counts = generator.poisson(means[donors]).astype(np.float32)

unsorted = sparse.csr_matrix(counts)
for start, end in zip(unsorted.indptr[:-1], unsorted.indptr[1:], strict=True):
    order = start + generator.permutation(end - start)
    unsorted.indices[start:end] = unsorted.indices[order]
    unsorted.data[start:end] = unsorted.data[order]

cells = pd.DataFrame(
    {
        "donor": [f"d{donor}" for donor in donors],
        "condition": np.where(donors % 2 == 0, "case", "control"),
    },
    index=[f"c{cell}" for cell in range(len(donors))],
)
layers = {
    "csr": sparse.csr_matrix(counts),
    "csc": sparse.csc_matrix(counts.astype(np.int32)),
    "unsorted": unsorted,
}
anndata.AnnData(counts, obs=cells, layers=layers).write_h5ad(
    Path(__file__).with_name("layouts.h5ad"), compression="gzip"
)

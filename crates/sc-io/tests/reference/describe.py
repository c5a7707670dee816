"""Print what anndata reads from the reference .h5ad files, as anndata_reads.tsv.

Usage: describe.py REFERENCE_DIR > anndata_reads.tsv
"""

import sys
from pathlib import Path

import anndata as ad
import numpy as np
from scipy import sparse

root = Path(sys.argv[1])
print("file", "element", "summary", sep="\t")
for path in sorted(root.glob("**/*.h5ad")):
    data = ad.read_h5ad(path)
    file = path.relative_to(root)
    matrices = {"X": data.X, "raw": data.raw.X if data.raw else None}
    matrices |= {f"layers/{name}": layer for name, layer in data.layers.items() if name}
    for name, matrix in matrices.items():
        if matrix is not None:
            entries = sparse.coo_matrix(matrix)
            weights = (entries.row % 7 + 1) * (entries.col % 11 + 1)
            total = np.abs(entries.data.astype("f8")) @ weights
            print(file, name, "{} x {}: {:.2f}".format(*matrix.shape, total), sep="\t")
    print(file, "ids", f"{data.obs_names[0]} to {data.obs_names[-1]}", sep="\t")
    for name, column in data.obs.items():
        summary = f"{column.nunique()} distinct, {column.isna().sum()} missing"
        if column.dtype in ("category", "object"):
            summary += f", last {column.dropna().iloc[-1]}"
        print(file, f"obs/{name}", summary, sep="\t")

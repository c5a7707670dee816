"""The peer's first step: sum an .h5ad's counts by cell type and donor, for edger.R."""

import sys
from pathlib import Path

import anndata
import numpy as np
from scipy import sparse

data, out = anndata.read_h5ad(sys.argv[1]), Path(sys.argv[2])
samples = data.obs.groupby(["cell_type", "donor", "condition"], observed=True)
cells = np.arange(data.n_obs, dtype=np.int32)
members = (samples.ngroup().to_numpy(np.int32), cells)
indicator = sparse.csr_matrix((np.ones(data.n_obs, data.X.dtype), members))

(indicator @ data.X).toarray().astype(np.int32).tofile(out / "counts.bin")
samples.size().rename("cells").to_csv(out / "samples.csv")
(out / "genes.txt").write_text("\n".join(data.var_names) + "\n")

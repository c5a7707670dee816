"""The simplest integration: give every batch the same mean. Usage: INPUT OUTPUT."""

import sys

import anndata
import pandas as pd

cells = anndata.read_h5ad(sys.argv[1])
components = pd.DataFrame(cells.obsm["X_pca"], index=cells.obs_names)
means = components.groupby(cells.obs["batch"], observed=True).transform("mean")
(components - means).to_csv(sys.argv[2], sep="\t")

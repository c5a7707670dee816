"""The peers of the `integration` benchmark. Usage: PEER INPUT OUTPUT SEED [SECONDS_FILE]."""

import os
import sys
import time
from pathlib import Path

import anndata
import numpy as np
import pandas as pd


def harmony(cells: anndata.AnnData, seed: int) -> np.ndarray:
    import harmonypy

    return harmonypy.run_harmony(
        cells.obsm["X_pca"],
        cells.obs,
        "batch",
        random_state=seed,
        verbose=False,
        ncores=2,
    ).Z_corr


def mnn(cells: anndata.AnnData, seed: int) -> np.ndarray:
    os.environ["NUMBA_DISABLE_JIT"] = "1"  # Today's numba cannot compile mnnpy.
    import mnnpy

    class Tree(mnnpy.utils.cKDTree):
        """Takes the `n_jobs` that SciPy has since renamed."""

        def query(self, x: np.ndarray, k: int, n_jobs: int) -> tuple:
            return super().query(x, k)

    mnnpy.utils.cKDTree = Tree
    mnnpy.settings.normalization = "single"
    components = np.asarray(cells.obsm["X_pca"], dtype=np.float32)
    batch = cells.obs["batch"]
    rows = [np.flatnonzero(batch == name) for name in batch.value_counts().index]
    corrected = mnnpy.mnn_correct(
        *(components[own] for own in rows),
        var_index=list(range(components.shape[1])),
        n_jobs=1,
    )[0]
    return corrected[np.argsort(np.concatenate(rows))]


def pseudotime(cells: anndata.AnnData, seed: int) -> np.ndarray:
    import scanpy

    scanpy.pp.neighbors(cells, n_neighbors=15, use_rep="X_pca", random_state=seed)
    scanpy.tl.diffmap(cells)
    cells.uns["iroot"] = 0
    scanpy.tl.dpt(cells)
    return cells.obs[["dpt_pseudotime"]].to_numpy()


def main() -> None:
    name, source, target, seed, *seconds_file = sys.argv[1:]
    peer = {"harmony": harmony, "mnn": mnn, "pseudotime": pseudotime}[name]
    cells = anndata.read_h5ad(source)
    if seconds_file:
        peer(cells[::100].copy(), 0)  # Imports are not timed.
    start = time.perf_counter()
    embedding = peer(cells, int(seed))
    for path in seconds_file:
        Path(path).write_text(str(time.perf_counter() - start))
    pd.DataFrame(embedding, index=cells.obs_names).to_csv(target, sep="\t")


if __name__ == "__main__":
    main()

"""Writes trajectory.tsv: cells along a noisy curve, and scanpy's pseudotime from the first."""

from pathlib import Path

import anndata
import numpy as np
import scanpy

generator = np.random.default_rng(1)
time = np.sort(generator.beta(1.5, 1.0, 300))
curve = np.column_stack([4 * time, np.sin(5 * time), np.cos(3 * time), 0 * time])
points = (curve + generator.normal(0, 0.3, curve.shape)).round(3)

cells = anndata.AnnData(points)
scanpy.pp.neighbors(cells, n_neighbors=15, use_rep="X")
scanpy.tl.diffmap(cells)
cells.uns["iroot"] = 0
scanpy.tl.dpt(cells)
np.savetxt(
    Path(__file__).with_suffix(".tsv"),
    np.column_stack([points, cells.obs["dpt_pseudotime"]]),
    fmt="%.5g",
    delimiter="\t",
    header="x1\tx2\tx3\tx4\tpseudotime",
    comments="",
)

"""harmonypy as an external method of `screplica imbalance`.

    screplica imbalance run DATA --batch batch \\
        --external 'harmonypy=python examples/harmonypy_method.py {input} {output} {seed} {strength}'

It needs `pip install anndata harmonypy`. To plug in another method, change `integrate`.
"""

import argparse

import anndata
import harmonypy
import numpy as np
import pandas as pd


def integrate(cells: anndata.AnnData, seed: int, strength: float) -> np.ndarray:
    """Cells x dimensions, in the order of `cells`. The counts are in `cells.X`."""
    fit = harmonypy.run_harmony(
        cells.obsm["X_pca"],
        cells.obs,
        "batch",
        theta=2 * strength,
        alpha=0.2 / strength,
        random_state=seed,
        verbose=False,
        ncores=1,  # screplica starts one command for each of its threads.
    )
    return fit.Z_corr


def main() -> None:
    parser = argparse.ArgumentParser(description="Integrate one .h5ad with harmonypy.")
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("strength", type=float, nargs="?", default=1.0)
    args = parser.parse_args()

    cells = anndata.read_h5ad(args.input)
    embedding = integrate(cells, args.seed, args.strength)
    pd.DataFrame(embedding, index=cells.obs_names).to_csv(args.output, sep="\t")


if __name__ == "__main__":
    main()

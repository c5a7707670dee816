"""Time reading 100,000 cells x 20,000 genes with screplica and with anndata.

Usage: read_speed.py BINARY FOLDER. The files (3 GB) are made in FOLDER if they are not there.
screplica is timed as a whole process; anndata's `read_h5ad` alone, without its imports.
"""

import subprocess
import sys
import time
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

N_CELLS, N_GENES, N_DISTINCT, N_RUNS = 100_000, 20_000, 2_000, 3
PEER = """
import sys, time, anndata
start = time.perf_counter()
data = anndata.read_h5ad(sys.argv[1])
print(time.perf_counter() - start, int(data.X.data.sum(dtype="f8")))
"""


def make(folder: Path) -> None:
    """Cells repeat, but much further apart than a compressor looks."""
    generator = np.random.default_rng(0)
    means = generator.lognormal(-4.05, 1.9, N_GENES)
    distinct = sparse.csr_matrix(
        generator.poisson(means, (N_DISTINCT, N_GENES)), dtype="f4"
    )
    counts = sparse.vstack([distinct] * (N_CELLS // N_DISTINCT), format="csr")
    donors = pd.Categorical(generator.integers(40, size=N_CELLS).astype(str))
    cells = pd.DataFrame(
        {"donor": donors}, index=[f"cell{cell}" for cell in range(N_CELLS)]
    )
    data = ad.AnnData(counts, obs=cells)
    data.write_h5ad(folder / "csr.h5ad")
    data.write_h5ad(folder / "csr_lzf.h5ad", compression="lzf")
    data.write_h5ad(folder / "csr_gzip.h5ad", compression="gzip")
    data.X = counts.tocsc()
    data.write_h5ad(folder / "csc.h5ad")
    print(f"{counts.nnz:,} stored values")


def measure(*command: str | Path) -> tuple[float, float, list[str]]:
    """Seconds, peak megabytes and the words printed."""
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command],
        capture_output=True,
        text=True,
        check=True,
    )
    return (
        time.perf_counter() - start,
        int(done.stderr.split()[-1]) / 1000,
        done.stdout.split(),
    )


def main(binary: Path, folder: Path) -> None:
    if not (folder / "csc.h5ad").exists():
        make(folder)
    print("file", "seconds", "MB", "anndata_seconds", "anndata_MB", "ratio", sep="\t")
    for name in ["csr", "csc", "csr_lzf", "csr_gzip"]:
        path = folder / f"{name}.h5ad"
        seconds, memory, (total,) = min(measure(binary, path) for _ in range(N_RUNS))
        runs = [measure(sys.executable, "-c", PEER, path) for _ in range(N_RUNS)]
        assert all(words[1] == total for _, _, words in runs)
        peer, peer_memory = min((float(words[0]), memory) for _, memory, words in runs)
        print(
            f"{name}\t{seconds:.2f}\t{memory:.0f}\t{peer:.2f}\t{peer_memory:.0f}\t{peer / seconds:.1f}"
        )
    for options in [[], ["gzip"]]:
        copy = folder / "copy.h5ad"
        seconds, memory, _ = measure(binary, folder / "csr.h5ad", copy, *options)
        print(
            " ".join(["write", *options]), f"{seconds:.2f}", f"{memory:.0f}", sep="\t"
        )
        copy.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

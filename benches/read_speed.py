"""Time reading each format with screplica and with its usual Python reader.

Usage: read_speed.py SUM_COUNTS FOLDER [CASE...]. Files (5 GB) are made in FOLDER if they are not
there. screplica is timed as a whole process that sums the counts; the peer as its one reading call.
"""

import gzip
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import scanpy as sc
from scipy import io, sparse

N_GENES, N_DISTINCT = 20_000, 1_000
GENES = [f"gene{gene}" for gene in range(N_GENES)]


@cache
def distinct() -> sparse.csr_matrix:
    """About 1,300 values a cell. Cells repeat, but further apart than a compressor looks."""
    generator = np.random.default_rng(0)
    means = generator.lognormal(-4.05, 1.9, N_GENES)
    counts = generator.poisson(means, (N_DISTINCT, N_GENES))
    return sparse.csr_matrix(counts, dtype="f4")


def study(n_cells: int, layout: str = "csr") -> ad.AnnData:
    counts = sparse.vstack([distinct()] * (n_cells // N_DISTINCT), format="csr")
    cells = pd.DataFrame(index=[f"cell{cell}" for cell in range(n_cells)])
    return ad.AnnData(counts.asformat(layout), cells, pd.DataFrame(index=GENES))


def write_gzipped(path: Path, n_cells: int) -> None:
    """Compresses one period of chunks and repeats it, so that a billion values take seconds."""
    period, n_repeats = distinct().copy(), n_cells // N_DISTINCT
    length = period.nnz // 8
    period.data[8 * length :] = 0
    period.eliminate_zeros()
    cells = pd.DataFrame(index=[f"cell{cell}" for cell in range(n_cells)])
    ad.AnnData(obs=cells, var=pd.DataFrame(index=GENES)).write_h5ad(path)
    with h5py.File(path, "r+") as file:
        group = file.create_group("X")
        group.attrs["encoding-type"] = "csr_matrix"
        group.attrs["encoding-version"] = "0.1.0"
        group.attrs["shape"] = (n_cells, N_GENES)
        lengths = np.tile(np.diff(period.indptr), n_repeats)
        group["indptr"] = np.r_[0, np.cumsum(lengths, dtype="i8")]
        for name, values in [("data", period.data), ("indices", period.indices)]:
            shape = (period.nnz * n_repeats,)
            array = group.create_dataset(
                name, shape, values.dtype, chunks=(length,), compression="gzip"
            )
            chunks = [zlib.compress(part.tobytes(), 4) for part in np.split(values, 8)]
            for index in range(8 * n_repeats):
                array.id.write_direct_chunk((index * length,), chunks[index % 8])
    total = int(period.data.sum(dtype="f8")) * n_repeats
    print(f"{path.name}: {shape[0]:,} values, sum {total}", file=sys.stderr)


def write_zarr(path: Path, version: int) -> None:
    ad.settings.zarr_write_format = version
    study(20_000).write_zarr(path)


def write_market(path: Path) -> None:
    data = study(10_000)
    path.mkdir()
    with gzip.open(path / "matrix.mtx.gz", "wb", compresslevel=1) as file:
        io.mmwrite(file, data.X.T.astype("i4"))
    features = [f"{gene}\t{gene}\tGene Expression" for gene in GENES]
    for name, lines in [("features", features), ("barcodes", data.obs_names)]:
        (path / f"{name}.tsv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))


def write_csv(path: Path) -> None:
    columns = study(2_000).X.T.astype("i4").toarray()
    with path.open("w") as file:
        print("gene", *[f"cell{cell}" for cell in range(2_000)], sep=",", file=file)
        for gene, counts in zip(GENES, columns):
            print(gene, ",".join(map(str, counts.tolist())), sep=",", file=file)


Reader = Callable[[Path], Any]
CASES: dict[str, tuple[Callable[[Path], None], Reader | None]] = {
    "csr.h5ad": (lambda path: study(100_000).write_h5ad(path), ad.read_h5ad),
    "csc.h5ad": (lambda path: study(20_000, "csc").write_h5ad(path), ad.read_h5ad),
    "gzip.h5ad": (partial(write_gzipped, n_cells=100_000), ad.read_h5ad),
    "v2.zarr": (partial(write_zarr, version=2), ad.read_zarr),
    "v3.zarr": (partial(write_zarr, version=3), ad.read_zarr),
    "10x": (write_market, sc.read_10x_mtx),
    "genes.csv": (write_csv, partial(pd.read_csv, index_col=0)),
    "million.h5ad": (partial(write_gzipped, n_cells=1_000_000), None),
}


def measure(binary: Path, path: Path, peer: Reader | None) -> None:
    command = ["/usr/bin/time", "-f", "%U %S %M", str(binary), str(path)]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - start
    user, system, kilobytes = map(float, done.stderr.split())
    row = [seconds, user + system, kilobytes / 1000]
    if peer:
        start = time.perf_counter()
        data = peer(path)
        peer_seconds = time.perf_counter() - start
        values = data.X.data if isinstance(data, ad.AnnData) else data.to_numpy()
        assert values.sum(dtype="f8") == int(done.stdout)
        row += [peer_seconds, peer_seconds / seconds]
    print(path.name, done.stdout.strip(), *[f"{x:.2f}" for x in row], sep="\t")


if __name__ == "__main__":
    binary, folder, *names = map(Path, sys.argv[1:])
    print("file\tsum\tseconds\tcpu_seconds\tMB\tpeer_seconds\tratio")
    for name in names or map(Path, CASES):
        write, peer = CASES[str(name)]
        if not (folder / name).exists():
            write(folder / name)
        measure(binary, folder / name, peer)

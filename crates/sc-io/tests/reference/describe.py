"""Print what anndata or scanpy reads from the reference files, as anndata_reads.tsv.

Usage: describe.py REFERENCE_DIR > anndata_reads.tsv
"""

import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
import zarr
from scipy import sparse


def read_market(folder: Path) -> ad.AnnData:
    """scanpy wants version 3 gzipped."""
    with tempfile.TemporaryDirectory() as copy:
        for file in filter(Path.is_file, folder.iterdir()):
            if (folder / "features.tsv").exists():
                Path(copy, f"{file.name}.gz").write_bytes(
                    gzip.compress(file.read_bytes())
                )
            else:
                shutil.copy(file, copy)
        return sc.read_10x_mtx(copy, make_unique=False)


def read_all(root: Path) -> Iterator[tuple[Path, str, ad.AnnData]]:
    for path in sorted(root.glob("**/*")):
        if path.suffix == ".h5ad":
            yield path, "", ad.read_h5ad(path)
        elif path.name.endswith(".zarr.zip"):
            with tempfile.TemporaryDirectory() as folder:
                shutil.unpack_archive(path, folder)
                # One store keeps records in `uns` of a kind that zarr 3.1 cannot read.
                shutil.rmtree(Path(folder, "uns"), ignore_errors=True)
                root_group = zarr.open_group(folder, use_consolidated=False)
                yield path, "", ad.read_zarr(root_group)
        elif path.name == "multiple_genomes.h5":
            for genome in ["another_genome", "hg19_chr21"]:
                yield path, genome, sc.read_10x_h5(path, genome=genome)
        elif path.suffix == ".h5":
            yield path, "", sc.read_10x_h5(path)
        elif path.suffix == ".loom":
            yield path, "", ad.io.read_loom(path, validate=False)
        elif path.name.startswith("matrix.mtx"):
            yield path.parent, "", read_market(path.parent)


def checksum(texts: Iterable[str]) -> str:
    return f"crc {zlib.crc32(chr(10).join(texts).encode())}"


def describe(data: ad.AnnData) -> Iterator[tuple[str, str]]:
    matrices = {"X": data.X, "raw": data.raw.X if data.raw else None}
    matrices |= {f"layers/{name}": layer for name, layer in data.layers.items() if name}
    matrices.pop("layers/matrix", None)
    yield "ids", checksum(data.obs_names)
    for name, matrix in matrices.items():
        if matrix is not None and matrix.shape[1] == 0:
            yield name, "no genes"
        elif matrix is not None:
            entries = sparse.coo_matrix(matrix)
            weights = (entries.row % 7 + 1) * (entries.col % 11 + 1)
            total = np.abs(entries.data.astype("f8")) @ weights
            genes = checksum((data.raw if name == "raw" else data).var_names)
            yield name, "{} x {}: {:.2f}, {}".format(*matrix.shape, total, genes)
    for name, column in data.obs.items():
        summary = f"{column.nunique()} distinct, {column.isna().sum()} missing"
        if not pd.api.types.is_numeric_dtype(column):
            summary += ", " + checksum(map(str, column.dropna()))
        yield f"obs/{name}", summary


if __name__ == "__main__":
    root = Path(sys.argv[1])
    print("file", "genome", "element", "summary", sep="\t")
    for path, genome, data in read_all(root):
        for element, summary in describe(data):
            print(path.relative_to(root), genome, element, summary, sep="\t")

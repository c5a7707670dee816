"""Write the same small matrix in every binary format, into formats/ beside this script.

Needs anndata 0.13, zarr 3, loompy, hdf5plugin and openpyxl.
"""

import datetime
import shutil
import tempfile
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import hdf5plugin
import loompy
import numpy as np
import openpyxl
import pandas as pd
import zarr
from make_fixtures import CELLS, COUNTS, GENES
from scipy import sparse

HERE = Path(__file__).parent / "formats"
DONORS = ["é", "b", "é", "b", "é", "b"]


def study() -> ad.AnnData:
    obs = pd.DataFrame(
        {"donor": pd.Categorical(DONORS), "age": np.arange(6), "ill": [True] * 6},
        index=CELLS,
    )
    layers = {"dense": COUNTS.astype("u2"), "csc": sparse.csc_matrix(COUNTS)}
    counts = sparse.csr_matrix(COUNTS.astype("f4"))
    return ad.AnnData(counts, obs, pd.DataFrame(index=GENES), layers=layers)


def stores() -> None:
    """With anndata's defaults, and a dense layer for each other codec and layout."""
    codecs = zarr.codecs
    version_2: dict[str, dict[str, Any]] = {
        "zlib": {"compressors": {"id": "zlib", "level": 1}, "order": "F"},
        "zstd": {"compressors": {"id": "zstd", "level": 1}},
        "plain": {"compressors": None},
    }
    version_3: dict[str, dict[str, Any]] = {
        "gzip": {"compressors": codecs.GzipCodec()},
        "blosc": {"compressors": codecs.BloscCodec(shuffle="bitshuffle")},
        "shards": {"shards": (8, 6)},
    }
    for version, layers in [(2, version_2), (3, version_3)]:
        ad.settings.zarr_write_format = version
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "study.zarr"
            study().write_zarr(path)
            root = zarr.open_group(path, use_consolidated=False)
            for name, options in layers.items():
                values = COUNTS.astype(">i4" if name == "plain" else "f8")
                root["layers"].create_array(name, data=values, chunks=(4, 3), **options)
            root["obs"].create_array("fixed", data=np.array(DONORS, dtype="U3"))
            root["obs"].attrs["column-order"] = ["donor", "age", "ill", "fixed"]
            where = (path, ".") if version == 3 else (folder, "study.zarr")
            shutil.make_archive(str(HERE / f"v{version}.zarr"), "zip", *where)


def old_h5ad() -> None:
    """The layout of anndata 0.5 and 0.6, which no longer install."""
    fields = [("index", "S5"), ("donor", "i1"), ("age", ">i8"), ("ill", "?")]
    cells = [(cell, at % 2, at, True) for at, cell in enumerate(CELLS)]
    with h5py.File(HERE / "records.h5ad", "w") as file:
        file["X"] = COUNTS
        file["obs"] = np.array(cells, dtype=fields)
        file["uns/donor_categories"] = np.array(["é".encode(), b"b"])
        for place in ["var", "raw.var"]:
            file[place] = np.array([(gene,) for gene in GENES], dtype=[("index", "S5")])
        raw = write_sparse(file, "raw.X", COUNTS)
        raw.attrs.update({"h5sparse_format": "csr", "h5sparse_shape": COUNTS.shape})


def write_sparse(file: h5py.File, place: str, counts: np.ndarray) -> h5py.Group:
    matrix = sparse.csr_matrix(counts)
    for part in ["data", "indices", "indptr"]:
        file[f"{place}/{part}"] = getattr(matrix, part)
    return file[place]


def tenx() -> None:
    def write(file: h5py.File, place: str, counts: np.ndarray, **texts: Any) -> None:
        group = write_sparse(file, place, counts)
        group["shape"] = counts.shape[::-1]
        for name, values in {"barcodes": CELLS, **texts}.items():
            group[name.replace("__", "/")] = np.array(values, dtype="S")

    ids = [f"ENSG{gene}" for gene in range(4)]
    with h5py.File(HERE / "tenx2.h5", "w") as file:
        write(file, "hg19", COUNTS, gene_names=GENES, genes=ids)
        write(file, "mm10", COUNTS[:, :1], gene_names=["Xist"], genes=["ENSMUSG0"])
    with h5py.File(HERE / "tenx3.h5", "w") as file:
        write(
            file,
            "matrix",
            np.c_[np.full(6, 99), COUNTS, np.arange(6)],
            features__name=["CD3", *GENES, "Xist"],
            features__id=["CD3", *ids, "ENSMUSG0"],
            features__feature_type=["Antibody Capture", *["Gene Expression"] * 5],
            features__genome=["", *["hg19"] * 4, "mm10"],
        )


def loom() -> None:
    path = HERE / "study.loom"
    donors = np.array([name.encode("ascii", "xmlcharrefreplace") for name in DONORS])
    cells = {"CellID": CELLS, "age": np.arange(6), "umap": np.zeros((6, 2))}
    loompy.create(
        str(path), {"": COUNTS.T, "spliced": COUNTS.T}, {"Gene": GENES}, cells
    )
    with h5py.File(path, "r+") as file:
        file["col_attrs/donor"] = donors


def workbooks() -> None:
    tables: dict[str, list[list[Any]]] = {
        "matrix": [["gene", *CELLS]]
        + [[gene, *row] for gene, row in zip(GENES, COUNTS.T.tolist())],
        "labels": [
            ["Sample sheet"],
            [],
            ["donor", "arm", "age", "seen"],
            ["01", "case, early", 30.5, datetime.date(2020, 2, 1)],
            [1, None, 41, None],
        ],
    }
    for name, rows in tables.items():
        book = openpyxl.Workbook()
        book.create_sheet("empty")
        for row in rows:
            book.active.append([None, *row])
        if name == "labels":
            book.active.merge_cells("C4:C5")
        book.save(HERE / f"{name}.xlsx")
    book["empty"].append(["notes"])
    book.save(HERE / "two_sheets.xlsx")


if __name__ == "__main__":
    shutil.rmtree(HERE, ignore_errors=True)
    HERE.mkdir()
    stores()
    old_h5ad()
    tenx()
    loom()
    workbooks()
    zstd = hdf5plugin.Zstd()
    study().write_h5ad(
        HERE / "zstd.h5ad",
        compression=zstd.filter_id,
        compression_opts=zstd.filter_options,
    )

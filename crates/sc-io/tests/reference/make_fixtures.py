"""Write the .h5ad fixtures beside this script. Needs anndata 0.13 and pandas 3."""

from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

HERE = Path(__file__).parent
# The Rust tests compute the same values.
COUNTS = np.array(
    [[(c * 7 + g * 3) % 5 * (c != 2) for g in range(4)] for c in range(6)]
)
CELLS = [f"cell{c}" for c in range(6)]
GENES = ["CD3E", "MS4A1", "LYZ", "NKG7"]


def study(**slots: Any) -> ad.AnnData:
    slots.setdefault("X", sparse.csr_matrix(COUNTS.astype("f4")))
    slots.setdefault("obs", pd.DataFrame(index=CELLS))
    return ad.AnnData(var=pd.DataFrame(index=GENES), **slots)


def replace(file: h5py.Group, place: str, **arguments: Any) -> None:
    attributes = dict(file[place].attrs)
    del file[place]
    file.create_dataset(place, **arguments).attrs.update(attributes)


def layouts() -> None:
    types = ["u1", "i1", "u2", "i2", "u4", "i8", "u8", "f2", "f8", ">i4", ">f4", ">f8"]
    filters: dict[str, dict[str, Any]] = {
        "gzip": {"compression": "gzip"},
        "shuffle": {"compression": "gzip", "shuffle": True, "fletcher32": True},
        "lzf": {"compression": "lzf"},
        "chunked": {},
    }
    layers = {
        name: sparse.csr_matrix(COUNTS) for name in [*filters, "unsorted", "wide"]
    }
    layers |= {f"dense {name}": COUNTS for name in [*types, *filters]}
    data = study(layers=layers | {"csc": sparse.csc_matrix(COUNTS)})
    raw_genes = pd.DataFrame(index=["XIST", *GENES])
    data.raw = ad.AnnData(np.c_[np.arange(6), COUNTS], obs=data.obs, var=raw_genes)
    data.write_h5ad(HERE / "layouts.h5ad")
    with h5py.File(HERE / "layouts.h5ad", "r+") as file:
        layers = file["layers"]
        for name in types:
            replace(layers, f"dense {name}", data=COUNTS.astype(name))
        for name, options in filters.items():
            replace(layers, f"dense {name}", data=COUNTS, chunks=(4, 3), **options)
            for part, length in [("data", 5), ("indices", 7)]:
                place = f"{name}/{part}"
                replace(
                    layers, place, data=layers[place][:], chunks=(length,), **options
                )
        for part in ["indices", "indptr"]:
            replace(
                layers, f"wide/{part}", data=layers[f"wide/{part}"][:].astype(">i8")
            )
        for part in ["data", "indices"]:
            layers[f"unsorted/{part}"][:3] = layers[f"unsorted/{part}"][:3][::-1]


def columns() -> None:
    labels = ["01", "1", "NA", None, "é", "1"]
    obs = pd.DataFrame(
        {
            "category": pd.Categorical(
                labels, categories=["NA", "1", "01", "é", "unused"]
            ),
            "numbered": pd.Categorical([10, 2, 2, 10, None, 2]),
            "text": pd.array(labels, dtype="string"),
            "flag": [True, False] * 3,
            "maybe": pd.array([True, None, False] * 2, dtype="boolean"),
            "count": np.arange(6, dtype="u2"),
            "age": pd.array([30, None, 50] * 2, dtype="Int64"),
            "dose": np.array([0.1, np.nan, 2] * 2, dtype="f4"),
            "complex": np.arange(6) * 1j,
        },
        index=pd.Index(CELLS, name="barcode"),
    )
    study(obs=obs).write_h5ad(
        HERE / "columns.h5ad", convert_strings_to_categoricals=False
    )
    with h5py.File(HERE / "columns.h5ad") as file:
        assert file["obs/barcode"].attrs["encoding-type"] == "nullable-string-array"


def old_categories() -> None:
    """The layout of anndata 0.7, which no longer installs."""
    with h5py.File(HERE / "old_categories.h5ad", "w") as file:
        file["X"] = COUNTS
        for name, ids in [("obs", CELLS), ("var", GENES)]:
            file[f"{name}/_index"] = np.array(ids, dtype="S")
            file[name].attrs.update({"_index": "_index", "column-order": []})
        file["obs/__categories/donor"] = ["b", "a"]
        file["obs/donor"] = np.array([0, 0, 1, 1, -1, 0], dtype="i1")
        file["obs/donor"].attrs["categories"] = file["obs/__categories/donor"].ref
        file["obs"].attrs["column-order"] = ["donor"]


def damaged() -> None:
    names = [
        "nan",
        "infinite",
        "negative",
        "offsets",
        "short",
        "index",
        "shape",
        "huge",
        "chunk",
    ]
    layers = {name: sparse.csr_matrix(COUNTS.astype("f4")) for name in names}
    study(layers=layers).write_h5ad(HERE / "damaged.h5ad")
    with h5py.File(HERE / "damaged.h5ad", "r+") as file:
        layers = file["layers"]
        for name, value in [("nan", np.nan), ("infinite", np.inf), ("negative", -1)]:
            layers[f"{name}/data"][4] = value
        layers["offsets/indptr"][:3] = [0, 2, -5]
        replace(layers, "short/indices", data=layers["short/indices"][:-1])
        layers["index/indices"][4] = 9
        layers["shape"].attrs["shape"] = [10**12, 10**9]
        replace(layers, "huge/data", shape=(10**13,), dtype="f4", compression="gzip")
        values = layers["chunk/data"][:]
        replace(layers, "chunk/data", data=values, compression="gzip")
        layers["chunk/data"].id.write_direct_chunk((0,), b"not gzip")
    with h5py.File(HERE / "many_cells.h5ad", "w") as file:
        file.create_dataset(
            "obs/_index", shape=(10**10,), dtype="S8", compression="gzip"
        )


if __name__ == "__main__":
    layouts()
    columns()
    old_categories()
    damaged()

"""Writes balanced_reference.tsv from balanced-clustering 0.1.0, for the tables of scores.tsv.

Run it in this folder, after `pip install cython setuptools` and
`pip install --no-deps --ignore-requires-python balanced-clustering`.
"""

import importlib

import numpy as np
import pandas as pd

# The package predates NumPy 2, which moved these names.
vars(np)["VisibleDeprecationWarning"] = np.exceptions.VisibleDeprecationWarning
numeric = importlib.import_module("numpy.core.numeric")
vars(numeric)["ComplexWarning"] = np.exceptions.ComplexWarning
package = importlib.import_module("balanced_clustering")

NAMES = [
    "adjusted_rand_index",
    "adjusted_mutual_info",
    "homogeneity",
    "completeness",
    "v_measure",
]

with open("balanced_reference.tsv", "w") as file:
    print("table", *NAMES, sep="\t", file=file)
    for text in pd.read_csv("scores.tsv", sep="\t", dtype=str)["table"]:
        table = np.array([row.split(",") for row in text.split(";")], dtype=int)
        if 1 in table.shape:
            continue  # The package fails on these.
        labels = np.repeat(np.argwhere(table), table[table > 0], axis=0).T
        scores = [getattr(package, f"balanced_{name}")(*labels) for name in NAMES]
        print(text, *map(float, scores), sep="\t", file=file)

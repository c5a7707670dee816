"""Writes trees.tsv from SciPy and, through Rscript, R's cluster::diana. Run it in this folder."""

import subprocess

import numpy as np
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

DIANA = """
d <- scan(file("stdin"), quiet = TRUE)
d <- structure(d, Size = as.integer(ceiling(sqrt(2 * length(d)))), class = "dist")
tree <- as.hclust(cluster::diana(d))
cat(sprintf("%.17g", c(sort(tree$height), cor(cophenetic(tree), d))))
"""


def diana(distances: np.ndarray) -> list[float]:
    text = " ".join(map(str, distances))
    printed = subprocess.check_output(["Rscript", "-e", DIANA], input=text, text=True)
    return [float(x) for x in printed.split()]


rng = np.random.default_rng(1)
points = np.round(rng.normal(size=(45, 6)) + 3 * np.eye(6)[rng.integers(4, size=45)], 5)
counts = rng.poisson(rng.lognormal(0, 1, 12), (9, 12))
rows = {
    "points": points,
    "counts": counts,
    "pearson": np.corrcoef(counts),
    "spearman": stats.spearmanr(counts, axis=1).statistic,
}
for name in ["euclidean", "manhattan", "correlation"]:
    distances = pdist(points, "cityblock" if name == "manhattan" else name)
    for linkage in ["single", "complete", "average", "ward", "centroid"]:
        tree = hierarchy.linkage(distances, linkage)
        faith = hierarchy.cophenet(tree, distances)[0]
        rows[f"{name} {linkage}"] = np.append(tree[:, 2], faith)
        rows[f"{name} {linkage} order"] = hierarchy.leaves_list(tree)
        height = tree[-6:-4, 2].mean()
        rows[f"{name} {linkage} cut"] = hierarchy.fcluster(tree, height, "distance")
    rows[f"{name} diana"] = np.array(diana(distances))
with open("trees.tsv", "w") as file:
    for name, values in rows.items():
        print(name, *values.ravel(), sep="\t", file=file)

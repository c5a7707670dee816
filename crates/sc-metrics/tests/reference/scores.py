"""Writes scores.tsv and embedding.tsv from scikit-learn, SciPy and harmonypy. Run it in this folder."""

import numpy as np
import pandas as pd
from harmonypy import compute_lisi
from scipy.stats import hypergeom
from sklearn import metrics

AVERAGES = ["arithmetic", "geometric", "min", "max"]


def ordinary(table: np.ndarray) -> list[float]:
    truth, clusters = np.repeat(np.argwhere(table), table[table > 0], axis=0).T
    return [
        metrics.adjusted_rand_score(truth, clusters),
        *metrics.homogeneity_completeness_v_measure(truth, clusters),
        *(
            metrics.adjusted_mutual_info_score(truth, clusters, average_method=average)
            for average in AVERAGES
        ),
    ]


def whole(sums: np.ndarray, total: int) -> np.ndarray:
    sums = np.round(sums, 7)
    rounded = np.floor(sums).astype(int)
    order = np.lexsort((-sums, -np.round(sums - rounded, 7)))
    rounded[order[: total - rounded.sum()]] += 1
    return rounded


def balanced_ami(table: np.ndarray) -> float:
    """From the definition, with SciPy's hypergeometric probabilities."""
    if 1 in table.shape:
        return float(table.shape == (1, 1))
    n = table.sum()
    shares = table / table.sum(axis=1, keepdims=True) / len(table)
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    first, second, joint = (
        -(p[p > 0] * np.log(p[p > 0])).sum() for p in (rows, columns, shares)
    )
    expected = 0.0
    for r in whole(rows * n, n):
        for c in whole(columns * n, n):
            x = np.arange(1, min(r, c) + 1)
            expected += (x / n * np.log(n * x / (r * c))) @ hypergeom.pmf(x, n, r, c)
    return (first + second - joint - expected) / ((first + second) / 2 - expected)


rng = np.random.default_rng(1)
tables = [[[500, 0], [20, 0], [12, 488]], [[3], [2]], [[3, 2]], [[7]], [[2, 2], [2, 2]]]
for n_classes, n_clusters, scale in [(2, 2, 5), (3, 7, 2), (8, 3, 30), (12, 15, 20)]:
    for _ in range(4):
        means = rng.lognormal(0, 1.5, (n_classes, n_clusters)) * scale
        drawn = rng.poisson(means) * (rng.random(means.shape) < 0.7)
        drawn[:, 0] += 1
        drawn[0] += 1
        tables.append(drawn.tolist())
with open("scores.tsv", "w") as file:
    names = ["ari", "homogeneity", "completeness", "v_measure", *AVERAGES]
    print("table", *names, "balanced_ami", sep="\t", file=file)
    for counts in tables:
        text = ";".join(",".join(map(str, row)) for row in counts)
        scores = [*ordinary(np.array(counts)), balanced_ami(np.array(counts))]
        print(text, *map(float, scores), sep="\t", file=file)

labels = rng.choice(3, 150, p=[0.6, 0.3, 0.1])
points = np.round(rng.normal(size=(150, 3)) + 2 * np.eye(3)[labels], 3)
frame = pd.DataFrame(points, columns=["x", "y", "z"]).assign(label=labels)
frame["silhouette"] = metrics.silhouette_samples(points, labels)
frame["lisi"] = compute_lisi(points, frame, ["label"], perplexity=10)[:, 0]
frame.to_csv("embedding.tsv", sep="\t", index=False)

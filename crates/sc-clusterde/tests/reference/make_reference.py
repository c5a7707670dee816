"""Writes counts.tsv, thetas.tsv, scores.tsv and valley.tsv: inputs, and what SciPy makes of them.

Run it in this folder.
"""

import numpy as np
from scipy import optimize, stats

generator = np.random.default_rng(1)


def theta(counts: np.ndarray, size_factors: np.ndarray) -> float:
    means = size_factors * counts.sum() / size_factors.sum()

    def loss(ln_theta: float) -> float:
        value = np.exp(ln_theta)
        return -stats.nbinom.logpmf(counts, value, value / (value + means)).sum()

    found = optimize.minimize_scalar(loss, bounds=(-5, 7), method="bounded")
    return float(np.exp(found.x))


def valley(scores: np.ndarray, in_group: np.ndarray) -> float:
    scores = scores - scores.mean(0)
    gaps = scores[in_group].mean(0) - scores[~in_group].mean(0)
    along = stats.zscore(scores @ (gaps / scores.var(0)))
    residual = scores - np.outer(along, along @ scores / len(along))
    steps = np.linspace(np.median(along[~in_group]), np.median(along[in_group]), 25)
    near = np.exp(-0.5 * ((steps[:, None] - along) / 0.25) ** 2)
    heights = []
    for axis in np.linalg.svd(residual, full_matrices=False)[0].T[:3]:
        offsets = np.linspace(-3, 3, 25)[:, None] - stats.zscore(axis)
        ridge = 1 + (near @ np.exp(-0.5 * (offsets / 0.25) ** 2).T).max(1)
        left = np.maximum.accumulate(ridge)
        right = np.maximum.accumulate(ridge[::-1])[::-1]
        shares = ridge / np.minimum(left, right)
        width = np.average(np.abs(stats.zscore(axis)), weights=near[shares.argmin()])
        heights.append(shares.min() * np.clip(width, 1, np.sqrt(2)))
    return max(heights)


depths = np.exp(generator.normal(0, 0.5, 150))
levels = np.array([0.3, 1, 4, 20, 90, 700, 5000])
thetas = np.array([0.3, 1, 2, 0.7, 8, 3, 5])
counts = generator.negative_binomial(
    thetas, thetas / (thetas + np.outer(depths, levels))
)
totals = counts.sum(1)
np.savetxt("counts.tsv", counts, "%d", "\t")
np.savetxt("thetas.tsv", [theta(gene, totals) for gene in counts.T], "%.6f")

in_group = np.arange(150) < 60
scores = generator.normal(size=(150, 5)) * [1, 3, 2, 1.5, 1]
scores = (scores + np.outer(in_group, [4, 1, 0, 0, 0])).round(3)
np.savetxt("scores.tsv", scores, "%.3f", "\t")
np.savetxt("valley.tsv", [valley(scores, in_group)], "%.6f")

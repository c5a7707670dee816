"""Writes plain_tests.tsv: SciPy's p-values for the tests that fit no model."""

from pathlib import Path

import numpy as np
from scipy import stats

rng = np.random.default_rng(0)
lines = []
for m, n, tied in [(4, 7, 0), (30, 45, 0), (60, 9, 0), (6, 6, 1), (40, 90, 1)] * 3:
    if tied:
        a, b = rng.poisson(1.2, m), rng.poisson(0.6, n)
    else:
        values = (rng.permutation(m + n) - (m + n) // 2) / 4
        a, b = values[:m] + 2.125, values[m:]
    table = [[(x > 0).sum(), (x <= 0).sum()] for x in (a, b)]
    exact = not tied and max(m, n) < 50
    p = {
        "wilcoxon": stats.mannwhitneyu(a, b, method="exact" if exact else "asymptotic"),
        "kruskal": stats.kruskal(a, b[::2], b[1::2]),
        "fisher": stats.fisher_exact(table),
        "chi_square": stats.chi2_contingency(table),
        "binomial": stats.binomtest(
            table[0][0], table[0][0] + table[1][0], m / (m + n)
        ),
    }
    if not tied:
        p["ks"] = stats.ks_2samp(a, b, method="exact")
    lists = "\t".join(",".join(map(str, x)) for x in (a, b))
    results = ",".join(f"{name}={result.pvalue}" for name, result in p.items())
    lines.append(f"{lists}\t{results}\n")
Path(__file__).with_suffix(".tsv").write_text("".join(lines))

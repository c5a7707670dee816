"""Write audit_scores.tsv: two lists of findings, and their agreement by scikit-learn."""

from pathlib import Path

import numpy as np
from scipy import stats
from sklearn import metrics

generator = np.random.default_rng(3)
effects = np.where(np.arange(60) < 20, 3.0, 0.0)
changes = (effects + generator.normal(size=(2, 60))).round(2)
# Rounding makes ties, as permutation does; the offset keeps q off the threshold.
p = ((2 * stats.norm.sf(np.abs(changes))).round(2) + 0.001).clip(max=1)
q = stats.false_discovery_control(p, axis=1)
calls = q <= 0.05
assert (changes[0] * changes[1] > 0)[calls[0] & calls[1]].all()

wrong, found, _ = metrics.roc_curve(calls[1], -p[0])
scores = {
    "mcc": metrics.matthews_corrcoef(calls[1], calls[0]),
    "auc": metrics.roc_auc_score(calls[1], -p[0]),
    "power": metrics.recall_score(calls[1], calls[0]),
    "fdr": 1 - metrics.precision_score(calls[1], calls[0]),
    "r": stats.pearsonr(*changes).statistic,
    "called_r": stats.pearsonr(*changes[:, calls[0]]).statistic,
    "confirmed": ((p[1] <= 0.05) & (changes[0] * changes[1] > 0))[calls[0]].mean(),
    "roc_at_0.035": np.interp(0.035, wrong, found),
}
rows = np.stack([changes[0], p[0], q[0], changes[1], p[1], q[1]], axis=1)
np.savetxt(
    Path(__file__).with_suffix(".tsv"),
    rows,
    fmt="%.6g",
    delimiter="\t",
    header="\t".join(scores) + "\n" + "\t".join(f"{x:.12g}" for x in scores.values()),
    comments="",
)

"""Writes pbmc3k_scipy.tsv: SciPy's p-values of each type against the rest.

Usage: python pbmc3k_scipy.py pbmc3k.h5ad [SCREPLICA]

The file keeps a sample of the genes. Given the binary, the script also compares
every gene with what `screplica markers` writes.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import stats

MARKERS = ["CD3D", "CD79A", "GNLY", "LYZ", "MALAT1", "PPBP"]

data = anndata.read_h5ad(sys.argv[1])
data = data[data.obs.cell_type.notna()]
counts = data.X.toarray().astype(float)
is_seen = counts.any(axis=0)
logs = np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e4)[:, is_seen]
genes = data.var_names[is_seen]
sample = genes.isin([*genes[::200], *MARKERS])
if len(sys.argv) < 3:
    logs, genes = logs[:, sample], genes[sample]

parts = {}
for group in sorted(data.obs.cell_type.unique()):
    is_case = (data.obs.cell_type == group).to_numpy()
    sides = logs[is_case], logs[~is_case]
    p_values = {
        "wilcoxon": stats.mannwhitneyu(*sides, method="asymptotic").pvalue,
        "welch": stats.ttest_ind(*sides, equal_var=False).pvalue,
        "student": stats.ttest_ind(*sides).pvalue,
    }
    parts[group] = pd.DataFrame(p_values, index=genes)
expected = pd.concat(parts, names=["group", "gene"])
kept = expected[expected.index.isin(data.var_names[is_seen][sample], level="gene")]
kept.to_csv(Path(__file__).with_suffix(".tsv"), sep="\t", float_format="%.12g")

for test in expected.columns if len(sys.argv) > 2 else []:
    with tempfile.TemporaryDirectory() as out:
        options = ["--group", "cell_type", "--test", test, "--out", out]
        command = [sys.argv[2], "markers", sys.argv[1], *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        table = pd.read_csv(f"{out}/markers.tsv", sep="\t", index_col=[0, 1])
    truth = expected[test][expected[test] > 1e-300]
    error = (table.p_value.reindex(truth.index) / truth - 1).abs().max(skipna=False)
    print(f"{test}: {len(truth)} p-values, largest relative difference {error:.1e}")

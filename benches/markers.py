"""Times `screplica markers` beside illico, each in a process of its own.

Usage: python benches/markers.py SCREPLICA ATLAS.h5ad [rest] [many] [pairs]

screplica's time runs from the counts on disk to its table and report on disk.
illico's runs from the same file to a data frame in memory, imports included.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

THREADS = 2
N_MANY = 2000
OPTIONS = {
    "rest": "--group cell_type",
    "many": "--group many --obs many.tsv --top 100",
    "pairs": "--group cell_type --versus all",
}


def many_labels(n_cells: int) -> list[str]:
    """Equal groups that cut across donors and types."""
    return [f"g{cell % N_MANY}" for cell in range(n_cells)]


def run_illico(case: str, path: str) -> None:
    """Prints the seconds that the test alone takes."""
    import anndata
    import numpy as np
    from illico import asymptotic_wilcoxon

    data = anndata.read_h5ad(path)
    matrix = data.X
    matrix.data = matrix.data.astype(np.float32, copy=False)
    factors = 1e4 / np.maximum(matrix @ np.ones(data.n_vars, np.float32), 1)
    matrix.data *= np.repeat(factors, np.diff(matrix.indptr))
    np.log1p(matrix.data, out=matrix.data)
    if case == "many":
        data.obs["cell_type"] = many_labels(data.n_obs)

    groups = sorted(data.obs.cell_type.unique())
    requests: list[dict] = [{}]
    if case == "pairs":
        requests = [
            {"reference": group, "groups": groups[index + 1 :]}
            for index, group in enumerate(groups[:-1])
        ]
    start = time.perf_counter()
    for request in requests:
        asymptotic_wilcoxon(data, True, "cell_type", n_threads=THREADS, **request)
    print(time.perf_counter() - start)


def measure(command: list[str], folder: str) -> tuple[float, float, str]:
    """The seconds, peak gigabytes and output of a command."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{command} failed")
        output.seek(0)
        return seconds, usage.ru_maxrss * 1024 / 1e9, output.read()


def compare(binary: str, path: str, cases: list[str]) -> None:
    """Prints a Markdown table. screplica's figures are the median of three runs."""
    import anndata

    cells = anndata.read_h5ad(path, backed="r").obs_names
    rows = (f"{cell}\t{label}\n" for cell, label in zip(cells, many_labels(len(cells))))
    print(
        "| Case | screplica | illico | Its test alone | Ratio |\n|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "many.tsv").write_text("cell\tmany\n" + "".join(rows))
        for case in cases:
            # Both tools find the file in the page cache.
            subprocess.run(["cat", path], stdout=subprocess.DEVNULL, check=True)
            options = f"{OPTIONS[case]} --threads {THREADS}".split()
            runs = [
                measure([binary, "markers", path, *options], folder) for _ in range(3)
            ]
            ours, our_memory, _ = sorted(runs)[1]
            peer = [sys.executable, os.path.abspath(__file__), "--illico", case, path]
            theirs, their_memory, printed = measure(peer, folder)
            print(
                f"| {case} | {ours:.2f} s, {our_memory:.2f} GB "
                f"| {theirs:.1f} s, {their_memory:.1f} GB "
                f"| {float(printed.split()[-1]):.1f} s | {theirs / ours:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1] == "--illico":
        run_illico(*sys.argv[2:])
    else:
        binary, path = map(os.path.abspath, sys.argv[1:3])
        compare(binary, path, sys.argv[3:] or list(OPTIONS))

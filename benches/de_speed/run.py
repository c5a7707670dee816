"""Time `screplica de` from file to table, beside anndata + pseudobulk + edgeR.

    screplica simulate atlas --out atlas
    python benches/de_speed/run.py atlas/data.h5ad

Each side gets two cores and the same donors and genes. It prints a Markdown table.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
DESIGN = "--donor donor --condition condition --case case --by cell_type"


def measure(commands: list[list[str]]) -> tuple[float, float, float]:
    """Run commands in turn: seconds, CPU seconds, and the largest process's MB."""
    one_thread = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    start, cpu, peak = time.perf_counter(), 0.0, 0
    for command in commands:
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, env=os.environ | one_thread
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"failed: {' '.join(command)}")
        cpu += usage.ru_utime + usage.ru_stime
        peak = max(peak, usage.ru_maxrss)
    return time.perf_counter() - start, cpu, peak * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an .h5ad from `screplica simulate`")
    parser.add_argument("--screplica", default="target/release/screplica")
    parser.add_argument("--runs", type=int, default=3, help="the median is shown")
    args = parser.parse_args()

    # Neither side pays for the disk.
    with open(args.data, "rb") as file:
        while file.read(1 << 24):
            pass
    with tempfile.TemporaryDirectory() as out:
        ours = [args.screplica, "de", args.data, *DESIGN.split(), "--threads", "2"]
        sides = {
            "anndata + pseudobulk + edgeR": [
                [sys.executable, str(HERE / "pseudobulk.py"), args.data, out],
                ["Rscript", str(HERE / "edger.R"), out],
            ],
            "`screplica de`": [[*ours, "--out", f"{out}/ours"]],
        }
        runs = [[measure(side) for side in sides.values()] for _ in range(args.runs)]

    print("| File to table | Seconds | Speed | CPU seconds | Peak memory (MB) |")
    print("|---|---|---|---|---|")
    peer_seconds = statistics.median(run[0][0] for run in runs)
    for name, side in zip(sides, zip(*runs, strict=True), strict=True):
        seconds, cpu, peak = map(statistics.median, zip(*side, strict=True))
        speed = peer_seconds / seconds
        print(f"| {name} | {seconds:.1f} | {speed:.1f}x | {cpu:.1f} | {peak:,.0f} |")


if __name__ == "__main__":
    main()

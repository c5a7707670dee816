"""Time `screplica de` from file to table, beside anndata + pseudobulk + edgeR.

    screplica simulate atlas --out atlas
    python benches/de_speed.py atlas/data.h5ad

Each side gets two cores and the same donors and genes. It prints a Markdown table.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from timing import measure, warm

PEER = Path(__file__).with_name("de_peer")
DESIGN = "--donor donor --condition condition --case case --by cell_type"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an .h5ad from `screplica simulate`")
    parser.add_argument("--screplica", default="target/release/screplica")
    parser.add_argument("--runs", type=int, default=3, help="the median is shown")
    args = parser.parse_args()

    warm(args.data)
    with tempfile.TemporaryDirectory() as out:
        ours = [args.screplica, "de", args.data, *DESIGN.split(), "--threads", "2"]
        sides = {
            "anndata + pseudobulk + edgeR": [
                [sys.executable, str(PEER / "pseudobulk.py"), args.data, out],
                ["Rscript", str(PEER / "edger.R"), out],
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

"""Time and memory of the commands on 100,000 and 1,000,000 cells.

    python benches/scale.py FOLDER [--gzip] [--commands de markers] [--runs 3]

It simulates the atlases in FOLDER unless they are there (12 GB, or 2 GB gzipped), and
prints a Markdown table. Each time is the median of the runs; memory is the largest.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from timing import measure, warm

SIZES = (100_000, 1_000_000)
DESIGN = "--donor donor --condition condition --case case"
COMMANDS = {
    "de": f"{DESIGN} --by cell_type",
    "composition": DESIGN,
    "audit": f"{DESIGN} --by cell_type",
    "markers": "--group cell_type",
    "cluster": "",
    "contrast": DESIGN,
}


def atlas(args: argparse.Namespace, cells: int) -> Path:
    """The simulated file, which is made the first time."""
    name = f"{cells}_cells_{args.donors}_donors{'_gzip' * args.gzip}"
    folder = args.folder / name
    if not (folder / "data.h5ad").exists():
        options = f"--cells {cells} --donors {args.donors}{' --gzip' * args.gzip}"
        simulate = [args.screplica, "simulate", "atlas", "--out", str(folder)]
        measure([simulate + options.split()])
    return folder / "data.h5ad"


def run(args: argparse.Namespace, command: str, data: Path) -> tuple[float, float]:
    """Seconds and peak MB."""
    warm(data)
    with tempfile.TemporaryDirectory() as out:
        line = [args.screplica, command, str(data), *COMMANDS[command].split()]
        runs = [measure([[*line, "--out", out]]) for _ in range(args.runs)]
    return statistics.median(run[0] for run in runs), max(run[2] for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--screplica", default="target/release/screplica")
    parser.add_argument("--gzip", action="store_true")
    parser.add_argument("--donors", type=int, default=40)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()

    files = [atlas(args, cells) for cells in SIZES]
    print("| Command | 100,000 cells (s) | 1,000,000 cells (s) | Growth | Peak MB |")
    print("|---|---|---|---|---|")
    for command in args.commands:
        (small, _), (large, peak) = (run(args, command, data) for data in files)
        row = f"{small:.2f} | {large:.1f} | {large / small:.1f}× | {peak:,.0f}"
        print(f"| `{command}` | {row} |", flush=True)


if __name__ == "__main__":
    main()

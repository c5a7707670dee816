"""Timing whole commands."""

import os
import subprocess
import sys
import time
from pathlib import Path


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


def warm(path: Path) -> None:
    """Read a file into the system's cache, so that no run pays for the disk."""
    with open(path, "rb") as file:
        while file.read(1 << 24):
            pass

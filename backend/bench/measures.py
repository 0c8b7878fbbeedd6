"""Measures a process's CPU and memory, and summarises times."""

import os
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Counts the process itself, and those of its children that have exited."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid: int, peak: bool = True) -> float:
    [kib] = re.findall(rf"{'VmHWM' if peak else 'VmRSS'}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kib) * 1024 / 1e6


def timed(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def p95(values: Sequence[float]) -> float:
    return sorted(values)[int(len(values) * 0.95)]


def say(label: str, figures: str) -> None:
    print(f"  {label:34} {figures}", flush=True)

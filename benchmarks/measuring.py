"""Clocks, memory and tables."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

ROOT = Path(__file__).parents[1]
SEED = int(sys.argv[1]) if sys.argv[1:] else 0
MCSEL = [sys.executable, "-m", "mcsel"]


def seconds(call: Callable[[], Any], repeats: int = 1) -> float:
    """The least of the repeats."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size of its largest process


def usage(command: Sequence[Any], **options: Any) -> Usage:
    began, sizes, ended = time.perf_counter(), [0], threading.Event()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)

    def watch() -> None:
        while not ended.wait(0.5):  # Looking more often would slow what is timed.
            with suppress(psutil.Error):
                sizes.extend(own.memory_info().rss for own in (process, *process.children(recursive=True)))

    threading.Thread(target=watch, daemon=True).start()
    failed = process.wait()
    ended.set()
    if failed:
        raise SystemExit(f"failed: {command}")
    return Usage(time.perf_counter() - began, max(sizes) / 1e6)


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: Any) -> None:
    print(
        "|",
        " | ".join(f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )

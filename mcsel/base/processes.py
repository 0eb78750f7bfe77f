"""How mcsel's processes are set up: their variables, signals and streams."""

import io
import signal
from typing import TextIO

# For every process that computes.
COMPUTING = {
    # Snakemake sets these to a rule's threads, and the last bits of a decomposition depend on them.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # glibc would hand each freed array back to the system, and fault its pages in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


def heeded_signals() -> list[signal.Signals]:
    """Those that ask for a stop, but not one that was set to be ignored, as by nohup."""
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    return [number for number in signals if signal.getsignal(number) != signal.SIG_IGN]


def tolerate_any_character(stream: TextIO) -> None:
    """A terminal that cannot print δ gets an escape for it, as standard error already does."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")

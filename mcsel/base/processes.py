"""How mcsel's processes are set up: their variables, signals and streams, and how they start and stop."""

import io
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import forkserver, resource_tracker
from typing import TextIO

import psutil

# For every process that computes.
COMPUTING = {
    # Snakemake sets these to a rule's threads, and the last bits of a decomposition depend on them.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PJRT_NPROC": "1",  # JAX's threads on the processor, likewise.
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


def start_fork_server(*modules: str) -> str:
    """Returns multiprocessing's method of starting helpers. On Linux they are forked from one process with no threads.

    The first call starts that process, which imports the modules for all the helpers while the caller works on.
    """
    if sys.platform != "linux":
        return "spawn"
    forkserver.set_forkserver_preload(list(modules))
    resource_tracker.ensure_running()
    # Helpers inherit the mask, so Ctrl-C reaches only this process, which then closes them.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        forkserver.ensure_running()
    except OSError:  # The temporary folder's path may be too long for a socket.
        return "spawn"
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return "forkserver"


def stop_with(parent: int) -> None:
    """Terminate this process when that one ends, even if it was killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()

"""Processes that summarise and draw on this machine. They start in a fraction of the time that a cluster takes."""

import gc
import logging
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from mcsel.base.errors import InputError
from mcsel.base.processes import start_fork_server, stop_with


@contextmanager
def helpers(count: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that this many processes share. One needs no helper."""
    if count == 1:
        yield map
        return
    pool = ProcessPoolExecutor(count, multiprocessing.get_context(start_fork_server()), _start, (os.getpid(),))
    try:
        yield pool.map
    except BrokenExecutor:
        raise InputError("a process was killed, perhaps for want of memory; try fewer cores") from None
    except BaseException:
        for helper in multiprocessing.active_children():  # The pool would wait for their tasks.
            helper.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start(step: int) -> None:
    stop_with(step)  # If the step were killed, its helpers would wait for work for ever.
    logging.captureWarnings(True)
    gc.freeze()  # No collection then goes through the libraries' objects.

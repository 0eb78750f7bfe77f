"""Processes that summarise and draw on this machine. They start in a fraction of the time that a cluster takes."""

import gc
import logging
import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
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

    def map_each(function: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        # The pool's own `map` cancels tasks when it is dropped, and the pool then cannot be stopped cleanly.
        futures = deque(pool.submit(function, job) for job in jobs)
        return (futures.popleft().result() for _ in range(len(futures)))

    try:
        yield map_each
    except BrokenExecutor:
        raise InputError("a process was killed, perhaps for want of memory; try fewer cores") from None
    except BaseException:
        for helper in multiprocessing.active_children():  # The pool would wait for their tasks.
            helper.terminate()
        # One may have been half-way through sending a result, whose rest the pool would wait for too.
        pool._result_queue._writer.close()  # type: ignore[attr-defined]
        raise
    finally:
        pool.shutdown()


def _start(step: int) -> None:
    stop_with(step)  # If the step were killed, its helpers would wait for work for ever.
    logging.captureWarnings(True)
    gc.freeze()  # No collection then goes through the libraries' objects.

"""BLAS on one thread, whose results do not depend on the number of cores."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Event, Lock, Thread

from threadpoolctl import threadpool_limits

_lock, _shared_limit, _users = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Most builds of BLAS have one limit for the process. Where uses overlap in threads, the last to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit_from_a_keeper()
        _users += 1
    try:
        with threadpool_limits(1, "blas"):  # For the builds that have a limit for each thread.
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _shared_limit.close()


def _limit_from_a_keeper() -> None:
    """threadpoolctl lets only the thread that set a limit lift it, and the first user may not be the last."""
    limited, released = Event(), Event()

    def keep() -> None:
        try:
            with threadpool_limits(1, "blas"):
                limited.set()
                released.wait()
        finally:
            limited.set()

    keeper = Thread(target=keep, daemon=True)
    _shared_limit.callback(keeper.join)
    _shared_limit.callback(released.set)
    keeper.start()
    limited.wait()

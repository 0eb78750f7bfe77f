"""A pool of Dask workers, checked before use and fed a bounded number of tasks at a time."""

import logging
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from multiprocessing import forkserver, resource_tracker
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, LocalCluster, Security, wait

from mcsel.base.errors import InputError
from mcsel.base.processes import COMPUTING
from mcsel.cluster.inspection import Inspection
from mcsel.cluster.settings import Cluster, Queue, Running
from mcsel.storage.folder import Folder

log = logging.getLogger(__name__)

# Dask opens an HTTP port on every node whatever it is told. These leave it on loopback, with nothing behind it.
NO_HTTP = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
DASK_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Workers are expected to die at their time limit; only a task that kills this many is itself to blame.
    "distributed.scheduler.allowed-failures": 10,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    # Nobody reads these measurements, and taking them costs the workers a few per cent of the machine.
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.tick.interval": "1s",
}
TASKS_PER_THREAD = 3


class Pool:
    def __init__(self, client: Client, folder: Folder, tend: Callable[[], None]) -> None:
        self.client, self._tend, self._inspection = client, tend, Inspection(folder)
        self._threads, self._looked = 0, 0.0

    def _look_around(self) -> None:
        if time.monotonic() - self._looked > 1:
            self._tend()
            threads = self.client.nthreads()
            self._inspection.inspect(self.client, threads)
            self._threads, self._looked = sum(threads.values()), time.monotonic()

    def map(self, function: Callable[[Any, Any], Any], shared: Any, jobs: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """Each job's position and result, as they finish."""
        waiting, running = enumerate(jobs), dict[Future, int]()
        while not self._threads:
            self._look_around()
            time.sleep(0 if self._threads else 0.2)
        guarded = self._inspection.guard(function)
        while True:
            self._look_around()
            for position, job in islice(waiting, max(0, TASKS_PER_THREAD * max(1, self._threads) - len(running))):
                running[self.client.submit(guarded, shared, job, pure=False)] = position
            if not running:
                return
            try:
                finished = wait(list(running), timeout=1, return_when="FIRST_COMPLETED").done
            except TimeoutError:
                continue
            for future in finished:
                try:
                    result = future.result(timeout=5)
                except TimeoutError:
                    continue  # Its worker died before the result was fetched, and Dask is computing it again.
                except KilledWorker:
                    raise InputError("a task killed every worker that took it; give them more memory or time") from None
                yield running.pop(future), result


@contextmanager
def workers(cluster: Cluster, cores: int, folder: Folder, task_bytes: int = 0) -> Iterator[Pool]:
    """Whatever this starts, it stops. Batch jobs ask for enough memory for tasks of `task_bytes`."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(DASK_SETTINGS))
        scheduler: Any
        security, tend = None, lambda: None
        if isinstance(cluster, Queue):
            from mcsel.cluster.queue import job_queue

            scheduler, tend = stack.enter_context(job_queue(cluster, folder, task_bytes))
        elif isinstance(cluster, Running):
            scheduler, security, tend = cluster.address, _security(cluster), _waiting_notice(cluster.address)
        else:
            stack.enter_context(dask.config.set({"distributed.worker.multiprocessing-method": _start_method()}))
            scheduler = stack.enter_context(_local_cluster(cores, stack.enter_context(tempfile.TemporaryDirectory())))
        try:
            client = stack.enter_context(Client(scheduler, security=security, timeout=15, set_as_default=True))
        except (OSError, RuntimeError, ValueError, TypeError) as error:
            cause = error.__cause__ or error
            raise InputError(f"cluster: cannot use the scheduler at {scheduler}: {cause}") from None
        log.info("scheduler at %s", client.scheduler.address)
        yield Pool(client, folder, tend)


def _start_method() -> str:
    """On Linux, workers are forked from one process, which imports for them all while the scheduler starts."""
    if sys.platform == "linux":
        forkserver.set_forkserver_preload(["distributed", "mcsel.simulation.tasks", "mcsel.simulation.laboratory"])
        resource_tracker.ensure_running()
        # They inherit the mask, so Ctrl-C reaches only this process, which then closes them.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            forkserver.ensure_running()
            return "forkserver"
        except OSError:  # The temporary folder's path may be too long for a socket.
            pass
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return "spawn"


def _local_cluster(cores: int, scratch: str) -> LocalCluster:
    # Other users of the machine can reach loopback too, and whoever reaches a scheduler can run code.
    return LocalCluster(
        n_workers=cores,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tls://",
        security=Security.temporary(),
        dashboard_address=NO_HTTP["dashboard_address"],
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        local_directory=scratch,
        silence_logs=logging.CRITICAL,
        env=COMPUTING,
    )


def _security(cluster: Running) -> Security | None:
    files = {"tls_ca_file": cluster.ca, "tls_client_cert": cluster.cert, "tls_client_key": cluster.key}
    given = {name: str(path) for name, path in files.items() if path}
    return Security(require_encryption=True, **given) if given else None


def _waiting_notice(address: str) -> Callable[[], None]:
    from distributed import get_client

    said = False

    def notice() -> None:
        nonlocal said
        idle = not get_client().nthreads()
        if idle and not said:
            log.warning("Waiting for workers to join the scheduler at %s", address)
        said = idle

    return notice

"""A pool of Dask workers, checked before use and fed a bounded number of tasks at a time."""

import logging
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, LocalCluster, Security, wait

from mcsel.base.errors import InputError
from mcsel.base.processes import COMPUTING, start_fork_server
from mcsel.cluster.devices import OwnDevice, accelerators
from mcsel.cluster.inspection import Inspection
from mcsel.cluster.settings import NO_HTTP, Cluster, Queue, Running
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import StoredStudy, Task

log = logging.getLogger(__name__)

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
NOTICE_SECONDS = 60


class Pool:
    def __init__(self, client: Client, tend: Callable[[], None]) -> None:
        self.client, self._tend, self._noticed = client, tend, -float("inf")

    def _ready_threads(self, inspection: Inspection) -> int:
        self._tend()
        threads = self.client.nthreads()
        if not threads and time.monotonic() - self._noticed > NOTICE_SECONDS:
            self._noticed = time.monotonic()
            log.warning("Waiting for workers to join the scheduler at %s", self.client.scheduler.address)
        inspection.inspect(self.client, threads)
        return sum(threads.values())

    def map(self, task: Task, stored: StoredStudy, jobs: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """Each job's position and result, as they finish. The study's plan may change from one call to the next."""
        inspection = Inspection(stored.folder)
        while not (threads := self._ready_threads(inspection)):
            time.sleep(0.2)
        guarded, counted_at = inspection.guard(task), time.monotonic()
        waiting, running = enumerate(jobs), dict[Future, int]()
        while True:
            if time.monotonic() - counted_at > 1:
                threads, counted_at = self._ready_threads(inspection), time.monotonic()
            room = TASKS_PER_THREAD * max(1, threads) - len(running)
            for position, job in islice(waiting, max(0, room)):
                running[self.client.submit(guarded, job, pure=False)] = position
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
        security, tend, devices = None, lambda: None, 0
        if isinstance(cluster, Queue):
            from mcsel.cluster.queue import job_queue  # Only batch jobs should pay for dask-jobqueue.

            scheduler, tend = stack.enter_context(job_queue(cluster, folder, task_bytes))
        elif isinstance(cluster, Running):
            scheduler, security = cluster.address, _security(cluster)
        else:
            stack.enter_context(dask.config.set({"distributed.worker.multiprocessing-method": start_fork_server()}))
            if folder.plan.exists() and any(each.engine == "jax" for each in folder.read_plan().conditions):
                devices = accelerators()
            cores = min(cores, devices or cores)
            scheduler = stack.enter_context(_local_cluster(cores, stack.enter_context(tempfile.TemporaryDirectory())))
        try:
            client = stack.enter_context(Client(scheduler, security=security, timeout=15, set_as_default=True))
        except (OSError, RuntimeError, ValueError, TypeError) as error:
            cause = error.__cause__ or error
            raise InputError(f"cluster: cannot use the scheduler at {scheduler}: {cause}") from None
        if devices:
            client.register_plugin(OwnDevice())
        log.info("scheduler at %s", client.scheduler.address)
        yield Pool(client, tend)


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

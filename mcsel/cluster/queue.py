"""Workers as batch jobs: under mutual TLS, replaced when they end, and cancelled when the run does."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from distributed import Security

from mcsel.cluster.settings import QUEUES, Queue
from mcsel.cluster.workers import NO_HTTP
from mcsel.environment import COMPUTING
from mcsel.errors import InputError
from mcsel.storage.folder import Folder

log = logging.getLogger(__name__)

NOTICE_SECONDS = 60


@contextmanager
def job_queue(settings: Queue, folder: Folder) -> Iterator[tuple[Any, Callable[[], None]]]:
    """The cluster, and a function to call now and then that keeps its jobs up to strength."""
    import dask_jobqueue

    kind = getattr(dask_jobqueue, QUEUES[settings.scheduler])
    submit = kind.job_cls.submit_command.split()[0]
    if not shutil.which(submit):
        raise InputError(f"cluster: {settings.scheduler} needs `{submit}`, which is not on the PATH")
    logs = (folder.logs / "jobs").absolute()
    shutil.rmtree(folder.keys, ignore_errors=True)
    folder.keys.mkdir(mode=0o700, parents=True)
    try:
        with _start(kind, _options(settings, folder.keys.absolute(), logs)) as cluster:
            yield cluster, _Keeper(cluster, settings, logs).tend
    finally:
        shutil.rmtree(folder.keys, ignore_errors=True)


def _options(settings: Queue, keys: Path, logs: Path) -> dict[str, Any]:
    options = dict(settings.options)
    environment = COMPUTING | {"DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]"}
    exports = [f"export {name}='{value}'" for name, value in environment.items()]
    private = ["--no-dashboard", "--dashboard-address", NO_HTTP["dashboard_address"]]
    return {
        "cores": settings.cores,
        "processes": settings.cores,
        "memory": settings.memory or f"{2 * settings.cores}GB",
        "walltime": settings.walltime,
        "job_name": "mcsel",
        "log_directory": str(logs),
        "silence_logs": logging.CRITICAL,
        **options,
        "job_script_prologue": [*options.get("job_script_prologue", []), *exports],
        "worker_extra_args": [*options.get("worker_extra_args", []), *private],
        "protocol": "tls://",
        "security": Security.temporary(),
        "shared_temp_directory": str(keys),
        "scheduler_options": NO_HTTP,
    }


def _start(kind: Any, options: dict[str, Any]) -> Any:
    try:
        return kind(**options)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cluster: {error}") from None


class _Keeper:
    """Dask's own adaptive scaling cannot tell a job that is queued from one that died before it connected."""

    def __init__(self, cluster: Any, settings: Queue, logs: Path) -> None:
        self.cluster, self.settings, self.logs = cluster, settings, logs
        self.joined: set[str] = set()
        self.started: dict[str, float] = {}
        self.noticed = -float("inf")

    def tend(self) -> None:
        present = {str(worker.name) for worker in list(self.cluster.scheduler.workers.values())}
        for name, job in list(self.cluster.workers.items()):
            if any(worker == name or worker.startswith(f"{name}-") for worker in present):
                self.joined.add(name)
                self.started.pop(name, None)
            elif name not in self.joined:
                self._check_start(name, job)
            elif time.monotonic() - self.started.setdefault(name, time.monotonic()) > 3:
                # The pause leaves time for a worker that merely crashed to be restarted within its job.
                log.warning("Job %s has ended; submitting another", job.job_id)
                self.cluster.sync(self.cluster.scale_down, [name])
        if len(self.cluster.worker_spec) < self.settings.jobs:
            self._submit()
        if not present and time.monotonic() - self.noticed > NOTICE_SECONDS:
            self.noticed = time.monotonic()
            log.warning("Waiting for %d job(s) in the %s queue", self.settings.jobs, self.settings.scheduler)

    def _submit(self) -> None:
        async def scale() -> None:
            while len(self.cluster.worker_spec) < self.settings.jobs:
                self.cluster.worker_spec.update(self.cluster.new_worker_spec())
            await self.cluster

        try:
            self.cluster.sync(scale)
        except RuntimeError as error:
            raise InputError(f"cluster: the job was refused: {str(error).rpartition('stderr:')[2].strip()}") from None

    def _check_start(self, name: str, job: Any) -> None:
        """A job's log appears when it starts."""
        if files := sorted(self.logs.glob(f"*{job.job_id}.err")):
            waited = time.monotonic() - self.started.setdefault(name, time.monotonic())
            if waited > self.settings.patience:
                ending = "\n".join(files[0].read_text(errors="replace").splitlines()[-8:])
                raise InputError(f"cluster: job {job.job_id} started, but did not connect. {files[0]} ends:\n{ending}")

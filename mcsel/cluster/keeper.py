"""Keeps a run's batch jobs up to strength, and stops the run when they cannot start."""

import logging
import secrets
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcsel.base.errors import InputError
from mcsel.cluster.schedulers import SCHEDULERS
from mcsel.cluster.settings import Queue

log = logging.getLogger(__name__)

# A worker that merely crashed is restarted within its job in this time.
RESTART_SECONDS = 3
# The queue is asked only while a job has yet to connect, at pauses that double from the first to the last.
FIRST_PAUSE, LAST_PAUSE = 5.0, 60.0
# A queue may be slow to list a new job, so one answer without it is not enough.
ABSENCES = 2
ATTEMPTS = 3


@dataclass
class _Job:
    log: Path
    attempt: int  # One more than the jobs before it, in its place, that never connected.
    id: str = ""
    connected: bool = False
    silent_since: float | None = None
    absences: int = 0

    def silence(self) -> float:
        """Seconds since this was first asked, unless a worker has been seen since."""
        self.silent_since = self.silent_since or time.monotonic()
        return time.monotonic() - self.silent_since

    def failure(self) -> str:
        if not self.log.exists():
            return (
                f"job {self.id} left the queue without writing a log. Either it was cancelled, or its node cannot "
                f"write to {self.log.parent}. Put the results on a file system that all nodes share"
            )
        ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-8:])
        return f"job {self.id} started, but did not connect. {self.log} ends:\n{ending}"


class Keeper:
    """Dask's own adaptive scaling cannot tell a job that is queued from one that died before it connected."""

    def __init__(self, cluster: Any, settings: Queue, make_job: Callable[..., Any], logs: Path) -> None:
        self.cluster, self.settings, self.make_job, self.logs = cluster, settings, make_job, logs
        self.jobs: dict[str, _Job] = {}
        self.asked = -float("inf")
        self.pause = self.first_pause = min(FIRST_PAUSE, settings.patience)

    def tend(self) -> None:
        present = {str(worker.name) for worker in list(self.cluster.scheduler.workers.values())}
        ended = []
        for name, job in self.jobs.items():
            if any(worker.startswith(name) for worker in present):
                job.connected, job.silent_since = True, None
            elif job.connected and job.silence() > RESTART_SECONDS:
                ended.append(name)
            elif not job.connected and job.log.exists() and job.silence() > self.settings.patience:
                raise InputError(f"cluster: {job.failure()}")
        attempts = [self._drop(name) for name in ended + self._vanished()]
        if attempts or not self.jobs:
            self._submit(attempts or [1] * self.settings.jobs)

    def _vanished(self) -> list[str]:
        """The jobs that left the queue before they connected."""
        awaited = {name: job for name, job in self.jobs.items() if not job.connected}
        if not awaited or time.monotonic() - self.asked < self.pause:
            return []
        self.pause = min(2 * self.pause, LAST_PAUSE)
        try:
            queued = SCHEDULERS[self.settings.scheduler].queued()
        except (OSError, subprocess.SubprocessError) as error:
            reason = getattr(error, "stderr", None) or error
            log.warning("The queue did not answer, and will be asked again: %s", str(reason).strip())
            return []
        finally:
            self.asked = time.monotonic()
        for job in awaited.values():
            job.absences = 0 if job.id in queued else job.absences + 1
            if job.absences:
                self.pause = self.first_pause
        return [name for name, job in awaited.items() if job.absences >= ABSENCES]

    def _drop(self, name: str) -> int:
        """Returns the attempt that the job's replacement will be."""
        job = self.jobs.pop(name)
        if not job.connected and job.attempt == ATTEMPTS:
            raise InputError(f"cluster: {ATTEMPTS} jobs in a row ended before they connected. Last, {job.failure()}")
        log.warning("Job %s has ended%s; submitting another", job.id, "" if job.connected else " before it connected")
        self.cluster.sync(self.cluster.scale_down, [name])
        return 1 if job.connected else job.attempt + 1

    def _submit(self, attempts: list[int]) -> None:
        # No name is used twice, so that no job is judged by another's log or workers.
        names = [f"mcsel-{secrets.token_hex(6)}" for _ in attempts]
        new = {name: _Job(self.logs / f"{name}.err", attempt) for name, attempt in zip(names, attempts, strict=True)}

        async def submit() -> None:
            for name, job in new.items():
                self.cluster.worker_spec[name] = {"cls": self.make_job, "options": {"log": job.log}}
            await self.cluster

        try:
            self.cluster.sync(submit)
        except KeyboardInterrupt:
            self.cluster.sync(submit)  # Only a job whose submission has ended can be cancelled.
            raise
        except RuntimeError as error:
            reason = str(error).rpartition("stderr:")[2].strip() or error
            raise InputError(f"cluster: the job was refused: {reason}") from None
        for name, job in new.items():
            job.id = self.cluster.workers[name].job_id
            log.info("Job %s is in the %s queue, and will write to %s", job.id, self.settings.scheduler, job.log)
        self.jobs |= new
        self.asked, self.pause = time.monotonic(), self.first_pause

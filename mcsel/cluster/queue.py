"""Workers as batch jobs: under mutual TLS, replaced when they end, and cancelled when the run does."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from distributed import Scheduler, Security, SpecCluster

from mcsel.base.errors import InputError
from mcsel.cluster.jobs import given_options, make_job, write_keys
from mcsel.cluster.keeper import Keeper
from mcsel.cluster.schedulers import SCHEDULERS
from mcsel.cluster.settings import NO_HTTP, Queue
from mcsel.storage.folder import Folder


@contextmanager
def job_queue(settings: Queue, folder: Folder, task_bytes: int) -> Iterator[tuple[Any, Callable[[], None]]]:
    """The cluster, and a function to call now and then that keeps its jobs up to strength."""
    keys, logs = folder.keys.absolute(), (folder.logs / "jobs").absolute()
    job = partial(make_job, settings=settings, memory=settings.job_bytes(task_bytes), keys=keys)
    for command in SCHEDULERS[settings.scheduler].commands:
        if not shutil.which(command):
            raise InputError(f"cluster: {settings.scheduler} needs `{command}`, which is not on the PATH")
    logs.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(keys, ignore_errors=True)
    keys.mkdir(mode=0o700, parents=True)
    try:
        security = Security.temporary()
        write_keys(security, keys)
        try:
            job("tls://trial", "trial", log=logs)  # dask-jobqueue checks its options as it makes a job.
            cluster = _start(settings, security)
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"cluster: {error}") from None
        with cluster:
            yield cluster, Keeper(cluster, settings, job, logs).tend
    finally:
        shutil.rmtree(keys, ignore_errors=True)


def _start(settings: Queue, security: Security) -> SpecCluster:
    given = given_options(settings)
    listening = dict(given.get("scheduler_options", {}))
    if "host" not in listening:
        listening.setdefault("interface", given.get("interface"))
    options = listening | NO_HTTP | {"protocol": "tls://", "security": security}
    return SpecCluster(
        scheduler={"cls": Scheduler, "options": options}, security=security, silence_logs=logging.CRITICAL
    )

"""A batch job's script. Paths appear only in its commands, since each scheduler reads directives in its own way."""

import os
import re
import shlex
import shutil
import sys
from functools import cache
from pathlib import Path
from typing import Any

import dask
from distributed import Security, Status

from mcsel.base.processes import COMPUTING
from mcsel.cluster.schedulers import SCHEDULERS
from mcsel.cluster.settings import NO_HTTP, Queue

WORKER_ENVIRONMENT = COMPUTING | {
    "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
    # A worker holds no results that it could shed, so one that paused for want of memory might never resume.
    "DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "False",
}
KEY_FILES = {"ca_file": "--tls-ca-file", "cert": "--tls-cert", "key": "--tls-key"}


def bash_word(text: str | Path) -> str:
    """Unlike shlex.quote, this leaves nothing that a scheduler could take for a macro or a new line of directives."""
    escaped = re.sub(rb"[^\w /.+-]", lambda match: b"\\x%02x" % ord(match[0]), os.fsencode(text)).decode()
    return escaped if re.fullmatch(r"[\w/.+-]+", escaped) else f"$'{escaped}'"


def given_options(settings: Queue) -> dict[str, Any]:
    """The user's options, over those in Dask's configuration files that mcsel builds on."""
    names = ("python", "interface", "disk", "resource_spec", "job_extra_directives")
    configured = {name: dask.config.get(f"jobqueue.{settings.scheduler}.{name}", None) for name in names}
    return {"job_name": "mcsel"} | {name: value for name, value in configured.items() if value} | settings.options


def write_keys(security: Security, keys: Path) -> None:
    contents = security.get_tls_config_for_role("worker")
    for name in KEY_FILES:
        (keys / name).touch(mode=0o600)
        (keys / name).write_text(contents[name])


def make_job(address: str, name: str, settings: Queue, memory: int, keys: Path, log: Path) -> Any:
    """A job of dask-jobqueue's, whose workers join the scheduler at `address`."""
    scheduler = SCHEDULERS[settings.scheduler]
    options = given_options(settings)
    options.pop("scheduler_options", None)
    python = options.get("python") or sys.executable
    fetch_keys, key_arguments = _keys_for_worker(keys)
    options |= {
        "cores": settings.cores,
        "processes": settings.cores,
        "memory": memory,
        "walltime": settings.walltime,
        "protocol": "tls://",
        # Anything but a program's path is a command, such as one that enters a container.
        "python": bash_word(python) if shutil.which(python) else python,
        "job_script_prologue": [
            f"exec >>{bash_word(log)} 2>&1 || exit",
            *options.get("job_script_prologue", []),
            *(f"export {variable}={shlex.quote(value)}" for variable, value in WORKER_ENVIRONMENT.items()),
            *fetch_keys,
        ],
        "worker_extra_args": [
            *options.get("worker_extra_args", []),
            *("--no-dashboard", "--dashboard-address", NO_HTTP["dashboard_address"]),
            *key_arguments,
        ],
    }
    job = _closing(scheduler.job)(address, name=name, **scheduler.complete(options))
    if settings.scheduler == "slurm":
        # Slurm adds why it ended a job.
        job.submit_command = shlex.join(["sbatch", "--open-mode=append", f"--output={_slurm_pattern(log)}"])
    return job


@cache
def _closing(kind: Any) -> Any:
    class Job(kind):
        async def close(self) -> None:
            """dask-jobqueue leaves the status alone, and Dask's assertion on it would hide why a job was refused."""
            await super().close()
            self.status = Status.closed

    return Job


def _keys_for_worker(keys: Path) -> tuple[list[str], list[str]]:
    """Commands to run first, and the worker's arguments."""
    commands, place = [], bash_word(keys)
    if "\n" in str(keys.resolve()):  # Dask would take such a path for the key itself.
        commands = ["keys=`mktemp -d` || exit", "trap 'rm -r \"$keys\"' EXIT", f'cp {place}/* "$keys"']
        place = '"$keys"'
    return commands, [f"{flag} {place}/{name}" for name, flag in KEY_FILES.items()]


def _slurm_pattern(path: Path) -> str:
    """In a file name, Slurm expands % unless there is a backslash."""
    special = "\\" if "\\" in str(path) else "%"
    return str(path).replace(special, 2 * special)

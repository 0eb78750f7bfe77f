"""What differs among batch schedulers: what a job must ask for, and how to see that it is still in the queue."""

import math
import os
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psutil
from dask_jobqueue import htcondor, lsf, moab, oar, pbs, sge, slurm

Options = dict[str, Any]
LISTING_SECONDS = 30


@dataclass(frozen=True)
class Scheduler:
    job: Any
    # Completes dask-jobqueue's options. Each job writes its own log, so the scheduler's copy is discarded.
    complete: Callable[[Options], Options]
    listing: str
    alive: str  # Matches the id on each line of the listing, unless that job can no longer run.

    @property
    def commands(self) -> list[str]:
        return [self.job.submit_command, self.job.cancel_command, self.listing.split()[0]]

    def queued(self) -> set[str]:
        """The user's waiting and running jobs. Raises if the queue does not answer."""
        command = [word.format(user=psutil.Process().username()) for word in shlex.split(self.listing)]
        # Users set these to filter what squeue shows.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
        answer = subprocess.run(
            command, env=environment, capture_output=True, errors="replace", check=True, timeout=LISTING_SECONDS
        )
        return self.ids_in(answer.stdout)

    def ids_in(self, listing: str) -> set[str]:
        return set(re.findall(self.alive, listing, re.MULTILINE))


def _directed(options: Options, *directives: str) -> Options:
    """The user's directives come last, and so prevail."""
    return options | {"job_extra_directives": [*directives, *options.get("job_extra_directives", [])]}


def _seconds(walltime: str) -> int | None:
    match = re.fullmatch(r"(\d+):(\d+):(\d+)", walltime)
    return match and 3600 * int(match[1]) + 60 * int(match[2]) + int(match[3])


def _pbs(options: Options) -> Options:
    return _directed(options, "-S /bin/bash", "-o /dev/null", "-e /dev/null")


def _moab(options: Options) -> Options:
    """dask-jobqueue would write PBS Professional's `select`."""
    resources = f"nodes=1:ppn={options['cores']},mem={math.ceil(options['memory'] / 2**20)}mb"
    return {"resource_spec": resources} | _pbs(options)


def _sge(options: Options) -> Options:
    """Grid Engine ignores the script's first line, and gives one slot unless asked through a parallel environment."""
    has_slots = any(directive.startswith("-pe ") for directive in options.get("job_extra_directives", []))
    slots = [] if has_slots or options["cores"] == 1 else [f"-pe smp {options['cores']}"]
    per_slot = math.ceil(options["memory"] / options["cores"] / 2**20)
    return {"resource_spec": f"mem_free={per_slot}M"} | _directed(options, "-S /bin/bash", "-o /dev/null", *slots)


class _LSFJob(lsf.LSFJob):
    async def _submit_job(self, script: str) -> str:
        """dask-jobqueue would discard bsub's reason for refusing a job."""
        return await self._call(["sh", "-c", 'bsub < "$0"', script] if self.use_stdin else ["bsub", script])


def _lsf(options: Options) -> Options:
    """LSF's time limit is [hours:]minutes."""
    if seconds := _seconds(options["walltime"]):
        options = options | {"walltime": "{}:{:02}".format(*divmod(math.ceil(seconds / 60), 60))}
    return _directed(options, "-o /dev/null")


def _oar(options: Options) -> Options:
    return _directed(options, "-O /dev/null", "-E /dev/null")


class _CondorJob(htcondor.HTCondorJob):
    executable = "/bin/bash"


def _htcondor(options: Options) -> Options:
    options = {"disk": "1GB"} | options
    if not (seconds := _seconds(options.pop("walltime"))):
        raise ValueError('for htcondor, walltime should be hours, minutes and seconds, as "10:00:00"')
    directives = {"allowed_execute_duration": seconds, "transfer_executable": False}
    return options | {"job_extra_directives": directives | dict(options.get("job_extra_directives", {}))}


SCHEDULERS = {
    "slurm": Scheduler(
        slurm.SLURMJob, dict, "squeue --all --noheader --user={user} '--format=%A %r'", r"^(\d+) (?!launch.fail)"
    ),
    "pbs": Scheduler(pbs.PBSJob, _pbs, "qselect -u {user}", r"^(\d+)"),
    "moab": Scheduler(moab.MoabJob, _moab, "showq", r"^(?:\w+\.)?(\d+)\b(?! \w+ jobs?\b)"),
    # A state with an E is an error, in which a job stays for good.
    "sge": Scheduler(sge.SGEJob, _sge, "qstat -u {user}", r"^ *(\d+)(?: +\S+){3} +[^E\s]+ "),
    # Without -a, bjobs may report an empty queue as a failure.
    "lsf": Scheduler(_LSFJob, _lsf, "bjobs -a -w", r"^(\d+) +\S+ +(?!DONE|EXIT)\w"),
    "oar": Scheduler(oar.OARJob, _oar, "oarstat -u {user}", r"^ *(\d+) "),
    # Status 5 is held, which lasts for good unless the user asked for it (reasons 1 and 15).
    "htcondor": Scheduler(
        _CondorJob,
        _htcondor,
        "condor_q {user} -af:j JobStatus HoldReasonCode",
        r"^(\d+\.\d+) +(?:[1267] |5 +(?:1|15) *$)",
    ),
}

"""The `cluster` setting."""

import math
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mcsel.base.errors import InputError, suggest
from mcsel.base.kinds import AnyKind
from mcsel.base.settings import AnyCase, Count, Location, Part, Positive

QueueName = Literal["slurm", "pbs", "sge", "lsf", "oar", "moab", "htcondor"]
QUEUES = get_args(QueueName)
# mcsel sets these itself, to keep the cluster private, each worker on one core, and the logs where it looks for them.
RESERVED = {"security", "protocol", "shared_temp_directory", "processes", "n_workers", "name", "log_directory"}
LISTENING = {"interface", "host", "port"}
# Dask opens an HTTP port on every node whatever it is told. These leave it on loopback, with nothing behind it.
NO_HTTP = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
# A worker with its libraries and compiled kernels, and its share of the process that watches it.
PROCESS_BYTES = 700 * 2**20
# Dask kills a worker that takes more of its memory than this.
USABLE_SHARE = 0.95
DEFAULT_BYTES_PER_CORE = 2 * 10**9


def _quoted(value: Any) -> Any:
    """Snakemake reads its configuration as YAML 1.1, in which a bare 10:00:00 is the number 36000."""
    if not isinstance(value, str):
        raise ValueError('should be written in quotes, as "10:00:00"')
    return value


def _bytes_in(memory: str) -> int:
    from dask.utils import parse_bytes

    return parse_bytes(memory)


def _amount(memory: str) -> str:
    _bytes_in(memory)
    return memory


class Cluster(Part):
    pass


class Local(Cluster):
    """One worker process for each core, on loopback."""

    kind: Literal["local"] = "local"


class Queue(Cluster):
    """Workers as jobs of a batch scheduler, through dask-jobqueue."""

    kind: Literal["queue"] = "queue"
    scheduler: Annotated[QueueName, AnyCase]
    """The batch scheduler. Its name may stand for the kind, as in `kind: slurm`."""
    jobs: Count = 2
    """How many jobs are kept in the queue or running."""
    cores: Count = 1
    """Workers in each job, one to a core."""
    memory: Annotated[str, AfterValidator(_amount)] | None = None
    """Of each job, such as 8GB. By default, what the study's tasks need, and at least 2 GB a core."""
    walltime: Annotated[str, BeforeValidator(_quoted)] = "01:00:00"
    """Each job's time limit. A job that reaches it is replaced."""
    patience: Positive = 180.0
    """Seconds that a started job may take to connect before the run stops and shows its log."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Passed on to dask-jobqueue: `queue`, `account`, `interface`, `scheduler_options` and so on."""

    @model_validator(mode="after")
    def _leaves_security_alone(self) -> Self:
        if taken := sorted(RESERVED & self.options.keys()):
            raise ValueError(f"options: mcsel sets {', '.join(taken)} itself")
        if misplaced := sorted({"cores", "memory", "walltime"} & self.options.keys()):
            raise ValueError(f"options: write {', '.join(misplaced)} beside `options`, not within it")
        listening = self.options.get("scheduler_options", {})
        if not isinstance(listening, dict) or listening.keys() - LISTENING or "://" in str(listening):
            raise ValueError("options: scheduler_options may give only an interface, a host's name and a port")
        return self

    def job_bytes(self, task_bytes: int) -> int:
        """The memory to ask for, so that each of a job's workers can hold a task."""
        needed = self.cores * math.ceil((task_bytes + PROCESS_BYTES) / USABLE_SHARE)
        if self.memory is None:
            return max(needed, self.cores * DEFAULT_BYTES_PER_CORE)
        if _bytes_in(self.memory) < needed:
            raise InputError(
                f"cluster: memory is {self.memory}, but a job of {self.cores} worker(s) needs "
                f"{math.ceil(needed / 1e8) / 10}GB for this study. Raise `memory`, leave it out, or lower `cores`"
            )
        return _bytes_in(self.memory)


class Running(Cluster):
    """A Dask scheduler that is already running."""

    kind: Literal["address"] = "address"
    address: str
    """Such as tls://head:8786. It may stand alone for the whole section."""
    ca: Location | None = None
    """For TLS, the authority's certificate. Without these three, Dask's own configuration applies."""
    cert: Location | None = None
    """The client's certificate."""
    key: Location | None = None
    """The client's key."""


def _spelt_out(value: Any) -> Any:
    if isinstance(value, str):
        value = {"address": value} if ":" in value else {"kind": value}
    if not isinstance(value, dict):
        return value
    if (kind := str(value.get("kind")).lower()) in QUEUES:
        return {**value, "kind": "queue", "scheduler": kind}
    if "kind" in value and kind not in (choices := ["local", *QUEUES, "address", "queue"]):
        raise ValueError(f"'{kind}' is unknown. {suggest(kind, choices[:-2])} An address looks like tls://host:8786.")
    return {"kind": "address", **value} if "address" in value else value


AnyCluster = Annotated[Cluster, AnyKind(Cluster), BeforeValidator(_spelt_out)]

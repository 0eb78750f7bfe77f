"""The `cluster` setting."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from mcsel.errors import suggest
from mcsel.settings import AnyCase, AnyKind, Count, Location, Part, Positive

QUEUES = {
    "slurm": "SLURMCluster",
    "pbs": "PBSCluster",
    "sge": "SGECluster",
    "lsf": "LSFCluster",
    "oar": "OARCluster",
    "moab": "MoabCluster",
    "htcondor": "HTCondorCluster",
}
# mcsel sets these itself, to keep the cluster private and each worker on one core.
RESERVED = {"security", "protocol", "shared_temp_directory", "scheduler_options", "processes", "n_workers", "name"}


def _quoted(value: Any) -> Any:
    """Snakemake reads its configuration as YAML 1.1, in which a bare 10:00:00 is the number 36000."""
    if not isinstance(value, str):
        raise ValueError('should be written in quotes, as "10:00:00"')
    return value


class Cluster(Part):
    pass


class Local(Cluster):
    """One worker process for each core, on loopback."""

    kind: Literal["local"] = "local"


class Queue(Cluster):
    """Workers as jobs of a batch scheduler, through dask-jobqueue."""

    kind: Literal["queue"] = "queue"
    scheduler: Annotated[Literal["slurm", "pbs", "sge", "lsf", "oar", "moab", "htcondor"], AnyCase]
    """The batch scheduler. Its name may stand for the kind, as in `kind: slurm`."""
    jobs: Count = 2
    """How many jobs are kept in the queue or running."""
    cores: Count = 1
    """Workers in each job, one to a core."""
    memory: str | None = None
    """Of each job; by default 2 GB a core."""
    walltime: Annotated[str, BeforeValidator(_quoted)] = "01:00:00"
    """Each job's time limit. A job that reaches it is replaced."""
    patience: Positive = 180.0
    """Seconds that a started job may take to connect before the run stops and shows its log."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Passed on to dask-jobqueue: `queue`, `account`, `interface`, `job_script_prologue` and so on."""

    @model_validator(mode="after")
    def _leaves_security_alone(self) -> Self:
        if taken := sorted(RESERVED & self.options.keys()):
            raise ValueError(f"options: mcsel sets {', '.join(taken)} itself")
        return self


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

"""What a run hands to its steps. It lies in the study's folder, so it reaches them however Snakemake was started."""

import os
import socket

from pydantic import Field

from mcsel.base.settings import Settings
from mcsel.cluster.settings import AnyCluster
from mcsel.storage.folder import Folder


class Request(Settings):
    """The admitted study lies beside it, since reading a study may mean parsing a table."""

    cluster: AnyCluster
    cores: int
    task_bytes: int  # the memory that one of the simulation's tasks takes
    # The process of the workflow. A step stops when that dies.
    host: str = Field(default_factory=socket.gethostname)
    process: int = Field(default_factory=os.getpid)

    @classmethod
    def left_in(cls, folder: Folder) -> "Request":
        return cls.model_validate_json(folder.request.read_bytes())

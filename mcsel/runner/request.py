"""What a run hands to its steps. It lies in the study's folder, so it reaches them however Snakemake was started."""

import os
import socket

from pydantic import Field

from mcsel.base.settings import Settings
from mcsel.cluster.settings import AnyCluster
from mcsel.simulation.admission import Admitted
from mcsel.storage.folder import Folder
from mcsel.storage.written import write_atomically


class Request(Settings):
    admitted: Admitted
    cluster: AnyCluster
    cores: int
    # The process of the workflow. A step stops when that dies.
    host: str = Field(default_factory=socket.gethostname)
    process: int = Field(default_factory=os.getpid)

    def leave_in(self, folder: Folder) -> None:
        write_atomically(folder.request, self.model_dump_json())

    @classmethod
    def left_in(cls, folder: Folder) -> "Request":
        return cls.model_validate_json(folder.request.read_bytes())

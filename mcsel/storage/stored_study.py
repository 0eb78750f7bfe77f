"""How a task finds its study."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mcsel.base.errors import InputError
from mcsel.base.validation import validated
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Plan
from mcsel.storage.trace import TraceStore
from mcsel.study.definition import Study


class Site(NamedTuple):
    """All that a task is sent. Workers read the rest from the folder, once."""

    path: Path
    digest: str

    @classmethod
    def of(cls, folder: Folder) -> "Site":
        return cls(folder.path.absolute(), folder.plan_digest())


def study_of(folder: Folder, plan: Plan) -> Study:
    return validated(Study, plan.study, str(folder.plan), folder=folder.path)


@lru_cache(maxsize=2)
def opened(site: Site) -> tuple[Study, TraceStore]:
    folder = Folder(site.path)
    if folder.plan_digest() != site.digest:
        raise InputError(f"{folder.plan} changed while the study was running")
    plan = folder.read_plan()
    return study_of(folder, plan), TraceStore(folder, plan)

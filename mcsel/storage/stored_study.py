"""A study with its folder and its plan, which each step and each worker reads once and then hands on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from mcsel.base.validation import validated
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Plan
from mcsel.storage.trace import TraceStore
from mcsel.study.definition import Study


def study_of(folder: Folder, plan: Plan) -> Study:
    return validated(Study, plan.study, str(folder.plan), folder=folder.path)


@dataclass(frozen=True, eq=False)
class StoredStudy:
    folder: Folder
    plan: Plan
    study: Study

    @classmethod
    def read(cls, folder: Folder) -> Self:
        plan = folder.read_plan()
        return cls(folder, plan, study_of(folder, plan))

    @cached_property
    def trace(self) -> TraceStore:
        return TraceStore(self.folder, self.plan)

    def amend_plan(self, **changes: Any) -> Self:
        """Writes the changed plan, and returns the study with it."""
        plan = self.plan.model_copy(update=changes)
        self.folder.write_plan(plan)
        return replace(self, plan=plan)


Task = Callable[[StoredStudy, Any], Any]
# Does a task for each job, here or on a cluster. It yields each job's position and result, in any order.
Mapper = Callable[[Task, StoredStudy, Iterable[Any]], Iterator[tuple[int, Any]]]


def in_process(task: Task, stored: StoredStudy, jobs: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    return enumerate(task(stored, job) for job in jobs)

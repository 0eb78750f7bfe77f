"""A study with its folder and its plan, which each step and each worker reads once and then hands on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from mcsel.base.validation import validated
from mcsel.storage.blocks import Ledger
from mcsel.storage.chunks import Chunks
from mcsel.storage.folder import Folder
from mcsel.storage.plan import ConditionPlan, Plan
from mcsel.study.definition import Study


def study_of(folder: Folder, condition: ConditionPlan) -> Study:
    return validated(Study, condition.study, str(folder.plan), folder=folder.path)


@dataclass(frozen=True, eq=False)
class StoredStudy:
    folder: Folder
    plan: Plan

    @classmethod
    def read(cls, folder: Folder) -> Self:
        return cls(folder, folder.read_plan())

    @cached_property
    def conditions(self) -> list["StoredCondition"]:
        return [StoredCondition(self, number, plan) for number, plan in enumerate(self.plan.conditions)]

    def amend_plan(
        self, each_condition: Callable[[ConditionPlan], dict[str, Any]] = lambda _: {}, **changes: Any
    ) -> Self:
        """Writes the changed plan, and returns the study with it."""
        conditions = [condition.model_copy(update=each_condition(condition)) for condition in self.plan.conditions]
        plan = Plan(
            **{name: getattr(self.plan, name) for name in Plan.model_fields} | changes | {"conditions": conditions}
        )
        self.folder.write_plan(plan)
        return type(self)(self.folder, plan)


@dataclass(frozen=True, eq=False)
class StoredCondition:
    whole: StoredStudy
    number: int
    plan: ConditionPlan

    @cached_property
    def study(self) -> Study:
        return study_of(self.whole.folder, self.plan)

    @cached_property
    def trace(self) -> Chunks:
        return Chunks(Ledger(self.whole.folder, self.whole.plan, self.plan))


Task = Callable[[StoredStudy, Any], Any]
# Does a task for each job, here or on a cluster. It yields each job's position and result, in any order.
Mapper = Callable[[Task, StoredStudy, Iterable[Any]], Iterator[tuple[int, Any]]]


def in_process(task: Task, stored: StoredStudy, jobs: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    return enumerate(task(stored, job) for job in jobs)

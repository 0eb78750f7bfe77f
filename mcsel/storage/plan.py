"""The record of what a results folder holds, and how it is laid out."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from mcsel.base.digits import name_sizes
from mcsel.base.levels import Level, Levels, level_text, shared_or_named
from mcsel.storage.axes import Axes

# The layout of a results folder. Every later release must open every released format.
FORMAT = 2
# Each change to what a replicate's numbers are, beyond rounding, is a new method: here are the variables that it
# changed. Blocks that hold them from an earlier method are computed again, so that old and new are never mixed.
REVISIONS = {2: {"loo_error", "control"}, 3: {"control", "true_control"}}
METHOD = max(REVISIONS)


def revised(variables: Iterable[str], since: int, until: int = METHOD) -> list[str]:
    """Those of the variables that two methods compute differently."""
    changed = {name for method, names in REVISIONS.items() if since < method <= until for name in names}
    return [name for name in variables if name in changed]


def as_good(error: Any, least: float, scale: float = 1) -> Any:
    """Whether true errors equal the least one, to the accuracy with which a population of this scale is solved."""
    return error <= least + 1e-10 * abs(least) + 1e-24 * scale


class Block(NamedTuple):
    """Replicates that are computed, stored and checked together."""

    n: int
    replicates: range

    def __str__(self) -> str:
        return f"n = {self.n}, replicates {self.replicates[0]} to {self.replicates[-1]}"


class Optimum(BaseModel):
    """θ* for one size."""

    theta: list[float]
    error: float
    curvature: tuple[float, float]  # the least and the largest eigenvalue of Φ(θ*)
    far: float  # √n times the distance from θ* that θ̂ exceeds with probability 2%, by the normal approximation
    broken: str | None  # which of A1 to A3 fails here

    @property
    def scale(self) -> float:
        """About the error of θ = 0, less the least. It has the loss's units even where there is no noise."""
        return self.curvature[1] * sum(value * value for value in self.theta)


def first_best(optima: Sequence[Optimum]) -> int:
    """The position of d*, the smallest size with the least true error."""
    least = min(optimum.error for optimum in optima)
    return next(size for size, optimum in enumerate(optima) if as_good(optimum.error, least, optimum.scale))


class ConditionPlan(Axes):
    levels: Levels = Field(default_factory=dict)
    key: str = ""  # names the folder of its blocks' records
    study: dict[str, Any]  # with defaults filled in, and its files copied into the folder
    variables: list[str]
    engine: str = "compiled"
    optima: list[Optimum]  # none without curvature
    floor: float | None
    probe: list[float]
    remarks: list[str]
    # What the last complete simulation covered. A study may grow from there, but not shrink.
    finished_n: list[int]
    finished_replicates: int
    finished_variables: list[str]

    @property
    def least_error(self) -> float:
        """What an excess error is measured from."""
        if not self.optima:
            return self.floor or 0.0
        growing = any(self.study["machine"].get(key) for key in ("grow", "d_over_n"))
        return self.floor if growing and self.floor is not None else min(optimum.error for optimum in self.optima)

    @property
    def d_star(self) -> int:
        return self.d[first_best(self.optima)]

    @property
    def widths(self) -> list[int] | None:
        """The hidden units at each size, for the paper's network."""
        machine = self.study["machine"]
        return None if "class" in machine else machine.get("hidden")

    def name_sizes(self, sizes: Sequence[int]) -> str:
        return name_sizes(sizes, self.d, self.widths)


class Plan(BaseModel):
    format: int = FORMAT
    method: int = METHOD
    name: str
    source: str  # the study file as it was written
    versions: dict[str, str]
    inputs: dict[str, str] = {}  # the name that each file in inputs/ had
    block: int
    # zarr can append but not insert, so each n and each level keeps the place in the store that it first had.
    n_order: list[int]
    factors: dict[str, list[Level]] = {}
    # Every set of axes that chunks were written over. The last is the store's.
    axes: list[Axes]
    conditions: list[ConditionPlan]  # in the study's order
    stopped: str | None = None  # why `until` added no more replicates

    @classmethod
    def of_any_format(cls, fields: dict[str, Any]) -> "Plan":
        """Format 1 had one condition, whose fields stood beside the plan's own."""
        migrated = {"axes": [fields], "conditions": [fields]} if fields["format"] == 1 else {}
        return cls.model_validate(fields | migrated)

    @property
    def shared(self) -> dict[str, Any]:
        """For the settings that cannot vary."""
        return self.conditions[0].study

    @property
    def replicates(self) -> int:
        return self.shared["replicates"]

    @property
    def theta_replicates(self) -> int:
        return min(self.replicates, self.shared.get("keep_theta") or self.replicates)

    @cached_property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(name for condition in self.conditions for name in condition.variables))

    @property
    def levels(self) -> dict[str, list[Level]]:
        """Of each factor, in the study's order."""
        return {
            factor: list(dict.fromkeys(condition.levels[factor] for condition in self.conditions))
            for factor in self.conditions[0].levels
        }

    @property
    def remarks(self) -> list[str]:
        return shared_or_named([(condition.levels, condition.remarks) for condition in self.conditions])

    @property
    def is_finished(self) -> bool:
        whole = self.replicates, sorted(self.n_order)
        return all(
            (each.finished_replicates, each.finished_n) == whole and set(each.variables) <= set(each.finished_variables)
            for each in self.conditions
        )

    @cached_property
    def _places(self) -> dict[str, dict[str, int]]:
        return {name: {level_text(level): k for k, level in enumerate(levels)} for name, levels in self.factors.items()}

    def place_in(self, factor: str, level: Level) -> int:
        return self._places[factor][level_text(level)]

    def place_of(self, condition: ConditionPlan) -> tuple[int, ...]:
        """Along the store's factor axes."""
        return tuple(self.place_in(factor, condition.levels[factor]) for factor in self.factors)

    def block_at(self, n: int, number: int) -> Block:
        return Block(n, range(self.replicates)[number * self.block : (number + 1) * self.block])

    def blocks(self) -> Iterator[Block]:
        count = -(-self.replicates // self.block)
        return (self.block_at(n, number) for n in self.n_order for number in range(count))

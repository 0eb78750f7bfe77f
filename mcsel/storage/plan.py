"""The record of what a results folder holds, and how it is laid out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

from mcsel.base.digits import name_sizes

# The layout of a results folder. Every later release must open every released format.
FORMAT = 1
# Each change to what a replicate's numbers are, beyond rounding, is a new method: here are the variables that it
# changed. Blocks that hold them from an earlier method are computed again, so that old and new are never mixed.
REVISIONS = {2: {"loo_error", "control"}}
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


class Plan(BaseModel):
    format: int = FORMAT
    method: int = METHOD
    name: str
    source: str  # the study file as it was written
    study: dict[str, Any]  # with defaults filled in, and its files copied into the folder
    versions: dict[str, str]
    block: int
    n_order: list[int]  # along the store's n axis
    delta: list[float]
    d: list[int]
    epochs: list[float]  # the finite checkpoints
    variables: list[str]
    optima: list[Optimum]
    floor: float | None
    probe: list[float]
    remarks: list[str]
    # What the last complete simulation covered. A study may grow from there, but not shrink.
    finished_n: list[int]
    finished_replicates: int
    finished_variables: list[str]
    stopped: str | None = None  # why `until` added no more replicates

    @property
    def replicates(self) -> int:
        return self.study["replicates"]

    @property
    def theta_replicates(self) -> int:
        return min(self.replicates, self.study.get("keep_theta") or self.replicates)

    @property
    def is_finished(self) -> bool:
        whole = (self.finished_replicates, self.finished_n) == (self.replicates, sorted(self.n_order))
        return whole and set(self.variables) <= set(self.finished_variables)

    @property
    def least_error(self) -> float:
        """What an excess error is measured from."""
        growing = self.study["machine"].get("grow") is not None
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

    def block_at(self, n: int, number: int) -> Block:
        return Block(n, range(self.replicates)[number * self.block : (number + 1) * self.block])

    def blocks(self) -> Iterator[Block]:
        count = -(-self.replicates // self.block)
        return (self.block_at(n, number) for n in self.n_order for number in range(count))

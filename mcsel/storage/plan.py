"""The record of what a results folder holds, and how it is laid out."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel

# The layout of a results folder. Every later release must open every released format.
FORMAT = 1
# Each change to what a replicate's numbers are, beyond rounding, is a new method: here are the variables that it
# changed. Blocks that hold them from an earlier method are computed again, so that old and new are never mixed.
REVISIONS = {2: {"loo_error"}}
METHOD = max(REVISIONS)


def revised(variables: Iterable[str], since: int, until: int = METHOD) -> list[str]:
    """Those of the variables that two methods compute differently."""
    changed = {name for method, names in REVISIONS.items() if since < method <= until for name in names}
    return [name for name in variables if name in changed]


def as_good(error: Any, least: float) -> Any:
    """Whether true errors equal the least one, to the accuracy with which a population is solved."""
    return error <= least + 1e-10 * abs(least) + 1e-24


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
        least = min(optimum.error for optimum in self.optima)
        return next(d for d, optimum in zip(self.d, self.optima, strict=True) if as_good(optimum.error, least))

    def block_at(self, n: int, number: int) -> Block:
        return Block(n, range(self.replicates)[number * self.block : (number + 1) * self.block])

    def blocks(self) -> Iterator[Block]:
        count = -(-self.replicates // self.block)
        return (self.block_at(n, number) for n in self.n_order for number in range(count))

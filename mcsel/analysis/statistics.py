"""What the summary estimates. Each statistic is a function of a span, declared here or beside its claim."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcsel.analysis.span import Span
from mcsel.base.arrays import Floats, Integers
from mcsel.base.statuses import Status
from mcsel.storage.plan import Plan

GRID = ("delta", "d", "t")
BY_CRITERION = ("delta", "criterion")


@dataclass(frozen=True)
class Statistic:
    """The mean over replicates of `function`, which returns (replicate, *dims)."""

    function: Callable[[Span], Any]
    long_name: str
    dims: tuple[str, ...]
    needs: str = "true_error"  # a stored variable, without which it has no meaning
    resampled: bool = False  # whether verdicts need its batches
    # For a share, the number of trailing dims that list categories. `function` then returns each replicate's category.
    categories: int = 0

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())


STATISTICS: list[Statistic] = []


def statistic(long_name: str, dims: tuple[str, ...], **options: Any) -> Callable[[Callable[[Span], Any]], None]:
    return lambda function: STATISTICS.append(Statistic(function, long_name, dims, **options))


def statistics_of(plan: Plan) -> list[Statistic]:
    return [entry for entry in STATISTICS if any(name.endswith(entry.needs) for name in plan.variables)]


@statistic("expected true error", GRID, resampled=True)
def generalization_error(span: Span) -> Floats:
    """The mean of E(θ_t)."""
    return span["true_error"]


@statistic("expected empirical error", GRID)
def empirical_error(span: Span) -> Floats:
    """The mean of E_n(θ_t)."""
    return span["empirical_error"]


@statistic("expected effective complexity", GRID, needs="complexity")
def complexity(span: Span) -> Floats:
    """The mean of C(n, d, t)."""
    return span["complexity"]


@statistic("expected E_n + C", GRID, needs="complexity")
def estimated_error(span: Span) -> Floats:
    """The mean of what Criterion O minimises."""
    return span["empirical_error"] + span["complexity"]


@statistic("remainder of Theorem 1", GRID, needs="control", resampled=True)
def remainder(span: Span) -> Floats:
    """The mean of E − E_n − C, estimated with the control variate."""
    return span["true_error"] - span["empirical_error"] - span["complexity"] + span["control"]


@statistic("expected 0-1 error", GRID, needs="true_zero_one")
def zero_one_error(span: Span) -> Floats:
    """The mean probability of a wrong label."""
    return span["true_zero_one"]


@statistic("share of replicates with each status", (*GRID, "condition"), categories=1)
def status_frequency(span: Span) -> Integers:
    """No replicate is redrawn or left out of a mean for its status."""
    return span["status"]


@statistic("regret of Criterion O's stopping time", ("delta", "d"), needs="complexity", resampled=True)
def stopping_regret(span: Span) -> Floats:
    """At each size, the true error where E_n + C is least, less that at the best fixed epoch."""
    assert span.picks
    chosen, best = (
        np.take_along_axis(span["true_error"], times[..., None], -1)[..., 0]
        for times in (span.stopping_times, span.picks.t[span.fold])
    )
    return chosen - best


@statistic("share of replicates stopped at each epoch", GRID, needs="complexity", categories=1)
def stopping_frequency(span: Span) -> Integers:
    """At each size, how often E_n + C is least at this epoch."""
    return span.stopping_times


@statistic("regret", BY_CRITERION, resampled=True)
def regret(span: Span) -> Floats:
    """The true error of the criterion's choice, less that of the best fixed candidate among those it searches.
    That candidate is picked on other replicates than those that score it."""
    assert span.picks
    return span.chosen_error - span.at(span.picks.cell[span.fold], "true_error")


@statistic("excess error", BY_CRITERION, resampled=True)
def excess_error(span: Span) -> Floats:
    """The true error of the criterion's choice, less the least E(θ*(d)), or less its limit where sizes grow."""
    return span.chosen_error - span.store.plan.least_error


@statistic("paired difference in true error", (*BY_CRITERION, "rival"))
def difference(span: Span) -> Floats:
    """The true error of the criterion's choice less that of the rival's, on the same D_n."""
    same_criterion = np.eye(len(span.study.criteria), dtype=bool)
    return np.where(same_criterion, 0, span.chosen_error[..., None] - span.chosen_error[..., None, :])


@statistic("0-1 error of the choice", BY_CRITERION, needs="true_zero_one")
def chosen_zero_one_error(span: Span) -> Floats:
    """The probability that the chosen machine gives a wrong label."""
    return span.at(span.chosen_cells, "true_zero_one")


@statistic("test estimate of the choice's error", BY_CRITERION, needs="test_error")
def test_estimate(span: Span) -> Floats:
    """The error on the test share of a three-way split; NaN for criteria that have none."""
    return span.at(span.chosen_cells, "test_error")


@statistic("share of replicates choosing each size", (*BY_CRITERION, "d"), categories=1)
def size_frequency(span: Span) -> Integers:
    """How often the criterion chooses this d."""
    return span.choices[0]


@statistic("share of replicates choosing each epoch", (*BY_CRITERION, "t"), categories=1)
def time_frequency(span: Span) -> Integers:
    """How often the criterion chooses this t."""
    return span.choices[1]


@statistic("share of replicates choosing each candidate", (*BY_CRITERION, "d", "t"), categories=2)
def choice_frequency(span: Span) -> Integers:
    """How often the criterion chooses this (d, t)."""
    return span.chosen_cells


def lengths(span: Span) -> dict[str, int]:
    criteria = len(span.study.criteria)
    return {"d": len(span.d), "t": len(span.t), "condition": len(Status), "criterion": criteria, "rival": criteria}

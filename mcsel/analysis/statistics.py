"""What the summary estimates. Each statistic is a function of a span, declared here or beside its claim."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from mcsel.analysis.contest import Contest
from mcsel.analysis.span import Span
from mcsel.analysis.tally import Tally
from mcsel.base.arrays import Floats, Integers, first_minimum
from mcsel.base.statuses import Status
from mcsel.base.variables import without_prefix
from mcsel.study.definition import Study

GRID = ("delta", "d", "t")
BY_CRITERION = ("delta", "criterion")


@dataclass(frozen=True)
class Statistic:
    """The mean over replicates of `function`, which returns (replicate, *dims)."""

    name: str
    description: str
    function: Callable[[Span], Any]
    long_name: str
    dims: tuple[str, ...]
    needs: str = "true_error"  # one of `traits_of` the study, without which it has no meaning
    resampled: bool = False  # whether verdicts need its batches
    # For a share, the number of trailing dims that list categories. `function` then returns each replicate's category.
    categories: int = 0
    # For a regret, `function` returns a Contest, and this turns all of an n's into the tally.
    to_regret: Callable[[Contest, Study, int], Tally] | None = None

    def over_decays(self) -> "Statistic":
        """In a study that lists them. A criterion's figures have no decay, unless it is part of the choice."""
        if "d" not in self.dims or self.name == "size_frequency":
            return self
        place = self.dims.index("d")
        dims = (*self.dims[:place], "decay", *self.dims[place:])
        return replace(self, dims=dims, categories=self.categories + ("criterion" in dims))


def traits_of(study: Study) -> set[str]:
    """Its variables, with and without their prefixes, and what follows from them."""
    stored = {*study.variables, *map(without_prefix, study.variables)}
    traits = {
        "a control": bool(stored & {"control", "path_control"}),
        "complexity at every epoch": "complexity" in stored and not study.why_no_complexity,
        "decays": bool(study.decay),
    }
    return stored | {trait for trait, applies in traits.items() if applies}


STATISTICS: list[Statistic] = []


def statistic(long_name: str, dims: tuple[str, ...], **options: Any) -> Callable[[Callable[[Span], Any]], None]:
    def register(function: Callable[[Span], Any]) -> None:
        description = " ".join((function.__doc__ or "").split())
        STATISTICS.append(Statistic(function.__name__, description, function, long_name, dims, **options))

    return register


def described(dims: Sequence[str], values: Any, long_name: str, description: str) -> xr.Variable:
    return xr.Variable(dims, values, {"long_name": long_name, "description": description})


@statistic("expected true error", GRID, resampled=True)
def generalization_error(span: Span) -> Floats:
    """The mean of E(θ_t)."""
    return span["true_error"]


@statistic("expected empirical error", GRID)
def empirical_error(span: Span) -> Floats:
    """The mean of E_n(θ_t), estimated with the control variate where training stays near θ*."""
    return span.controlled(span["empirical_error"], "control", -1)


@statistic("expected true error above E(θ*)", GRID, needs="true_control")
def estimation_error(span: Span) -> Floats:
    """The mean of E(θ_t) − E(θ*(d)), estimated with its control variate where training stays near θ*."""
    least = np.array([optimum.error for optimum in span.optima])
    return span.controlled(span["true_error"] - least[:, None], "true_control")


@statistic("expected effective complexity", GRID, needs="complexity")
def complexity(span: Span) -> Floats:
    """The mean of C(n, d, t)."""
    return span["complexity"]


@statistic("expected E_n + complexity", GRID, needs="complexity")
def estimated_error(span: Span) -> Floats:
    """The mean of what Criterion O minimises, estimated with the control variate where training stays near θ*."""
    return span.controlled(span["empirical_error"] + span["complexity"], "control", -1)


@statistic("bias of E_n + complexity", GRID, needs="complexity")
def estimated_error_bias(span: Span) -> Floats:
    """The mean of E_n + complexity − E, with the control variate where training stays near θ*."""
    return span.controlled(span["empirical_error"] + span["complexity"] - span["true_error"], "control", -1)


@statistic("remainder of Theorem 1", GRID, needs="control", resampled=True)
def remainder(span: Span) -> Floats:
    """The mean of E − E_n − complexity, estimated with the control variate."""
    return span["true_error"] - span["empirical_error"] - span["complexity"] + span.optimism_control


@statistic("expected 0-1 error", GRID, needs="true_zero_one")
def zero_one_error(span: Span) -> Floats:
    """The mean probability of a wrong label."""
    return span["true_zero_one"]


@statistic("share of replicates with each status", (*GRID, "condition"), categories=1)
def status_frequency(span: Span) -> Integers:
    """No replicate is redrawn or left out of a mean for its status."""
    return span["status"]


def _of_stopping(contest: Contest, study: Study, n: int) -> Tally:
    tally = contest.regret(lambda error: first_minimum(error)[..., None])
    return Tally(tally.count, tally.mean[..., 0], tally.scatter[..., 0])


@statistic(
    "regret of O's stopping time",
    ("delta", "d"),
    needs="complexity at every epoch",
    resampled=True,
    to_regret=_of_stopping,
)
def stopping_regret(span: Span) -> Contest:
    """At each size, the true error where E_n + complexity is least, less that at the best fixed epoch."""
    chosen = np.take_along_axis(span["true_error"], span.stopping_times[..., None], -1)
    return Contest.of(chosen, span["true_error"], span.replicates.start)


@statistic("share of replicates stopped at each epoch", GRID, needs="complexity at every epoch", categories=1)
def stopping_frequency(span: Span) -> Integers:
    """At each size, how often E_n + complexity is least at this epoch."""
    return span.stopping_times


def _of_criteria(contest: Contest, study: Study, n: int) -> Tally:
    d, t, decays = study.d[study.trained_at(n)], study.t, len(study.decay)
    grid = (*[decays] * bool(decays), len(d), len(t))

    def best_of(error: Floats) -> Integers:
        by_outcome, picks = error.reshape(*error.shape[:-1], len(study.outcomes), -1), []
        for criterion in study.criteria:
            outcome = study.outcomes.index(criterion.outcome)
            own = by_outcome[..., outcome, :].reshape(*error.shape[:-1], *grid)
            picks.append(outcome * by_outcome.shape[-1] + criterion.best_of(own, n, d, t, decays))
        return np.stack(picks, axis=-1)

    return contest.regret(best_of)


@statistic("regret", BY_CRITERION, resampled=True, to_regret=_of_criteria)
def regret(span: Span) -> Contest:
    """The true error of the criterion's choice, less that of the best fixed candidate among those it searches.
    That candidate is picked on other replicates than those that score it."""
    fixed = np.concatenate([span[outcome + "true_error"] for outcome in span.study.outcomes], axis=2)
    return Contest.of(span.chosen_error, fixed.reshape(*fixed.shape[:2], -1), span.replicates.start)


@statistic("excess error", BY_CRITERION)
def excess_error(span: Span) -> Floats:
    """The true error of the criterion's choice, less the least E(θ*(d)), or less its limit where sizes grow."""
    return span.chosen_error - span.plan.least_error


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


@statistic("share of choices that found no minimiser", BY_CRITERION)
def no_limit_frequency(span: Span) -> Floats:
    """How often the criterion chooses a fit whose status is `no_limit`."""
    return 1.0 * (span.at(span.chosen_cells, "status") == int(Status.NO_LIMIT))


@statistic("share of replicates choosing each size", (*BY_CRITERION, "d"), categories=1)
def size_frequency(span: Span) -> Integers:
    """How often the criterion chooses this d."""
    return span.choices[1]


@statistic("share of replicates choosing each epoch", (*BY_CRITERION, "t"), categories=1)
def time_frequency(span: Span) -> Integers:
    """How often the criterion chooses this t."""
    return span.choices[2]


@statistic("share of replicates choosing each decay", (*BY_CRITERION, "decay"), needs="decays", categories=1)
def decay_frequency(span: Span) -> Integers:
    """How often the criterion chooses this weight decay."""
    return span.choices[0]


@statistic("share of replicates choosing each candidate", (*BY_CRITERION, "d", "t"), categories=2)
def choice_frequency(span: Span) -> Integers:
    """How often the criterion chooses this (d, t)."""
    return span.chosen_cells


def lengths(span: Span) -> dict[str, int]:
    criteria = len(span.study.criteria)
    grid = {"decay": len(span.study.decays), "d": len(span.d), "t": len(span.t)}
    return grid | {"condition": len(Status), "criterion": criteria, "rival": criteria}

"""Two streaming passes over a trace: one to pick the best fixed candidates, one to tally every statistic."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import mcsel.analysis.claims  # noqa: F401 (claims declare statistics of their own)
from mcsel.analysis.span import FOLDS, Picks, Span
from mcsel.analysis.statistics import Statistic, lengths, statistics_of
from mcsel.analysis.tally import BATCHES, Tally
from mcsel.base.arrays import Floats, first_minimum, nonfinite_to_inf
from mcsel.simulation.laboratory import Laboratory
from mcsel.simulation.oracles import oracle_for
from mcsel.storage.stored_study import Mapper, StoredStudy, Task
from mcsel.study.costs import cells
from mcsel.study.definition import Study

# Values of one variable that are held at once, and spans in one task.
SPAN_VALUES = 2**19
SPANS_PER_TASK = 8
# Quantiles need the replicates themselves, so they use only the first ones.
QUANTILE_REPLICATES = 10_000
QUADRATURE_REPLICATES = 16


class Job(NamedTuple):
    n: int
    replicates: range
    picks: Picks | None = None


class Totals(NamedTuple):
    """Of one n."""

    tallies: dict[str, Tally]
    excess: Floats  # (replicate, delta, criterion), of the first replicates

    def __add__(self, other: Any) -> "Totals":
        tallies = {name: tally + other.tallies[name] for name, tally in self.tallies.items()}
        return Totals(tallies, np.concatenate([self.excess, other.excess]))


def aggregate(stored: StoredStudy, mapper: Mapper) -> dict[int, Totals]:
    fold_sums = _reduce(stored, mapper, _fold_sums, {})
    return _reduce(stored, mapper, _totals, {n: _picks(stored.study, n, sums) for n, sums in fold_sums.items()})


def _span_length(stored: StoredStudy) -> int:
    unit = max(BATCHES, stored.plan.block)
    return unit * max(1, SPAN_VALUES // (unit * cells(stored.study)))


def tally_bytes(stored: StoredStudy) -> int:
    """A task's memory: a span of each curve with working copies, and two sets of batches with their sum."""
    plan, grid = stored.plan, cells(stored.study)
    span = max(SPAN_VALUES, max(BATCHES, plan.block) * grid)
    batched = sum(statistic.resampled and "t" in statistic.dims for statistic in statistics_of(plan))
    return 8 * (span * (len(plan.variables) + 8) + 3 * 2 * batched * BATCHES * grid)


def _pieces(replicates: range, length: int) -> Iterator[range]:
    return (replicates[first : first + length] for first in range(0, len(replicates), length))


@np.errstate(all="ignore")
def _reduce(stored: StoredStudy, mapper: Mapper, task: Task, picks: dict[int, Picks]) -> dict[int, Any]:
    """Results are added in the order of their replicates, so that no sum depends on which task finished first."""
    pieces = list(_pieces(range(stored.study.replicates), SPANS_PER_TASK * _span_length(stored)))
    jobs = [Job(n, piece, picks.get(n)) for n in stored.study.n for piece in pieces]
    sums: dict[int, Any] = {}
    early, due = {}, 0
    for position, result in mapper(task, stored, jobs):
        early[position] = result
        while due in early:
            n, part = jobs[due].n, early.pop(due)
            sums[n] = sums[n] + part if n in sums else part
            due += 1
    return sums


def _spans(stored: StoredStudy, job: Job) -> Iterator[Span]:
    return (Span(stored, job.n, piece, job.picks) for piece in _pieces(job.replicates, _span_length(stored)))


def _outcomes(study: Study) -> list[str]:
    return list(dict.fromkeys(["", *(criterion.outcome for criterion in study.criteria)]))


@np.errstate(all="ignore")
def _fold_sums(stored: StoredStudy, job: Job) -> Floats:
    """True errors summed over (outcome, fold, delta, d, t)."""
    total: Any = 0.0
    for span in _spans(stored, job):
        errors = [span[outcome + "true_error"] for outcome in _outcomes(span.study)]
        total = total + np.array([[error[fold::FOLDS].sum(0) for fold in range(FOLDS)] for error in errors])
    return total


@np.errstate(all="ignore")
def _picks(study: Study, n: int, fold_sums: Floats) -> Picks:
    others = np.stack([np.delete(fold_sums, fold, axis=1).sum(1) for fold in range(FOLDS)], axis=1)
    error = dict(zip(_outcomes(study), nonfinite_to_inf(others), strict=True))
    d = study.d[: study.sizes_at(n)]
    best = [criterion.best_of(error[criterion.outcome], n, d, study.t) for criterion in study.criteria]
    return Picks(np.stack(best, axis=-1), first_minimum(error[""]))


@np.errstate(all="ignore")
def _totals(stored: StoredStudy, job: Job) -> Totals:
    total = None
    for span in _spans(stored, job):
        wanted = max(0, QUANTILE_REPLICATES - span.replicates.start)
        tallies = {statistic.name: _tally(statistic, span) for statistic in statistics_of(stored.plan)}
        part = Totals(tallies, span.chosen_error[:wanted] - stored.plan.least_error)
        total = part if total is None else total + part
    assert total
    return total


def _tally(statistic: Statistic, span: Span) -> Tally:
    values = statistic.function(span)
    if not statistic.categories:
        return Tally.of(values, BATCHES if statistic.resampled else 1)
    categories = [lengths(span)[dim] for dim in statistic.dims[-statistic.categories :]]
    count, places, width = len(values), math.prod(values.shape[1:]), math.prod(categories)
    # Each place has its own run of codes, so that one count serves them all.
    codes = values.reshape(count, places) + width * np.arange(places)
    frequency = np.bincount(codes.ravel(), minlength=places * width)
    share = frequency.reshape(1, *values.shape[1:], *categories) / count
    return Tally(np.array([float(count)]), share, count * share * (1 - share))


@np.errstate(all="ignore")
def quadrature_errors(stored: StoredStudy) -> dict[int, Floats]:
    """The mean change in the first replicates' true errors, over (delta, d, t), when every rule is twice as fine."""
    study, plan = stored.study, stored.plan
    finer = oracle_for(study, Laboratory(study, plan.optima).learner, refine=2)
    replicates = range(min(QUADRATURE_REPLICATES, plan.theta_replicates))
    errors = {}
    for n in study.n:
        span = Span(stored, n, replicates)
        change = finer.true_errors(span["theta"])["true_error"] - span["true_error"]
        errors[n] = nonfinite_to_inf(np.abs(change).mean(0))
    return errors

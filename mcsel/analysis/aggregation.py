"""One streaming pass over a trace, which tallies every statistic. More replicates can be added to its totals later."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import mcsel.analysis.claims  # noqa: F401 (claims declare statistics of their own)
from mcsel.analysis.estimates import error_estimates
from mcsel.analysis.span import Span
from mcsel.analysis.statistics import STATISTICS, Statistic, lengths, traits_of
from mcsel.analysis.tally import BATCHES, Tally
from mcsel.base.arrays import Floats
from mcsel.storage.stored_study import Mapper, StoredCondition, StoredStudy
from mcsel.study.costs import cells
from mcsel.study.definition import Study

# Values of one variable that are held at once, and spans in one task.
SPAN_VALUES = 2**19
SPANS_PER_TASK = 8
# Quantiles need the replicates themselves, so they use only the first ones.
QUANTILE_REPLICATES = 10_000


class Job(NamedTuple):
    condition: int
    n: int
    replicates: range


class Totals(NamedTuple):
    """Of one n."""

    tallies: dict[str, Any]  # a Tally for each statistic, or a Contest for a regret
    excess: Floats  # (replicate, delta, criterion), of the first replicates

    def __add__(self, other: Any) -> "Totals":
        tallies = {name: tally + other.tallies[name] for name, tally in self.tallies.items()}
        return Totals(tallies, np.concatenate([self.excess, other.excess]))


@np.errstate(all="ignore")
def aggregate(stored: StoredCondition, mapper: Mapper, earlier: dict[int, Totals] | None = None) -> dict[int, Totals]:
    """For each n. Only the replicates after those in the `earlier` totals are read.

    Results are added in the order of their replicates, so that no sum depends on which task finished first.
    """
    totals = dict(earlier or {})
    first = totals[stored.study.n[0]].tallies["excess_error"].replicates if totals else 0
    pieces = list(_pieces(range(first, stored.study.replicates), SPANS_PER_TASK * _span_length(stored)))
    jobs = [Job(stored.number, n, piece) for n in stored.study.n for piece in pieces]
    early, due = {}, 0
    for position, result in mapper(_totals, stored.whole, jobs):
        early[position] = result
        while due in early:
            n, part = jobs[due].n, early.pop(due)
            totals[n] = totals[n] + part if n in totals else part
            due += 1
    return totals


def statistics_of(study: Study) -> list[Statistic]:
    traits = traits_of(study)
    statistics = [*(each for each in STATISTICS if each.needs in traits), *error_estimates(study)]
    return [each.over_decays() for each in statistics] if study.decay else statistics


def spans(stored: StoredCondition, n: int, replicates: range) -> Iterator[Span]:
    return (Span(stored, n, piece) for piece in _pieces(replicates, _span_length(stored)))


def _span_length(stored: StoredCondition) -> int:
    unit = max(BATCHES, stored.whole.plan.block)
    return unit * max(1, SPAN_VALUES // (unit * cells(stored.study)))


def tally_bytes(stored: StoredCondition) -> int:
    """A task's memory: a span of each curve with working copies, and two sets of batches with their sum."""
    plan, study, grid = stored.plan, stored.study, cells(stored.study)
    span = max(SPAN_VALUES, max(BATCHES, stored.whole.plan.block) * grid)
    batched = 9 + len(study.criteria) * len(study.outcomes)
    return 8 * (span * (len(plan.variables) + 8) + 3 * batched * BATCHES * grid)


def _pieces(replicates: range, length: int) -> Iterator[range]:
    return (replicates[first : first + length] for first in range(0, len(replicates), length))


@np.errstate(all="ignore")
def _totals(whole: StoredStudy, job: Job) -> Totals:
    stored, total = whole.conditions[job.condition], None
    for span in spans(stored, job.n, job.replicates):
        wanted = max(0, QUANTILE_REPLICATES - span.replicates.start)
        tallies = {statistic.name: _tally(statistic, span) for statistic in statistics_of(stored.study)}
        part = Totals(tallies, span.chosen_error[:wanted] - stored.plan.least_error)
        total = part if total is None else total + part
    assert total
    return total


def _tally(statistic: Statistic, span: Span) -> Any:
    values = statistic.function(span)
    if statistic.to_regret:
        return values
    if not statistic.categories:
        return Tally.of(values, BATCHES if statistic.resampled else 1, span.replicates.start)
    categories = [lengths(span)[dim] for dim in statistic.dims[-statistic.categories :]]
    count, places, width = len(values), math.prod(values.shape[1:]), math.prod(categories)
    # Each place has its own run of codes, so that one count serves them all.
    codes = values.reshape(count, places) + width * np.arange(places)
    frequency = np.bincount(codes.ravel(), minlength=places * width)
    share = frequency.reshape(1, *values.shape[1:], *categories) / count
    return Tally(np.array([float(count)]), share, count * share * (1 - share))

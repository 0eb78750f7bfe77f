"""The estimates of the true error that a study's criteria use, each with its bias."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter

from mcsel.analysis.span import Span
from mcsel.analysis.statistics import GRID, Statistic
from mcsel.base.arrays import Floats, nonfinite_to_inf
from mcsel.base.variables import plain_names, variable
from mcsel.criteria.base import Criterion
from mcsel.study.definition import Study


def error_estimates(study: Study) -> Iterator[Statistic]:
    for stored, name in plain_names(study.variables).items():
        curve = variable(stored)
        yield from _with_bias(name, curve.long_name, curve.description, itemgetter(stored), GRID)
    listed = Counter(criterion.reported_as for criterion in study.criteria)
    for criterion in study.criteria:
        if criterion.reported_as and listed[criterion.reported_as] == 1:
            long_name, about = f"{criterion.kind}'s estimate of the error", " ".join((criterion.__doc__ or "").split())
            yield from _with_bias(criterion.reported_as, long_name, about, partial(_score, criterion), GRID[:-1])


def _score(criterion: Criterion, span: Span) -> Floats:
    return nonfinite_to_inf(criterion.score(span.candidates))


def _with_bias(
    name: str, long_name: str, description: str, estimate: Callable[[Span], Floats], dims: tuple[str, ...]
) -> Iterator[Statistic]:
    def miss(span: Span) -> Floats:
        return estimate(span) - (span["true_error"] if "t" in dims else span["true_error"][..., -1])

    yield Statistic(name, description, estimate, f"expected {long_name}", dims)
    about = "The mean of that estimate less the true error of the machine trained on all of the same D_n."
    yield Statistic(f"{name}_bias", about, miss, f"bias of {name}", dims)

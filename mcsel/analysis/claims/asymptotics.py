"""Where the asymptotic range begins. The population alone decides it, before any replicate is looked at."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcsel.analysis.claims.evidence import Evidence
from mcsel.base.arrays import Floats
from mcsel.criteria.base import Criterion
from mcsel.criteria.penalised import CriterionC

# A gap is plain once it clears the penalty by this many standard deviations; about 1 sample in 700 then misses it.
CLEARANCE = 3
# Against a penalty of this many nats, a useless parameter wins in 2.5% of samples.
DECISIVE_PENALTY = 2.5
# The n that are tried: every number of two significant digits, up to 10¹².
_TRIED_N = np.unique(np.outer(10.0 ** np.arange(-1, 11), np.arange(10, 101)).round())[1:].astype(int).tolist()


class Onset(NamedTuple):
    """The first n of a range. Of several conditions, `max` gives the last to be met."""

    n: float  # inf if it is beyond reach
    until_then: str  # what is amiss at smaller n


ANY_N = Onset(0, "")


def _onset(evidence: Evidence, is_met: Callable[[int], bool], until_then: str = "") -> Onset:
    """The first n from which a condition stays met."""
    first = math.inf
    for n in sorted({*_TRIED_N, *evidence.study.n}, reverse=True):
        if not is_met(n):
            break
        first = n
    return Onset(first, until_then)


def _onset_by_size(evidence: Evidence, is_met: Callable[[int], bool], until_then: str) -> Onset:
    """The same, for a condition that can lapse only as other sizes come to be trained."""
    if evidence.study.machine.grows:
        return _onset(evidence, is_met, until_then)
    tried: list[Any] = [*sorted({*_TRIED_N, *evidence.study.n}), math.inf]
    return Onset(tried[bisect_left(tried, True, hi=len(tried) - 1, key=is_met)], until_then)


def tame_fits(evidence: Evidence, sizes: Sequence[int], margin: int = 1) -> Onset:
    """From which the samples' Hessians at these sizes are near the population's, wherever they are trained."""
    first_n = np.nan_to_num(evidence.summary.first_asymptotic_n.values, posinf=np.inf)
    first_n[~np.isin(evidence.plan.d, sizes)] = 0
    tame_from = margin * np.maximum.accumulate(first_n)
    wildest = evidence.plan.name_sizes([evidence.plan.d[first_n.argmax()]])
    until_then = f"fits at {'the largest sizes' if evidence.study.machine.grow else wildest} are often wild"
    return _onset_by_size(evidence, lambda n: n >= tame_from[evidence.study.trained_at(n)[-1]], until_then)


def tame_up_to_best(evidence: Evidence) -> Onset:
    if evidence.best_size_grows:
        return ANY_N
    return tame_fits(evidence, [d for d in evidence.plan.d if d <= evidence.plan.d_star])


def small_misfit(evidence: Evidence) -> Onset:
    """From which the largest size that is trained misses the target by less than fitting it costs."""
    errors, d = evidence.summary.optimal_error.values, evidence.study.d
    nat = float(evidence.study.loss.per_nat(errors[-1]))

    def is_small(n: int) -> bool:
        largest = evidence.study.trained_at(n)[-1]
        return n > evidence.study.n[-1] * 4 or errors[largest] - errors[-1] <= nat * d[largest] / (2 * n)

    return _onset(evidence, is_small, "even the largest size is too small for the target")


def trained(evidence: Evidence, d: int) -> Onset:
    until_then = f"{evidence.plan.name_sizes([d])} is not trained"
    return _onset_by_size(evidence, lambda n: d in evidence.trained_at(n), until_then)


def plain_gaps(evidence: Evidence, label: str, criterion: Criterion) -> Onset:
    """From which a criterion searches d*, and hardly ever prefers a smaller size.

    Over k parameters, 2n/nat times the fall in E_n is a χ² on k degrees of freedom, with 2n · gap/nat as its
    noncentrality. The smaller size wins if that is under 2k times the penalty in nats.
    """
    d, best = evidence.study.d, evidence.plan.d.index(evidence.plan.d_star)
    nat, errors = _nats(evidence)[best], evidence.summary.optimal_error.values
    gaps, extra = errors[:best] - errors[best], d[best] - d[:best]

    def is_plain(n: int) -> bool:
        signal, hurdle = np.sqrt(2 * n * gaps), np.sqrt(2 * extra * _penalty(evidence, criterion, n, nat))
        return bool((signal >= hurdle + CLEARANCE * math.sqrt(nat)).all())

    return max(
        trained(evidence, evidence.plan.d_star),
        _onset(evidence, lambda n: bool(criterion.sizes(n, d)[best]), f"{label} does not search {evidence.best_size}"),
        _onset(evidence, is_plain, f"the gain from {evidence.best_size} over a smaller size is too weak for {label}"),
    )


def choice_onset(evidence: Evidence, kind: str) -> Onset:
    """From which Criterion O's choice of size behaves as it does in the limit."""
    label = evidence.label(kind)
    tame = tame_fits(evidence, evidence.plan.d, margin=2)  # It is drawn to the wildest fits, whose C is too small.
    if evidence.best_size_grows:
        return tame
    useless = [d for d in evidence.plan.d if d > evidence.plan.d_star]
    rival = trained(evidence, useless[0]) if useless else ANY_N
    return max(tame, rival, plain_gaps(evidence, label, evidence.criteria(kind)[label]))


def best_size_onset(evidence: Evidence, label: str, criterion: Criterion) -> Onset:
    """A consistent criterion hardly ever takes a wild fit above d*, so only the sizes up to it need be tame."""
    return max(tame_up_to_best(evidence), plain_gaps(evidence, label, criterion))


def has_penalty(criterion: Criterion) -> bool:
    return not isinstance(criterion, CriterionC) or criterion.mu != 0


def decisive_penalty(evidence: Evidence, criterion: Criterion) -> float:
    """The n from which a penalty that grows as ln n outweighs the noise of the sizes above d*."""
    nat = _nats(evidence)[-1]
    return _onset(evidence, lambda n: _penalty(evidence, criterion, n, nat) >= DECISIVE_PENALTY * nat).n


def _nats(evidence: Evidence) -> Floats:
    return evidence.summary.loss_per_nat.fillna(0).values


def _penalty(evidence: Evidence, criterion: Criterion, n: int, nat: float) -> float:
    """n times what a criterion charges for one parameter. Criterion O charges at most a nat."""
    if not isinstance(criterion, CriterionC):
        return nat
    loss = evidence.study.loss
    return float(criterion.mu_for(loss, loss.per_nat(np.array(evidence.plan.optima[-1].error)))) * math.log(n) / 4

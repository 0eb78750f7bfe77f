"""Claims that bound a probability."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from mcsel import bounds
from mcsel.analysis.claims.asymptotics import tame_fits, trained
from mcsel.analysis.claims.base import Chart, Finding, claim
from mcsel.analysis.claims.evidence import Evidence, NotApplicable
from mcsel.analysis.claims.judging import Window, judged, more_replicates, noted, spoilt_choice
from mcsel.analysis.intervals import Band, log_contrast
from mcsel.analysis.span import Span
from mcsel.analysis.statistics import statistic
from mcsel.base.arrays import Floats
from mcsel.base.digits import with_error, with_limits
from mcsel.storage.plan import ConditionPlan
from mcsel.study.definition import Study
from mcsel.study.families import IntervalsFamily

BY_SIZE = ("delta", "d")
# A probability above this is not yet in the tail, where the two can be told apart.
TAIL_BEGINS = 0.2


@statistic("share of replicates with θ̂ far from θ*", BY_SIZE, needs="distance")
def far_frequency(span: Span) -> Floats:
    """P(|θ̂ − θ*| > r), with r as in `lemma_1`."""
    return 1.0 * (span["distance"][..., -1] > _radius(span.study, span.plan))


def _radius(study: Study, plan: ConditionPlan) -> float:
    return study.claims.radius or plan.optima[plan.d.index(plan.d_star)].far / math.sqrt(study.n[-1])


@claim(
    "Large errors in the fitted parameters die out fast",
    assumes="A1 to A3 at the best size, and training that ends near θ*",
    example="polynomial",
)
def lemma_1(evidence: Evidence) -> Iterator[Finding]:
    """The chance that the fitted θ̂ lies further than r from θ* falls exponentially in n."""
    evidence.require_smooth()
    evidence.require_noise()
    study, plan, d = evidence.study, evidence.plan, evidence.plan.d_star
    if outside := evidence.outside([d]):  # Then there is no one θ* to measure a distance from.
        raise NotApplicable(outside)
    evidence.require_trained(d)
    radius = _radius(study, plan)
    far = evidence.share_band(evidence.summary.far_frequency.sel(delta=evidence.closest_start, d=d).fillna(1).values)
    onset = max(trained(evidence, d), tame_fits(evidence, [d]))

    def measure(window: Window) -> Finding:
        # All the n in range, since a large radius leaves nothing to count at the larger ones.
        usable = Window([n for n in study.n if n >= onset.n])
        spoilt = spoilt_choice(evidence, window, evidence.closest_start, np.inf)
        return spoilt or _exponential(evidence, usable, far.at(usable.rows), radius)

    # A power of n is a straight line on these axes; this one continues the step before the last.
    n, seen = np.log(study.n), np.flatnonzero(far.estimate > 0)[-3:-1]
    line = np.polyfit(n[seen], np.log(far.estimate[seen]), 1) if len(seen) == 2 else [-1, n[0] + np.log(far.upper[0])]
    guide = "a power of n, for comparison", np.minimum(np.exp(np.polyval(line, n)), 1)
    chart = Chart(f"share with |θ̂ − θ*| > {radius:.3g}", {plan.name_sizes([d]): far}, guide=guide)
    yield noted(judged(evidence, chart, measure, onset=onset), _printed_bound(evidence, radius))


def _printed_bound(evidence: Evidence, radius: float) -> str | None:
    """Less its unspecified last term. The suprema are over unit ranges, so it says nothing of larger errors."""
    (value, slope, _), plan = evidence.study.loss.suprema(), evidence.plan
    if plan.optima[0].error > value:
        return None
    rise = plan.optima[plan.d.index(plan.d_star)].curvature[0] * radius**2 / 2
    covering = np.logaddexp(math.log(8) + plan.d_star * math.log(2 * slope / max(radius, 1e-300)), 0)
    printed = (covering - evidence.study.n[-1] * rise**2 / (512 * value)) / math.log(10)
    bound = f"10^{round(printed, 1) + 0:.1f} at best" + ", which says nothing" * bool(printed >= 0)
    return f"The paper's own bound on the chance of a large error, at the largest n, is {bound}."


def _exponential(evidence: Evidence, window: Window, far: Band, radius: float) -> Finding:
    """Compares the fall of ln P over the last two steps in n. The last count may be zero."""
    last = min(int(np.flatnonzero(np.r_[1, far.estimate])[-1]), len(far.estimate) - 1)
    if last < 2 or far.lower[last] > TAIL_BEGINS:
        how_often, change = ("hardly ever", "smaller") if last < 2 else ("often", "larger")
        reason = f"θ̂ is {how_often} further than r = {radius:.3g} from θ*; a {change} claims.radius would settle it."
        return Finding("inconclusive", reason)
    n, far = np.array(window.n[last - 2 : last + 1]), far.at(np.s_[last - 2 : last + 1])
    counts = ", ".join(f"{round(share * evidence.replicates):,}" for share in far.estimate)
    measured = (
        f"At {evidence.best_size}, |θ̂ − θ*| > {radius:.3g} in {counts} of {evidence.replicates:,} replicates "
        f"at n = {', '.join(map(str, n))}."
    )
    # The second fall of ln P over the first is the ratio of the steps in n for an exponential, and of those in ln n
    # for a power law. The lead is how far the second fall exceeds what the geometric mean of the two would give.
    steps, log_steps = np.diff(n), np.diff(np.log(n))
    halfway = math.sqrt(steps[1] / steps[0] * log_steps[1] / log_steps[0])
    # A count of zero stands at its upper limit, which can only understate the lead.
    seen = far._replace(estimate=np.where(far.estimate > 0, far.estimate, far.upper))
    lead, lower, upper = log_contrast(np.array([-halfway, 1 + halfway, -1]), seen)
    if lower > 0:
        return Finding("holds", f"{measured} That fall is surely nearer to an exponential than to a power of n.")
    if upper < 0:
        return Finding("fails", f"{measured} That fall is surely nearer to a power of n than to an exponential.")
    unsure = f"{measured} That could be an exponential or a power of n."
    return more_replicates(evidence, unsure, lead - lower if lead > 0 else upper - lead, lead)


def _vc_margins(study: Study, n: int) -> Floats:
    return np.array([bounds.vc_bound(n, int(d), study.claims.eta) for d in study.d])


def _finite_margins(study: Study, n: int) -> Floats:
    family = study.machine
    if not (isinstance(family, IntervalsFamily) and family.grid):
        return np.full(len(study.d), np.inf)
    return np.array([bounds.finite_class_bound(n, family.classifiers(int(d)), study.claims.eta) for d in study.d])


@statistic("expected worst gap in the class", BY_SIZE, needs="worst_gap")
def worst_gap(span: Span) -> Floats:
    """The mean supremum over the class of true less empirical error."""
    return span["worst_gap"][..., -1]


@statistic("share of replicates that break the VC bound", BY_SIZE, needs="worst_gap")
def vc_bound_broken(span: Span) -> Floats:
    """For any classifier of the class."""
    return 1.0 * (span["worst_gap"][..., -1] > _vc_margins(span.study, span.n)[span.sizes])


@statistic("share of replicates that break the finite-class bound", BY_SIZE, needs="worst_gap")
def finite_class_bound_broken(span: Span) -> Floats:
    """For any classifier of the class. Without a grid the bound is infinite."""
    return 1.0 * (span["worst_gap"][..., -1] > _finite_margins(span.study, span.n)[span.sizes])


def _bound(evidence: Evidence, name: str, margins: Callable[[Study, int], Floats]) -> Finding:
    study, summary, eta = evidence.study, evidence.summary.isel(delta=0), evidence.study.claims.eta
    shares = summary[f"{name}_broken"].values
    worst = evidence.share_band(np.nanmax(shares), int(np.isfinite(shares).sum()))
    margin = np.array([margins(study, n) for n in study.n])
    slack = margin / summary.worst_gap.values
    tightest = np.unravel_index(np.nanargmin(np.where(slack > 0, slack, np.inf)), slack.shape)
    uncertainty = slack[tightest] * float((summary.worst_gap_se / summary.worst_gap).values[tightest])
    measured = (
        f"At the worst n and d, some classifier breaks the bound in {with_limits(worst, percent=True)} "
        f"of replicates, against η = {100 * eta:g}%. "
        f"The margin is at least {with_error(slack[tightest], uncertainty)} times the mean worst gap."
    )
    size = int(tightest[1])
    gap = evidence.mean_band(summary.worst_gap.values[:, size], summary.worst_gap_se.values[:, size])
    chart = Chart(
        f"true less empirical error, d = {study.d[size]}",
        {"mean worst gap": gap},
        guide=("the bound", margin[:, size]),
    )
    if worst.upper <= eta or worst.lower > eta:
        finding = Finding("holds" if worst.upper <= eta else "fails", measured)
    else:
        finding = more_replicates(evidence, measured, float(worst.upper - worst.estimate), eta - float(worst.estimate))
    return judged(evidence, chart, lambda _: finding, trend=False)


def _require_intervals(evidence: Evidence) -> IntervalsFamily:
    if not isinstance(evidence.study.machine, IntervalsFamily):
        raise NotApplicable("It needs a class of classifiers that can be searched whole; use the `intervals` machine.")
    return evidence.study.machine


@claim("The bound for a finite class holds", assumes="the `intervals` machine with a `grid`", example="thresholds")
def finite_class_bound(evidence: Evidence) -> Iterator[Finding]:
    """Among finitely many classifiers, all true errors are within the Hoeffding margin of their training errors,
    in all but a share η of samples."""
    if not _require_intervals(evidence).grid:
        raise NotApplicable("It assumes a finite class; set `machine.grid`.")
    yield _bound(evidence, "finite_class_bound", _finite_margins)


@claim("The VC bound holds", assumes="the `intervals` machine, whose whole class can be searched", example="intervals")
def vc_bound(evidence: Evidence) -> Iterator[Finding]:
    """In a class of finite VC dimension, all true errors are within the VC margin of their training errors,
    in all but a share η of samples."""
    _require_intervals(evidence)
    yield _bound(evidence, "vc_bound", _vc_margins)

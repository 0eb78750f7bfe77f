"""The steps that every claim goes through, and the advice that an open one gives."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from mcsel.analysis.claims.asymptotics import ANY_N, Onset, tame_up_to_best
from mcsel.analysis.claims.base import Chart, Finding
from mcsel.analysis.claims.evidence import Evidence
from mcsel.analysis.intervals import Band
from mcsel.analysis.rates import Exponent
from mcsel.criteria.base import Criterion
from mcsel.study.sections import FEWEST_REPLICATES

# A trend in n needs this many values of n, and this ratio between the last and the first.
FEWEST_N, LEAST_SPAN = 3, 4
# Criteria pass over a candidate that overshot. It spoils their choice only if it is d*, and more often than this.
TOLERATED_OVERSHOOT = 0.01
# A criterion has found d* when it misses it in less than this share of replicates.
MISS_RATE = 0.05


class Window(NamedTuple):
    """The study's last values of n, on which a claim is judged."""

    n: list[int]

    @property
    def rows(self) -> slice:
        return slice(-len(self.n), None)

    def __str__(self) -> str:
        return f"from n = {self.n[0]:,} to {self.n[-1]:,}"


def window_from(evidence: Evidence, onset: Onset, *, trend: bool = True) -> Window | None:
    """The larger half of the n in range, and more if a trend needs them. None if there are too few."""
    in_range = [n for n in evidence.study.n if n >= onset.n]
    if not trend:
        return Window(in_range[-1:]) if in_range else None
    for count in range(max(FEWEST_N, math.ceil(len(in_range) / 2)), len(in_range) + 1):
        if in_range[-1] >= LEAST_SPAN * in_range[-count]:
            return Window(in_range[-count:])
    return None


def judged(
    evidence: Evidence,
    chart: Chart,
    measure: Callable[[Window], Finding],
    *,
    onset: Onset = ANY_N,
    outside: str | None = None,
    trend: bool = True,
    assumes_a4: bool = True,
) -> Finding:
    """What `measure` finds in the asymptotic range, if the study is large enough to say.

    Where an assumption is broken, `outside` says which. All that is known of the range then is where fits stop being
    wild at the regular sizes up to d*.
    """
    onset = tame_up_to_best(evidence) if outside else onset
    window = window_from(evidence, onset, trend=trend)
    if window is None:
        finding = _too_few_n(evidence, onset, trend)
    elif evidence.replicates < FEWEST_REPLICATES:
        reason = f"The study is too small to judge: it needs at least {FEWEST_REPLICATES} replicates."
        finding = Finding("inconclusive", reason, replicates_needed=FEWEST_REPLICATES)
    else:
        finding = measure(window)
    finding = replace(finding, chart=replace(chart, fitted_from=window.n[0] if window else None))
    if outside:
        return replace(finding, outside=True, reason=f"{finding.reason} {outside}")
    if assumes_a4 and evidence.study.loss.smooth and not evidence.study.problem.bounded:
        return noted(finding, "(The data are unbounded, which the paper assumes they are not, but says is not needed.)")
    return finding


def _too_few_n(evidence: Evidence, onset: Onset, trend: bool) -> Finding:
    if onset.n > evidence.study.n[0]:
        return out_of_range(onset, trend=trend)
    reason = f"The study is too small to judge: it needs {FEWEST_N} values of n, spanning a factor of {LEAST_SPAN}."
    return Finding("inconclusive", reason, n_needed=LEAST_SPAN * evidence.study.n[0])


def out_of_range(onset: Onset, measured: str = "", *, trend: bool = True) -> Finding:
    if math.isinf(onset.n):
        reason = f"The asymptotic range is beyond reach: at every practical n, {onset.until_then}."
    else:
        first = int(onset.n)
        wanted = f"{FEWEST_N} values of n from there on, such as {first:,}, {2 * first:,} and {LEAST_SPAN * first:,}"
        reason = (
            f"The claim is about large n, which here begins at {first:,}; before that, {onset.until_then}. "
            f"Add {wanted if trend else 'an n that large'}."
        )
    return Finding("inconclusive", f"{measured} {reason}".strip(), n_needed=onset.n * (LEAST_SPAN if trend else 1))


def overshot(count: int, where: str) -> Finding:
    reason = f"Training overshot or diverged in up to {count:,} replicate(s), at {where}."
    return Finding("inconclusive", f"{reason} Lower training.rate and run it as a new study.")


def spoilt_choice(evidence: Evidence, window: Window, delta: float, t: Any = slice(None)) -> Finding | None:
    """An inconclusive finding, if a criterion was too often denied d*. Where that lies beyond them all, none is."""
    if evidence.best_size_grows:
        return None
    count = int(evidence.overshoots(window.n, delta).sel(d=evidence.plan.d_star, t=t).max())
    return overshot(count, evidence.best_size) if count > TOLERATED_OVERSHOOT * evidence.replicates else None


def more_replicates(evidence: Evidence, measured: str, half_width: float = math.inf, room: float = 0) -> Finding:
    """An inconclusive finding, whose interval reaches `half_width` from an estimate with `room` to its threshold.

    The room is as uncertain as the estimate, so no less than a third of the half-width is believed.
    """
    factor = 2 * (half_width / max(abs(room), half_width / 3)) ** 2 if 0 < half_width < math.inf else 4
    needed = int(float(f"{evidence.replicates * max(factor, 2):.1e}"))
    reason = f"{measured} More replicates can settle it: try about {needed:,}."
    return Finding("inconclusive", reason, replicates_needed=needed)


def unsure_exponent(evidence: Evidence, measured: str, exponent: Exponent, threshold: float) -> Finding:
    """For an interval that holds its threshold. Once it is this narrow, only the exponent's drift with n can decide."""
    half_width = (exponent.upper - exponent.lower) / 2
    if half_width < 0.02:
        return Finding("inconclusive", f"{measured} The exponent lies at the threshold itself; add larger n.")
    return more_replicates(evidence, measured, half_width, exponent.estimate - threshold)


def unsure_share(evidence: Evidence, measured: str, share: Band, threshold: float = MISS_RATE) -> Finding:
    """For a share whose interval at the largest n holds its threshold."""
    estimate, _, upper = share.at(-1)
    return more_replicates(evidence, measured, float(upper - estimate), float(threshold - estimate))


def for_each_criterion(
    evidence: Evidence, kind: str, judge: Callable[[Evidence, str, Criterion], Finding]
) -> Iterator[Finding]:
    criteria = evidence.criteria(kind)
    for label, criterion in criteria.items():
        yield replace(judge(evidence, label, criterion), subject=label if len(criteria) > 1 else None)


def noted(finding: Finding, note: str | None) -> Finding:
    return replace(finding, reason=f"{finding.reason} {note}") if note else finding

"""The claims that something is O(n^−3δ)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mcsel.analysis.claims.base import Chart, Evidence, Finding, NotApplicable, claim
from mcsel.analysis.intervals import Band, share_band
from mcsel.analysis.rates import TOLERANCE, WorstCase, exponent_within
from mcsel.analysis.tally import Tally
from mcsel.base.digits import with_error

# A quadrature rule may be wrong by this share of the effect that is measured with it.
QUADRATURE_SHARE = 0.01


def judge_rate(
    evidence: Evidence, quantity: str, tallies: list[Tally], claimed: float, *, absolute: bool = False, **cells: Any
) -> Finding:
    """Whether the worst of the tallied means is O(n^claimed). `cells` selects the part of the trace behind them."""
    chart = Chart(quantity, {"worst case": WorstCase(tallies, absolute=absolute).band}, slope=claimed)
    finding = evidence.obstacle(**cells) or _verdict(
        evidence, quantity, WorstCase(tallies[evidence.window], absolute=absolute), claimed, cells
    )
    return replace(finding, claimed_exponent=claimed, chart=chart)


def _verdict(evidence: Evidence, quantity: str, worst: WorstCase, claimed: float, cells: dict[str, Any]) -> Finding:
    n, band, floor = evidence.fitted_n, worst.band, evidence.rounding
    if not np.isfinite(band.upper).all():
        return Finding("inconclusive", f"The {quantity} overflowed in some replicates. Larger n would settle it.")
    if band.upper[-1] < -floor:
        return Finding("holds", f"At n = {n[-1]:,} even the upper confidence limit of the {quantity} is below zero.")
    if band.upper[-1] <= floor:
        return _at_zero(evidence, quantity, band, claimed)
    rule_error = evidence.summary.quadrature_error.sel(n=n, **cells).values.reshape(len(n), -1)
    if (np.nanmax(rule_error, axis=1) > QUADRATURE_SHARE * np.abs(band.upper) + 100 * floor).any():
        return Finding(
            "inconclusive",
            f"The true error's quadrature is too coarse for a {quantity} this small. Raise problem.nodes "
            "(or noise.nodes) and run it as a new study.",
        )

    exponent, limit = worst.exponent_of_upper_limit(n, floor), claimed + TOLERANCE
    possible, lately = exponent_within(n, band), exponent_within(n[-2:], Band(*(values[-2:] for values in band)))
    measured = f"The upper confidence limit of the {quantity} goes as {exponent} {evidence.over_fitted_n}"
    # Where the effect is clear of noise, its last step must itself be steep enough.
    slowing = (lately.estimate if (band.lower[-2:] > 0).all() else lately.lower) > limit
    if exponent.upper <= limit and not slowing:
        noise = "" if band.lower[-1] > 0 else f" The {quantity} itself is within noise of zero at the largest n."
        return Finding(
            "holds",
            f"{measured}: as fast as the claimed n^{claimed:.3g}, within {TOLERANCE}.{noise}",
            exponent=exponent,
        )
    if min(exponent.lower, possible.lower) > limit and not lately.upper <= limit:
        reason = f"{measured}, and the {quantity} is clear of noise: slower than the claimed n^{claimed:.3g}."
        return Finding("fails", reason, exponent=exponent)
    if exponent.upper <= limit or min(exponent.lower, possible.lower) > limit:
        advice, needed = "The rate is still changing at the largest n; larger n would settle it.", None
    elif exponent.estimate <= limit:
        advice, needed = evidence.more_replicates(exponent.upper - exponent.estimate, limit - exponent.estimate)
    else:
        # To fail, the effect must first stand clear of its noise.
        blur = float(((band.upper - band.estimate) / np.maximum(band.estimate, floor)).max())
        advice, needed = evidence.more_replicates(2 * blur / np.log(n[-1] / n[0]), exponent.estimate - limit)
    reason = f"{measured}, which neither shows nor rules out the claimed n^{claimed:.3g}. {advice}"
    return Finding("inconclusive", reason, exponent=exponent, replicates_needed=needed)


def _at_zero(evidence: Evidence, quantity: str, band: Band, claimed: float) -> Finding:
    """A regret that no replicate has at the largest n. A count of zero is only an upper limit on its chance."""
    n, replicates = evidence.fitted_n, evidence.replicates
    # A wrong choice costs about as much as the criterion's estimate can be off: the largest size's complexity.
    cost = float(np.nanmax(evidence.summary.complexity.sel(n=n[-1], t=np.inf)))
    hidden = float(share_band(np.array(0.0), replicates).upper) * cost
    needed = max(band.lower[0], 0) * (n[-1] / n[0]) ** (claimed + TOLERANCE)
    seen = f"At n = {n[-1]:,} the {quantity} is zero in all {replicates:,} replicates"
    if hidden <= max(needed, evidence.rounding):
        return Finding("holds", f"{seen}. Even allowing for a rare miss, it has fallen as fast as n^{claimed:.3g}.")
    return Finding(
        "inconclusive",
        f"{seen}, but a rare miss could still be of order 1/n. "
        "Smaller n, at which it is not zero, or more replicates would settle it.",
    )


def _noted(finding: Finding, note: str, delta: float | None) -> Finding:
    return replace(finding, reason=finding.reason + note, delta=delta)


def _of_regular_sizes(evidence: Evidence, quantity: str, name: str, *, absolute: bool) -> Iterator[Finding]:
    evidence.require_local_start()
    sizes = evidence.regular_sizes()
    caveats = evidence.caveats([d for d in evidence.plan.d if d not in sizes])
    for delta in evidence.study.delta:
        tallies = evidence.tallies(name, delta=delta, d=sizes)
        finding = judge_rate(evidence, quantity, tallies, -3 * delta, absolute=absolute, delta=delta, d=sizes)
        lost = evidence.summary.status_count.sel(n=evidence.fitted_n, delta=delta, d=sizes, condition="no_limit").max()
        unsolved = f" Up to {int(lost):,} replicate(s) found no θ̂ and count with their last iterate." if lost else ""
        yield _noted(finding, caveats + unsolved, delta)


def _regret(evidence: Evidence, kind: str, delta: float, claimed: float, **cells: Any) -> Finding:
    """A criterion that searches a size where an assumption fails is outside the claim, but is still measured."""
    label = evidence.labels(kind)[0]
    tallies = evidence.tallies("regret", delta=delta, criterion=label)
    finding = judge_rate(evidence, f"regret of {label}", tallies, claimed, delta=delta, **cells)
    if broken := evidence.broken():
        measured = f" Measured anyway, its regret's upper limit goes as {finding.exponent}." if finding.exponent else ""
        return Finding("not_applicable", f"{broken} {label} searches there.{measured}", chart=finding.chart)
    return _noted(finding, evidence.caveats(), None)


def _require_bounded_sizes(evidence: Evidence) -> None:
    if evidence.study.machine.grow:
        raise NotApplicable("It assumes a bounded range of sizes, and these grow with n; see growing_sizes.")


@claim(by_delta=True)
def theorem_1(evidence: Evidence) -> Iterator[Finding]:
    """For every size and epoch, training error plus C gives the expected true error to within O(n^−3δ)."""
    for finding in _of_regular_sizes(evidence, "worst remainder", "remainder", absolute=True):
        weak = " For δ ≤ 1/3 the bound is no smaller than C itself, so this says nothing about C."
        yield _noted(finding, weak if (finding.delta or 0) <= 1 / 3 + 1e-9 else "", finding.delta)


@claim(by_delta=True)
def o_stopping(evidence: Evidence) -> Iterator[Finding]:
    """At each size, stopping where training error plus C is least is within O(n^−3δ) of the best fixed epoch."""
    return _of_regular_sizes(evidence, "worst stopping regret", "stopping_regret", absolute=False)


@claim()
def o_size(evidence: Evidence) -> Iterator[Finding]:
    """At the end of training, the size that Criterion O chooses is within O(n^−3/2) of the best fixed size."""
    evidence.require_limit_near_optimum()
    _require_bounded_sizes(evidence)
    if len(evidence.plan.d) == 1:
        raise NotApplicable("It is about a choice of size, and the study has only one.")
    yield _regret(evidence, "o_limit", evidence.closest_start, -1.5, t=np.inf)


@claim(by_delta=True)
def o_joint(evidence: Evidence) -> Iterator[Finding]:
    """The size and epoch that Criterion O chooses together are within O(n^−3δ) of the best fixed pair."""
    evidence.require_local_start()
    _require_bounded_sizes(evidence)
    for delta in evidence.study.delta:
        yield replace(_regret(evidence, "o", delta, -3 * delta), delta=delta)


@claim(by_delta=True)
def growing_sizes(evidence: Evidence) -> Iterator[Finding]:
    """With sizes that grow no faster than n^(1/3), Criterion O is still within O(n^−3δ) of the best fixed pair."""
    evidence.require_local_start()
    grow = evidence.study.machine.grow
    if grow is None or grow.power > 1 / 3 + 1e-3:
        raise NotApplicable("It assumes sizes that grow with n, no faster than n^(1/3); see machine.grow.")
    for delta in evidence.study.delta:
        last = evidence.summary.sel(n=evidence.study.n[-1], delta=delta, criterion=evidence.labels("o")[0])
        best = float(last.excess_error - last.regret)
        note = ""
        if evidence.rounding < best < np.inf:
            ratio = with_error(1 + float(last.regret) / best, float(last.regret_se) / best)
            note = f" At n = {int(last.n):,} its excess error is {ratio} times the best fixed candidate's."
        yield _noted(_regret(evidence, "o", delta, -3 * delta), note, delta)

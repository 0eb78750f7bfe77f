"""The claims that something is O(n^−3δ)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mcsel.analysis.claims.asymptotics import ANY_N, choice_onset, tame_fits
from mcsel.analysis.claims.base import Finding, at_last_n, claim
from mcsel.analysis.claims.evidence import Evidence, NotApplicable
from mcsel.analysis.claims.judging import (
    MISS_RATE,
    Window,
    judged,
    noted,
    overshot,
    spoilt_choice,
    unsure_share,
    window_from,
)
from mcsel.analysis.claims.rate import Rate
from mcsel.base.digits import with_error


def _at_each_size(evidence: Evidence, rate: Rate, name: str, delta: float) -> Finding:
    """The worst case over the sizes that can be judged. The others are named, and do not void the claim."""
    candidates = evidence.regular(evidence.trained_at(evidence.study.n[0]))
    outside = evidence.broken(candidates)
    essential = [d for d in candidates if d <= evidence.plan.d_star] or candidates[:1]
    onset = ANY_N if outside else tame_fits(evidence, essential)
    sizes, notes, overshoots = candidates, [], 0
    if not outside and (broken := evidence.broken()):
        notes.append(f"It leaves out the sizes that break an assumption. {broken}")
    if window := window_from(evidence, onset):
        counts = evidence.overshoots(window.n, delta).max(["n", "t"]).sel(d=candidates)
        first_n, overshoots = evidence.summary.first_asymptotic_n.sel(d=candidates), int(counts.max())
        unfit = {"training overshot": counts > 0, f"fits are often wild at n = {window.n[0]:,}": first_n > window.n[0]}
        for why, mask in unfit.items():
            if left_out := [d for d in mask.d[mask].values.tolist() if d in sizes]:
                notes.append(f"It leaves out {evidence.plan.name_sizes(left_out)}, where {why}.")
                sizes = [d for d in sizes if d not in left_out]
    cells = {"delta": delta, "d": sizes or candidates}
    rate = replace(rate, tallies=evidence.tallies(name, **cells), cells=cells)
    if not sizes:
        spoilt = overshot(overshoots, "every size that could be judged")
        return judged(evidence, rate.chart, lambda _: spoilt, onset=onset, outside=outside)
    if window and (lost := evidence.summary.status_count.sel(n=window.n, condition="no_limit", **cells).max()):
        notes.append(f"Up to {int(lost):,} replicate(s) found no minimiser, and count with their last iterate.")
    rate = replace(rate, in_the_limit=None) if outside else rate
    return noted(judged(evidence, rate.chart, rate.measure, onset=onset, outside=outside), " ".join(notes))


def _stopping_exponent(delta: float) -> float:
    """Stopping early can gain n^(2δ − 2), and the noise in Criterion O is as large as that gain."""
    return 2 * delta - 2


def _regret(evidence: Evidence, kind: str, delta: float, claimed: float, **cells: Any) -> Rate:
    """Of a criterion's choice. A useless size wins in a fixed share of samples, and costs 1/n when it does."""
    label = evidence.label(kind)
    in_the_limit = None
    if not (evidence.outside() or evidence.best_size_grows):
        in_the_limit = -1 if evidence.has_useless_sizes else None if "t" in cells else _stopping_exponent(delta)
    tallies = evidence.tallies("regret", delta=delta, criterion=label)
    return Rate(evidence, f"regret of {label}", tallies, claimed, False, {"delta": delta, **cells}, in_the_limit)


def _judged_regret(evidence: Evidence, kind: str, rate: Rate) -> Finding:
    def measure(window: Window) -> Finding:
        return spoilt_choice(evidence, window, **rate.cells) or rate.measure(window)

    return judged(evidence, rate.chart, measure, onset=choice_onset(evidence, kind), outside=evidence.outside())


def _always_the_largest(evidence: Evidence, window: Window) -> Finding:
    """Where each size is better than the last, misses are soon too rare to have a measurable rate."""
    label = evidence.label("o_limit")
    missed = evidence.size_share(label, evidence.study.d != evidence.plan.d_star)
    measured = (
        f"At n = {window.n[-1]:,}, {label} misses {evidence.best_size}, the largest size, "
        f"in {at_last_n(missed, percent=True)} of replicates."
    )
    if spoilt := spoilt_choice(evidence, window, evidence.closest_start, np.inf):
        return spoilt
    if missed.upper[-1] < MISS_RATE:
        why = "Each smaller size is worse by a fixed gap, so misses, and with them the regret, die out exponentially."
        return Finding("holds", f"{measured} {why}")
    if missed.lower[-1] > MISS_RATE:
        return Finding("fails", f"{measured} With gaps this plain, it should be under {MISS_RATE:.0%}.")
    return unsure_share(evidence, measured, missed)


def _require_bounded_sizes(evidence: Evidence) -> None:
    if evidence.study.machine.grow:
        raise NotApplicable("It assumes a bounded range of sizes, and these grow with n; remove `machine.grow`.")


@claim(
    "Training error plus effective complexity predicts the true error",
    assumes="plain descent from a local start, and A1 to A3",
    example="polynomial",
    by_delta=True,
)
def theorem_1(evidence: Evidence) -> Iterator[Finding]:
    """At every size and epoch, training error plus effective complexity is within O(n^−3δ) of the true error, on
    average."""
    evidence.require_local_start()
    for delta in evidence.study.delta:
        rate = Rate(evidence, "worst remainder", [], -3 * delta, absolute=True)
        weak = "For δ ≤ 1/3 the bound is no smaller than the complexity itself, so even leaving that out would pass."
        finding = _at_each_size(evidence, rate, "remainder", delta)
        yield replace(noted(finding, weak if delta <= 1 / 3 + 1e-9 else None), delta=delta)


@claim(
    "Criterion O stops at the right epoch",
    assumes="plain descent from a local start, and A1 to A3",
    example="polynomial",
    by_delta=True,
)
def o_stopping(evidence: Evidence) -> Iterator[Finding]:
    """At each size, the epoch that Criterion O chooses has a true error within O(n^−3δ) of the best fixed epoch's."""
    evidence.require_local_start()
    evidence.require_noise()
    for delta in evidence.study.delta:
        rate = Rate(evidence, "worst stopping regret", [], -3 * delta, in_the_limit=_stopping_exponent(delta))
        yield replace(_at_each_size(evidence, rate, "stopping_regret", delta), delta=delta)


@claim(
    "Criterion O chooses the right size",
    assumes="A1 to A3 at each of several fixed sizes, and the criterion o_limit",
    example="polynomial",
)
def o_size(evidence: Evidence) -> Iterator[Finding]:
    """At the end of training, the true error of Criterion O's size is within O(n^−3/2) of the best fixed size's."""
    evidence.require_smooth()
    evidence.require_noise()
    _require_bounded_sizes(evidence)
    if len(evidence.plan.d) == 1:
        raise NotApplicable("It is about a choice of size, and the study has only one; list more.")
    rate = _regret(evidence, "o_limit", evidence.closest_start, -1.5, t=np.inf)
    if evidence.has_useless_sizes or evidence.outside():
        yield _judged_regret(evidence, "o_limit", rate)
    else:
        onset = choice_onset(evidence, "o_limit")
        yield judged(evidence, rate.chart, partial(_always_the_largest, evidence), onset=onset, trend=False)


@claim(
    "Criterion O chooses size and epoch together",
    assumes="plain descent from a local start, and A1 to A3 at every size",
    example="polynomial",
    by_delta=True,
)
def o_joint(evidence: Evidence) -> Iterator[Finding]:
    """The true error of Criterion O's size and epoch, chosen together, is within O(n^−3δ) of the best fixed pair's."""
    evidence.require_local_start()
    evidence.require_noise()
    _require_bounded_sizes(evidence)
    for delta in evidence.study.delta:
        yield replace(_judged_regret(evidence, "o", _regret(evidence, "o", delta, -3 * delta)), delta=delta)


@claim(
    "Criterion O stays optimal as sizes grow slowly",
    assumes="plain descent from a local start, and A1 to A3, with sizes up to n^(1/3)",
    example="growing_sizes",
    by_delta=True,
)
def growing_sizes(evidence: Evidence) -> Iterator[Finding]:
    """With sizes that grow no faster than n^(1/3), Criterion O's true error is still within O(n^−3δ) of the best
    fixed pair's."""
    evidence.require_local_start()
    evidence.require_noise()
    grow = evidence.study.machine.grow
    if grow is None or grow.power > 1 / 3 + 1e-3:
        raise NotApplicable("It assumes sizes that grow with n, no faster than n^(1/3); set `machine.grow`.")
    for delta in evidence.study.delta:
        finding = _judged_regret(evidence, "o", _regret(evidence, "o", delta, -3 * delta))
        last = evidence.summary.sel(n=evidence.study.n[-1], delta=delta, criterion=evidence.label("o"))
        best = float(last.excess_error - last.regret)
        if evidence.rounding < best < np.inf:
            ratio = with_error(1 + float(last.regret) / best, float(last.regret_se) / best)
            finding = noted(finding, f"At n = {int(last.n):,} its excess error is {ratio} times the best fixed pair's.")
        yield replace(finding, delta=delta)

"""Claims about limits. With no claimed exponent, each is judged against a stated margin."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import chdtrc

from mcsel.analysis.claims.asymptotics import (
    ANY_N,
    best_size_onset,
    choice_onset,
    decisive_penalty,
    has_penalty,
    plain_gaps,
    small_misfit,
    tame_fits,
)
from mcsel.analysis.claims.base import Chart, Finding, Observation, at_last_n, claim
from mcsel.analysis.claims.evidence import Evidence, NotApplicable
from mcsel.analysis.claims.excess import Excess, Trend
from mcsel.analysis.claims.judging import (
    LEAST_SPAN,
    MISS_RATE,
    Window,
    for_each_criterion,
    judged,
    out_of_range,
    spoilt_choice,
    unsure_exponent,
    unsure_share,
)
from mcsel.analysis.rates import TOLERANCE, exponent_of
from mcsel.criteria.base import Criterion

# The exponent halfway between a share that stays level and one that falls as BIC's overfitting does, as n^−½.
LEVEL_SHARE = -0.25


def _unsure_trend(evidence: Evidence, measured: str, trend: Trend) -> Finding:
    if not trend.exponent:
        return Finding("inconclusive", f"{measured} Add larger n.")
    further = 0 if trend.exponent.estimate < -TOLERANCE / 2 else -TOLERANCE
    return unsure_exponent(evidence, measured, trend.exponent, further)


@claim("Criterion C is consistent", assumes="A1 to A3 at every size, and the criterion c", example="polynomial")
def c_consistency(evidence: Evidence) -> Iterator[Finding]:
    """Criterion C is consistent: its excess error tends to zero, and it ends up choosing the best size d*."""
    if not evidence.truth_is_larger:
        evidence.require_trained(evidence.plan.d_star)
        return for_each_criterion(evidence, "c", _finds_best_size)
    study = evidence.study
    # Growing sizes are measured from the least error of any function, which a list that has run out cannot reach.
    if study.machine.grow and len(study.n) > 1 and evidence.trained_at(study.n[-1]) == evidence.trained_at(study.n[-2]):
        raise NotApplicable(
            "It assumes sizes that keep growing, and no new one is trained at the largest n; list more."
        )
    return for_each_criterion(evidence, "c", partial(_tends_to_zero, if_so="holds", if_not="fails"))


def _finds_best_size(evidence: Evidence, label: str, criterion: Criterion) -> Finding:
    d, d_star, excess = evidence.study.d, evidence.plan.d_star, Excess(evidence, label)
    missed, too_large = evidence.size_share(label, d != d_star), evidence.size_share(label, d > d_star)
    outside = evidence.outside()

    def measure(window: Window) -> Finding:
        trend = excess.trend(window)
        finding = spoilt_choice(evidence, window, evidence.closest_start, np.inf) or compare(window, trend)
        return replace(finding, exponent=trend.exponent)

    def compare(window: Window, trend: Trend) -> Finding:
        misses = at_last_n(missed, percent=True)
        measured = f"{trend} {window}. At the largest n it misses {evidence.best_size} in {misses} of replicates."
        if missed.upper[-1] < MISS_RATE and trend.falls:
            return Finding("holds", f"{measured} That is under {MISS_RATE:.0%}.")
        if missed.upper[-1] < MISS_RATE and not trend.levelled:
            return _unsure_trend(evidence, measured, trend)
        if missed.lower[-1] <= MISS_RATE and not trend.levelled:
            return unsure_share(evidence, measured, missed)
        if not outside and has_penalty(criterion):
            decisive = decisive_penalty(evidence, criterion)
            if decisive > window.n[0]:
                when = f"from n = {decisive:,} on" if decisive < np.inf else "at an n that is beyond reach"
                why = f"Its penalty grows as ln n, so the misses must end, but they are sure to be rare only {when}."
                return Finding("inconclusive", f"{measured} {why}", n_needed=LEAST_SPAN * decisive)
        if trend.levelled:
            return Finding("fails", f"{measured} The excess error has levelled off.")
        if too_large.lower[-1] > MISS_RATE and exponent_of(window.n, too_large.at(window.rows)).lower > -TOLERANCE:
            return Finding("fails", f"{measured} The share that choose too large a size has levelled off.")
        return Finding("inconclusive", f"{measured} That share may still be falling; add larger n.")

    series = {excess.name: excess.band, "share that miss d*": missed}
    chart = Chart("excess error, and miss rate", series, level=MISS_RATE)
    return judged(evidence, chart, measure, onset=best_size_onset(evidence, label, criterion), outside=outside)


def _tends_to_zero(
    evidence: Evidence, label: str, criterion: Criterion, *, if_so: Observation, if_not: Observation
) -> Finding:
    excess, outside = Excess(evidence, label), evidence.outside()

    def measure(window: Window) -> Finding:
        trend = excess.trend(window)
        measured = f"{trend} {window}, and ends at {at_last_n(excess.band)}."
        if not trend.levelled:
            falls = Finding(if_so, f"{measured} It is falling toward zero.")
            finding = falls if trend.falls else _unsure_trend(evidence, measured, trend)
        elif not (outside or evidence.study.machine.grow):
            onset = max(tame_fits(evidence, evidence.plan.d), plain_gaps(evidence, label, criterion))
            finding = out_of_range(onset, measured) if onset.n > window.n[0] else Finding(if_not, measured)
        elif excess.is_mostly_misfit:
            why = "It has levelled off only because the sizes chosen are too small, which must end; add larger n."
            finding = Finding("inconclusive", f"{measured} {why}")
        else:
            finding = Finding(if_not, f"{measured} It does not tend to zero.")
        return replace(finding, exponent=trend.exponent)

    # A fall that is only the sizes catching up with the target would not refute inconsistency.
    onset = small_misfit(evidence) if if_so == "fails" else ANY_N
    n = np.array(evidence.study.n)
    guide = "a fall this slow counts as level", excess.band.estimate[-1] * (n / n[-1]) ** -TOLERANCE
    chart = Chart("excess error", {excess.name: excess.band}, guide=guide)
    return judged(evidence, chart, measure, onset=onset, outside=outside)


def _with_sizes_up_to_n(evidence: Evidence, kind: str, if_so: Observation, if_not: Observation) -> Iterator[Finding]:
    evidence.require_smooth()
    study = evidence.study
    if not study.machine.grow or any(2 * evidence.trained_at(n)[-1] < n for n in study.n):
        raise NotApplicable("It assumes sizes that reach about n (at least n/2) at every n; set `machine.grow`.")
    return for_each_criterion(evidence, kind, partial(_tends_to_zero, if_so=if_so, if_not=if_not))


@claim(
    "Criterion O breaks down when sizes reach n",
    assumes="A1 to A3, sizes that reach n/2, and the criterion o_limit",
    example="theorem_2",
)
def o_inconsistent(evidence: Evidence) -> Iterator[Finding]:
    """With sizes up to about n, Criterion O's excess error does not tend to zero."""
    return _with_sizes_up_to_n(evidence, "o_limit", if_so="fails", if_not="holds")


@claim(
    "Criterion O is consistent among small sizes",
    assumes="A1 to A3, sizes that reach n/2, and the criterion o_restricted",
    example="theorem_2",
)
def o_restricted_consistency(evidence: Evidence) -> Iterator[Finding]:
    """With sizes up to about n, Criterion O's excess error does tend to zero once its search is restricted to J′."""
    return _with_sizes_up_to_n(evidence, "o_restricted", if_so="holds", if_not="fails")


@claim(
    "Criterion O sometimes overfits, at any n",
    assumes="A1 to A3, a true size with larger ones listed, and the criterion o_limit",
    example="polynomial",
)
def o_overfits(evidence: Evidence) -> Iterator[Finding]:
    """However large n is, Criterion O keeps a chance of choosing a size above d* (Shibata's result)."""
    evidence.require_smooth()
    label, d, d_star = evidence.label("o_limit"), evidence.study.d, evidence.plan.d_star
    if evidence.study.problem.beyond_machines:
        raise NotApplicable("It assumes a finite true size, and this target has none; change `problem`.")
    if not evidence.has_useless_sizes:
        raise NotApplicable(f"It assumes useless sizes above d*, but {evidence.best_size} is the largest; list more.")
    next_size = int(d[d > d_star][0])
    evidence.require_trained(next_size)
    evidence.require_noise()
    too_large = evidence.size_share(label, d > d_star)
    # By Shibata's result, k useless parameters win when a χ² on k degrees of freedom exceeds 2k.
    rare = min(MISS_RATE, float(chdtrc(next_size - d_star, 2 * (next_size - d_star))) / 2)

    def measure(window: Window) -> Finding:
        measured = (
            f"At n = {window.n[-1]:,}, {label} chooses a size above {evidence.best_size} "
            f"in {at_last_n(too_large, percent=True)} of replicates"
        )
        if spoilt := spoilt_choice(evidence, window, evidence.closest_start, np.inf):
            return spoilt
        if too_large.upper[-1] < rare:
            return Finding("fails", f"{measured}, which is under {100 * rare:.2g}%.")
        exponent = exponent_of(window.n, too_large.at(window.rows))
        if exponent.lower > LEVEL_SHARE:
            return Finding("holds", f"{measured}, and that share has levelled off: it goes as {exponent} {window}.")
        if exponent.upper < LEVEL_SHARE:
            return Finding("inconclusive", f"{measured}, but that share is still falling; add larger n.")
        return unsure_exponent(evidence, f"{measured}, but that share may still be falling.", exponent, LEVEL_SHARE)

    chart = Chart("share of replicates", {"size above d*": too_large}, level=rare, log=False)
    yield judged(evidence, chart, measure, onset=choice_onset(evidence, "o_limit"), outside=evidence.outside())

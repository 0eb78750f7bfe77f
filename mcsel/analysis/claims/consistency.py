"""Claims about limits. With no claimed exponent, each is judged against a stated margin."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcsel.analysis.claims.base import Chart, Evidence, Finding, NotApplicable, Verdict, at_last_n, claim
from mcsel.analysis.intervals import Band, mean_band, quantile_band, share_band
from mcsel.analysis.rates import TOLERANCE, Exponent, exponent_of, exponent_within
from mcsel.analysis.tally import RESAMPLES

MISS_RATE = 0.05
# An excess error this many times the smallest machine's has blown up. Rounding then sets its size, not n.
BLOWN_UP = 1000


class Trend(NamedTuple):
    """A criterion's excess error as n grows."""

    name: str
    band: Band
    exponent: Exponent | None  # None where it has no meaning
    vanished: bool
    blown_up: bool

    @property
    def falls(self) -> bool:
        return self.vanished or bool(self.exponent and self.exponent.upper < 0)

    @property
    def levelled(self) -> bool:
        return self.blown_up or bool(self.exponent and self.exponent.lower > -TOLERANCE and not self.vanished)

    def __str__(self) -> str:
        if self.vanished:
            return f"The {self.name} is zero at the largest n"
        if self.blown_up:
            return f"The {self.name} stays over {BLOWN_UP:,} times the smallest machine's"
        return f"The {self.name} goes as {self.exponent}" if self.exponent else f"The {self.name} is not finite"


def excess_trend(evidence: Evidence, label: str) -> Trend:
    """Of the mean; or of the median where sizes grow, since a rare wild fit then decides the mean."""
    window, rng = evidence.window, np.random.default_rng(0)
    selection = {"delta": evidence.closest_start, "criterion": label}
    if evidence.study.machine.grow:
        name, values = f"median excess error of {label}", evidence.batches.excess.sel(selection).values
        band = quantile_band(values.T, 0.5)
        # A resample's median is the order statistic whose rank is that of a uniform sample's median.
        half = (values.shape[1] + 1) / 2
        resampled = [np.quantile(row, rng.beta(half, half, RESAMPLES), method="inverted_cdf") for row in values[window]]
    else:
        name, summary = f"excess error of {label}", evidence.summary.sel(selection)
        band = mean_band(summary.excess_error.values, summary.excess_error_se.values, evidence.replicates)
        tallies = evidence.tallies("excess_error", **selection)[window]
        resampled = [
            np.concatenate([tally.pooled(times)[0][:, 0] for times in tally.resamples(rng)]) for tally in tallies
        ]
    floor, exponent = evidence.rounding, None
    if len(evidence.fitted_n) > 1 and np.isfinite(resampled).all():
        exponent = exponent_of(
            evidence.fitted_n, np.maximum(band.estimate[window], floor), np.maximum(resampled, floor)
        )
    smallest = evidence.summary.generalization_error.isel(n=0, delta=-1, d=0, t=-1) - evidence.plan.least_error
    blown_up = bool((band.lower[window] > BLOWN_UP * max(float(smallest), floor)).all())
    return Trend(name, band, None if blown_up else exponent, bool(band.upper[-1] <= floor), blown_up)


def _size_share(evidence: Evidence, label: str, sizes: np.ndarray) -> Band:
    frequency = evidence.summary.size_frequency.sel(delta=evidence.closest_start, criterion=label)
    return share_band(frequency.values[:, sizes].sum(1), evidence.replicates)


def _stays_up(evidence: Evidence, share: Band) -> bool:
    """Whether a share ends above the margin, and has stopped falling."""
    recent = Band(*(values[evidence.window] for values in share))
    return bool(share.lower[-1] > MISS_RATE and exponent_within(evidence.fitted_n, recent).lower > -TOLERANCE)


def _undecided(evidence: Evidence, measured: str, trend: Trend) -> Finding:
    advice, needed = "Larger n would settle it.", None
    if exponent := trend.exponent:
        room = max(-exponent.estimate, exponent.estimate + TOLERANCE)
        advice, needed = evidence.more_replicates((exponent.upper - exponent.lower) / 2, room)
    return Finding("inconclusive", f"{measured} {advice}", replicates_needed=needed)


def _concluded(evidence: Evidence, finding: Finding, trend: Trend, chart: Chart, **cells: Any) -> Finding:
    """With the conditions that every claim about the excess error shares."""
    obstacle = evidence.obstacle(delta=evidence.closest_start, **cells)
    if broken := evidence.broken():
        measured = "" if obstacle else f" Measured anyway: {finding.reason[0].lower()}{finding.reason[1:]}"
        return Finding("not_applicable", broken + measured, chart=chart)
    finding = obstacle or replace(finding, reason=finding.reason + evidence.caveats(), exponent=trend.exponent)
    return replace(finding, chart=chart)


@claim()
def c_consistency(evidence: Evidence) -> Iterator[Finding]:
    """Criterion C is consistent: its excess error tends to zero, and it ends up choosing the best size d*."""
    evidence.require_smooth()
    labels = evidence.labels("c")
    for label in labels:
        yield replace(_consistency_of(evidence, label), subject=label if len(labels) > 1 else None)


def _consistency_of(evidence: Evidence, label: str) -> Finding:
    d, d_star = evidence.study.d, evidence.plan.d_star
    trend = excess_trend(evidence, label)
    if evidence.truth_is_larger:
        _require_growth_to_go_on(evidence)
        finding = _tends_to_zero(evidence, trend, if_so="holds", if_not="fails")
        return _concluded(evidence, finding, trend, Chart("excess error", {trend.name: trend.band}), t=np.inf)
    evidence.require_trained(d_star)
    missed, too_large = (_size_share(evidence, label, sizes) for sizes in (d != d_star, d > d_star))
    measured = (
        f"{trend} {evidence.over_fitted_n}, "
        f"where it misses d* = {d_star} in {at_last_n(missed, percent=True)} of replicates."
    )
    if trend.falls and missed.upper[-1] < MISS_RATE:
        finding = Finding("holds", f"{measured} That is under {MISS_RATE:.0%}.")
    elif trend.levelled:
        finding = Finding("fails", f"{measured} The excess error has levelled off over this range of n.")
    elif _stays_up(evidence, too_large):
        finding = Finding("fails", f"{measured} The share that choose too large a size has levelled off.")
    elif missed.estimate[-1] >= MISS_RATE:
        # Too small a size stops winning once the vanishing penalty is below the gap to d*.
        small = missed.estimate[-1] > 2 * too_large.estimate[-1]
        why = "Its misses are sizes too small, whose gap to d* the penalty still outweighs. " if small else ""
        finding = Finding("inconclusive", f"{measured} {why}Larger n would settle it.")
    elif trend.falls:
        advice, needed = evidence.more_replicates(
            missed.upper[-1] - missed.estimate[-1], MISS_RATE - missed.estimate[-1]
        )
        finding = Finding("inconclusive", f"{measured} {advice}", replicates_needed=needed)
    else:
        finding = _undecided(evidence, measured, trend)
    chart = Chart(
        "excess error, and miss rate", {trend.name: trend.band, "share that miss d*": missed}, level=MISS_RATE
    )
    return _concluded(evidence, finding, trend, chart, t=np.inf)


def _require_growth_to_go_on(evidence: Evidence) -> None:
    """Growing sizes are measured from the least error of any function, which a list that has run out cannot reach."""
    study = evidence.study
    if study.machine.grow and len({study.sizes_at(n) for n in evidence.fitted_n[-2:]}) < len(evidence.fitted_n[-2:]):
        raise NotApplicable("It assumes sizes that keep growing, and no new one is trained at the largest n.")


def _tends_to_zero(evidence: Evidence, trend: Trend, *, if_so: Verdict, if_not: Verdict) -> Finding:
    measured = f"{trend} {evidence.over_fitted_n}, and ends at {at_last_n(trend.band)}."
    if trend.levelled:
        return Finding(if_not, f"{measured} It does not tend to zero.")
    return (
        Finding(if_so, f"{measured} It is falling toward zero.")
        if trend.falls
        else _undecided(evidence, measured, trend)
    )


def _with_sizes_up_to_n(evidence: Evidence, kind: str, *, if_so: Verdict, if_not: Verdict, **cells: Any) -> Finding:
    evidence.require_smooth()
    study = evidence.study
    if not study.machine.grow or any(2 * study.d[study.sizes_at(n) - 1] < n for n in evidence.fitted_n):
        raise NotApplicable("It assumes sizes that reach about n (here, at least n/2) at every n; see machine.grow.")
    trend = excess_trend(evidence, evidence.labels(kind)[0])
    finding = _tends_to_zero(evidence, trend, if_so=if_so, if_not=if_not)
    return _concluded(evidence, finding, trend, Chart("excess error", {trend.name: trend.band}), **cells)


@claim()
def o_inconsistent(evidence: Evidence) -> Iterator[Finding]:
    """With sizes up to about n, Criterion O's excess error does not tend to zero."""
    yield _with_sizes_up_to_n(evidence, "o_limit", if_so="fails", if_not="holds", t=np.inf)


@claim()
def o_restricted_consistency(evidence: Evidence) -> Iterator[Finding]:
    """With sizes up to about n, Criterion O's excess error does tend to zero once its search is restricted to J′."""
    yield _with_sizes_up_to_n(evidence, "o_restricted", if_so="holds", if_not="fails", d=evidence.plan.d[0])


@claim()
def o_overfits(evidence: Evidence) -> Iterator[Finding]:
    """However large n is, Criterion O keeps a chance of choosing a size above d* (Shibata's result)."""
    evidence.require_smooth()
    label, d, d_star = evidence.labels("o_limit")[0], evidence.study.d, evidence.plan.d_star
    if evidence.study.problem.beyond_machines:
        raise NotApplicable("It assumes a finite true size, and this target has none.")
    if d_star == d[-1]:
        raise NotApplicable(f"It assumes useless sizes above d*, and here d* = {d_star} is the largest.")
    if broken := evidence.broken():
        raise NotApplicable(broken)
    evidence.require_trained(d[d > d_star][0])
    evidence.require_noise()
    too_large = _size_share(evidence, label, d > d_star)
    measured = (
        f"At n = {evidence.study.n[-1]:,}, {label} chooses a size above d* = {d_star} "
        f"in {at_last_n(too_large, percent=True)} of replicates"
    )
    if obstacle := evidence.obstacle(delta=evidence.closest_start, t=np.inf):
        finding = obstacle
    elif _stays_up(evidence, too_large):
        finding = Finding("holds", f"{measured}, and that share has levelled off.")
    elif too_large.upper[-1] < MISS_RATE:
        finding = Finding("fails", f"{measured}, which is under {MISS_RATE:.0%}.")
    else:
        trend = exponent_within(evidence.fitted_n, Band(*(values[evidence.window] for values in too_large)))
        advice, needed = evidence.more_replicates(trend.estimate - trend.lower, trend.estimate + TOLERANCE)
        finding = Finding(
            "inconclusive", f"{measured}, but that share may still be falling. {advice}", replicates_needed=needed
        )
    yield replace(finding, chart=Chart("share of replicates", {"size above d*": too_large}, level=MISS_RATE, log=False))

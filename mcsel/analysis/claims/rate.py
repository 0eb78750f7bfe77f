"""Judging the statement that something falls at least as fast as a power of n."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mcsel.analysis.claims.base import Chart, Finding
from mcsel.analysis.claims.evidence import Evidence
from mcsel.analysis.claims.judging import Window, more_replicates, noted, unsure_exponent
from mcsel.analysis.rates import TOLERANCE, Exponent, WorstCase, exponent_of
from mcsel.analysis.tally import Tally

# A quadrature rule may be wrong by this share of the effect that is measured with it.
QUADRATURE_SHARE = 0.01


@dataclass(frozen=True)
class Rate:
    """The statement that the worst of some tallied means is O(n^claimed)."""

    evidence: Evidence
    quantity: str
    tallies: list[Tally]  # for each n
    claimed: float
    absolute: bool = False
    cells: dict[str, Any] = field(default_factory=dict)  # selects the part of the trace behind the means
    # The exponent that the population gives it as n → ∞, if known. That can withhold a verdict, but never gives one.
    in_the_limit: float | None = None

    def _worst(self, rows: slice) -> WorstCase:
        return WorstCase(self.tallies[rows], absolute=self.absolute, looks=self.evidence.looks)

    @property
    def chart(self) -> Chart:
        return Chart(self.quantity, {"worst case": self._worst(slice(None)).band}, slope=self.claimed)

    @property
    def _is_false_in_the_limit(self) -> bool:
        return self.in_the_limit is not None and self.in_the_limit > self.claimed + 0.005

    def measure(self, window: Window) -> Finding:
        finding = self._from_replicates(window)
        if self.in_the_limit is None or finding.observed != ("holds" if self._is_false_in_the_limit else "fails"):
            return finding
        why = (
            f"But the population shows that it ends up falling as n^{self.in_the_limit:.3g}, "
            "so that these n mislead; add larger n."
        )
        return noted(replace(finding, observed="inconclusive"), why)

    def _from_replicates(self, window: Window) -> Finding:
        evidence, quantity, worst = self.evidence, self.quantity, self._worst(window.rows)
        band, floor, last_n = worst.band, evidence.rounding, window.n[-1]
        if not np.isfinite(band.upper).all():
            return Finding("inconclusive", f"The {quantity} overflowed in some replicates; add larger n.")
        if band.upper[-1] < -floor:
            return Finding(
                "holds", f"At n = {last_n:,} even the upper confidence limit of the {quantity} is below zero."
            )
        if (band.upper <= floor).any():
            return self._at_zero(window, worst)
        rule_error = evidence.summary.quadrature_error.sel(n=window.n, **self.cells).values.reshape(len(window.n), -1)
        if (np.nanmax(rule_error, axis=1) > QUADRATURE_SHARE * band.upper + 100 * floor).any():
            return Finding(
                "inconclusive",
                f"The true error's quadrature is too coarse for a {quantity} this small. Raise problem.nodes "
                "(or noise.nodes) and run it as a new study.",
            )
        exponent = worst.exponent_of_upper_limit(window.n, floor)
        return replace(self._compared(window, exponent, exponent_of(window.n, band)), exponent=exponent)

    def _compared(self, window: Window, of_upper_limit: Exponent, of_estimate: Exponent) -> Finding:
        # The tolerance is for terms of higher order. It must not excuse a rate that is known to be too slow.
        threshold = self.claimed + (0 if self._is_false_in_the_limit else TOLERANCE)
        measured = f"Judged by its upper confidence limit {window}, the {self.quantity} goes as {of_upper_limit}."
        measured += f" The claim needs an exponent of {self.claimed:.3g} or lower"
        if of_upper_limit.upper <= self.claimed:
            return Finding("holds", f"{measured}, and that is met.")
        if of_upper_limit.upper <= threshold:
            return Finding(
                "holds", f"{measured}. Up to {threshold:.3g} passes, to allow for finite n, and that is met."
            )
        if min(of_upper_limit.lower, of_estimate.lower) > threshold:
            return Finding("fails", f"{measured}, so it falls too slowly, by more than noise could explain.")
        if of_upper_limit.lower > threshold:
            return more_replicates(self.evidence, f"{measured}. It seems to fall too slowly, but that may be noise.")
        unsure = f"{measured}. Up to {threshold:.3g} passes, and the interval lies on both sides of that."
        return unsure_exponent(self.evidence, unsure, of_upper_limit, threshold)

    def _at_zero(self, window: Window, worst: WorstCase) -> Finding:
        """No replicate has a regret at some n. A count of zero is only an upper limit on the chance of one."""
        evidence, n, band = self.evidence, window.n, worst.band
        # A wrong choice costs about as much as the criterion's estimate can be off: the largest size's complexity.
        cost = float(np.nanmax(evidence.summary.complexity.sel(n=n[-1], t=np.inf)))
        hidden = max(band.upper[-1], float(evidence.share_band(np.array(0.0)).upper) * cost)
        allowed = max(band.lower[0], 0) * (n[-1] / n[0]) ** (self.claimed + TOLERANCE)
        seen = (
            f"No replicate shows any {self.quantity} at n = {n[np.flatnonzero(band.upper <= evidence.rounding)[-1]]:,}."
        )
        if self.claimed + TOLERANCE >= -1 and band.upper[-1] <= evidence.rounding:
            return Finding(
                "holds", f"{seen} A wrong choice too rare to be seen would cost about 1/n, which is allowed."
            )
        if hidden <= max(allowed, evidence.rounding):
            return Finding("holds", f"{seen} A wrong choice too rare to be seen would not cost enough to matter.")
        unsure = f"{seen} But wrong choices too rare to be seen could still cost more than is claimed."
        if band.upper[0] <= evidence.rounding:
            return Finding("inconclusive", f"{unsure} Give it closer candidates: more sizes, epochs or checkpoints.")
        return more_replicates(evidence, unsure)

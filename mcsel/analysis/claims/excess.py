"""Whether a criterion's excess error is falling toward zero, or has levelled off."""

from typing import NamedTuple

import numpy as np

from mcsel.analysis.claims.evidence import Evidence
from mcsel.analysis.claims.judging import Window
from mcsel.analysis.intervals import multiplier, quantile_band
from mcsel.analysis.rates import TOLERANCE, Exponent, around, exponent_of

# An excess error this many times the smallest machine's has blown up. Rounding then sets its size, not n.
BLOWN_UP = 1000


class Trend(NamedTuple):
    """A criterion's excess error over a window of n."""

    name: str
    exponent: Exponent | None  # None where it has no meaning
    vanished: bool
    blown_up: bool

    @property
    def falls(self) -> bool:
        return self.vanished or bool(self.exponent and self.exponent.upper < 0)

    @property
    def levelled(self) -> bool:
        return self.blown_up or bool(self.exponent and self.exponent.lower > -TOLERANCE)

    def __str__(self) -> str:
        if self.vanished:
            return f"The {self.name} reaches zero"
        if self.blown_up:
            return f"The {self.name} stays over {BLOWN_UP:,} times the smallest machine's"
        return f"The {self.name} goes as {self.exponent}" if self.exponent else f"The {self.name} is too erratic to fit"


class Excess:
    """A criterion's mean excess error at each n; or, where sizes grow and wild fits decide the mean, its median."""

    def __init__(self, evidence: Evidence, label: str) -> None:
        self.evidence, selection = evidence, {"delta": evidence.closest_start, "criterion": label}
        self.summary = evidence.summary.sel(selection)
        if evidence.study.machine.grow:
            self.name = f"median excess error of {label}"
            self.band = quantile_band(evidence.batches.excess.sel(selection).values.T, 0.5, evidence.looks)
        else:
            self.name, mean = (
                f"excess error of {label}",
                np.maximum(self.summary.excess_error.values, evidence.rounding),
            )
            half_width = multiplier(evidence.replicates, evidence.looks) * self.summary.excess_error_se.values
            self.band = around(mean, np.where(mean > evidence.rounding, half_width / mean, 0))

    def trend(self, window: Window) -> Trend:
        evidence, band = self.evidence, self.band.at(window.rows)
        smallest = float(self.summary.generalization_error.isel(n=0, d=0, t=-1)) - evidence.plan.least_error
        blown_up = bool((band.lower > BLOWN_UP * max(smallest, evidence.rounding)).all())
        vanished, exponent = bool(band.upper[-1] <= evidence.rounding), exponent_of(window.n, band)
        has_meaning = exponent.is_finite and not (blown_up or vanished)
        return Trend(self.name, exponent if has_meaning else None, vanished, blown_up)

    @property
    def is_mostly_misfit(self) -> bool:
        """Whether the size most often chosen at the largest n would have half this error even at its θ*."""
        commonest = self.evidence.plan.optima[self.summary.size_frequency.values[-1].argmax()]
        return bool(commonest.error - self.evidence.plan.least_error > self.band.estimate[-1] / 2)

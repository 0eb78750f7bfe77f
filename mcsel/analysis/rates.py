"""How fast something falls with n."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcsel.analysis.intervals import Band, log_contrast, multiplier
from mcsel.analysis.tally import BATCHES, Tally, resamples
from mcsel.base.arrays import Floats

# How far a measured exponent may lie above the claimed one.
TOLERANCE = 0.15


class Exponent(NamedTuple):
    estimate: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"n^{self.estimate:.2f} (the exponent's 95% interval is {self.lower:.2f} to {self.upper:.2f})"

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self).all())


def exponent_of(n: Sequence[int], band: Band) -> Exponent:
    """The least-squares slope on log axes. The samples at each n are independent."""
    centred = np.log(n) - np.log(n).mean()
    return Exponent(*log_contrast(centred / (centred @ centred), band))


def around(values: Floats, log_half_width: Floats) -> Band:
    """Limits for something positive, whose logarithm is nearer to normal than it is."""
    return Band(values, values * np.exp(-log_half_width), values * np.exp(log_half_width))


class WorstCase:
    """At each n, the largest of several means, with limits that allow for all of them, at each of several `looks`."""

    def __init__(self, tallies: Sequence[Tally], *, absolute: bool, looks: int = 1) -> None:
        self.tallies, self.absolute, self.looks = tallies, absolute, looks
        limits = [self._limits(tally) for tally in tallies]
        self.band = Band(*(np.array(values) for values in zip(*limits, strict=True)))

    @np.errstate(invalid="ignore")
    def _limits(self, tally: Tally, draws: Floats | None = None) -> Band:
        mean, error = tally.pooled(draws)
        size = np.abs(mean) if self.absolute else mean
        half_width = multiplier(tally.replicates, mean.shape[-1] * self.looks) * error
        lower = np.where(np.isinf(half_width), -np.inf, size - half_width)
        return Band(size.max(-1), lower.max(-1), (size + half_width).max(-1))

    def exponent_of_upper_limit(self, n: Sequence[int], floor: float) -> Exponent:
        """Unlike the estimate, the upper limit keeps its meaning where the estimate is lost in noise."""
        rng, upper = np.random.default_rng(0), np.maximum(self.band.upper, floor)
        errors = [
            np.concatenate([self._limits(tally, draws).upper for draws in resamples(tally.count > 0, rng)]).std()
            for tally in self.tallies
        ]
        return exponent_of(n, around(upper, multiplier(BATCHES, self.looks) * np.array(errors) / upper))

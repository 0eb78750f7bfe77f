"""How fast something falls with n."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcsel.analysis.intervals import TAIL, Band, multiplier
from mcsel.analysis.tally import Tally
from mcsel.base.arrays import Floats

# How far a measured exponent may lie above the claimed one.
TOLERANCE = 0.15


class Exponent(NamedTuple):
    estimate: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"n^{self.estimate:.2f} (95% interval {self.lower:.2f} to {self.upper:.2f})"


def larger(count: int) -> slice:
    """The sample sizes on which exponents are fitted: the larger half, and at least three."""
    return slice(-max(3, math.ceil(count / 2)), None)


def _slope_weights(n: Sequence[int]) -> Floats:
    centred = np.log(n) - np.log(n).mean()
    return centred / (centred @ centred)


def exponent_of(n: Sequence[int], values: Floats, resampled: Floats) -> Exponent:
    """The least-squares slope on log axes of positive `values` (n,), with limits from `resampled` (n, resample)."""
    weights = _slope_weights(n)
    estimate = float(weights @ np.log(values))
    lower, upper = np.quantile(weights @ np.log(resampled), [TAIL, 1 - TAIL])
    return Exponent(estimate, min(float(lower), estimate), max(float(upper), estimate))


@np.errstate(divide="ignore", invalid="ignore")
def exponent_within(n: Sequence[int], band: Band) -> Exponent:
    """The same slope, and the least and the greatest that any values inside the band would give."""
    weights = _slope_weights(n)
    used = np.abs(weights) > 1e-12
    middle, low, high = (np.log(np.maximum(values, 0))[used] * weights[used] for values in band)
    return Exponent(float(middle.sum()), float(np.minimum(low, high).sum()), float(np.maximum(low, high).sum()))


class WorstCase:
    """At each n, the largest of several means, with limits that allow for looking at all of them."""

    def __init__(self, tallies: Sequence[Tally], *, absolute: bool) -> None:
        self.tallies, self.absolute = tallies, absolute
        limits = [self._limits(tally) for tally in tallies]
        self.band = Band(*(np.array(values) for values in zip(*limits, strict=True)))

    @np.errstate(invalid="ignore")
    def _limits(self, tally: Tally, draws: Floats | None = None) -> Band:
        mean, error = tally.pooled(draws)
        size = np.abs(mean) if self.absolute else mean
        half_width = multiplier(tally.replicates, mean.shape[-1]) * error
        lower = np.where(np.isinf(half_width), -np.inf, size - half_width)
        return Band(size.max(-1), lower.max(-1), (size + half_width).max(-1))

    def exponent_of_upper_limit(self, n: Sequence[int], floor: float) -> Exponent:
        """Unlike the estimate, the upper limit keeps its meaning where the estimate is lost in noise."""
        rng = np.random.default_rng(0)
        resampled = []
        for tally in self.tallies:
            resampled.append(np.concatenate([self._limits(tally, draws).upper for draws in tally.resamples(rng)]))
        return exponent_of(n, np.maximum(self.band.upper, floor), np.maximum(resampled, floor))

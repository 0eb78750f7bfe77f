"""Confidence limits, all at 95%."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from mcsel.base.arrays import Floats, nonfinite_to_inf

TAIL = 0.025


class Band(NamedTuple):
    estimate: Floats
    lower: Floats
    upper: Floats

    def at(self, positions: Any) -> "Band":
        return Band(*(values[positions] for values in self))


def multiplier(replicates: int, comparisons: int = 1) -> float:
    """Standard errors to each side, for limits that hold for all the comparisons at once (Bonferroni)."""
    return float(stdtrit(max(1, replicates - 1), 1 - TAIL / comparisons))


@np.errstate(invalid="ignore")
def mean_band(mean: Floats, error: Floats, replicates: int, comparisons: int = 1) -> Band:
    mean, half_width = np.asarray(mean), multiplier(replicates, comparisons) * np.asarray(error)
    return Band(mean, np.where(np.isinf(half_width), -np.inf, mean - half_width), mean + half_width)


def share_band(share: Floats, replicates: int, comparisons: int = 1) -> Band:
    """Clopper and Pearson's exact limits, under which a count of zero is an upper limit."""
    hits = np.round(np.asarray(share) * replicates)
    misses, tail = replicates - hits, TAIL / comparisons
    lower = np.where(hits > 0, betaincinv(np.maximum(hits, 1), misses + 1, tail), 0)
    upper = np.where(misses > 0, betaincinv(hits + 1, np.maximum(misses, 1), 1 - tail), 1)
    return Band(hits / replicates, lower, upper)


@np.errstate(divide="ignore", invalid="ignore")
def log_contrast(weights: Floats, band: Band) -> tuple[float, float, float]:
    """Σ weight · ln(value) for independent estimates, and its limits: their own distances to theirs, added in squares.

    A limit is infinite if the band reaches zero on the side that sets it, and both are if an estimate does.
    """
    used = np.abs(weights) > 1e-12
    middle, low, high = (np.log(np.maximum(values, 0))[used] * weights[used] for values in band)
    if not np.isfinite(total := float(middle.sum())):
        return np.nan, -np.inf, np.inf
    below, above = (float(np.linalg.norm(middle - end)) for end in (np.minimum(low, high), np.maximum(low, high)))
    return total, total - below, total + above


def quantile_band(values: Floats, share: float, comparisons: int = 1) -> Band:
    """Over the first axis, from the order statistics that bracket the quantile."""
    half_width = ndtri(1 - TAIL / comparisons) * np.sqrt(share * (1 - share) / len(values))
    shares = np.clip([share, share - half_width, share + half_width], 0, 1)
    return Band(*np.quantile(values, shares, axis=0, method="inverted_cdf"))


@np.errstate(invalid="ignore")
def quantile_with_error(values: Floats, share: float) -> tuple[Floats, Floats]:
    band = quantile_band(values, share)
    width = band.upper - band.lower if len(values) > 1 else np.full_like(band.estimate, np.inf)
    return band.estimate, nonfinite_to_inf(width / (2 * 1.96))

"""Putting columns on a common scale."""

import numpy as np

from mcsel.base.arrays import Floats


def centre_and_scale(values: Floats, *, unit_range: bool) -> tuple[Floats, Floats]:
    """To subtract and then divide by, so that each column spans [−1, 1], or else has mean 0 and variance 1."""
    if unit_range:
        return (values.min(0) + values.max(0)) / 2, np.ptp(values, axis=0) / 2
    return values.mean(0), values.std(0)

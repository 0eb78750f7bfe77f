"""Array types, and the tolerances that several layers must agree on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)
# Two errors closer than this share of their size differ by rounding alone.
ROUNDING = 64 * EPSILON


def first_minimum(values: Floats) -> Integers:
    """Position of the least value on the last axis; of those equal within rounding, the first."""
    least = values.min(-1, keepdims=True)
    return (values <= least + ROUNDING * np.abs(least)).argmax(-1)


def nonfinite_to_inf(values: Floats) -> Floats:
    """What overflowed is infinitely bad: as NaN or -inf it would poison a mean or win an argmin."""
    return np.where(np.isfinite(values), values, np.inf)

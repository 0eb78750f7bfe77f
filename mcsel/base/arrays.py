"""Array types, checks and tolerances that several layers share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcsel.base.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)
# Two errors closer than this share of their size differ by rounding alone.
ROUNDING = 64 * EPSILON
# An eigenvalue is numerically zero under d times this share of the largest, which allows for summing many examples.
FLAT = 64 * EPSILON


def dense(values: Floats) -> Floats:
    """As kernels take an array. It is copied only if it has to be."""
    return np.require(values, float, ["C", "W"])


def first_minimum(values: Floats) -> Integers:
    """Position of the least value on the last axis; of those equal within rounding, the first."""
    least = values.min(-1, keepdims=True)
    return (values <= least + ROUNDING * np.abs(least)).argmax(-1)


def nonfinite_to_inf(values: Floats) -> Floats:
    """What overflowed is infinitely bad: as NaN or -inf it would poison a mean or win an argmin."""
    return np.where(np.isfinite(values), values, np.inf)


def real_array(name: str, values: ArrayLike) -> Floats:
    """A user's array as floats, with any masked entry as NaN."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(float), np.nan)
        numbers = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: should be an array of real numbers ({error})") from None
    if numbers.size == 0:
        raise InputError(f"{name}: is empty, with shape {numbers.shape}")
    return numbers


def finite_array(name: str, values: ArrayLike) -> Floats:
    numbers = real_array(name, values)
    if not np.isfinite(numbers).all():
        place = np.argwhere(~np.isfinite(numbers))[0]
        value = numbers[tuple(place)]
        raise InputError(f"{name}{place.tolist()} is {'NaN' if np.isnan(value) else value}; it should be finite")
    return numbers


def centre_and_scale(values: Floats, *, unit_range: bool) -> tuple[Floats, Floats]:
    """To subtract and then divide by, so that each column spans [−1, 1], or else has mean 0 and variance 1."""
    if unit_range:
        return (values.min(0) + values.max(0)) / 2, np.ptp(values, axis=0) / 2
    return values.mean(0), values.std(0)

"""Branch-free elementary functions. A call to the C library would keep a loop from being vectorised."""

import math
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from mcsel import elementary
from mcsel.kernels.compiling import Function

# Without "reassoc": the rounding trick below depends on the order of its sums.
EXACT_ORDER: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}

LN2 = math.log(2)
# Adding this rounds to a whole number k, and leaves k's biased exponent in the low bits.
ROUNDER = 1.5 * 2.0**52 + 1023


@register_jitable(**EXACT_ORDER)
def _exponential_parts(z: float) -> tuple[float, float, float]:
    """exp(z) = scale · (even + odd) / (even − odd): a power of two times the [6/6] Padé approximant."""
    shifted = z * (1 / LN2) + ROUNDER
    r = z - (shifted - ROUNDER) * LN2
    scale = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    square = r * r
    even = 1.0 + square * (5 / 44 + square * (1 / 792 + square * (1 / 665280)))
    odd = r * (0.5 + square * (1 / 66 + square * (1 / 15840)))
    return scale, even, odd  # type: ignore[return-value]


@overload(elementary.tanh, jit_options=EXACT_ORDER, strict=False)
def _tanh(x: Any) -> Function:
    def tanh(x: float) -> float:
        z = x + x
        z = 40.0 if z > 40.0 else z  # In this form, unlike min(), NaN passes through.
        z = -40.0 if z < -40.0 else z
        scale, even, odd = _exponential_parts(z)
        below, above = scale - 1.0, scale + 1.0
        return (below * even + above * odd) / (above * even + below * odd)

    return tanh

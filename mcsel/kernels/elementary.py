"""Branch-free elementary functions of floats and lanes. A call to the C library would not be vectorised."""

import math
from typing import Any

from numba.extending import overload, register_jitable

from mcsel import elementary
from mcsel.kernels.compiling import Function
from mcsel.kernels.lanes import clip, low_bits_as_exponent

# Without "reassoc": the rounding trick below depends on the order of its sums.
EXACT_ORDER: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}

LN2 = math.log(2)
# Adding this rounds to a whole number k, and leaves k's biased exponent in the low bits.
ROUNDER = 1.5 * 2.0**52 + 1023


@register_jitable(**EXACT_ORDER)
def _exponential_parts(x: Any) -> tuple[Any, Any, Any]:
    """exp(2x) = scale · (even + odd) / (even − odd): a power of two times the [6/6] Padé approximant."""
    shifted = x * (2 / LN2) + ROUNDER
    r = x - (shifted - ROUNDER) * (LN2 / 2)
    square = r * r
    even = 10395.0 + square * (4725.0 + square * (210.0 + square))
    odd = r * (10395.0 + square * (1260.0 + square * 21.0))
    return low_bits_as_exponent(shifted), even, odd


@overload(elementary.tanh, jit_options=EXACT_ORDER, strict=False)
def _tanh(x: Any) -> Function:
    def tanh(x: Any) -> Any:
        scale, even, odd = _exponential_parts(clip(x, 20.0))
        below, above = scale - 1.0, scale + 1.0
        return (below * even + above * odd) / (above * even + below * odd)

    return tanh


@overload(elementary.exp, jit_options=EXACT_ORDER, strict=False)
def _exp(x: Any) -> Function:
    def exp(x: Any) -> Any:
        scale, even, odd = _exponential_parts(0.5 * clip(x, 708.0))
        return scale * ((even + odd) / (even - odd))

    return exp


@overload(elementary.softplus, jit_options=EXACT_ORDER, strict=False)
def _softplus(x: Any) -> Function:
    def softplus(x: Any) -> Any:
        # ln(1 + e) = 2 artanh(u) with u = e / (2 + e) ≤ 1/3, whose series reaches rounding in 17 terms.
        small = elementary.exp(-abs(x))
        u = small / (2.0 + small)
        series = 0.0 * u
        for term in range(16, -1, -1):
            series = series * (u * u) + 2.0 / (2 * term + 1)
        return 0.5 * (x + abs(x)) + u * series

    return softplus

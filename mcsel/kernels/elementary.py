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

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
# Adding this rounds to a whole number k, and leaves the biased exponent of 2^(k − 1) in the low bits.
ROUNDER = 1.5 * 2.0**52 + 1022
# Beyond this, tanh rounds to ±1. Here r is zero, so it is exactly that.
SATURATED = 32 * LN2


@register_jitable(**EXACT_ORDER)
def _reduced(x: Any) -> tuple[Any, Any]:
    """2^(k − 1) and r, where exp(2x) = 2^k exp(2r) and |r| ≤ ln(2) / 4."""
    shifted = x * (2 / LN2) + ROUNDER
    return low_bits_as_exponent(shifted), x - (shifted - ROUNDER) * (LN2 / 2)


@register_jitable(**EXACT_ORDER)
def _fraction(r: Any) -> tuple[Any, Any]:
    """tanh r = odd / even, to a relative 6e-18: the fraction that interpolates it at Chebyshev nodes in r²."""
    square = r * r
    odd = r * (945.6995313653936 + square * (105.06661401929756 + square))
    return odd, 945.6995313653936 + square * (420.29979114108994 + square * 15.006659533417288)


@register_jitable(**EXACT_ORDER)
def begin_tanh(x: Any) -> tuple[Any, Any]:
    """The arguments of `end_tanh`. A loop over each half keeps more of the processor busy than one over both."""
    half, r = _reduced(clip(x, SATURATED))
    return half - 0.5, r


@register_jitable(**EXACT_ORDER)
def end_tanh(growth: Any, r: Any) -> Any:
    odd, even = _fraction(r)
    both = even + odd
    return (growth * both + odd) / (growth * both + even)


@overload(elementary.tanh, jit_options=EXACT_ORDER, strict=False)
def _tanh(x: Any) -> Function:
    def tanh(x: Any) -> Any:
        growth, r = begin_tanh(x)
        return end_tanh(growth, r)

    return tanh


@overload(elementary.exp, jit_options=EXACT_ORDER, strict=False)
def _exp(x: Any) -> Function:
    def exp(x: Any) -> Any:
        half, r = _reduced(0.5 * clip(x, 708.0))
        odd, even = _fraction(r)
        return (half + half) * ((even + odd) / (even - odd))

    return exp


@register_jitable(**EXACT_ORDER)
def _four_terms(first: int, square: Any, fourth: Any) -> Any:
    """Σ 2 u^(2k − 2 · first) / (2k + 1), for four k from `first`."""
    odd = 2.0 * first + 1.0
    return (2.0 / odd + 2.0 / (odd + 2.0) * square) + fourth * (2.0 / (odd + 4.0) + 2.0 / (odd + 6.0) * square)


@overload(elementary.softplus, jit_options=EXACT_ORDER, strict=False)
def _softplus(x: Any) -> Function:
    def softplus(x: Any) -> Any:
        # ln(1 + e) = 2 artanh(u) with u = e / (2 + e) ≤ 1/3, whose series reaches rounding in 16 terms.
        small = elementary.exp(-abs(x))
        u = small / (2.0 + small)
        square = u * u
        fourth = square * square
        eighth = fourth * fourth
        # Four terms at a time, so that few operations wait for each other.
        series = _four_terms(12, square, fourth)
        series = series * eighth + _four_terms(8, square, fourth)
        series = series * eighth + _four_terms(4, square, fourth)
        return 0.5 * (x + abs(x)) + u * (series * eighth + _four_terms(0, square, fourth))

    return softplus


@overload(elementary.sqrt, jit_options=EXACT_ORDER, strict=False)
def _sqrt(x: Any) -> Function:
    return lambda x: math.sqrt(x)

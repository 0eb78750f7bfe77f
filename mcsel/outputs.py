"""A machine's output function ψ, which turns its score s into f. Each gives ψ, ψ′ and ψ″."""

from collections.abc import Callable
from typing import Any, Literal

from mcsel.elementary import tanh

Triple = tuple[Any, Any, Any]
Output = Literal["linear", "tanh"]


def linear_output(score: Any) -> Triple:
    return score, 1.0, 0.0


def tanh_output(score: Any) -> Triple:
    value = tanh(score)
    slope = 1.0 - value * value
    return value, slope, -2.0 * value * slope


OUTPUTS: dict[str, Callable[[Any], Triple]] = {"linear": linear_output, "tanh": tanh_output}

"""A machine's output function ψ, which turns its score s into f."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

from mcsel.base.settings import AnyCase
from mcsel.elementary import exp, tanh

Triple = tuple[Any, Any, Any]
OutputName = Annotated[Literal["linear", "tanh", "logistic"], AnyCase]


class Output(NamedTuple):
    terms: Callable[[Any], Triple]  # ψ, ψ′ and ψ″
    log_odds: float  # per unit of score, when the output is stretched to (0, 1) and read as a probability
    half: float  # the score at which f = ½


def _linear(score: Any) -> Triple:
    return score, 1.0, 0.0


def _tanh(score: Any) -> Triple:
    value = tanh(score)
    slope = 1.0 - value * value
    return value, slope, -2.0 * value * slope


def _logistic(score: Any) -> Triple:
    value = 1.0 / (1.0 + exp(-score))
    slope = value * (1.0 - value)
    return value, slope, slope * (1.0 - 2.0 * value)


OUTPUTS = {
    "linear": Output(_linear, log_odds=1.0, half=0.5),
    "tanh": Output(_tanh, log_odds=2.0, half=0.5493061443340549),
    "logistic": Output(_logistic, log_odds=1.0, half=0.0),
}


def log_softmax(scores: Any) -> Any:
    """The log-probability of each class, which is the first axis, in NumPy or JAX."""
    shifted = scores - scores.max(0)
    library = scores.__array_namespace__()
    return shifted - library.log(library.exp(shifted).sum(0))

"""The activations of hidden units, on lanes. Derivatives are functions of the activation a, which `forward` keeps."""

from typing import Any, NamedTuple

from mcsel.elementary import exp, softplus
from mcsel.kernels.compiling import Function, helper
from mcsel.kernels.elementary import begin_tanh, end_tanh
from mcsel.kernels.lanes import spread_wide, where_above


class Activation(NamedTuple):
    # a = end(*begin(z, before)). A loop over each half keeps more of the processor busy than one over both.
    begin: Function
    end: Function
    slope: Function  # σ′
    bend: Function  # σ″ / σ′
    # For a twin run, whose θ is a hair's breadth from the one that left the activation `before`.
    begin_twin: Function


@helper
def _begin_tanh(z: Any, before: Any) -> tuple[Any, Any]:
    return begin_tanh(z)


@helper
def _end_tanh(growth: Any, r: Any) -> Any:
    return end_tanh(growth, r)


@helper
def _tanh_slope(a: Any) -> Any:
    return 1.0 - a * a


@helper
def _tanh_bend(a: Any) -> Any:
    return -2.0 * a


@helper
def _begin_softplus(z: Any, before: Any) -> tuple[Any, Any]:
    return z, softplus(z)


@helper
def _softplus_slope(a: Any) -> Any:
    return 1.0 - exp(-a)


@helper
def _softplus_bend(a: Any) -> Any:
    return exp(-a)


@helper
def _begin_relu(z: Any, before: Any) -> tuple[Any, Any]:
    return z, where_above(z, 0.0, z, 0.0 * z)


@helper
def _begin_relu_twin(z: Any, before: Any) -> tuple[Any, Any]:
    """A unit stays on or off. A twin that crossed the kink would no longer give a derivative."""
    return z, where_above(abs(before), 0.0, z, 0.0)


@helper
def _relu_slope(a: Any) -> Any:
    return where_above(abs(a), 0.0, 1.0, 0.0)


@helper
def _relu_bend(a: Any) -> Any:
    return spread_wide(0.0)


@helper
def second(_: Any, active: Any) -> Any:
    """Ends an activation that `begin` has already found."""
    return active


ACTIVATIONS = {
    "tanh": Activation(_begin_tanh, _end_tanh, _tanh_slope, _tanh_bend, _begin_tanh),
    "softplus": Activation(_begin_softplus, second, _softplus_slope, _softplus_bend, _begin_softplus),
    "relu": Activation(_begin_relu, second, _relu_slope, _relu_bend, _begin_relu_twin),
}

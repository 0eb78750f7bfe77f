"""The score θ·x on the first d rows of `x`, and its derivatives."""

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import BACKWARD, FORWARD, GRAM, JACOBIAN, pointer
from mcsel.kernels.memory import empty
from mcsel.kernels.products import add_dots, add_weighted_lower, combine


@pointer(FORWARD)
def forward(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
    combine(theta, x, score)


forward_twin = forward


@pointer(BACKWARD)
def backward(theta: Floats, x: Floats, work: Floats, slopes: Floats, gradient: Floats) -> None:
    add_dots(slopes, x, gradient, 0, len(gradient))


@pointer(JACOBIAN)
def jacobian(theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
    for k in range(len(theta)):
        for j in range(x.shape[1]):
            rows[k, j] = x[k, j]


@pointer(GRAM, makes_arrays=True)
def gram(theta: Floats, x: Floats, work: Floats, factors: Floats, slopes: Floats, out: Floats) -> None:
    rows = x[: len(theta)]
    add_weighted_lower(factors, rows, rows, out, 0, empty((len(factors), 3, x.shape[1])))

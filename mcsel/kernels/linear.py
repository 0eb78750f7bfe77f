"""The score θ·x on the first d rows of `x`, and its derivatives."""

from mcsel.arrays import Floats
from mcsel.kernels.compiling import BACKWARD, CURVATURE, FORWARD, JACOBIAN, pointer
from mcsel.kernels.products import add_dots, combine


@pointer(FORWARD)
def forward(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
    combine(theta, x, score)


@pointer(BACKWARD)
def backward(theta: Floats, x: Floats, work: Floats, pull: Floats, gradient: Floats) -> None:
    add_dots(pull, x, gradient, len(gradient))


@pointer(JACOBIAN)
def jacobian(theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
    for k in range(len(theta)):
        for j in range(x.shape[1]):
            rows[k, j] = x[k, j]


@pointer(CURVATURE)
def curvature(theta: Floats, x: Floats, work: Floats, pull: Floats, hessian: Floats) -> None:
    pass

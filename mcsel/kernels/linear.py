"""The score θ·x on the first d rows of `x`, and its derivatives."""

from mcsel.arrays import Floats
from mcsel.kernels.compiling import BACKWARD, CURVATURE, FORWARD, JACOBIAN, kernel
from mcsel.kernels.products import add_dots, combine


@kernel(FORWARD)
def forward(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
    combine(theta, x, score)


@kernel(BACKWARD)
def backward(theta: Floats, x: Floats, work: Floats, pull: Floats, gradient: Floats) -> None:
    add_dots(pull, x, gradient)


@kernel(JACOBIAN)
def jacobian(theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
    for k in range(len(theta)):
        for j in range(x.shape[1]):
            rows[k, j] = x[k, j]


@kernel(CURVATURE)
def curvature(theta: Floats, x: Floats, work: Floats, pull: Floats, hessian: Floats) -> None:
    pass

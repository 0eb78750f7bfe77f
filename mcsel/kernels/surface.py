"""Descent, errors and moments for any machine and loss.

Points come as the arrays of `mcsel.models.points.Points`.
"""

import numpy as np
from numba import types
from numba.types import FunctionType

from mcsel.base.arrays import Floats, Integers
from mcsel.kernels.compiling import (
    BACKWARD,
    CUBE,
    FORWARD,
    GRAM,
    INDICES,
    MATRIX,
    PULL,
    STACK,
    TERMS,
    VECTOR,
    Function,
    array_helper,
    helper,
    kernel,
)
from mcsel.kernels.products import dot

# x, y, weight, the rows of scratch that the machine needs, the loss's setting
POINTS = (STACK, CUBE, CUBE, types.int64, types.float64)


@array_helper
def points_of(r: int, x: Floats, y: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    return x[r % len(x)], y[r % len(y)], weight[r % len(weight)]


@kernel(MATRIX(FunctionType(FORWARD), CUBE, types.int64, VECTOR))
def scores(forward: Function, x: Floats, scratch: int, theta: Floats) -> Floats:
    """Over (block, example), for one replicate's blocks."""
    out, work = np.empty((len(x), x.shape[2])), np.empty((scratch, x.shape[2]))
    for block in range(len(x)):
        forward(theta, x[block], work, out[block])
    return out


@helper
def _add_gradient(
    forward: Function,
    backward: Function,
    pull: Function,
    points: tuple[Floats, Floats, Floats],
    setting: float,
    theta: Floats,
    room: tuple[Floats, Floats, Floats],
    gradient: Floats,
) -> None:
    (x, y, weight), (work, score, scratch) = points, room
    for block in range(len(y)):
        forward(theta, x[block], work, score)
        pull(y[block], weight[block], score, setting, scratch)
        backward(theta, x[block], work, score, gradient)


@kernel(CUBE(*map(FunctionType, (FORWARD, BACKWARD, PULL)), *POINTS, MATRIX, types.float64, INDICES))
def descend(
    forward: Function,
    backward: Function,
    pull: Function,
    x: Floats,
    y: Floats,
    weight: Floats,
    scratch: int,
    setting: float,
    start: Floats,
    rate: float,
    epochs: Integers,
) -> Floats:
    """θ at each of the ascending `epochs`."""
    replicates, d = start.shape
    path = np.empty((replicates, len(epochs), d))
    room = np.empty((scratch, y.shape[2])), np.empty(y.shape[2]), np.empty(y.shape[2])
    theta, gradient = np.empty(d), np.zeros(d)
    for r in range(replicates):
        points = points_of(r, x, y, weight)
        for k in range(d):
            theta[k] = start[r, k]
        for t in range(len(epochs)):
            for _ in range(epochs[t - 1] if t else 0, epochs[t]):
                _add_gradient(forward, backward, pull, points, setting, theta, room, gradient)
                for k in range(d):
                    theta[k] -= rate * gradient[k]
                    gradient[k] = 0.0
            for k in range(d):
                path[r, t, k] = theta[k]
    return path


@kernel(MATRIX(*map(FunctionType, (FORWARD, TERMS)), *POINTS, CUBE))
def errors(
    forward: Function,
    terms: Function,
    x: Floats,
    y: Floats,
    weight: Floats,
    scratch: int,
    setting: float,
    theta: Floats,
) -> Floats:
    """The weighted mean loss at each θ."""
    error = np.zeros(theta.shape[:2])
    work, score, values = np.empty((scratch, y.shape[2])), np.empty(y.shape[2]), np.empty((6, y.shape[2]))
    for r in range(len(theta)):
        own_x, own_y, own_weight = points_of(r, x, y, weight)
        for block in range(len(own_y)):
            for t in range(theta.shape[1]):
                forward(theta[r, t], own_x[block], work, score)
                terms(own_y[block], score, setting, values)
                error[r, t] += dot(own_weight[block], values[3])
    return error


@helper
def _mirror(matrix: Floats) -> None:
    for i in range(len(matrix)):
        for k in range(i):
            matrix[k, i] = matrix[i, k]


@kernel(
    types.Tuple((MATRIX, CUBE, types.Array(types.float64, 5, "C")))(
        *map(FunctionType, (FORWARD, BACKWARD, GRAM, TERMS)), *POINTS, CUBE, types.boolean, types.boolean
    )
)
def moments(
    forward: Function,
    backward: Function,
    gram: Function,
    terms: Function,
    x: Floats,
    y: Floats,
    weight: Floats,
    scratch: int,
    setting: float,
    theta: Floats,
    with_outer: bool,
    gauss_newton: bool,
) -> tuple[Floats, Floats, Floats]:
    """The error, its gradient, and a stack of its Hessian Φ and, if asked for, the mean outer product of gradients Ω.

    With `gauss_newton`, the Hessian leaves out the machine's own second derivative.
    """
    whole, matrices = 0.0 if gauss_newton else 1.0, 2 if with_outer else 1
    (replicates, checkpoints, d), size = theta.shape, y.shape[2]
    error, gradient = np.zeros((replicates, checkpoints)), np.zeros(theta.shape)
    second = np.zeros((replicates, checkpoints, matrices, d, d))
    work, values, factors = np.empty((scratch, size)), np.empty((6, size)), np.empty((2, size))
    score, pull = np.empty(size), np.empty(size)
    wanted, bending = factors[:matrices], np.zeros(size) if gauss_newton else pull
    for r in range(replicates):
        own_x, own_y, own_weight = points_of(r, x, y, weight)
        for t in range(checkpoints):
            at = theta[r, t]
            for block in range(len(own_y)):
                inputs, share = own_x[block], own_weight[block]
                forward(at, inputs, work, score)
                terms(own_y[block], score, setting, values)
                for j in range(size):
                    # The chain rule through the output function, as the machine's derivatives are the score's.
                    slope = values[4, j] * values[1, j]
                    pull[j] = share[j] * slope
                    through_output = whole * values[4, j] * values[2, j]
                    factors[0, j] = share[j] * (values[5, j] * values[1, j] * values[1, j] + through_output)
                    factors[1, j] = pull[j] * slope
                error[r, t] += dot(share, values[3])
                backward(at, inputs, work, pull, gradient[r, t])
                gram(at, inputs, work, wanted, bending, second[r, t])
            for matrix in range(matrices):
                _mirror(second[r, t, matrix])
    return error, gradient, second

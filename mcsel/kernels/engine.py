"""Descent, errors and moments for any machine and loss.

Points come as the arrays of `mcsel.blocks.Points`.
"""

import numpy as np
from numba import types
from numba.types import FunctionType

from mcsel.arrays import Floats, Integers
from mcsel.kernels.compiling import (
    BACKWARD,
    CUBE,
    CURVATURE,
    FORWARD,
    INDICES,
    JACOBIAN,
    MATRIX,
    PULL,
    STACK,
    TERMS,
    Function,
    helper,
    kernel,
)
from mcsel.kernels.products import add_dots, add_products, dot, multiply

# x, y, weight, the rows of scratch that the machine needs, the loss's setting
POINTS = (STACK, CUBE, CUBE, types.int64, types.float64)


@helper
def points_of(r: int, x: Floats, y: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    return x[r % len(x)], y[r % len(y)], weight[r % len(weight)]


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
    work, score = np.empty((scratch, y.shape[2])), np.empty(y.shape[2])
    theta, gradient = np.empty(d), np.zeros(d)
    for r in range(replicates):
        own_x, own_y, own_weight = points_of(r, x, y, weight)
        for k in range(d):
            theta[k] = start[r, k]
        for t in range(len(epochs)):
            for _ in range(epochs[t - 1] if t else 0, epochs[t]):
                for block in range(len(own_y)):
                    inputs = own_x[block]
                    forward(theta, inputs, work, score)
                    pull(own_y[block], own_weight[block], score, setting)
                    backward(theta, inputs, work, score, gradient)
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
def _add_gram(rows: Floats, factor: Floats, scaled: Floats, out: Floats) -> None:
    for k in range(len(rows)):
        multiply(factor, rows[k], scaled[k])
    add_products(scaled, rows, out, len(out), True)


@helper
def _mirror(matrix: Floats) -> None:
    for i in range(len(matrix)):
        for k in range(i):
            matrix[k, i] = matrix[i, k]


@kernel(
    types.Tuple((MATRIX, CUBE, STACK, STACK))(
        *map(FunctionType, (FORWARD, JACOBIAN, CURVATURE, TERMS)), *POINTS, CUBE, types.boolean, types.boolean
    )
)
def moments(
    forward: Function,
    jacobian: Function,
    curvature: Function,
    terms: Function,
    x: Floats,
    y: Floats,
    weight: Floats,
    scratch: int,
    setting: float,
    theta: Floats,
    with_outer: bool,
    gauss_newton: bool,
) -> tuple[Floats, Floats, Floats, Floats]:
    """The error, its gradient, its whole Hessian Φ and, if asked for, the mean outer product of gradients Ω.

    With `gauss_newton`, the Hessian leaves out the machine's own second derivative.
    """
    whole = 0.0 if gauss_newton else 1.0
    replicates, checkpoints, d = theta.shape
    size, outer_size = y.shape[2], d if with_outer else 0
    error, gradient = np.zeros((replicates, checkpoints)), np.zeros(theta.shape)
    hessian = np.zeros((replicates, checkpoints, d, d))
    outer = np.zeros((replicates, checkpoints, outer_size, outer_size))
    work, values = np.empty((scratch, size)), np.empty((6, size))
    rows, scaled = np.empty((d, size)), np.empty((d, size))
    score, pull, bend, spread = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for r in range(replicates):
        own_x, own_y, own_weight = points_of(r, x, y, weight)
        for t in range(checkpoints):
            at = theta[r, t]
            for block in range(len(own_y)):
                inputs, share = own_x[block], own_weight[block]
                forward(at, inputs, work, score)
                terms(own_y[block], score, setting, values)
                jacobian(at, inputs, work, rows)
                for j in range(size):
                    # The chain rule through the output function, as the machine's derivatives are the score's.
                    slope = values[4, j] * values[1, j]
                    pull[j] = share[j] * slope
                    spread[j] = pull[j] * slope
                    through_output = whole * values[4, j] * values[2, j]
                    bend[j] = share[j] * (values[5, j] * values[1, j] * values[1, j] + through_output)
                error[r, t] += dot(share, values[3])
                add_dots(pull, rows, gradient[r, t], d)
                _add_gram(rows, bend, scaled, hessian[r, t])
                if not gauss_newton:
                    curvature(at, inputs, work, pull, hessian[r, t])
                if with_outer:
                    _add_gram(rows, spread, scaled, outer[r, t])
            _mirror(hessian[r, t])
            _mirror(outer[r, t])
    return error, gradient, hessian, outer

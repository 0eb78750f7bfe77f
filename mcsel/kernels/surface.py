"""Errors and moments for any machine and loss."""

import numpy as np
from numba import types

from mcsel.base.arrays import Floats
from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, Inputs, array_helper, helper, kernel, over_points
from mcsel.kernels.products import dot
from mcsel.kernels.rows import LOSS, LOSS_CURVATURE, LOSS_SLOPE, OUTPUT_CURVATURE, OUTPUT_SLOPE, TERM_ROWS


@array_helper
def points_of(r: int, x: Floats, y: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    return x[r % len(x)], y[r % len(y)], weight[r % len(weight)]


@kernel(takes.MATRIX(types.FunctionType(takes.FORWARD), takes.CUBE, takes.MATRIX, takes.VECTOR))
def scores(forward: Function, x: Floats, work: Floats, theta: Floats) -> Floats:
    """Over (tile, example), for one replicate's tiles."""
    out = np.empty((len(x), x.shape[2]))
    for tile in range(len(x)):
        forward(theta, x[tile], work, out[tile])
    return out


@kernel(takes.CUBE(*map(types.FunctionType, (takes.FORWARD, takes.JACOBIAN)), takes.CUBE, takes.MATRIX, takes.VECTOR))
def jacobians(forward: Function, jacobian: Function, x: Floats, work: Floats, theta: Floats) -> Floats:
    """The scores' gradients in θ, over (tile, parameter, example)."""
    score, out = np.empty(x.shape[2]), np.empty((len(x), len(theta), x.shape[2]))
    for tile in range(len(x)):
        forward(theta, x[tile], work, score)
        jacobian(theta, x[tile], work, out[tile])
    return out


@over_points(takes.MATRIX, (takes.FORWARD, takes.TERMS), takes.CUBE)
def errors(forward: Function, terms: Function, inputs: Inputs, theta: Floats) -> Floats:
    """The weighted mean loss at each θ."""
    (x, y, weight, work, setting), error = inputs, np.zeros(theta.shape[:2])
    score, values = np.empty(y.shape[2]), np.empty((TERM_ROWS, y.shape[2]))
    for r in range(len(theta)):
        tiled_x, tiled_y, tiled_weight = points_of(r, x, y, weight)
        for tile in range(len(tiled_y)):
            for t in range(theta.shape[1]):
                forward(theta[r, t], tiled_x[tile], work, score)
                terms(tiled_y[tile], score, setting, values)
                error[r, t] += dot(tiled_weight[tile], values[LOSS])
    return error


@helper
def curvature_in_score(values: Floats, j: int, gauss_newton: bool) -> float:
    """The second derivative of example j's loss in its score, by the chain rule through the output function."""
    through_output = (0.0 if gauss_newton else 1.0) * values[LOSS_SLOPE, j] * values[OUTPUT_CURVATURE, j]
    return values[LOSS_CURVATURE, j] * values[OUTPUT_SLOPE, j] * values[OUTPUT_SLOPE, j] + through_output


@helper
def _mirror(matrix: Floats) -> None:
    for i in range(len(matrix)):
        for k in range(i):
            matrix[k, i] = matrix[i, k]


_MOMENTS = types.Tuple((takes.MATRIX, takes.CUBE, types.Array(types.float64, 5, "C")))


@over_points(
    _MOMENTS, (takes.FORWARD, takes.BACKWARD, takes.GRAM, takes.TERMS), takes.CUBE, types.boolean, types.boolean
)
def moments(
    forward: Function,
    backward: Function,
    gram: Function,
    terms: Function,
    inputs: Inputs,
    theta: Floats,
    with_outer: bool,
    gauss_newton: bool,
) -> tuple[Floats, Floats, Floats]:
    """The error, its gradient, and a stack of its Hessian Φ and, if asked for, the mean outer product of gradients Ω.

    With `gauss_newton`, the Hessian leaves out the machine's own second derivative.
    """
    (x, y, weight, work, setting), matrices = inputs, 2 if with_outer else 1
    (replicates, checkpoints, d), size = theta.shape, y.shape[2]
    error, gradient = np.zeros((replicates, checkpoints)), np.zeros(theta.shape)
    second = np.zeros((replicates, checkpoints, matrices, d, d))
    values, factors = np.empty((TERM_ROWS, size)), np.empty((2, size))
    score, slopes = np.empty(size), np.empty(size)
    wanted, second_order_slopes = factors[:matrices], np.zeros(size) if gauss_newton else slopes
    for r in range(replicates):
        tiled_x, tiled_y, tiled_weight = points_of(r, x, y, weight)
        for t in range(checkpoints):
            at = theta[r, t]
            for tile in range(len(tiled_y)):
                x_tile, share = tiled_x[tile], tiled_weight[tile]
                forward(at, x_tile, work, score)
                terms(tiled_y[tile], score, setting, values)
                for j in range(size):
                    slope = values[LOSS_SLOPE, j] * values[OUTPUT_SLOPE, j]
                    slopes[j] = share[j] * slope
                    factors[0, j] = share[j] * curvature_in_score(values, j, gauss_newton)
                    factors[1, j] = slopes[j] * slope
                error[r, t] += dot(share, values[LOSS])
                backward(at, x_tile, work, slopes, gradient[r, t])
                gram(at, x_tile, work, wanted, second_order_slopes, second[r, t])
            for matrix in range(matrices):
                _mirror(second[r, t, matrix])
    return error, gradient, second

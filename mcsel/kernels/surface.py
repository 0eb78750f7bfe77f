"""Errors and moments for any machine and loss."""

from typing import Any

from numba import types

from mcsel.base.arrays import Floats
from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, Inputs, array_helper, helper, over_points
from mcsel.kernels.lanes import WIDE
from mcsel.kernels.memory import empty, load_wide, store, zeros
from mcsel.kernels.products import dot
from mcsel.kernels.rows import LOSS, LOSS_CURVATURE, LOSS_SLOPE, OUTPUT_CURVATURE, OUTPUT_SLOPE, TERM_ROWS


@array_helper
def points_of(r: int, x: Floats, y: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    return x[r % len(x)], y[r % len(y)], weight[r % len(weight)]


@over_points(takes.MATRIX, (takes.FORWARD, takes.TERMS), takes.CUBE)
def errors(forward: Function, terms: Function, inputs: Inputs, theta: Floats) -> Floats:
    """The weighted mean loss at each θ."""
    (x, y, weight, work, setting), error = inputs, zeros(theta.shape[:2])
    score, values = empty(y.shape[2]), empty((TERM_ROWS, y.shape[2]))
    for r in range(len(theta)):
        tiled_x, tiled_y, tiled_weight = points_of(r, x, y, weight)
        for tile in range(len(tiled_y)):
            for t in range(theta.shape[1]):
                forward(theta[r, t], tiled_x[tile], work, score)
                terms(tiled_y[tile], score, setting, values)
                error[r, t] += dot(tiled_weight[tile], values[LOSS])
    return error


@helper
def curvature_in_score(values: Floats, j: int, gauss_newton: bool) -> Any:
    """The second derivative in its score of each example's loss from j on, by the chain rule through the output."""
    slope = load_wide(values, (OUTPUT_SLOPE, j))
    through_output = load_wide(values, (LOSS_SLOPE, j)) * load_wide(values, (OUTPUT_CURVATURE, j))
    return load_wide(values, (LOSS_CURVATURE, j)) * slope * slope + (0.0 if gauss_newton else 1.0) * through_output


@array_helper
def room_for_moments(size: int) -> tuple[Floats, Floats, Floats, Floats]:
    return empty((TERM_ROWS, size)), empty((2, size)), empty(size), empty(size)


@helper
def add_moments(
    forward: Function,
    backward: Function,
    gram: Function,
    terms: Function,
    points: Any,
    work: Floats,
    setting: float,
    theta: Floats,
    gauss_newton: bool,
    room: Any,
    sums: Any,
) -> float:
    """`moments` at one θ. It returns the error and, if `sums` has any matrices, adds the gradient and them to it."""
    (x, y, weight), (values, factors, score, slopes), (gradient, matrices) = points, room, sums
    error = 0.0
    for tile in range(len(y)):
        forward(theta, x[tile], work, score)
        terms(y[tile], score, setting, values)
        error += dot(weight[tile], values[LOSS])
        if not len(matrices):
            continue
        for j in range(0, len(score), WIDE):
            share = load_wide(weight, (tile, j))
            slope = load_wide(values, (LOSS_SLOPE, j)) * load_wide(values, (OUTPUT_SLOPE, j))
            store(slopes, j, share * slope)
            store(factors, (0, j), share * curvature_in_score(values, j, gauss_newton))
            store(factors, (1, j), share * slope * slope)
        backward(theta, x[tile], work, slopes, gradient)
        gram(theta, x[tile], work, factors[: len(matrices)], slopes[: 0 if gauss_newton else len(slopes)], matrices)
    for which in range(len(matrices)):
        for i in range(len(theta)):
            for k in range(i):
                matrices[which, k, i] = matrices[which, i, k]
    return error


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
    (x, y, weight, work, setting), (replicates, checkpoints, d) = inputs, theta.shape
    error, gradient, room = empty((replicates, checkpoints)), zeros(theta.shape), room_for_moments(y.shape[2])
    second = zeros((replicates, checkpoints, 2 if with_outer else 1, d, d))
    for r in range(replicates):
        points = points_of(r, x, y, weight)
        for t in range(checkpoints):
            sums = gradient[r, t], second[r, t]
            error[r, t] = add_moments(
                forward, backward, gram, terms, points, work, setting, theta[r, t], gauss_newton, room, sums
            )
    return error, gradient, second

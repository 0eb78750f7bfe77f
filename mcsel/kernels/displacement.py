"""Each example's displacement Δ_j, which is θ trained without it less θ, for any machine, loss and optimiser."""

from typing import Any

import numpy as np
from numba import types

from mcsel.base.arrays import Floats
from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, Inputs, array_helper, helper, over_points
from mcsel.kernels.lanes import WIDE, spread_wide, where_above
from mcsel.kernels.memory import empty, load_wide, store, zeros
from mcsel.kernels.products import combine_four, dot
from mcsel.kernels.rows import KEPT, LOSS, LOSS_SLOPE, ON_NEW, ON_OLD, OUTPUT_SLOPE, TERM_ROWS
from mcsel.kernels.surface import curvature_in_score, points_of


@helper
def _project(axes: Floats, rows: Floats, out: Floats) -> None:
    for j in range(0, out.shape[1], WIDE):
        for i in range(0, len(axes), 4):
            along = combine_four(axes, i, rows, j)
            for offset in range(4):
                store(out, (i + offset, j), along[offset])


@helper
def _solve(weights: Floats, state: Any, derivatives: Any, least_free: float, out: Any) -> None:
    """Solve for each example's left-out slope, q′ + q″ J′Δ. `out` gets score + J′Δ, that slope and, unless empty, Δ."""
    (gradients, displacement, slopes), (values, curvatures), (score, new_slopes, moved) = state, derivatives, out
    for j in range(0, len(score), WIDE):
        kept = on_old = on_new = spread_wide(0.0)
        for i in range(weights.shape[1]):
            along = load_wide(gradients, (i, j))
            square = along * along
            kept += weights[KEPT, i] * along * load_wide(displacement, (i, j))
            on_old += weights[ON_OLD, i] * square
            on_new += weights[ON_NEW, i] * square
        old, slope = load_wide(slopes, j), load_wide(values, (LOSS_SLOPE, j)) * load_wide(values, (OUTPUT_SLOPE, j))
        known, free = kept + on_old * old, 1.0 - load_wide(curvatures, j) * on_new
        new = where_above(free, least_free, (slope + load_wide(curvatures, j) * known) / free, np.nan)
        store(score, j, load_wide(score, j) + known + on_new * new)
        store(new_slopes, j, new)
        for i in range(weights.shape[1] if len(moved) else 0):
            pushed = load_wide(gradients, (i, j)) * (weights[ON_OLD, i] * old + weights[ON_NEW, i] * new)
            store(moved, (i, j), weights[KEPT, i] * load_wide(displacement, (i, j)) + pushed)


@array_helper
def _score_displaced(forward: Function, x: Floats, work: Floats, theta: Floats, moved: Floats, score: Floats) -> None:
    """Each example's score at θ plus its column of `moved`. A machine reads no fewer examples than this at once."""
    few = WIDE
    inputs, narrow, scores, displaced = empty((len(x), few)), work[:, :few].copy(), empty(few), theta.copy()
    for j in range(len(score)):
        for k in range(len(x) if j % few == 0 else 0):
            store(inputs, (k, 0), load_wide(x, (k, j)))
        for k in range(len(theta)):
            displaced[k] = theta[k] + moved[k, j]
        forward(displaced, inputs, narrow, scores)
        score[j] = scores[j % few]


_HELD = types.Tuple((takes.MATRIX, takes.CUBE, types.boolean, takes.CUBE))
_STRIDES = types.Tuple((takes.CUBE, takes.STACK, types.boolean[::1], types.float64, takes.STACK, takes.CUBE))


@over_points(takes.MATRIX, (takes.FORWARD, takes.JACOBIAN, takes.TERMS), _HELD, _STRIDES)
def left_out_errors(
    forward: Function, jacobian: Function, terms: Function, inputs: Inputs, curvature: Any, strides: Any
) -> Floats:
    """The mean loss at the displaced scores, over (replicate, stop), with J and q″ fixed at `held`.

    `curvature` and `strides` hold the fields of their namesakes, with an empty array for what is absent. `back` is the
    transpose of `axes`, given only if the machine itself is to be run at each θ + Δ.
    """
    (x, y, weight, work, setting), (held, axes, gauss_newton, back) = inputs, curvature
    theta, weights, advances, least_free, carried, turn = strides
    (replicates, stops, d), size = theta.shape, y.shape[2]
    error = zeros((replicates, stops))
    values, rows = empty((TERM_ROWS, size)), empty((d, size))
    gradients, displacement = empty((d + 3, size)), empty((d + 3, size))
    moved, in_theta = empty((d if len(back) else 0, size)), empty((d + 3, size))
    score, curvatures, slopes, spare_slopes = empty(size), empty(size), empty(size), empty(size)
    for r in range(replicates):
        tiled_x, targets, shares = points_of(r, x, y, weight)
        for tile in range(len(targets)):
            forward(held[r], tiled_x[tile], work, score)
            terms(targets[tile], score, setting, values)
            for j in range(0, size, WIDE):
                store(curvatures, j, curvature_in_score(values, j, gauss_newton))
                store(slopes, j, spread_wide(0.0))
            jacobian(held[r], tiled_x[tile], work, rows)
            _project(axes[r], rows, gradients)
            if len(turn):
                _project(turn[r], carried[r, tile], displacement)
            else:
                for i in range(d):
                    for j in range(size):
                        displacement[i, j] = carried[r, tile, i, j] if len(carried) else 0.0
            for stop in range(stops):
                forward(theta[r, stop], tiled_x[tile], work, score)
                terms(targets[tile], score, setting, values)
                out = (score, slopes, displacement) if advances[stop] else (score, spare_slopes, moved)
                _solve(weights[r, stop], (gradients, displacement, slopes), (values, curvatures), least_free, out)
                if advances[stop]:
                    continue
                # A bounded loss or machine could hide that the displacement is not finite.
                error[r, stop] += 0.0 * dot(shares[tile], score)
                if len(back):
                    _project(back[r], moved, in_theta)
                    _score_displaced(forward, tiled_x[tile], work, theta[r, stop], in_theta, score)
                terms(targets[tile], score, setting, values)
                error[r, stop] += dot(shares[tile], values[LOSS])
            for i in range(d if len(carried) else 0):
                for j in range(size):
                    carried[r, tile, i, j] = displacement[i, j]
    return error

"""Each example's displacement Δ_j, which is θ trained without it less θ, for any machine, loss and optimiser."""

import numpy as np
from numba import types
from numba.types import FunctionType

from mcsel.base.arrays import Booleans, Floats
from mcsel.kernels.compiling import (
    CUBE,
    FORWARD,
    JACOBIAN,
    MATRIX,
    STACK,
    TERMS,
    Function,
    array_helper,
    helper,
    kernel,
)
from mcsel.kernels.lanes import WIDTH, load, spread, store, where_above
from mcsel.kernels.products import combine_four, dot
from mcsel.kernels.surface import POINTS, points_of

# The rows that a loss's `terms` fills: ψ′, ψ″, q, q′ and q″.
OUTPUT_SLOPE, OUTPUT_BEND, LOSS, LOSS_SLOPE, LOSS_BEND = 1, 2, 3, 4, 5
# The rows of a stop's weights: Δ ← KEPT · Δ + J (ON_OLD · old pull + ON_NEW · new pull).
KEPT, ON_OLD, ON_NEW = 0, 1, 2


@helper
def _project(axes: Floats, rows: Floats, out: Floats) -> None:
    for j in range(0, out.shape[1], WIDTH):
        for i in range(0, len(axes), 4):
            along = combine_four(axes, i, rows, j)
            for offset in range(4):
                store(out, (i + offset, j), along[offset])


@helper
def _solve(
    weights: Floats,
    state: tuple[Floats, Floats, Floats],
    derivatives: tuple[Floats, Floats],
    least_free: float,
    out: tuple[Floats, Floats, Floats],
) -> None:
    """Solve pull = slope + bend · J′Δ for each example. `out` gets score + J′Δ, the pull and, unless empty, Δ."""
    (gradients, displacement, pull), (values, bend), (score, new_pull, moved) = state, derivatives, out
    for j in range(0, len(score), WIDTH):
        kept = on_old = on_new = spread(0.0)
        for i in range(weights.shape[1]):
            along = load(gradients, (i, j))
            square = along * along
            kept += weights[KEPT, i] * along * load(displacement, (i, j))
            on_old += weights[ON_OLD, i] * square
            on_new += weights[ON_NEW, i] * square
        old, slope = load(pull, j), load(values, (LOSS_SLOPE, j)) * load(values, (OUTPUT_SLOPE, j))
        known, free = kept + on_old * old, 1.0 - load(bend, j) * on_new
        new = where_above(free, least_free, (slope + load(bend, j) * known) / free, np.nan)
        store(score, j, load(score, j) + known + on_new * new)
        store(new_pull, j, new)
        for i in range(weights.shape[1] if len(moved) else 0):
            pushed = load(gradients, (i, j)) * (weights[ON_OLD, i] * old + weights[ON_NEW, i] * new)
            store(moved, (i, j), weights[KEPT, i] * load(displacement, (i, j)) + pushed)


@array_helper
def _score_displaced(forward: Function, x: Floats, scratch: int, theta: Floats, moved: Floats, score: Floats) -> None:
    """Each example's score at θ plus its column of `moved`. A machine reads no fewer examples than this at once."""
    few = 2 * WIDTH
    inputs, work, scores, displaced = np.empty((len(x), few)), np.empty((scratch, few)), np.empty(few), theta.copy()
    for j in range(len(score)):
        for k in range(len(x) if j % few == 0 else 0):
            store(inputs, (k, 0), load(x, (k, j)))
            store(inputs, (k, WIDTH), load(x, (k, j + WIDTH)))
        for k in range(len(theta)):
            displaced[k] = theta[k] + moved[k, j]
        forward(displaced, inputs, work, scores)
        score[j] = scores[j % few]


@kernel(
    MATRIX(
        *map(FunctionType, (FORWARD, JACOBIAN, TERMS)),
        *POINTS,
        *(MATRIX, CUBE, types.boolean, CUBE),
        *(CUBE, STACK, types.boolean[::1], types.float64),
        *(STACK, CUBE),
    )
)
def left_out_errors(
    forward: Function,
    jacobian: Function,
    terms: Function,
    x: Floats,
    y: Floats,
    weight: Floats,
    scratch: int,
    setting: float,
    held: Floats,
    axes: Floats,
    gauss_newton: bool,
    back: Floats,
    theta: Floats,
    weights: Floats,
    advances: Booleans,
    least_free: float,
    carried: Floats,
    turn: Floats,
) -> Floats:
    """The mean loss at the displaced scores, over (replicate, stop), with J and the loss's bend fixed at `held`.

    Each stop has its θ and its `weights` along the rows of `axes`. One that `advances` moves Δ on; any other only
    measures the error. That is NaN once an example's 1 − leverage has fallen to `least_free`. The scores move
    by J′Δ, unless `back`, the transpose of `axes`, is given: then the machine itself is run at each θ + Δ.

    Δ starts as `turn` times `carried` (replicate, block, axis, example), and ends in `carried`.
    An empty `turn` stands for the identity, and an empty `carried` for zero.
    """
    (replicates, stops, d), size = theta.shape, y.shape[2]
    error = np.zeros((replicates, stops))
    work, values, rows = np.empty((scratch, size)), np.empty((6, size)), np.empty((d, size))
    gradients, displacement = np.empty((d + 3, size)), np.empty((d + 3, size))
    moved, in_theta = np.empty((d if len(back) else 0, size)), np.empty((d + 3, size))
    score, bend, pull, spare_pull = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    whole = 0.0 if gauss_newton else 1.0
    for r in range(replicates):
        inputs, targets, shares = points_of(r, x, y, weight)
        for block in range(len(targets)):
            forward(held[r], inputs[block], work, score)
            terms(targets[block], score, setting, values)
            for j in range(size):
                through_output = whole * values[LOSS_SLOPE, j] * values[OUTPUT_BEND, j]
                bend[j], pull[j] = values[LOSS_BEND, j] * values[OUTPUT_SLOPE, j] ** 2 + through_output, 0.0
            jacobian(held[r], inputs[block], work, rows)
            _project(axes[r], rows, gradients)
            if len(turn):
                _project(turn[r], carried[r, block], displacement)
            else:
                for i in range(d):
                    for j in range(size):
                        displacement[i, j] = carried[r, block, i, j] if len(carried) else 0.0
            for stop in range(stops):
                forward(theta[r, stop], inputs[block], work, score)
                terms(targets[block], score, setting, values)
                out = (score, pull, displacement) if advances[stop] else (score, spare_pull, moved)
                _solve(weights[r, stop], (gradients, displacement, pull), (values, bend), least_free, out)
                if advances[stop]:
                    continue
                # A bounded loss or machine could hide that the displacement is not finite.
                error[r, stop] += 0.0 * dot(shares[block], score)
                if len(back):
                    _project(back[r], moved, in_theta)
                    _score_displaced(forward, inputs[block], scratch, theta[r, stop], in_theta, score)
                terms(targets[block], score, setting, values)
                error[r, stop] += dot(shares[block], values[LOSS])
            for i in range(d if len(carried) else 0):
                for j in range(size):
                    carried[r, block, i, j] = displacement[i, j]
    return error

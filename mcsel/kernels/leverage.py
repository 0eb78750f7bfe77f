"""The leverage-corrected error, for any machine and loss."""

import numpy as np
from numba import types
from numba.types import FunctionType

from mcsel.arrays import Floats
from mcsel.kernels.compiling import CUBE, FORWARD, JACOBIAN, MATRIX, STACK, TERMS, Function, kernel
from mcsel.kernels.engine import POINTS, points_of
from mcsel.kernels.lanes import WIDTH, store
from mcsel.kernels.products import combine, combine_four, dot

# 1 − q″s is exactly 0 for an example that the fit interpolates, but is computed only to about this.
INTERPOLATED = 1e-10


@kernel(MATRIX(*map(FunctionType, (FORWARD, JACOBIAN, TERMS, TERMS)), *POINTS, CUBE, STACK, CUBE, types.int64))
def left_out_errors(
    forward: Function,
    jacobian: Function,
    terms: Function,
    terms_of_f: Function,
    x: Floats,
    y: Floats,
    weight: Floats,
    scratch: int,
    setting: float,
    theta: Floats,
    axes: Floats,
    response: Floats,
    n: int,
) -> Floats:
    """mean q(y, f + q′s / (1 − q″s)), with s = Σ_i response_i (axis_i · ∇f)² / n.

    `axes` is (replicate, checkpoint, axis, d); a linear machine's have one checkpoint, which serves them all.
    """
    replicates, checkpoints, d = theta.shape
    size = y.shape[2]
    error = np.zeros((replicates, checkpoints))
    work, values = np.empty((scratch, size)), np.empty((6, size))
    rows, projections = np.empty((d, size)), np.empty((d + 3, size))
    score, reach = np.empty(size), np.empty(size)
    for r in range(replicates):
        own_x, own_y, own_weight = points_of(r, x, y, weight)
        for block in range(len(own_y)):
            inputs, share = own_x[block], own_weight[block]
            for t in range(checkpoints):
                forward(theta[r, t], inputs, work, score)
                terms(own_y[block], score, setting, values)
                if t < axes.shape[1]:
                    jacobian(theta[r, t], inputs, work, rows)
                    directions = axes[r, t]
                    for j in range(0, size, WIDTH):
                        for i in range(0, d, 4):
                            along = combine_four(directions, i, rows, j)
                            for offset in range(4):
                                store(projections, (i + offset, j), along[offset] * along[offset])
                combine(response[r, t], projections, reach)
                interpolated = 0
                for j in range(size):
                    leverage = reach[j] * values[1, j] * values[1, j] * (1.0 / n if share[j] > 0 else 0.0)
                    free = 1.0 - values[5, j] * leverage
                    interpolated += free <= INTERPOLATED
                    score[j] = values[0, j] + values[4, j] * leverage / free
                terms_of_f(own_y[block], score, setting, values)
                error[r, t] += np.inf if interpolated else dot(share, values[3])
    return error

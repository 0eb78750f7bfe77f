"""A linear machine under a quadratic loss: its path, and its squared residuals at all checkpoints in one pass."""

from numba import types

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import CUBE, MATRIX, STACK, helper, kernel
from mcsel.kernels.lanes import WIDE
from mcsel.kernels.memory import empty, load_wide, store, zeros
from mcsel.kernels.products import add_products, combine_four
from mcsel.kernels.surface import points_of


@helper
def _add_tile(
    points: tuple[Floats, Floats, Floats], path: Floats, axes: Floats, room: tuple[Floats, Floats], means: Floats
) -> None:
    """To each θ's column of `means`, the weighted sums of r² (axis · x)² for each axis, and last of r²."""
    (x, y, weight), (squares, projections) = points, room
    for j in range(0, len(y), WIDE):
        share, target = load_wide(weight, j), load_wide(y, j)
        for i in range(0, len(axes), 4):
            along = combine_four(axes, i, x, j)
            for offset in range(4):
                store(projections, (i + offset, j), share * along[offset] * along[offset])
        store(projections, (len(axes), j), share)
        for t in range(0, len(path), 4):
            fitted = combine_four(path, t, x, j)
            for offset in range(4):
                miss = target - fitted[offset]
                store(squares, (t + offset, j), miss * miss)
    add_products(projections[: len(axes) + 1], squares[: len(path)], means)


@kernel(types.Tuple((MATRIX, CUBE))(STACK, CUBE, CUBE, CUBE, CUBE, types.float64))
def residual_moments(
    x: Floats, y: Floats, weight: Floats, theta: Floats, axes: Floats, loss_curvature: float
) -> tuple[Floats, Floats]:
    """For the residuals r of each θ, the weighted means of q″ r² / 2 and of each (q″ r axis · x)²."""
    (replicates, checkpoints, _), size, count = theta.shape, y.shape[2], axes.shape[1]
    error, spread = empty((replicates, checkpoints)), empty((replicates, checkpoints, count))
    room, means = (empty((checkpoints + 3, size)), empty((count + 4, size))), empty((count + 1, checkpoints))
    for r in range(replicates):
        tiled_x, tiled_y, tiled_weight = points_of(r, x, y, weight)
        means[:] = 0.0
        for tile in range(len(tiled_y)):
            _add_tile((tiled_x[tile], tiled_y[tile], tiled_weight[tile]), theta[r], axes[r], room, means)
        for t in range(checkpoints):
            error[r, t] = loss_curvature / 2 * means[count, t]
            for i in range(count):
                spread[r, t, i] = loss_curvature * loss_curvature * means[i, t]
    return error, spread


@kernel(STACK(CUBE, CUBE, CUBE, CUBE))
def paths(start: Floats, gradient: Floats, axes: Floats, weights: Floats) -> Floats:
    """θ_t = θ_0 − Σ_i weights[t, i] (axis_i · gradient) axis_i, over (replicate, start, t, d)."""
    (replicates, starts, d), checkpoints = start.shape, weights.shape[1]
    theta, moves = empty((replicates, starts, checkpoints, d)), zeros((d, d + WIDE))
    reached = empty((4, d + WIDE))
    for r in range(replicates):
        for which in range(starts):
            for i in range(d):
                slope = 0.0
                for k in range(d):
                    slope += axes[r, i, k] * gradient[r, which, k]
                for k in range(d):
                    moves[i, k] = slope * axes[r, i, k]
            for t in range(0, checkpoints, 4):
                for k in range(0, d, WIDE):
                    moved = combine_four(weights[r], t, moves, k)
                    for offset in range(4):
                        store(reached, (offset, k), moved[offset])
                for offset in range(min(4, checkpoints - t)):
                    for k in range(d):
                        theta[r, which, t + offset, k] = start[r, which, k] - reached[offset, k]
    return theta

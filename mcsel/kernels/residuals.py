"""Squared residuals of a linear machine, at all checkpoints in one pass over the sample."""

import numpy as np

from mcsel.arrays import Floats
from mcsel.kernels.compiling import CUBE, STACK, kernel
from mcsel.kernels.engine import points_of
from mcsel.kernels.lanes import WIDTH, load, store
from mcsel.kernels.products import add_products, combine_four


@kernel(CUBE(STACK, CUBE, CUBE, CUBE, CUBE))
def residual_moments(x: Floats, y: Floats, weight: Floats, theta: Floats, axes: Floats) -> Floats:
    """For the residuals r of each θ, the weighted means of r² (axis · x)² for each row of `axes`, and last of r²."""
    replicates, checkpoints, d = theta.shape
    size = y.shape[2]
    means = np.zeros((replicates, checkpoints, d + 1))
    squares, projections = np.empty((checkpoints + 3, size)), np.empty((d + 4, size))
    for r in range(replicates):
        path, directions = theta[r], axes[r]
        own_x, own_y, own_weight = points_of(r, x, y, weight)
        for block in range(len(own_y)):
            inputs = own_x[block]
            for j in range(0, size, WIDTH):
                share, target = load(own_weight, (block, j)), load(own_y, (block, j))
                for i in range(0, d, 4):
                    along = combine_four(directions, i, inputs, j)
                    for offset in range(4):
                        store(projections, (i + offset, j), share * along[offset] * along[offset])
                store(projections, (d, j), share)
                for t in range(0, checkpoints, 4):
                    fitted = combine_four(path, t, inputs, j)
                    for offset in range(4):
                        miss = target - fitted[offset]
                        store(squares, (t + offset, j), miss * miss)
            add_products(squares, projections, means[r], d + 1, False)
    return means

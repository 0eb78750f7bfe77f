"""Squared residuals of a linear machine, at all checkpoints in one pass over the sample."""

import numpy as np
from numba import types

from mcsel.arrays import Floats
from mcsel.kernels.compiling import CUBE, MATRIX, STACK, kernel
from mcsel.kernels.products import add_products, combine

# Checkpoints taken together; their residuals then stay in the first-level cache.
GROUP = 4


@kernel(types.Tuple((MATRIX, CUBE))(STACK, CUBE, MATRIX, CUBE, CUBE))
def residual_moments(x: Floats, y: Floats, weight: Floats, theta: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """Weighted means of r² and of r² (axis · x)², for the residuals r of each θ and each row of `axes`."""
    replicates, checkpoints, d = theta.shape
    size = y.shape[2]
    plain, along = np.zeros((replicates, checkpoints)), np.zeros(theta.shape)
    fitted, squares, projections = np.empty(size), np.empty((GROUP, size)), np.empty((d, size))
    for r in range(replicates):
        for block in range(len(weight)):
            inputs, target, share = x[r, block], y[r, block], weight[block]
            for i in range(d):
                combine(axes[r, i], inputs, fitted)
                for j in range(size):
                    projections[i, j] = fitted[j] * fitted[j]
            for first in range(0, checkpoints, GROUP):
                for t in range(first, min(first + GROUP, checkpoints)):
                    combine(theta[r, t], inputs, fitted)
                    square, total = squares[t - first], 0.0
                    for j in range(size):
                        miss = target[j] - fitted[j]
                        square[j] = share[j] * miss * miss
                        total += square[j]
                    plain[r, t] += total
                add_products(squares, projections, along[r][first : first + GROUP], False)
    return plain, along

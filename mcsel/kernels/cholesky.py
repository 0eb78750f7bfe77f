"""Least squares at every size from one Cholesky factor, with one replicate in each lane."""

from numba import types

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import CUBE, MATRIX, VECTOR, helper, kernel
from mcsel.kernels.lanes import WIDTH, signed_root, spread
from mcsel.kernels.memory import empty, load, store, zeros


@helper
def _invert_factor(a: Floats, inverse: Floats) -> None:
    """The lower triangle of `a` becomes L, where a = L Lᵀ, and that of `inverse` becomes L⁻¹."""
    for i in range(len(a)):
        square = load(a, (i, i, 0))
        for k in range(i):
            entry = load(a, (i, k, 0))
            for j in range(k):
                entry -= load(a, (i, j, 0)) * load(a, (k, j, 0))
            entry *= load(inverse, (k, k, 0))
            store(a, (i, k, 0), entry)
            square -= entry * entry
        reciprocal = 1.0 / signed_root(square, spread(1.0))
        store(inverse, (i, i, 0), reciprocal)
        for k in range(i):
            total = spread(0.0)
            for j in range(k, i):
                total -= load(a, (i, j, 0)) * load(inverse, (j, k, 0))
            store(inverse, (i, k, 0), total * reciprocal)


@kernel(types.Tuple((CUBE, CUBE, VECTOR))(CUBE, MATRIX))
def nested_minima(hessian: Floats, gradient: Floats) -> tuple[Floats, Floats, Floats]:
    """For parabolas with this Hessian and gradient at 0: in row k, the minimiser over the first k + 1 parameters.

    Then L⁻¹, and the sum of the variance inflation factors, which is not finite if the Hessian is singular.
    """
    count, d = gradient.shape
    theta, white, inflation = zeros((count, d, d)), zeros((count, d, d)), zeros(count)
    a, inverse = empty((d, d, WIDTH)), empty((d, d, WIDTH))
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            for i in range(d):
                for k in range(i + 1):
                    a[i, k, lane] = hessian[min(first + lane, count - 1), i, k]
        _invert_factor(a, inverse)
        for r in range(first, min(first + WIDTH, count)):
            for i in range(d):
                slope = 0.0
                for k in range(i + 1):
                    white[r, i, k] = entry = inverse[i, k, r - first]
                    slope += entry * gradient[r, k]
                    inflation[r] += entry * entry * hessian[r, k, k]
                for k in range(i + 1):
                    theta[r, i, k] = theta[r, max(i - 1, 0), k] - slope * white[r, i, k]
    return theta, white, inflation

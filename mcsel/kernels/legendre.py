"""Legendre polynomials, orthonormal for x uniform on [−1, 1]."""

import math

from numba import types

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import CUBE, MATRIX, kernel


@kernel(types.void(MATRIX, CUBE))
def legendre(x: Floats, out: Floats) -> None:
    """out[tile, k] = √(2k + 1) P_k(x[tile]), by the three-term recurrence."""
    for tile in range(len(x)):
        rows, inputs = out[tile], x[tile]
        rows[0, :] = 1.0
        previous = 0.0
        for k in range(1, len(rows)):
            coupling = k / math.sqrt(4 * k * k - 1)
            rise, fall = 1 / coupling, previous / coupling
            new, last, before = rows[k], rows[k - 1], rows[max(k - 2, 0)]
            for j in range(len(inputs)):
                new[j] = rise * inputs[j] * last[j] - fall * before[j]
            previous = coupling

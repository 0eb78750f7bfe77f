"""Plain descent's w(λ, t) = ε Σ_(k<t) (1 − ελ)^k, from the binary digits of t."""

from numba import types

from mcsel.base.arrays import Floats, Integers
from mcsel.kernels.compiling import CUBE, INDICES, kernel
from mcsel.kernels.lanes import WIDTH, spread
from mcsel.kernels.memory import empty, load, store, zeros


@kernel(CUBE(CUBE, types.float64, INDICES))
def responses(curvature: Floats, rate: float, epochs: Integers) -> Floats:
    """w as (group, t, d), for λ of shape (group, t or 1, d). No step divides by λ, or cancels when ελ is small."""
    groups, curvature_epochs, d = curvature.shape
    weights = empty((groups, len(epochs), d))
    values, sums = zeros(groups * d + WIDTH), empty(groups * d + WIDTH)
    for t in range(len(epochs)):
        for group in range(groups if t < curvature_epochs else 0):
            for i in range(d):
                values[group * d + i] = curvature[group, t, i]
        digits = 0
        while epochs[t] >> digits:
            digits += 1
        for j in range(0, groups * d, WIDTH):
            value, w = load(values, j), spread(0.0)
            for digit in range(digits - 1, -1, -1):
                w = w * (2.0 - value * w)  # From k to 2k.
                if epochs[t] >> digit & 1:
                    w = w * (1.0 - rate * value) + rate
            store(sums, j, w)
        for group in range(groups):
            for i in range(d):
                weights[group, t, i] = sums[group * d + i]
    return weights

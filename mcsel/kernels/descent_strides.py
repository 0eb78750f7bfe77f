"""Many steps at once of plain descent's Δ ← (1 − ελ)Δ + ε · slope/n, along an axis of curvature λ."""

from numba import types

from mcsel.base.arrays import Floats, Integers
from mcsel.kernels.compiling import INDICES, MATRIX, STACK, kernel
from mcsel.kernels.descent_response import responses
from mcsel.kernels.memory import empty
from mcsel.kernels.rows import KEPT, ON_NEW, ON_OLD, STRIDE_ROWS


@kernel(STACK(MATRIX, types.float64, INDICES, types.int64))
def stride_weights(curvature: Floats, rate: float, steps: Integers, n: int) -> Floats:
    """(replicate, stride, row, d): k steps' weights on Δ, and on the ends of a slope that moves linearly.

    The old slope's weight is (ε/n) Σ_(u<k) (1 − ελ)^u (u + 1)/k, and with the new one's it adds up to w(λ, k)/n.
    """
    replicates, d = curvature.shape
    totals = responses(curvature.reshape(replicates, 1, d), rate, steps)
    weights = empty((replicates, len(steps), STRIDE_ROWS, d))
    for r in range(replicates):
        for stride in range(len(steps)):
            k = max(steps[stride], 1)
            for i in range(d):
                total, shrink = totals[r, stride, i], rate * curvature[r, i]
                kept, shrunk = 1.0 - curvature[r, i] * total, shrink * (k - 1)
                if shrink > 2 and k > 1:
                    # A stride cannot follow an overshoot. If descent recovers, this direction has been fitted.
                    kept, total, on_old = 0.0, 1.0 / curvature[r, i], 0.0
                elif abs(shrunk) < 1e-4:  # The closed form would cancel.
                    on_old = total * (k + 1) / (2 * k) * (1.0 - shrunk / 6)
                else:
                    on_old = (total - k * rate * kept) / (k * shrink)
                weights[r, stride, KEPT, i] = kept
                weights[r, stride, ON_OLD, i] = on_old * (1.0 / n)
                weights[r, stride, ON_NEW, i] = (total - on_old) * (1.0 / n)
    return weights

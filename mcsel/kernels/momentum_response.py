"""Momentum's w(λ, t): where t steps lead on a parabola of curvature λ, from a unit gradient."""

from numba import types

from mcsel.base.arrays import Floats, Integers
from mcsel.kernels.compiling import CUBE, INDICES, kernel
from mcsel.kernels.memory import empty


@kernel(CUBE(CUBE, types.float64, types.float64, INDICES))
def responses(curvature: Floats, rate: float, beta: float, steps: Integers) -> Floats:
    """w as (group, t, d), for λ of shape (group, t or 1, d).

    One step is the affine map m ← βm + 1 − λw, w ← w + εm. It is squared again and again, and applied for each
    binary digit of t.
    """
    groups, curvature_epochs, d = curvature.shape
    weights = empty((groups, len(steps), d))
    for group in range(groups):
        for t in range(len(steps)):
            for i in range(d):
                value = curvature[group, min(t, curvature_epochs - 1), i]
                ww, wm, w1, mw, mm, m1 = 1.0 - rate * value, rate * beta, rate, -value, beta, 1.0
                w, m, left = 0.0, 0.0, steps[t]
                while left:
                    if left & 1:
                        w, m = ww * w + wm * m + w1, mw * w + mm * m + m1
                    w1, m1 = ww * w1 + wm * m1 + w1, mw * w1 + mm * m1 + m1
                    ww, wm, mw, mm = ww * ww + wm * mw, wm * (ww + mm), mw * (ww + mm), mm * mm + wm * mw
                    left >>= 1
                weights[group, t, i] = w
    return weights

"""The local minimiser that descent is heading for, by a damped Newton method."""

import numpy as np
from numba import types

from mcsel.base.arrays import FLAT, ROUNDING, Booleans, Floats
from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, Inputs, helper, over_points
from mcsel.kernels.surface import moments

# Convergence is quadratic, so after a step this small θ is right to rounding.
LAST_STEP = 1e-7
# No step moves θ by more than this share of its length, which keeps the search in its own basin.
LONGEST_STEP = 0.25
FIRST_DAMPING = 1e-4


@helper
def _length(vector: Floats) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return np.sqrt(total)


@helper
def _step(curvature: Floats, slope: Floats, scale: float, damping: float, step: Floats) -> bool:
    """Fill `step`, on the Hessian's eigenvectors, and say whether it is the last.

    Dividing by |λ| + damping makes each step go downhill, also beside a saddle.
    """
    d, largest = len(slope), max(abs(curvature[0]), abs(curvature[-1]))
    flat, level = FLAT * d * largest, True
    for i in range(d):
        step[i] = slope[i] / abs(curvature[i]) if abs(curvature[i]) > flat else 0.0
        level &= abs(curvature[i]) > flat or abs(slope[i]) <= 1e-12 * largest * scale
    stationary = level and _length(step) <= LAST_STEP * scale
    if stationary and curvature[0] >= -flat:
        return True
    for i in range(d):
        step[i] = slope[i] / (abs(curvature[i]) + damping * largest)
    if stationary:
        step[0] = FIRST_DAMPING / damping * LONGEST_STEP * scale
    shortening = min(1.0, LONGEST_STEP * scale / _length(step))
    for i in range(d):
        step[i] *= shortening
    return False


@over_points(
    types.Tuple((takes.MATRIX, types.boolean[::1])),
    (takes.FORWARD, takes.BACKWARD, takes.GRAM, takes.TERMS),
    takes.MATRIX,
    types.int64,
)
def minimise(
    forward: Function,
    backward: Function,
    gram: Function,
    terms: Function,
    inputs: Inputs,
    start: Floats,
    iterations: int,
) -> tuple[Floats, Booleans]:
    """θ at the end of each replicate's search, and whether that is a minimiser."""
    (x, y, weight, work, setting), (replicates, d) = inputs, start.shape
    theta, found = start.copy(), np.zeros(replicates, np.bool_)
    trial, slope, step = np.empty((1, 1, d)), np.empty(d), np.zeros(d)
    for r in range(replicates):
        replicate = x[r % len(x) :][:1], y[r % len(y) :][:1], weight[r % len(weight) :][:1], work, setting
        error, damping = np.inf, 3 * FIRST_DAMPING
        curvature, axes = np.zeros(d), np.zeros((d, d)).T
        for iteration in range(iterations + 1):
            if iteration:
                found[r] = _step(curvature, slope, 1 + _length(theta[r]), damping, step)
            for k in range(d):
                trial[0, 0, k] = theta[r, k]
                for i in range(d if iteration else 0):
                    trial[0, 0, k] -= axes[k, i] * step[i]
            errors, gradient, hessian = moments(forward, backward, gram, terms, replicate, trial, False, False)
            is_downhill = found[r] or errors[0, 0] <= error + ROUNDING * abs(error)
            if not (is_downhill and np.isfinite(_length(hessian.ravel()))):
                damping *= 4
                if found[r] or not iteration or damping > 1e16:
                    break
                continue
            for k in range(d):
                theta[r, k] = trial[0, 0, k]
            if found[r]:
                break
            error, damping = errors[0, 0], max(damping / 3, 1e-16)
            curvature, axes = np.linalg.eigh(hessian[0, 0, 0])
            for i in range(d):
                slope[i] = 0.0
                for k in range(d):
                    slope[i] += axes[k, i] * gradient[0, 0, k]
    return theta, found

"""One move of a damped Newton method. Each engine evaluates the surface, and leaves the decisions to this."""

from typing import Any

import numpy as np
from numba import types

from mcsel.base.arrays import FLAT, ROUNDING, Floats
from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import array_helper, helper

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


# A search's numbers, and its vectors: the best θ so far, the one to try next, and on the Hessian's eigenvectors there,
# its eigenvalues, the gradient and the step.
OBJECTIVE, DAMPING, TRIALS, FOUND, ENDED = range(NUMBERS := 5)
BEST, TRIAL, CURVATURE, SLOPE, STEP = range(VECTORS := 5)
SEARCHES = types.Tuple((takes.MATRIX, takes.CUBE, takes.CUBE))


def searches_from(start: Floats) -> tuple[Floats, Floats, Floats]:
    """For each start, its numbers, its vectors and room for eigenvectors."""
    replicates, d = start.shape
    numbers, vectors = np.zeros((replicates, NUMBERS)), np.zeros((replicates, VECTORS, d))
    numbers[:, OBJECTIVE], numbers[:, DAMPING] = np.inf, 3 * FIRST_DAMPING
    vectors[:, BEST] = vectors[:, TRIAL] = start
    return numbers, vectors, np.zeros((replicates, d, d))


@array_helper
def move(search: Any, error: float, gradient: Floats, hessian: Floats, decay: float, iterations: int) -> None:
    """Given the surface at the trial, without its decay, take the trial or refuse it, and set the next or end."""
    (numbers, vectors, axes), d = search, len(gradient)
    objective = error + (decay / 2 * _length(vectors[TRIAL]) ** 2 if decay else 0.0)
    is_downhill = numbers[FOUND] > 0 or objective <= numbers[OBJECTIVE] + ROUNDING * abs(numbers[OBJECTIVE])
    is_taken = is_downhill and np.isfinite(_length(hessian.ravel()))
    numbers[DAMPING] = max(numbers[DAMPING] / 3, 1e-16) if is_taken else 4 * numbers[DAMPING]
    for k in range(d if is_taken else 0):
        vectors[BEST, k] = vectors[TRIAL, k]
    is_stuck = not is_taken and (numbers[TRIALS] == 0 or numbers[DAMPING] > 1e16)
    if numbers[FOUND] > 0 or is_stuck or numbers[TRIALS] >= iterations:
        numbers[ENDED] = 1.0
        return
    if is_taken:
        numbers[OBJECTIVE] = objective
        curvature, eigenvectors = np.linalg.eigh(hessian)
        for i in range(d):
            vectors[CURVATURE, i], vectors[SLOPE, i] = curvature[i] + decay, 0.0
            for k in range(d):
                axes[k, i] = eigenvectors[k, i]
                vectors[SLOPE, i] += axes[k, i] * (gradient[k] + decay * vectors[BEST, k])
    scale = 1 + _length(vectors[BEST])
    numbers[FOUND] = _step(vectors[CURVATURE], vectors[SLOPE], scale, numbers[DAMPING], vectors[STEP])
    numbers[TRIALS] += 1
    for k in range(d):
        vectors[TRIAL, k] = vectors[BEST, k]
        for i in range(d):
            vectors[TRIAL, k] -= axes[k, i] * vectors[STEP, i]

"""One move of a damped Newton method. Each engine evaluates the surface, and leaves the decisions to this."""

from typing import Any

import numpy as np
from numba import types

from mcsel.base.arrays import FLAT, ROUNDING, Floats, Integers
from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, helper, kernel
from mcsel.kernels.lanes import WIDTH
from mcsel.kernels.memory import empty, zeros
from mcsel.kernels.spectra import spectra

# Convergence is quadratic, so after a step this small θ is right to rounding.
LAST_STEP = 1e-7
# No step moves θ by more than this share of its length, which keeps the search in its own basin.
LONGEST_STEP = 0.25
FIRST_DAMPING = 1e-4
LARGEST_IN_LANES = 32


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


def spectra_for(d: int) -> tuple[Function, int]:
    """With how many it solves at once. A search may be alone, so LAPACK takes over sooner than it does elsewhere."""
    if d <= LARGEST_IN_LANES:
        return spectra, WIDTH
    from mcsel.kernels.lapack import spectra_by_lapack

    return spectra_by_lapack, 1


@helper
def _objective(vectors: Floats, error: float, decay: float) -> float:
    length = _length(vectors[TRIAL])
    return error + (decay / 2 * length * length if decay else 0.0)


@helper
def is_downhill(numbers: Floats, vectors: Floats, error: float, decay: float) -> bool:
    """A trial that is not is refused, whatever its derivatives."""
    least = numbers[OBJECTIVE]
    return numbers[FOUND] > 0 or _objective(vectors, error, decay) <= least + ROUNDING * abs(least)


@helper
def _judge(numbers: Floats, vectors: Floats, error: float, hessian: Floats, decay: float, iterations: int) -> bool:
    """Given the surface at the trial, without its decay, take the trial or refuse it. The search may end here."""
    size = 0.0
    for i in range(len(hessian)):
        size += _length(hessian[i])
    is_taken = is_downhill(numbers, vectors, error, decay) and size < np.inf
    numbers[DAMPING] = max(numbers[DAMPING] / 3, 1e-16) if is_taken else 4 * numbers[DAMPING]
    numbers[OBJECTIVE] = _objective(vectors, error, decay) if is_taken else numbers[OBJECTIVE]
    for k in range(len(hessian) if is_taken else 0):
        vectors[BEST, k] = vectors[TRIAL, k]
    is_stuck = not is_taken and (numbers[TRIALS] == 0 or numbers[DAMPING] > 1e16)
    numbers[ENDED] = numbers[FOUND] > 0 or is_stuck or numbers[TRIALS] >= iterations
    return is_taken


@helper
def _propose(numbers: Floats, vectors: Floats, axes: Floats) -> None:
    scale = 1 + _length(vectors[BEST])
    numbers[FOUND] = _step(vectors[CURVATURE], vectors[SLOPE], scale, numbers[DAMPING], vectors[STEP])
    numbers[TRIALS] += 1
    for k in range(len(axes)):
        vectors[TRIAL, k] = vectors[BEST, k]
        for i in range(len(axes)):
            vectors[TRIAL, k] -= axes[i, k] * vectors[STEP, i]


@kernel(
    types.void(
        types.FunctionType(takes.SPECTRA),
        SEARCHES,
        takes.INDICES,
        types.Tuple((takes.VECTOR, takes.MATRIX, takes.CUBE)),
        types.float64,
        types.int64,
    )
)
def move(to_spectra: Function, searches: Any, which: Integers, surface: Any, decay: float, iterations: int) -> None:
    """One move for these searches, from the error, gradient and Hessian at each trial. It overwrites the Hessians."""
    (numbers, vectors, axes), (error, gradient, hessian), d = searches, surface, surface[1].shape[1]
    has_moved, moved = zeros(len(which)), 0
    for k in range(len(which)):
        r = which[k]
        if _judge(numbers[r], vectors[r], error[k], hessian[k], decay, iterations) and not numbers[r, ENDED]:
            for i in range(d if moved < k else 0):
                for j in range(d):
                    hessian[moved, i, j] = hessian[k, i, j]
            has_moved[k], moved = 1.0, moved + 1
    values, rows, taken = empty((moved, d)), empty((moved, d, d)), 0
    to_spectra(hessian[:moved], values, rows)
    for k in range(len(which)):
        r = which[k]
        if has_moved[k]:
            for i in range(d):
                vectors[r, CURVATURE, i], slope = values[taken, i] + decay, 0.0
                for j in range(d):
                    axes[r, i, j] = rows[taken, i, j]
                    slope += rows[taken, i, j] * (gradient[k, j] + decay * vectors[r, BEST, j])
                vectors[r, SLOPE, i] = slope
            taken += 1
        if not numbers[r, ENDED]:
            _propose(numbers[r], vectors[r], axes[r])

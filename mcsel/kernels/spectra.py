"""Eigenvalues and eigenvectors of many small symmetric matrices, one matrix in each lane.

The method is LAPACK's for this size: Householder's reduction, then QR steps with Wilkinson's shift. But LAPACK takes
one matrix at a time, and waits on each rotation. A lane that has nothing to do is rotated by the identity, so a
matrix's bits do not depend on its neighbours.
"""

import numpy as np

from mcsel.base.arrays import EPSILON, Floats
from mcsel.kernels.compiling import SPECTRA, helper, pointer
from mcsel.kernels.lanes import WIDE, WIDTH, signed_root, spread, where_above
from mcsel.kernels.memory import empty, load, load_wide, store, zeros

# Matrices are scaled to a largest entry of 1, beside which this much is rounding.
NEGLIGIBLE = EPSILON / 4
# For each eigenvalue, as in LAPACK. About two are needed.
MOST_STEPS = 30
STEPS_AT_ONCE, COLUMNS = 8, 2 * WIDE // WIDTH


@helper
def _tridiagonalise(a: Floats, diagonal: Floats, beside: Floats, pushed: Floats) -> None:
    """Reads the lower triangle, and leaves in row k the v of its reflection I − v vᵀ."""
    for k in range(len(a) - 1, 0, -1):
        v, end, square = a[k], load(a, (k, k - 1, 0)), spread(0.0)
        for j in range(k):
            square += load(v, (j, 0)) * load(v, (j, 0))
        length = signed_root(square, end)
        store(beside, (k - 1, 0), -length)
        store(v, (k - 1, 0), end + length)
        scale = where_above(square, NEGLIGIBLE**4, 1.0 / signed_root(square + length * end, square), 0.0)
        for i in range(k):
            v_i, along = scale * load(v, (i, 0)), spread(0.0)
            store(v, (i, 0), v_i)
            for j in range(i):
                entry = load(a, (i, j, 0))
                along += entry * load(v, (j, 0))
                store(pushed, (j, 0), load(pushed, (j, 0)) + entry * v_i)
            store(pushed, (i, 0), along + load(a, (i, i, 0)) * v_i)
        overlap = spread(0.0)
        for i in range(k):
            overlap += load(v, (i, 0)) * load(pushed, (i, 0))
        for i in range(k):
            v_i = load(v, (i, 0))
            push = load(pushed, (i, 0)) - 0.5 * overlap * v_i
            store(pushed, (i, 0), push)
            for j in range(i + 1):
                store(a, (i, j, 0), load(a, (i, j, 0)) - v_i * load(pushed, (j, 0)) - push * load(v, (j, 0)))
    for k in range(len(a)):
        store(diagonal, (k, 0), load(a, (k, k, 0)))


@helper
def _multiply_reflections(a: Floats, axes: Floats) -> None:
    """Two axes at a time, which stay in cache through all the reflections."""
    d = len(a)
    for i in range(0, d, 2):
        upper, lower = axes[i], axes[i + 1]
        for j in range(d):
            store(upper, (j, 0), spread(j == i))
            store(lower, (j, 0), spread(j == i + 1))
        for k in range(i + 1, d):
            first = second = spread(0.0)
            for j in range(k):
                first += load(upper, (j, 0)) * load(a, (k, j, 0))
                second += load(lower, (j, 0)) * load(a, (k, j, 0))
            for j in range(k):
                v = load(a, (k, j, 0))
                store(upper, (j, 0), load(upper, (j, 0)) - first * v)
                store(lower, (j, 0), load(lower, (j, 0)) - second * v)


@helper
def _aim(diagonal: Floats, beside: Floats, last: Floats, shift: Floats) -> int:
    """Move each lane's `last` row up past its converged eigenvalues, and choose its shift. Returns the greatest."""
    furthest = 0
    for lane in range(WIDTH):
        row = int(last[lane])
        while row and abs(beside[row - 1, lane]) <= NEGLIGIBLE + EPSILON * abs(diagonal[row, lane]):
            row -= 1
        last[lane], furthest = row, max(furthest, row)
        if row:
            coupling, gap = beside[row - 1, lane], (diagonal[row - 1, lane] - diagonal[row, lane]) / 2
            root = np.copysign(np.sqrt(gap * gap + coupling * coupling), gap)
            shift[lane] = diagonal[row, lane] - coupling * coupling / (gap + root)
    return furthest


@helper
def _step(diagonal: Floats, beside: Floats, last: Floats, shift: Floats, rows: int, turns: Floats) -> None:
    """One QR step on the first `rows` rows. The shift is explicit, and so passes any zero beside the diagonal."""
    ends, cos, sin = load(last, 0), spread(1.0), spread(0.0)
    shifts = where_above(ends, 0.0, load(shift, 0), 0.0)
    pivot = load(diagonal, (0, 0)) - shifts
    for i in range(rows):
        coupling = where_above(ends, i, load(beside, (i, 0)), 0.0)
        size, next_shifts = abs(coupling), where_above(ends, i, shifts, 0.0)
        coupling = where_above(size, NEGLIGIBLE, coupling, 0.0)
        length = where_above(size, NEGLIGIBLE, signed_root(pivot * pivot + coupling * coupling, pivot), pivot)
        if i:
            store(beside, (i - 1, 0), sin * length)
        carried, settled, below = cos * coupling, cos * pivot, load(diagonal, (i + 1, 0)) - next_shifts
        cos = where_above(size, NEGLIGIBLE, pivot / length, 1.0)
        sin = where_above(size, NEGLIGIBLE, coupling / length, 0.0)
        store(diagonal, (i, 0), settled + sin * (cos * carried + sin * below) + shifts)
        store(turns, (i, 0), cos)
        store(turns, (i, WIDTH), sin)
        pivot, shifts = cos * below - sin * carried, next_shifts


@helper
def _rotate(axes: Floats, turns: Floats, counts: Floats) -> None:
    """Several steps' rotations on a few columns at a time, which stay in cache through them all."""
    for k in range(0, len(axes) - 1, COLUMNS):
        for step in range(len(counts)):
            even, odd = load_wide(axes, (0, k, 0)), load_wide(axes, (0, k, WIDE))
            for i in range(int(counts[step])):
                cos, sin = load(turns, (step, i, 0)), load(turns, (step, i, WIDTH))
                first, second = load_wide(axes, (i + 1, k, 0)), load_wide(axes, (i + 1, k, WIDE))
                store(axes, (i, k, 0), sin * first + cos * even)
                store(axes, (i, k, WIDE), sin * second + cos * odd)
                even, odd = cos * first - sin * even, cos * second - sin * odd
            store(axes, (int(counts[step]), k, 0), even)
            store(axes, (int(counts[step]), k, WIDE), odd)


@helper
def _put(matrix: Floats, a: Floats, lane: int) -> float:
    """Returns the scale that was divided out, which is NaN for a matrix that is not finite."""
    largest, poison = 1e-300, 0.0
    for i in range(len(a)):
        for k in range(i + 1):
            largest, poison = max(largest, abs(matrix[i, k])), poison + 0.0 * matrix[i, k]
    for i in range(len(a)):
        for k in range(i + 1):
            a[i, k, lane] = matrix[i, k] * (1.0 / largest) if poison == 0.0 else 0.0
    return largest + poison


@pointer(SPECTRA, makes_arrays=True)
def spectra(matrices: Floats, values: Floats, vectors: Floats) -> None:
    """The eigenvalues are NaN for a matrix that is not finite, or if the steps do not converge."""
    count, d = values.shape
    a, axes = empty((d, d, WIDTH)), zeros((d + 1, (d + COLUMNS - 1) | 1, WIDTH))
    turns, counts = empty((STEPS_AT_ONCE, d, 2 * WIDTH)), empty(STEPS_AT_ONCE)
    diagonal, beside, pushed = zeros((d + 1, WIDTH)), zeros((d, WIDTH)), empty((d, WIDTH))
    last, ranks, shift, scale = empty(WIDTH), empty(WIDTH), zeros(WIDTH), empty(WIDTH)
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            scale[lane], last[lane] = _put(matrices[min(first + lane, count - 1)], a, lane), d - 1
        _tridiagonalise(a, diagonal, beside, pushed)
        _multiply_reflections(a, axes)
        for step in range(MOST_STEPS * d):
            furthest, held = _aim(diagonal, beside, last, shift), step % STEPS_AT_ONCE
            counts[held] = furthest
            if furthest:
                _step(diagonal, beside, last, shift, furthest + 1, turns[held])
            if not furthest or held == STEPS_AT_ONCE - 1:
                _rotate(axes, turns, counts[: held + 1])
            if not furthest:
                break
        for i in range(d):
            rank = spread(0.0)
            for k in range(d):
                value, other = load(diagonal, (i, 0)), load(diagonal, (k, 0))
                rank += where_above(other, value, 0.0, 1.0) if k < i else where_above(value, other, 1.0, 0.0)
            store(ranks, 0, rank)
            for lane in range(min(WIDTH, count - first)):
                place = int(ranks[lane])
                values[first + lane, place] = np.nan if last[lane] else diagonal[i, lane] * scale[lane]
                for k in range(d):
                    vectors[first + lane, place, k] = axes[i, k, lane]

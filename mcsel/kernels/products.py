"""Matrix products over a tile's rows, in patches that stay in registers.

At these sizes they run about twice as fast as BLAS, and their bits depend on no thread count.
A patch that overhangs repeats the last row, and that share of its result is dropped.
"""

from typing import Any

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import helper
from mcsel.kernels.lanes import ROWS, WIDE, WIDTH, spread_rows, spread_wide, total, totals
from mcsel.kernels.memory import add_first, load, load_rows, load_wide, store


@helper
def combine_four(coefficients: Floats, first: int, rows: Floats, j: int) -> tuple[Any, Any, Any, Any]:
    """WIDE lanes of Σ_k coefficients[i, k] · rows[k, j:], for the four i from `first`."""
    last = len(coefficients) - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    a = b = c = d = spread_wide(0.0)
    for k in range(coefficients.shape[1]):
        row = load_wide(rows, (k, j))
        a += coefficients[first, k] * row
        b += coefficients[second, k] * row
        c += coefficients[third, k] * row
        d += coefficients[fourth, k] * row
    return a, b, c, d


@helper
def _add_patch(left: Floats, i: int, right: Floats, k: int, out: Floats, corner: tuple[int, int], width: int) -> None:
    """Three rows of `left` from i, times at most `width` rows of `right` from k, into `out` from its `corner`."""
    second, third = min(i + 1, len(left) - 1), min(i + 2, len(left) - 1)
    a = b = c = spread_rows(0.0)
    for j in range(0, left.shape[1], WIDTH):
        others = load_rows(right, (k, j))
        a += others * load(left, (i, j))
        b += others * load(left, (second, j))
        c += others * load(left, (third, j))
    row, column = corner
    add_first(out, (row, column), totals(a), width)
    if second > i:
        add_first(out, (row + 1, column), totals(b), width)
    if third > second:
        add_first(out, (row + 2, column), totals(c), width)


@helper
def add_products(left: Floats, right: Floats, out: Floats) -> None:
    """out[i, k] += left[i] · right[k]"""
    for k in range(0, len(right), ROWS):
        for i in range(0, len(left), 3):
            _add_patch(left, i, right, k, out, (i, k), len(right) - k)


@helper
def add_weighted_lower(factors: Floats, left: Floats, right: Floats, out: Floats, corner: int, room: Floats) -> None:
    """out[f, corner + i, corner + k] += Σ factors[f] · left[i] · right[k] for k ≤ i, and for a few k beyond.

    `room` has three rows for each of `factors`.
    """
    for i in range(0, len(left), 3):
        count = min(3, len(left) - i)
        for f in range(len(factors)):
            for row in range(count):
                for j in range(0, left.shape[1], WIDE):
                    store(room, (f, row, j), load_wide(factors, (f, j)) * load_wide(left, (i + row, j)))
        end = min(i + count, len(right))
        for k in range(0, end, ROWS):
            for f in range(len(factors)):
                _add_patch(room[f, :count], 0, right, k, out[f], (corner + i, corner + k), len(right) - k)


@helper
def add_dots(vector: Floats, rows: Floats, out: Floats, first: int, count: int) -> None:
    """out[k] += vector · rows[k] for k from `first` up to `count`."""
    for k in range(first, count, ROWS):
        even = odd = spread_rows(0.0)
        for j in range(0, len(vector), 2 * WIDTH):
            even += load_rows(rows, (k, j)) * load(vector, j)
            odd += load_rows(rows, (k, j + WIDTH)) * load(vector, j + WIDTH)
        add_first(out, k, totals(even + odd), count - k)


@helper
def dot(left: Floats, right: Floats) -> float:
    product = spread_wide(0.0)
    for j in range(0, len(left), WIDE):
        product += load_wide(left, j) * load_wide(right, j)
    return total(product)


@helper
def combine(coefficients: Floats, rows: Floats, out: Floats) -> None:
    """out = Σ_k coefficients[k] · rows[k]; rows past the last coefficient are ignored."""
    for j in range(0, len(out), WIDE):
        combined = spread_wide(0.0)
        for k in range(len(coefficients)):
            combined += coefficients[k] * load_wide(rows, (k, j))
        store(out, j, combined)

"""Matrix products over a tile's rows, in patches that stay in registers.

At these sizes they run about twice as fast as BLAS, and their bits depend on no thread count.
A patch that overhangs repeats the last row, and that share of its result is dropped.
"""

from typing import Any

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import helper
from mcsel.kernels.lanes import WIDTH, load, spread, store, total


@helper
def combine_four(coefficients: Floats, first: int, rows: Floats, j: int) -> tuple[Any, Any, Any, Any]:
    """Σ_k coefficients[i, k] · rows[k, j:], for the four i from `first`."""
    last = len(coefficients) - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    a = b = c = d = spread(0.0)
    for k in range(coefficients.shape[1]):
        row = load(rows, (k, j))
        a += coefficients[first, k] * row
        b += coefficients[second, k] * row
        c += coefficients[third, k] * row
        d += coefficients[fourth, k] * row
    return a, b, c, d


@helper
def add_products(left: Floats, right: Floats, out: Floats, width: int) -> None:
    """out[i, k] += left[i] · right[k] for k < width."""
    for i in range(0, len(out), 3):
        i1, i2 = min(i + 1, len(out) - 1), min(i + 2, len(out) - 1)
        for k in range(0, width, 2):
            k1 = min(k + 1, width - 1)
            a0 = a1 = a2 = b0 = b1 = b2 = spread(0.0)
            for j in range(0, left.shape[1], WIDTH):
                l0, l1, l2 = load(left, (i, j)), load(left, (i1, j)), load(left, (i2, j))
                a, b = load(right, (k, j)), load(right, (k1, j))
                a0, a1, a2 = a0 + a * l0, a1 + a * l1, a2 + a * l2
                b0, b1, b2 = b0 + b * l0, b1 + b * l1, b2 + b * l2
            _add_pair(out, i, k, width, a0, b0)
            _add_pair(out, i + 1, k, width, a1, b1)
            _add_pair(out, i + 2, k, width, a2, b2)


@helper
def _add_pair(out: Floats, i: int, k: int, width: int, first: Any, second: Any) -> None:
    if i < len(out):
        out[i, k] += total(first)
        if k + 1 < width:
            out[i, k + 1] += total(second)


@helper
def add_dots(vector: Floats, rows: Floats, out: Floats, first: int, count: int) -> None:
    """out[k] += vector · rows[k] for k from `first` up to `count`."""
    for k in range(first, count, 5):
        rest = count - k
        a = b = c = d = e = spread(0.0)
        for j in range(0, len(vector), WIDTH):
            factor = load(vector, j)
            a += factor * load(rows, (k, j))
            if rest > 1:
                b += factor * load(rows, (k + 1, j))
            if rest > 2:
                c += factor * load(rows, (k + 2, j))
            if rest > 3:
                d += factor * load(rows, (k + 3, j))
            if rest > 4:
                e += factor * load(rows, (k + 4, j))
        add_totals(out, k, rest, a, b, c, d)
        if rest > 4:
            out[k + 4] += total(e)


@helper
def add_totals(out: Floats, first: int, count: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """Add the first `count` of these sums to `out`, from `first` on."""
    out[first] += total(a)
    if count > 1:
        out[first + 1] += total(b)
    if count > 2:
        out[first + 2] += total(c)
    if count > 3:
        out[first + 3] += total(d)


@helper
def dot(left: Floats, right: Floats) -> float:
    even = odd = spread(0.0)
    for j in range(0, len(left), 2 * WIDTH):
        even += load(left, j) * load(right, j)
        odd += load(left, j + WIDTH) * load(right, j + WIDTH)
    return total(even + odd)


@helper
def multiply(left: Floats, right: Floats, out: Floats) -> None:
    for j in range(0, len(out), WIDTH):
        store(out, j, load(left, j) * load(right, j))


@helper
def combine(coefficients: Floats, rows: Floats, out: Floats) -> None:
    """out = Σ_k coefficients[k] · rows[k]; rows past the last coefficient are ignored."""
    for j in range(0, len(out), 2 * WIDTH):
        even = odd = spread(0.0)
        for k in range(len(coefficients)):
            even += coefficients[k] * load(rows, (k, j))
            odd += coefficients[k] * load(rows, (k, j + WIDTH))
        store(out, j, even)
        store(out, j + WIDTH, odd)

"""A network's weighted sums of ∇s ∇sᵀ and of ∇²s, without forming its Jacobian.

The score's derivative in unit u's weight on input k is g_u x_k, with g_u = v_u σ′ at that unit.
A product of two is symmetric in the units and, separately, in the inputs, which halves the multiplications.
"""

from functools import cache

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import GRAM, Function, array_helper, helper, pointer
from mcsel.kernels.lanes import WIDTH, load, store
from mcsel.kernels.products import add_dots, add_products, multiply

# Rows of products that are held at once, of units and of inputs: few enough to stay in cache.
UNIT_ROWS, INPUT_ROWS = 48, 3


@helper
def _next_pair(i: int, k: int) -> tuple[int, int]:
    """In the lower triangle, row by row."""
    return (i, k + 1) if k < i else (i + 1, 0)


@array_helper
def _add_weight_pairs(x: Floats, bends: Floats, gain: Floats, factors: Floats, out: Floats) -> None:
    """The entries in which both parameters are hidden weights or biases."""
    (width, size), count = x.shape, len(factors)
    unit_pairs, input_pairs = len(gain) * (len(gain) + 1) // 2, width * (width + 1) // 2
    of_units, of_inputs = np.empty((min(UNIT_ROWS, count * unit_pairs), size)), np.empty((INPUT_ROWS, size))
    sums, corners = np.empty((INPUT_ROWS, UNIT_ROWS)), np.empty((UNIT_ROWS, 2), np.int64)
    u = v = 0
    for first in range(0, unit_pairs, UNIT_ROWS // count):
        held = min(UNIT_ROWS // count, unit_pairs - first)
        for pair in range(held):
            for f in range(count):
                for j in range(0, size, WIDTH):
                    other = load(factors, (f, j)) * load(gain, (v, j))
                    if u == v and f == 0:
                        other += load(bends, (u, j))
                    store(of_units, (pair * count + f, j), other * load(gain, (u, j)))
            corners[pair, 0], corners[pair, 1] = u * (width + 1), v * (width + 1)
            u, v = _next_pair(u, v)
        i = k = 0
        for start in range(0, input_pairs, INPUT_ROWS):
            rows, ahead = min(INPUT_ROWS, input_pairs - start), (i, k)
            for row in range(rows):
                multiply(x[ahead[0]], x[ahead[1]], of_inputs[row])
                ahead = _next_pair(ahead[0], ahead[1])
                for column in range(held * count):
                    sums[row, column] = 0.0
            add_products(of_inputs, of_units, sums[:rows], held * count)
            for row in range(rows):
                for pair in range(held):
                    top, left = corners[pair, 0], corners[pair, 1]
                    for f in range(count):
                        out[f, top + i, left + k] += sums[row, pair * count + f]
                        if i != k:
                            out[f, top + k, left + i] += sums[row, pair * count + f]
                i, k = _next_pair(i, k)


@array_helper
def _add_output_columns(x: Floats, active: Floats, gain: Floats, factors: Floats, slopes: Floats, out: Floats) -> None:
    """The entries in which one parameter is an output weight. The output bias is that of a last, constant unit."""
    (width, size), hidden, last = x.shape, len(gain), out.shape[1] - 1
    rows, sums = np.empty((width + 1, size)), np.empty((width + 1, hidden + 1))
    for f in range(len(factors)):
        for u in range(hidden + 1):
            # Unit u's rows of the Jacobian, weighted. The constant unit has only its output weight's.
            inputs = width if u < hidden else 0
            multiply(factors[f], active[u], rows[inputs])
            if inputs:
                multiply(factors[f], gain[u], rows[width - 1])
            for k in range(inputs - 1):
                multiply(rows[width - 1], x[k], rows[k])
            sums[:] = 0.0
            add_products(rows, active, sums[: inputs + 1], hidden + 1)
            for k in range(inputs + 1):
                for v in range(hidden + 1 if k < inputs else u + 1):
                    row, column = u * (width + 1) + k, min(v * (width + 1) + width, last)
                    out[f, max(row, column), min(row, column)] += sums[k, v]


@cache
def gram_for(slope: Function, bend: Function) -> Function:
    @pointer(GRAM, makes_arrays=True)
    def gram(theta: Floats, x: Floats, work: Floats, factors: Floats, slopes: Floats, out: Floats) -> None:
        (width, size), hidden = x.shape, len(work) - 1
        gain, bends = np.empty((hidden, size)), np.empty((hidden, size))
        for u in range(hidden):
            outgoing = u * (width + 1) + width
            for j in range(0, size, WIDTH):
                active = load(work, (u, j))
                own = slope(active)
                store(gain, (u, j), theta[outgoing] * own)
                store(bends, (u, j), load(slopes, j) * bend(active))
                store(work, (hidden, j), load(slopes, j) * own)
            add_dots(work[hidden], x, out[0, outgoing][outgoing - width :], 0, width)
        for j in range(0, size, WIDTH):
            store(work, (hidden, j), 1.0)
        _add_weight_pairs(x, bends, gain, factors, out)
        _add_output_columns(x, work, gain, factors, slopes, out)

    return gram

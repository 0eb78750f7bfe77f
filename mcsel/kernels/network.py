"""The score Σ v_i tanh(w_i·x + b_i) + c and its derivatives.

The last row of `x` is ones, so a unit's parameters are its coefficients on the rows of `x`, then v_i.
`forward` leaves the hidden activations in the first rows of `work`; the last two are scratch.
"""

from functools import cache
from types import SimpleNamespace

import mcsel.kernels.elementary  # noqa: F401 (registers the compiled tanh)
from mcsel.arrays import Floats
from mcsel.elementary import tanh
from mcsel.kernels.compiling import BACKWARD, CURVATURE, FORWARD, JACOBIAN, pointer
from mcsel.kernels.lanes import WIDTH, load, spread, store, total
from mcsel.kernels.products import add_dots, multiply


@cache
def for_inputs(inputs: int) -> SimpleNamespace:
    """The kernels, with those that run at every epoch compiled for this many inputs, which unrolls their loops."""

    @pointer(FORWARD)
    def forward(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
        for j in range(0, len(score), WIDTH):
            store(score, j, theta[-1])
        for unit in range(len(work) - 2):
            first = unit * (inputs + 2)
            bias, outgoing = theta[first + inputs], theta[first + inputs + 1]
            for j in range(0, len(score), 2 * WIDTH):
                even = odd = spread(bias)
                for k in range(inputs):
                    even += theta[first + k] * load(x, (k, j))
                    odd += theta[first + k] * load(x, (k, j + WIDTH))
                even, odd = tanh(even), tanh(odd)
                store(work, (unit, j), even)
                store(work, (unit, j + WIDTH), odd)
                store(score, j, load(score, j) + outgoing * even)
                store(score, j + WIDTH, load(score, j + WIDTH) + outgoing * odd)

    @pointer(BACKWARD)
    def backward(theta: Floats, x: Floats, work: Floats, pull: Floats, gradient: Floats) -> None:
        scratch = len(work) - 1
        on_output_bias = spread(0.0)
        for unit in range(len(work) - 2):
            first = unit * (inputs + 2)
            outgoing = theta[first + inputs + 1]
            # The first two inputs ride along with the pass that finds the pull on the unit.
            on_outgoing = on_bias = on_first = on_second = on_output_bias = spread(0.0)
            for j in range(0, len(pull), WIDTH):
                outer, active = load(pull, j), load(work, (unit, j))
                pulled = outer * active
                inner = outgoing * (outer - pulled * active)
                on_output_bias += outer
                on_outgoing += pulled
                on_bias += inner
                on_first += inner * load(x, (0, j))
                on_second += inner * load(x, (1, j))
                if inputs > 2:
                    store(work, (scratch, j), inner)
            gradient[first] += total(on_first)
            if inputs > 1:
                gradient[first + 1] += total(on_second)
            if inputs > 2:
                add_dots(work[scratch], x[2:], gradient[first + 2 :], inputs - 2)
            gradient[first + inputs] += total(on_bias)
            gradient[first + inputs + 1] += total(on_outgoing)
        gradient[-1] += total(on_output_bias)

    return SimpleNamespace(forward=forward, backward=backward, jacobian=jacobian, curvature=curvature)


@pointer(JACOBIAN)
def jacobian(theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
    width = len(x)
    for j in range(0, x.shape[1], WIDTH):
        store(rows, (len(rows) - 1, j), 1.0)
    for unit in range(len(work) - 2):
        first = unit * (width + 1)
        outgoing, inner = theta[first + width], rows[first + width - 1]
        for j in range(0, x.shape[1], WIDTH):
            active = load(work, (unit, j))
            store(inner, j, outgoing * (1.0 - active * active))
            store(rows, (first + width, j), active)
        for k in range(width - 1):
            multiply(inner, x[k], rows[first + k])


@pointer(CURVATURE)
def curvature(theta: Floats, x: Floats, work: Floats, pull: Floats, hessian: Floats) -> None:
    width, inner, scaled = len(x), work[-1], work[-2]
    for unit in range(len(work) - 2):
        first = unit * (width + 1)
        outgoing = theta[first + width]
        for j in range(0, len(pull), WIDTH):
            active = load(work, (unit, j))
            mixed = load(pull, j) * (1.0 - active * active)
            store(scaled, j, mixed)
            store(inner, j, -2.0 * outgoing * active * mixed)
        add_dots(scaled, x, hessian[first + width][first:], width)
        for k in range(width):
            multiply(inner, x[k], scaled)
            add_dots(scaled, x, hessian[first + k][first:], k + 1)

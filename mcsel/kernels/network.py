"""The score Σ v_i tanh(w_i·x + b_i) + c and its derivatives.

The last row of `x` is ones, so a unit's parameters are its coefficients on the rows of `x`, then v_i.
`forward` leaves the hidden activations in the rows of `work`, all but the last, which is scratch.
"""

from functools import cache
from types import SimpleNamespace

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import BACKWARD, FORWARD, JACOBIAN, pointer
from mcsel.kernels.elementary import begin_tanh, end_tanh
from mcsel.kernels.lanes import WIDTH, load, spread, store, total
from mcsel.kernels.network_gram import gram
from mcsel.kernels.products import add_dots, add_totals, dot, multiply


@cache
def for_inputs(inputs: int) -> SimpleNamespace:
    """The kernels, with those that run at every epoch compiled for this many inputs, which unrolls their loops."""

    @pointer(FORWARD)
    def forward(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
        scratch, output_bias = len(work) - 1, theta[-1]
        for j in range(0, len(score), WIDTH):
            store(score, j, output_bias)
        for unit in range(scratch):
            first = unit * (inputs + 2)
            bias, outgoing = theta[first + inputs], theta[first + inputs + 1]
            for j in range(0, len(score), WIDTH):
                arriving = spread(bias)
                for k in range(inputs):
                    arriving += theta[first + k] * load(x, (k, j))
                growth, r = begin_tanh(arriving)
                store(work, (scratch, j), growth)
                store(work, (unit, j), r)
            for j in range(0, len(score), WIDTH):
                active = end_tanh(load(work, (scratch, j)), load(work, (unit, j)))
                store(work, (unit, j), active)
                store(score, j, load(score, j) + outgoing * active)

    @pointer(BACKWARD)
    def backward(theta: Floats, x: Floats, work: Floats, slopes: Floats, gradient: Floats) -> None:
        scratch = len(work) - 1
        for unit in range(scratch):
            first = unit * (inputs + 2)
            outgoing = theta[first + inputs + 1]
            # As many inputs as there are registers for ride along with the pass that finds the unit's slopes.
            on_outgoing = on_bias = a = b = c = d = spread(0.0)
            for j in range(0, len(slopes), WIDTH):
                outer, active = load(slopes, j), load(work, (unit, j))
                by_activation = outer * active
                inner = outer - by_activation * active
                on_outgoing += by_activation
                on_bias += inner
                a += inner * load(x, (0, j))
                if inputs > 1:
                    b += inner * load(x, (1, j))
                if inputs > 2:
                    c += inner * load(x, (2, j))
                if inputs > 3:
                    d += inner * load(x, (3, j))
                if inputs > 4:
                    store(work, (scratch, j), outgoing * inner)
            add_totals(gradient, first, inputs, outgoing * a, outgoing * b, outgoing * c, outgoing * d)
            if inputs > 4:
                add_dots(work[scratch], x, gradient[first:], 4, inputs)
            gradient[first + inputs] += outgoing * total(on_bias)
            gradient[first + inputs + 1] += total(on_outgoing)
        gradient[-1] += dot(slopes, x[inputs])

    return SimpleNamespace(forward=forward, backward=backward, jacobian=jacobian, gram=gram)


@pointer(JACOBIAN)
def jacobian(theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
    width = len(x)
    for j in range(0, x.shape[1], WIDTH):
        store(rows, (len(rows) - 1, j), 1.0)
    for unit in range(len(work) - 1):
        first = unit * (width + 1)
        outgoing, inner = theta[first + width], rows[first + width - 1]
        for j in range(0, x.shape[1], WIDTH):
            active = load(work, (unit, j))
            store(inner, j, outgoing * (1.0 - active * active))
            store(rows, (first + width, j), active)
        for k in range(width - 1):
            multiply(inner, x[k], rows[first + k])

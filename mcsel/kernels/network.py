"""The score Σ v_i σ(w_i·x + b_i) + c and its derivatives.

The last row of `x` is ones, so a unit's parameters are its coefficients on the rows of `x`, then v_i.
`forward` leaves the hidden activations in the rows of `work`, all but the last, which is scratch.
"""

from functools import cache, cached_property

from mcsel.base.arrays import Floats
from mcsel.kernels.activations import ACTIVATIONS, second
from mcsel.kernels.compiling import BACKWARD, FORWARD, JACOBIAN, Function, pointer
from mcsel.kernels.lanes import WIDTH, load, spread, store, total
from mcsel.kernels.network_gram import gram_for
from mcsel.kernels.products import add_dots, add_totals, dot, multiply


class NetworkKernels:
    """Those that run at every epoch are compiled for this many inputs, which unrolls their loops."""

    def __init__(self, inputs: int, activation: str) -> None:
        self._activation = own = ACTIVATIONS[activation]
        self.forward, self.backward = _forward(inputs, own.begin, own.end), _backward(inputs, own.slope)
        self.forward_twin = _forward(inputs, own.begin_twin, own.end)

    @cached_property
    def jacobian(self) -> Function:
        return _jacobian(self._activation.slope)

    @cached_property
    def gram(self) -> Function:
        return gram_for(self._activation.slope, self._activation.bend)


kernels_for = cache(NetworkKernels)


@cache
def _forward(inputs: int, begin: Function, end: Function) -> Function:
    def in_one_pass(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
        for j in range(0, len(score), 2 * WIDTH):
            even = odd = spread(theta[-1])
            for unit in range(len(work) - 1):
                first = unit * (inputs + 2)
                a = b = spread(theta[first + inputs])
                for k in range(inputs):
                    a += theta[first + k] * load(x, (k, j))
                    b += theta[first + k] * load(x, (k, j + WIDTH))
                a, b = begin(a, load(work, (unit, j)))[1], begin(b, load(work, (unit, j + WIDTH)))[1]
                outgoing = theta[first + inputs + 1]
                even, odd = even + outgoing * a, odd + outgoing * b
                store(work, (unit, j), a)
                store(work, (unit, j + WIDTH), b)
            store(score, j, even)
            store(score, j + WIDTH, odd)

    def in_halves(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
        scratch, output_bias = len(work) - 1, theta[-1]
        for j in range(0, len(score), WIDTH):
            store(score, j, output_bias)
        for unit in range(scratch):
            first = unit * (inputs + 2)
            bias, outgoing = theta[first + inputs], theta[first + inputs + 1]
            for j in range(0, len(score), WIDTH):
                z = spread(bias)
                for k in range(inputs):
                    z += theta[first + k] * load(x, (k, j))
                first_half, second_half = begin(z, load(work, (unit, j)))
                store(work, (unit, j), second_half)
                store(work, (scratch, j), first_half)
            for j in range(0, len(score), WIDTH):
                active = end(load(work, (scratch, j)), load(work, (unit, j)))
                store(work, (unit, j), active)
                store(score, j, load(score, j) + outgoing * active)

    return pointer(FORWARD)(in_one_pass if end is second else in_halves)


def _backward(inputs: int, slope: Function) -> Function:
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
                inner = outer * slope(active)
                on_outgoing += outer * active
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

    return backward


@cache
def _jacobian(slope: Function) -> Function:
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
                store(inner, j, outgoing * slope(active))
                store(rows, (first + width, j), active)
            for k in range(width - 1):
                multiply(inner, x[k], rows[first + k])

    return jacobian

"""The score Σ v_i σ(w_i·x + b_i) + c and its derivatives.

The last row of `x` is ones, so a unit's parameters are its coefficients on the rows of `x`, then v_i.
`forward` leaves the hidden activations in the rows of `work`, all but the last, which is scratch.
"""

from functools import cache, cached_property
from typing import Any

from mcsel.base.arrays import Floats
from mcsel.kernels.activations import ACTIVATIONS, second
from mcsel.kernels.compiling import BACKWARD, FORWARD, GRAM, JACOBIAN, Function, helper, pointer
from mcsel.kernels.lanes import WIDE, spread_wide, total
from mcsel.kernels.memory import empty, load_wide, store
from mcsel.kernels.products import add_dots, add_weighted_lower, dot


class NetworkKernels:
    """Those that run at every epoch are compiled for this many inputs, which unrolls their loops."""

    def __init__(self, inputs: int, activation: str) -> None:
        self._inputs, self._activation = inputs, ACTIVATIONS[activation]

    @cached_property
    def forward(self) -> Function:
        return _forward(self._inputs, self._activation.begin, self._activation.end)

    @cached_property
    def forward_twin(self) -> Function:
        return _forward(self._inputs, self._activation.begin_twin, self._activation.end)

    @cached_property
    def backward(self) -> Function:
        return _backward(self._inputs, self._activation.slope)

    @cached_property
    def jacobian(self) -> Function:
        return _jacobian(self._activation.slope)

    @cached_property
    def gram(self) -> Function:
        return _gram(self._activation.slope, self._activation.bend)


kernels_for = cache(NetworkKernels)


@cache
def _forward(inputs: int, begin: Function, end: Function) -> Function:
    def in_one_pass(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
        for j in range(0, len(score), WIDE):
            summed = spread_wide(theta[-1])
            for unit in range(len(work) - 1):
                first = unit * (inputs + 2)
                z = spread_wide(theta[first + inputs])
                for k in range(inputs):
                    z += theta[first + k] * load_wide(x, (k, j))
                active = begin(z, load_wide(work, (unit, j)))[1]
                summed += theta[first + inputs + 1] * active
                store(work, (unit, j), active)
            store(score, j, summed)

    def in_halves(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
        scratch, output_bias = len(work) - 1, spread_wide(theta[-1])
        for unit in range(scratch):
            first = unit * (inputs + 2)
            bias, outgoing = theta[first + inputs], theta[first + inputs + 1]
            for j in range(0, len(score), WIDE):
                z = spread_wide(bias)
                for k in range(inputs):
                    z += theta[first + k] * load_wide(x, (k, j))
                first_half, second_half = begin(z, load_wide(work, (unit, j)))
                store(work, (unit, j), second_half)
                store(work, (scratch, j), first_half)
            for j in range(0, len(score), WIDE):
                active = end(load_wide(work, (scratch, j)), load_wide(work, (unit, j)))
                store(work, (unit, j), active)
                store(score, j, (load_wide(score, j) if unit else output_bias) + outgoing * active)

    return pointer(FORWARD)(in_one_pass if end is second else in_halves)


def _backward(inputs: int, slope: Function) -> Function:
    @pointer(BACKWARD)
    def backward(theta: Floats, x: Floats, work: Floats, slopes: Floats, gradient: Floats) -> None:
        scratch = len(work) - 1
        for unit in range(scratch):
            first = unit * (inputs + 2)
            outgoing = theta[first + inputs + 1]
            # As many inputs as there are registers for ride along with the pass that finds the unit's slopes.
            on_outgoing = on_bias = a = b = c = d = spread_wide(0.0)
            for j in range(0, len(slopes), WIDE):
                outer, active = load_wide(slopes, j), load_wide(work, (unit, j))
                inner = outer * slope(active)
                on_outgoing += outer * active
                on_bias += inner
                a += inner * load_wide(x, (0, j))
                if inputs > 1:
                    b += inner * load_wide(x, (1, j))
                if inputs > 2:
                    c += inner * load_wide(x, (2, j))
                if inputs > 3:
                    d += inner * load_wide(x, (3, j))
                if inputs > 4:
                    store(work, (scratch, j), outgoing * inner)
            gradient[first] += outgoing * total(a)
            if inputs > 1:
                gradient[first + 1] += outgoing * total(b)
            if inputs > 2:
                gradient[first + 2] += outgoing * total(c)
            if inputs > 3:
                gradient[first + 3] += outgoing * total(d)
            if inputs > 4:
                add_dots(work[scratch], x, gradient[first:], 4, inputs)
            gradient[first + inputs] += outgoing * total(on_bias)
            gradient[first + inputs + 1] += total(on_outgoing)
        gradient[-1] += dot(slopes, x[inputs])

    return backward


@helper
def _fill_jacobian(slope: Function, theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
    width, size = x.shape
    for unit in range(len(work) - 1):
        first = unit * (width + 1)
        outgoing = theta[first + width]
        for j in range(0, size, WIDE):
            active = load_wide(work, (unit, j))
            gain = outgoing * slope(active)
            store(rows, (first + width, j), active)
            for k in range(width):
                store(rows, (first + k, j), gain * load_wide(x, (k, j)))
    for j in range(0, size, WIDE):
        store(rows, (len(rows) - 1, j), spread_wide(1.0))


@cache
def _jacobian(slope: Function) -> Function:
    @pointer(JACOBIAN)
    def jacobian(theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
        _fill_jacobian(slope, theta, x, work, rows)

    return jacobian


@helper
def _add_gram(slope: Function, bend: Function, given: Any, room: tuple[Floats, Floats, Floats], out: Floats) -> None:
    (theta, x, work, factors, slopes), (rows, weighted, bent) = given, room
    (width, size), scratch = x.shape, len(work) - 1
    _fill_jacobian(slope, theta, x, work, rows)
    add_weighted_lower(factors, rows, rows, out, 0, weighted)
    # The score's second derivatives lie within units. In two weights they are σ″/σ′ · x times the first.
    for unit in range(scratch if len(slopes) else 0):
        first = unit * (width + 1)
        for j in range(0, size, WIDE):
            outer, active = load_wide(slopes, j), load_wide(work, (unit, j))
            store(bent, (0, j), outer * bend(active))
            store(work, (scratch, j), outer * slope(active))
        add_weighted_lower(bent, rows[first : first + width], x, out, first, weighted)
        add_dots(work[scratch], x, out[0, first + width][first:], 0, width)


@cache
def _gram(slope: Function, bend: Function) -> Function:
    @pointer(GRAM, makes_arrays=True)
    def gram(theta: Floats, x: Floats, work: Floats, factors: Floats, slopes: Floats, out: Floats) -> None:
        size = x.shape[1]
        room = empty((len(theta), size)), empty((len(factors), 3, size)), empty((1, size))
        _add_gram(slope, bend, (theta, x, work, factors, slopes), room, out)

    return gram

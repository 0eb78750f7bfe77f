"""Block kernels for any pair of an output function and a loss."""

from functools import cache
from typing import Any, NamedTuple

from numba.extending import register_jitable

import mcsel.kernels.elementary  # noqa: F401 (registers the compiled elementary functions)
from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import OPTIONS, PULL, TERMS, Function, pointer
from mcsel.kernels.lanes import WIDTH, load, store
from mcsel.models.outputs import OUTPUTS

_compilable = cache(register_jitable(forceinline=True, **OPTIONS))


class LossKernels(NamedTuple):
    pull: Function
    terms: Function


def _get_lanes(array: Floats, index: Any) -> Any:
    return load(array, index)


def _put_lanes(array: Floats, index: Any, value: Any) -> None:
    store(array, index, value)


def _get_one(array: Floats, index: Any) -> Any:
    return array[index]


def _put_one(array: Floats, index: Any, value: Any) -> None:
    array[index] = value


@cache
def loss_kernels(output: Function, loss: Function, on_lanes: bool) -> LossKernels:
    """Lanes are faster, but know only arithmetic and `mcsel.elementary`; on floats, a loss may use all of numba."""
    bends = output is not OUTPUTS["linear"].terms
    step, access = (WIDTH, (_get_lanes, _put_lanes)) if on_lanes else (1, (_get_one, _put_one))
    output, loss, get, put = inlines = [_compilable(function) for function in (output, loss, *access)]

    @pointer(PULL, inlines, makes_arrays=not on_lanes)
    def pull(y: Floats, weight: Floats, score: Floats, setting: float, scratch: Floats) -> None:
        # Two short loops keep more of the processor busy than one long one.
        if bends:
            for j in range(0, len(y), step):
                f, slope, _ = output(get(score, j))
                put(score, j, f)
                put(scratch, j, get(weight, j) * slope)
        for j in range(0, len(y), step):
            put(score, j, get(scratch if bends else weight, j) * loss(get(y, j), get(score, j), setting)[1])

    @pointer(TERMS, inlines, makes_arrays=not on_lanes)
    def terms(y: Floats, score: Floats, setting: float, out: Floats) -> None:
        for j in range(0, len(y), step):
            f, slope, bend = output(get(score, j))
            put(out, (0, j), f)
            put(out, (1, j), slope)
            put(out, (2, j), bend)
            value, first, second = loss(get(y, j), f, setting)
            put(out, (3, j), value)
            put(out, (4, j), first)
            put(out, (5, j), second)

    return LossKernels(pull, terms)

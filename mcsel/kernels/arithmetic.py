"""Kernels for the parts that are written in plain arithmetic: an output function with a loss, and an update."""

from functools import cache
from typing import Any, NamedTuple

import mcsel.kernels.elementary  # noqa: F401 (registers the compiled elementary functions)
from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import SLOPES, TERMS, UPDATE, Function, compilable, pointer
from mcsel.kernels.lanes import WIDE, spread_wide
from mcsel.kernels.memory import load_wide, store
from mcsel.kernels.rows import LOSS, LOSS_CURVATURE, LOSS_SLOPE, OUTPUT, OUTPUT_CURVATURE, OUTPUT_SLOPE


class LossKernels(NamedTuple):
    slopes: Function
    terms: Function


def _get_lanes(array: Floats, index: Any) -> Any:
    return load_wide(array, index)


def _put_lanes(array: Floats, index: Any, value: Any) -> None:
    store(array, index, spread_wide(value))


def _get_one(array: Floats, index: Any) -> Any:
    return array[index]


def _put_one(array: Floats, index: Any, value: Any) -> None:
    array[index] = value


@cache
def loss_kernels(output: Function, loss: Function, *, has_output: bool, on_lanes: bool) -> LossKernels:
    """Lanes are faster, but know only arithmetic and `mcsel.elementary`; on floats, a loss may use all of numba."""
    step, access = (WIDE, (_get_lanes, _put_lanes)) if on_lanes else (1, (_get_one, _put_one))
    output, loss, get, put = inlines = [compilable(function) for function in (output, loss, *access)]

    @pointer(SLOPES, inlines, makes_arrays=not on_lanes)
    def slopes(y: Floats, weight: Floats, score: Floats, setting: float, scratch: Floats) -> None:
        # Two short loops keep more of the processor busy than one long one.
        if has_output:
            for j in range(0, len(y), step):
                f, slope, _ = output(get(score, j))
                put(score, j, f)
                put(scratch, j, get(weight, j) * slope)
        for j in range(0, len(y), step):
            put(score, j, get(scratch if has_output else weight, j) * loss(get(y, j), get(score, j), setting)[1])

    @pointer(TERMS, inlines, makes_arrays=not on_lanes)
    def terms(y: Floats, score: Floats, setting: float, out: Floats) -> None:
        for j in range(0, len(y), step):
            f, slope, curvature = output(get(score, j))
            put(out, (OUTPUT, j), f)
            put(out, (OUTPUT_SLOPE, j), slope)
            put(out, (OUTPUT_CURVATURE, j), curvature)
            value, first, second = loss(get(y, j), f, setting)
            put(out, (LOSS, j), value)
            put(out, (LOSS_SLOPE, j), first)
            put(out, (LOSS_CURVATURE, j), second)

    return LossKernels(slopes, terms)


@cache
def update_kernel(update: Function) -> Function:
    update = compilable(update)

    @pointer(UPDATE, [update])
    def update_each(theta: Floats, gradient: Floats, memory: Floats, settings: Floats, decay: float) -> None:
        for k in range(len(theta)):
            before = memory[0, k], memory[1, k], memory[2, k], memory[3, k]
            theta[k], kept = update(theta[k], gradient[k] + decay * theta[k], before, settings)
            memory[0, k], memory[1, k], memory[2, k], memory[3, k] = kept
            gradient[k] = 0.0

    return update_each

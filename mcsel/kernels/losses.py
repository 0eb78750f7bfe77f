"""Block kernels for any pair of an output function and a loss."""

from functools import cache
from typing import NamedTuple

from numba.extending import register_jitable

import mcsel.kernels.elementary  # noqa: F401 (registers the compiled elementary functions)
from mcsel.arrays import Floats
from mcsel.kernels.compiling import OPTIONS, PULL, TERMS, Function, pointer

_compilable = cache(register_jitable(forceinline=True, **OPTIONS))


class LossKernels(NamedTuple):
    pull: Function
    terms: Function


@cache
def loss_kernels(output: Function, loss: Function) -> LossKernels:
    output, loss = _compilable(output), _compilable(loss)

    @pointer(PULL, inlines=(output, loss))
    def pull(y: Floats, weight: Floats, score: Floats, setting: float) -> None:
        for j in range(len(y)):
            f, slope, _ = output(score[j])
            score[j] = weight[j] * slope * loss(y[j], f, setting)[1]

    @pointer(TERMS, inlines=(output, loss))
    def terms(y: Floats, score: Floats, setting: float, out: Floats) -> None:
        for j in range(len(y)):
            out[0, j], out[1, j], out[2, j] = output(score[j])
        for j in range(len(y)):
            out[3, j], out[4, j], out[5, j] = loss(y[j], out[0, j], setting)

    return LossKernels(pull, terms)

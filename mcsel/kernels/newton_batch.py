"""One Newton move for each of several searches, for an engine that evaluates their surfaces together."""

from typing import Any

from numba import types

from mcsel.base.arrays import Floats, Integers
from mcsel.kernels.compiling import CUBE, INDICES, MATRIX, VECTOR, kernel
from mcsel.kernels.newton_move import SEARCHES, move


@kernel(types.void(SEARCHES, INDICES, VECTOR, MATRIX, CUBE, types.float64, types.int64))
def move_each(
    searches: Any, which: Integers, error: Floats, gradient: Floats, hessian: Floats, decay: float, iterations: int
) -> None:
    numbers, vectors, axes = searches
    for k in range(len(which)):
        r = which[k]
        move((numbers[r], vectors[r], axes[r]), error[k], gradient[k], hessian[k], decay, iterations)

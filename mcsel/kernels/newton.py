"""The local minimiser that training is heading for, with the compiled engine's surface."""

from typing import Any

from numba import types

from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, Inputs, over_points
from mcsel.kernels.newton_move import ENDED, SEARCHES, TRIAL, move
from mcsel.kernels.surface import moments


@over_points(types.void, (takes.FORWARD, takes.BACKWARD, takes.GRAM, takes.TERMS), SEARCHES, types.float64, types.int64)
def minimise(
    forward: Function,
    backward: Function,
    gram: Function,
    terms: Function,
    inputs: Inputs,
    searches: Any,
    decay: float,
    iterations: int,
) -> None:
    """Take each replicate's search to its end."""
    (x, y, weight, work, setting), (numbers, vectors, axes) = inputs, searches
    for r in range(len(numbers)):
        replicate = x[r % len(x) :][:1], y[r % len(y) :][:1], weight[r % len(weight) :][:1], work, setting
        trial = vectors[r, TRIAL].reshape(1, 1, -1)
        while not numbers[r, ENDED]:
            error, gradient, hessian = moments(forward, backward, gram, terms, replicate, trial, False, False)
            move((numbers[r], vectors[r], axes[r]), error[0, 0], gradient[0, 0], hessian[0, 0, 0], decay, iterations)

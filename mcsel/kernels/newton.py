"""The local minimiser that training is heading for, with the compiled engine's surface."""

from typing import Any

import numpy as np
from numba import types

from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, Inputs, over_points
from mcsel.kernels.memory import empty, zeros
from mcsel.kernels.newton_move import ENDED, SEARCHES, TRIAL, TRIALS, is_downhill, move
from mcsel.kernels.surface import add_moments, points_of, room_for_moments

# A longer search has many of its trials refused, so it pays to find the error before the Hessian.
USUAL_TRIALS = 10
_PARTS = takes.FORWARD, takes.BACKWARD, takes.GRAM, takes.TERMS, takes.SPECTRA


@over_points(types.void, _PARTS, SEARCHES, types.float64, types.int64, types.int64)
def minimise(
    forward: Function,
    backward: Function,
    gram: Function,
    terms: Function,
    to_spectra: Function,
    inputs: Inputs,
    searches: Any,
    decay: float,
    iterations: int,
    together: int,
) -> None:
    """Take each replicate's search to its end. So many go on together, and one that ends makes room for the next."""
    (x, y, weight, work, setting), (numbers, vectors, _), d = inputs, searches, searches[1].shape[2]
    which, room = np.empty(together, np.int64), room_for_moments(y.shape[2])
    going = begun = 0
    while going or begun < len(numbers):
        while going < together and begun < len(numbers):
            which[going], going, begun = begun, going + 1, begun + 1
        error, gradient, hessian = empty(going), zeros((going, d)), zeros((going, d, d))
        for k in range(going):
            r = which[k]
            points, trial = points_of(r, x, y, weight), vectors[r, TRIAL]
            for matrices in range(0 if numbers[r, TRIALS] > USUAL_TRIALS else 1, 2):
                sums = gradient[k], hessian[k : k + matrices]
                error[k] = add_moments(forward, backward, gram, terms, points, work, setting, trial, False, room, sums)
                if not is_downhill(numbers[r], vectors[r], error[k], decay):
                    break
        move(to_spectra, searches, which[:going], (error, gradient, hessian), decay, iterations)
        moved, going = going, 0
        for k in range(moved):
            if not numbers[which[k], ENDED]:
                which[going], going = which[k], going + 1

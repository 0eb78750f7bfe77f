"""The random numbers of training, from each replicate's seed. With SplitMix64, any epoch's can be had alone."""

import numpy as np
from numba import types

from mcsel.base.arrays import Integers
from mcsel.kernels.compiling import helper

SEEDS = types.Array(types.uint64, 1, "C")
_GOLDEN, _FIRST, _SECOND = (np.uint64(k) for k in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))
_27, _30, _31, _32 = (np.uint64(k) for k in (27, 30, 31, 32))


@helper
def drawn(seed: np.uint64, position: int) -> np.uint64:
    """The number at this position, from 0, of the stream with this seed."""
    z = seed + np.uint64(position + 1) * _GOLDEN
    z = (z ^ (z >> _30)) * _FIRST
    z = (z ^ (z >> _27)) * _SECOND
    return z ^ (z >> _31)


@helper
def shuffle(seed: np.uint64, epoch: int, order: Integers) -> None:
    """Fill `order` with the examples in this epoch's order, by Fisher and Yates's method from the inside out."""
    own = drawn(seed, 2 * epoch)
    for j in range(len(order)):
        k = np.int64(((drawn(own, j) >> _32) * np.uint64(j + 1)) >> _32)
        order[j] = order[k]
        order[k] = j

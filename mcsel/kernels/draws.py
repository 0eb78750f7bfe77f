"""Those random numbers as arrays."""

import numpy as np
from numba import types

from mcsel.base.arrays import Floats, Integers
from mcsel.kernels.compiling import CUBE, kernel
from mcsel.kernels.streams import SEEDS, drawn, shuffle


@kernel(types.Array(types.int32, 3, "C")(SEEDS, types.int64, types.int64, types.int64))
def orders(seeds: Integers, first_epoch: int, epochs: int, n: int) -> Integers:
    """Over (replicate, epoch, place)."""
    out = np.zeros((len(seeds), epochs, n), np.int32)
    for r in range(len(seeds)):
        for epoch in range(epochs):
            shuffle(seeds[r], first_epoch + epoch, out[r, epoch])
    return out


@kernel(CUBE(SEEDS, types.int64, types.int64, types.int64))
def signs(seeds: Integers, first_probe: int, probes: int, n: int) -> Floats:
    """±1 over (replicate, probe, example). Probes take the odd places in a replicate's stream, and epochs the even."""
    out = np.empty((len(seeds), probes, n))
    for r in range(len(seeds)):
        for probe in range(probes):
            own = drawn(seeds[r], 2 * (first_probe + probe) + 1)
            for j in range(n):
                out[r, probe, j] = 1.0 if np.int64(drawn(own, j)) < 0 else -1.0
    return out

"""Weighted points, laid out in the cache-sized blocks that kernels read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mcsel.arrays import Booleans, Floats, Integers

MOST_PER_BLOCK = 256
# Kernels step through a block two vectors at a time, with no loop for a remainder.
STRIDE = 16


def to_blocks(values: Floats, most: int = MOST_PER_BLOCK, *, weights: bool = False) -> Floats:
    """Split the last axis into equal blocks. Padding repeats the last example, so that any machine and loss can
    read it, but with no weight."""
    count = values.shape[-1]
    blocks = -(-count // most)
    size = STRIDE * -(-count // (blocks * STRIDE))
    padded = np.empty((*values.shape[:-1], blocks * size))
    padded[..., :count] = values
    padded[..., count:] = 0 if weights else values[..., -1:]
    return padded.reshape(*values.shape[:-1], blocks, size)


@dataclass(frozen=True)
class Points:
    """Samples D_n, or one population. Padding has no weight. An array with one replicate serves them all."""

    x: Floats  # (replicate, block, row, example), as the machine encodes its inputs
    y: Floats  # (replicate, block, example)
    weight: Floats  # (replicate, block, example)
    n: int

    def take(self, replicates: Integers | Booleans | slice) -> Self:
        x, y, weight = (values if len(values) == 1 else values[replicates] for values in (self.x, self.y, self.weight))
        return type(self)(x, y, weight, self.n)

"""Weighted points, laid out in the cache-sized blocks that kernels read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mcsel.arrays import Booleans, Floats, Integers

MOST_PER_BLOCK = 256
# A whole number of unrolled vector iterations, so that no loop has a scalar tail.
STRIDE = 16


def to_blocks(values: Floats) -> Floats:
    """Split the last axis into equal blocks, padded with zeros."""
    count = values.shape[-1]
    blocks = -(-count // MOST_PER_BLOCK)
    size = STRIDE * -(-count // (blocks * STRIDE))
    padded = np.empty((*values.shape[:-1], blocks * size))
    padded[..., :count] = values
    padded[..., count:] = 0
    return padded.reshape(*values.shape[:-1], blocks, size)


@dataclass(frozen=True)
class Points:
    """Samples D_n, or one population. Padding has no weight."""

    x: Floats  # (replicate, block, row, example), as the machine encodes its inputs
    y: Floats  # (replicate, block, example)
    weight: Floats  # (block, example)
    n: int

    def take(self, replicates: Integers | Booleans | slice) -> Self:
        if len(self.y) == 1:
            return self
        return type(self)(self.x[replicates], self.y[replicates], self.weight, self.n)

"""Weighted points, laid out in the cache-sized tiles that kernels read."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from mcsel.base.arrays import Booleans, Floats, Integers

MOST_PER_TILE = 384
# Kernels step through a tile two vectors at a time, with no loop for a remainder.
STRIDE = 16


def aligned(shape: tuple[int, ...]) -> Floats:
    """An empty array that starts on a cache line; in NumPy's usual ones, every other vector load may straddle two."""
    room = np.empty(math.prod(shape) + 8)
    return room[-room.ctypes.data % 64 // 8 :][: len(room) - 8].reshape(shape)


def tile_shape(count: int, most: int) -> tuple[int, int]:
    """How many equal tiles hold `count` examples, and their size."""
    tiles = -(-count // most)
    return tiles, STRIDE * -(-count // (tiles * STRIDE))


def columns_as_rows(x: Floats, most: int = MOST_PER_TILE, *, with_ones: bool = False) -> Floats:
    """x (replicate, n, m) as (replicate, tile, row, example), padded as by `to_tiles`."""
    from mcsel.kernels.layout import fill_tiles

    tiles, size = tile_shape(x.shape[1], most)
    rows = aligned((len(x), tiles, x.shape[2] + with_ones, size))
    fill_tiles(np.asarray(x, float), rows)
    return rows


def to_tiles(values: Floats, most: int = MOST_PER_TILE, *, weights: bool = False) -> Floats:
    """Split the last axis into equal tiles. Padding repeats the last example, so that any machine and loss can
    read it, but with no weight."""
    count = values.shape[-1]
    tiles, size = tile_shape(count, most)
    padded = aligned((*values.shape[:-1], tiles * size))
    padded[..., :count] = values
    padded[..., count:] = 0 if weights else values[..., -1:]
    return padded.reshape(*values.shape[:-1], tiles, size)


@dataclass(frozen=True)
class Points:
    """Samples D_n, or one population. Padding has no weight. An array with one replicate serves them all."""

    x: Floats  # (replicate, tile, row, example), as the machine encodes its inputs
    y: Floats  # (replicate, tile, example)
    weight: Floats  # (replicate, tile, example)
    n: int

    def take(self, replicates: Integers | Booleans | slice) -> Self:
        x, y, weight = (values if len(values) == 1 else values[replicates] for values in (self.x, self.y, self.weight))
        return type(self)(x, y, weight, self.n)

"""Inputs, turned from one row per example into the tiles that kernels read."""

from numba import types

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import STACK, kernel


@kernel(types.void(types.Array(types.float64, 3, "A", readonly=True), STACK))
def fill_tiles(x: Floats, out: Floats) -> None:
    """Rows past the columns of `x` are ones, and examples past its last repeat that one."""
    replicates, n, columns = x.shape
    _, tiles, rows, size = out.shape
    for r in range(replicates):
        for tile in range(tiles):
            examples = x[r, min(tile * size, n - 1) : (tile + 1) * size]
            for k in range(columns):
                for j in range(len(examples)):
                    out[r, tile, k, j] = examples[j, k]
                for j in range(len(examples), size):
                    out[r, tile, k, j] = examples[-1, k]
            out[r, tile, columns:rows] = 1.0

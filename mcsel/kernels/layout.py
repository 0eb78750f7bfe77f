"""Inputs, turned from one row per example into the blocks that kernels read."""

from numba import types

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import STACK, kernel


@kernel(types.void(types.Array(types.float64, 3, "A", readonly=True), STACK))
def fill_blocks(x: Floats, out: Floats) -> None:
    """Rows past the columns of `x` are ones, and examples past its last repeat that one."""
    replicates, n, columns = x.shape
    _, blocks, rows, size = out.shape
    for r in range(replicates):
        for block in range(blocks):
            own = x[r, min(block * size, n - 1) : (block + 1) * size]
            for k in range(columns):
                for j in range(len(own)):
                    out[r, block, k, j] = own[j, k]
                for j in range(len(own), size):
                    out[r, block, k, j] = own[-1, k]
            out[r, block, columns:rows] = 1.0

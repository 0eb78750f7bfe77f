"""Chebyshev moments of one-input samples, from which a polynomial machine's sample is condensed."""

import numpy as np
from numba import types

from mcsel.base.arrays import Booleans, Floats
from mcsel.kernels.compiling import CUBE, MATRIX, kernel
from mcsel.kernels.lanes import WIDE, spread_wide
from mcsel.kernels.memory import empty, load_wide, store, zeros
from mcsel.kernels.products import add_products


@kernel(CUBE(CUBE, CUBE, MATRIX, types.int64))
def chebyshev_moments(x: Floats, y: Floats, weight: Floats, degree: int) -> Floats:
    """moments[replicate, p, k] = the weighted mean of y^p T_k(x), for p ≤ 2 and k ≤ (4 − p) · degree."""
    replicates, tiles, size = x.shape
    moments = zeros((replicates, 3, 4 * degree + 1))
    low, high, products = empty((degree + 1, size)), empty((9, size)), empty((9, degree + 1))
    for r in range(replicates):
        products[:] = 0.0
        for tile in range(tiles):
            for j in range(0, size, WIDE):
                store(low, (0, j), spread_wide(1.0))
                store(low, (1, j), load_wide(x, (r, tile, j)))
            for k in range(2, degree + 1):
                for j in range(0, size, WIDE):
                    store(
                        low,
                        (k, j),
                        2.0 * load_wide(low, (1, j)) * load_wide(low, (k - 1, j)) - load_wide(low, (k - 2, j)),
                    )
            for j in range(0, size, WIDE):
                once = load_wide(low, (degree, j))
                twice = 2.0 * once * once - 1.0
                factor, row = load_wide(weight, (tile, j)), 0
                multiples = once, twice, 2.0 * once * twice - once
                for p in range(3):
                    store(high, (row, j), factor)
                    for a in range(3 - p):
                        store(high, (row + 1 + a, j), factor * multiples[a])
                    factor, row = factor * load_wide(y, (r, tile, j)), row + 4 - p
            add_products(high, low, products)
        # T_(a·degree + k) = 2 T_(a·degree) T_k − T_(a·degree − k)
        row = 0
        for p in range(3):
            for k in range(degree + 1):
                moments[r, p, k] = products[row, k]
            for a in range(1, 4 - p):
                for k in range(1, degree + 1):
                    moments[r, p, a * degree + k] = 2.0 * products[row + a, k] - moments[r, p, a * degree - k]
            row += 4 - p
    return moments


@kernel(types.boolean[::1](CUBE, types.int64, types.float64))
def gram_exceeds(moments: Floats, degree: int, floor: float) -> Booleans:
    """Whether the Gram matrix of T_0 … T_degree and y has no eigenvalue under `floor`, by trying Cholesky."""
    exceeds = np.ones(len(moments), np.bool_)
    root = empty((degree + 2, degree + 2))
    for r in range(len(moments)):
        for i in range(degree + 2):
            for k in range(i + 1):
                if i <= degree:
                    entry = (moments[r, 0, i + k] + moments[r, 0, i - k]) / 2
                else:
                    entry = moments[r, 1, k] if k < i else moments[r, 2, 0]
                for earlier in range(k):
                    entry -= root[i, earlier] * root[k, earlier]
                root[i, k] = entry / root[k, k] if k < i else np.sqrt(entry - floor)
        exceeds[r] = root[-1, -1] > 0  # Any earlier failure has spread here as NaN.
    return exceeds

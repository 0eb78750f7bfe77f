"""A polynomial machine's sample, condensed to a few points.

Under a quadratic loss, everything that a polynomial machine of degree g reads from D_n (errors, gradients,
Φ_n and Ω_n) is a mean of y^p times a polynomial in x, with p ≤ 2 and degree at most (4 − p)g. About 9g fixed
points with signed weights have the same means, so they can stand in for all n examples.
"""

from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from mcsel.base.arrays import Booleans, Floats
from mcsel.models.machines import Machine
from mcsel.models.points import Points, to_tiles

# Signed weights cancel. This floor on the sample's Gram matrix keeps the loss to three digits of sixteen.
LEAST_EIGENVALUE = 1e-3


def can_condense(machine: Machine, n: int) -> bool:
    return machine.polynomial and 1 < machine.d <= n / 14


@np.errstate(all="ignore")
def condensed(machine: Machine, x: Floats, y: Floats) -> tuple[Booleans, Points]:
    """For x and y over (replicate, n): which replicates are condensed accurately, and the points of all."""
    from mcsel.kernels.chebyshev import chebyshev_moments, gram_exceeds

    degree, n = machine.d - 1, y.shape[1]
    moments = chebyshev_moments(to_tiles(x), to_tiles(y), to_tiles(np.full(n, 1 / n), weights=True), degree)
    scale = np.sqrt(moments[:, 2, :1])
    moments[:, 1] /= scale
    moments[:, 2] /= scale**2
    inside = (x.min(1) >= -1) & (x.max(1) <= 1)
    nodes, signs, (to_weights_minus, to_weights_plus, to_weights_zero), carry = _stand_ins(degree)
    # Stacked products, one per replicate: as one matrix product, a replicate's bits would depend on its batch.
    plain, by_y, by_square = (moments[:, None, p, : (4 - p) * degree + 1] for p in range(3))
    minus = (by_square - by_y[..., : 2 * degree + 1]) / 2 @ to_weights_minus
    carried = minus @ carry[0]
    plus = (by_y + carried[..., : 3 * degree + 1]) @ to_weights_plus
    zero = (plain - carried - plus @ carry[1]) @ to_weights_zero
    weight = np.concatenate([minus, plus, zero], axis=-1)[:, 0]
    points = Points(machine.encode(nodes[None, :, None]), to_tiles(signs * scale), to_tiles(weight, weights=True), n)
    return inside & gram_exceeds(moments, degree, LEAST_EIGENVALUE), points


@cache
def _stand_ins(degree: int) -> tuple[Floats, Floats, list[Floats], list[Floats]]:
    """Chebyshev nodes with y = −1, +1 and 0; maps from moments to each set's weights, and from weights to moments."""
    nodes = [chebpts1(times * degree + 1) for times in (2, 3, 4)]
    to_moments = [np.ascontiguousarray(chebvander(node_set, 4 * degree), float) for node_set in nodes]
    to_weights = [np.linalg.inv(values[:, : len(values)]).astype(float) for values in to_moments]
    signs = np.repeat([-1.0, 1.0, 0.0], [len(node_set) for node_set in nodes])
    return np.concatenate(nodes), signs, to_weights, to_moments[:2]

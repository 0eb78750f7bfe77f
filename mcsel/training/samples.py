"""Samples in the form that trains fastest.

Under a quadratic loss, everything that a polynomial machine of degree g reads from D_n (errors, gradients,
Φ_n and Ω_n) is a mean of y^p times a polynomial in x, with p ≤ 2 and degree at most (4 − p)g. About 9g fixed
points with signed weights have the same means, so they can stand in for all n examples.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from mcsel.base.arrays import Booleans, Floats, Integers
from mcsel.models.machines import Machine
from mcsel.models.points import Points, to_tiles
from mcsel.training.engines import Engine
from mcsel.training.schedule import JAX_GROUP

Members = Integers | slice

# Numbers in the encoded samples that are trained together: few enough to stay in cache, enough to amortise NumPy.
BATCH_VALUES = 2**20
MOST_TOGETHER = 1024
# Signed weights cancel. This floor on the sample's Gram matrix keeps the loss to three digits of sixteen.
LEAST_EIGENVALUE = 1e-3


class Condenser:
    """It keeps the first samples that it is given, since one run needs them for training and again for the controls."""

    def __init__(self) -> None:
        self._first: tuple[Floats, Floats, list[tuple[Integers, Points]]] | None = None

    def __call__(self, machine: Machine, x: Floats, y: Floats) -> list[tuple[Integers, Points]]:
        """Groups of the replicates that can be condensed accurately."""
        if self._first and self._first[0] is x and self._first[1] is y:
            return self._first[2]
        found: list[tuple[Integers, Points]] = []
        for group in groups(np.arange(len(y)), y.shape[1] + 9 * machine.d**2):
            accurate, points = _condensed(machine, x[group, :, 0], y[group])
            if accurate.any():
                found.append((np.arange(len(y))[group][accurate], points if accurate.all() else points.take(accurate)))
        self._first = self._first or (x, y, found)
        return found


def batches(engine: Engine, x: Floats, y: Floats, condenser: Condenser | None) -> Iterator[tuple[Members, Points]]:
    """Groups of replicates with their points, for this machine and the smaller ones of its family."""
    machine, (replicates, n) = engine.machine, y.shape
    whole = np.ones(replicates, bool)
    if condenser and machine.polynomial and engine.is_quadratic and 1 < machine.d <= n / 14:
        for members, points in condenser(machine, x, y):
            whole[members] = False
            yield _as_slice(members), points
    # The JAX engine has groups of its own, which should be full.
    for group in groups(np.flatnonzero(whole), max(n, machine.d) * machine.d, JAX_GROUP if machine.traced else 1):
        yield group, machine.points(x[group], y[group])


def _as_slice(members: Integers) -> Members:
    """Where they are consecutive, so that indexing copies nothing."""
    return slice(members[0], members[-1] + 1) if members[-1] - members[0] < len(members) else members


def groups(members: Integers, values_each: int, unit: int = 1) -> Iterator[Members]:
    unit = unit if values_each <= BATCH_VALUES else 1
    together = min(unit * max(1, BATCH_VALUES // (unit * values_each)), MOST_TOGETHER)
    return (_as_slice(members[first : first + together]) for first in range(0, len(members), together))


@np.errstate(all="ignore")
def _condensed(machine: Machine, x: Floats, y: Floats) -> tuple[Booleans, Points]:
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

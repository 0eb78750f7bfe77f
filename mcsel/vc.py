"""Shattering, the VC and Pollard dimensions, and structural risk minimisation, on classes small enough to search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.optimize import linprog

from mcsel.base.arrays import Booleans, Floats, finite_array, first_minimum
from mcsel.base.errors import InputError
from mcsel.bounds import vc_bound

MOST_POINTS = 16
MOST_LABELLINGS = 200_000


class Classifiers(ABC):
    @abstractmethod
    def realise(self, points: Floats, labels: Booleans) -> Any | None:
        """A member that gives these points (k, m) these labels, or None if there is none."""


def _separating(features: Floats, levels: Floats, labels: Booleans) -> Floats | None:
    """θ with features·θ > level exactly where the label is true, by maximising the margin on the true side."""
    signs = np.where(labels, -1.0, 1.0)
    constraints = np.c_[signs[:, None] * features, np.ones(len(labels))]
    bounds = [(None, None)] * features.shape[1] + [(None, 1)]
    best = linprog(np.r_[np.zeros(features.shape[1]), -1], constraints, signs * levels, bounds=bounds)
    return best.x[:-1] if best.success and best.x[-1] > 1e-9 else None


class HalfSpaces(Classifiers):
    """w·x + b > 0. A member is (w, b)."""

    def realise(self, points: Floats, labels: Booleans) -> Floats | None:
        return _separating(np.c_[points, np.ones(len(points))], np.zeros(len(points)), labels)


class ConvexSets(Classifiers):
    """A member is the points whose convex hull it is."""

    def realise(self, points: Floats, labels: Booleans) -> Floats | None:
        inside = points[labels]
        for outside in points[~labels]:
            if HalfSpaces().realise(np.vstack([inside, outside]), np.arange(len(inside) + 1) < len(inside)) is None:
                return None
        return inside


@dataclass(frozen=True)
class Intervals(Classifiers):
    """Labels on a line with at most this many switches. A member is its first label, then where it switches."""

    switches: int

    def realise(self, points: Floats, labels: Booleans) -> Floats | None:
        order = np.argsort(points[:, 0])
        x, changes = points[order, 0], np.diff(labels[order])
        if changes.sum() > self.switches or (np.diff(x)[changes] == 0).any():
            return None
        return np.r_[labels[order[0]], ((x[:-1] + x[1:]) / 2)[changes]]


@dataclass(frozen=True)
class FiniteClass(Classifiers):
    """Functions from points (k, m) to k truth values."""

    members: Sequence[Callable[[Floats], ArrayLike]]

    def realise(self, points: Floats, labels: Booleans) -> Any | None:
        return next((member for member in self.members if np.array_equal(np.ravel(member(points)), labels)), None)


@dataclass(frozen=True)
class LinearSpace:
    """The functions θ·basis(x), where `basis` maps points (k, m) to (k, d)."""

    basis: Callable[[Floats], ArrayLike]


@dataclass(frozen=True)
class _Above(Classifiers):
    """Whether f(x) exceeds the level in a point's last column."""

    space: LinearSpace

    def realise(self, points: Floats, labels: Booleans) -> Floats | None:
        return _separating(np.asarray(self.space.basis(points[:, :-1]), float), points[:, -1], labels)


class Shattering(NamedTuple):
    """True if the points are shattered. Its witness is a member for every labelling, or one that none gives."""

    members: dict[tuple[bool, ...], Any]
    unreachable: tuple[bool, ...] | None

    def __bool__(self) -> bool:
        return self.unreachable is None


class Dimension(NamedTuple):
    dimension: int
    points: Floats  # a largest set that is shattered


def _rows(points: ArrayLike) -> Floats:
    values = finite_array("points", points)
    return values.reshape(len(np.atleast_1d(values)), -1)


def shatters(classifiers: Classifiers, points: ArrayLike) -> Shattering:
    """Whether the class gives these points, (k,) or (k, m), all 2^k labellings."""
    rows, members = _rows(points), dict[tuple[bool, ...], Any]()
    if len(rows) > MOST_POINTS:
        raise InputError(f"points: {len(rows)} have too many labellings to try; the limit is {MOST_POINTS}")
    for labels in product((False, True), repeat=len(rows)):
        if (member := classifiers.realise(rows, np.array(labels))) is None:
            return Shattering(members, labels)
        members[labels] = member
    return Shattering(members, None)


def vc_dimension(classifiers: Classifiers, points: ArrayLike) -> Dimension:
    """The largest shattered subset of these points: the VC dimension on them, and a lower bound on it elsewhere."""
    rows, tried = _rows(points), 0
    best = Dimension(0, rows[:0])
    # Every subset of a shattered set is shattered, so the first size with none ends the search.
    for size in range(1, len(rows) + 1):
        for subset in combinations(range(len(rows)), size):
            result = shatters(classifiers, rows[list(subset)])
            if result:
                best = Dimension(size, rows[list(subset)])
                break
            if (tried := tried + 1 + len(result.members)) > MOST_LABELLINGS:
                raise InputError(f"points: the search passed {MOST_LABELLINGS:,} labellings at size {size}; give fewer")
        else:
            break
    return best


def pollard_dimension(
    functions: LinearSpace | Sequence[Callable[[Floats], ArrayLike]], points: ArrayLike, levels: ArrayLike = (0,)
) -> Dimension:
    """The VC dimension of 1[f(x) > level], over these points and levels. Its points end in their level.

    For a linear space, the level 0 is enough.
    """
    pairs = np.array([[*point, level] for point in _rows(points) for level in finite_array("levels", levels).ravel()])
    if isinstance(functions, LinearSpace):
        return vc_dimension(_Above(functions), pairs)

    def above(function: Callable[[Floats], ArrayLike]) -> Callable[[Floats], Booleans]:
        return lambda rows: np.ravel(function(rows[:, :-1])) > rows[:, -1]

    return vc_dimension(FiniteClass([above(function) for function in functions]), pairs)


def structural_risk_minimisation(x: ArrayLike, y: ArrayLike, switches: int, eta: float = 0.05) -> xr.Dataset:
    """Fit labels 0 and 1 on a line exactly, with at most 0, 1, … `switches` switches, and bound each true error.

    Each class gets an equal share of η. The attributes give the one with the least bound: `chosen`, its
    `first_label` and its `switch_points`.
    """
    from mcsel.training import intervals  # Slow to load, and needed only here.

    x, y = finite_array("x", x), finite_array("y", y)
    if x.ndim != 1 or x.shape != y.shape or not np.isin(y, (0, 1)).all() or not 0 <= switches < 2048:
        raise InputError("x and y should both have shape (n,), y should hold 0 and 1, and switches lie from 0 to 2047")
    centre, width = (x.min() + x.max()) / 2, np.ptp(x) or 1
    limits = np.arange(switches + 1, dtype=np.int64)
    error, classifiers = intervals.Intervals(limits).fit((x - centre) / width, y)
    margin = np.array([vc_bound(len(x), int(limit) + 1, eta / len(limits)) for limit in limits])
    chosen = int(first_minimum(error + margin))
    first, *points = classifiers[chosen]
    switch_points = [float(centre + width * point) for point in points if point < 1]
    return xr.Dataset(
        {"empirical_error": ("switches", error), "margin": ("switches", margin), "bound": ("switches", error + margin)},
        {"switches": limits},
        {"chosen": chosen, "first_label": int(first), "switch_points": switch_points},
    )

"""Classifiers of [−1, 1] that switch label at most k times: exact minimisers and exact errors.

θ has k + 1 entries, as many as the class's VC dimension: the leftmost label, then the points at which the
label switches. A switch that is not used sits at +1.
"""

from dataclasses import dataclass

import numpy as np

from mcsel.base.arrays import Floats, Integers


def labels_at(theta: Floats, x: Floats) -> Floats:
    return (theta[0] + np.searchsorted(theta[1:], x, side="right")) % 2


@dataclass(frozen=True)
class Truth:
    """x uniform on [−1, 1], labelled by the classifier `theta`, and each label flipped with probability `flip`."""

    theta: Floats
    flip: float

    def costs(self, edges: Floats) -> Floats:
        """The true error that falls in each cell between `edges`, if it is labelled 0 or 1."""
        knots = np.r_[-1, self.theta[1:], 1]
        is_one = (self.theta[0] + np.arange(len(knots) - 1)) % 2
        ones_up_to = np.r_[0, np.cumsum(np.diff(knots) * np.abs(is_one - self.flip))]
        ones = np.diff(np.interp(edges, knots, ones_up_to))
        return np.stack([ones, np.diff(edges) - ones], axis=1) / 2

    def error(self, theta: Floats) -> float:
        pieces = np.arange(len(theta))
        return float(self.costs(np.r_[-1, theta[1:], 1])[pieces, (int(theta[0]) + pieces) % 2].sum())


@dataclass(frozen=True)
class Intervals:
    """The nested classes with these limits on switches. With `grid`, a switch lies between two of its equal cells."""

    limits: Integers
    grid: int | None = None

    def fit(self, x: Floats, y: Floats) -> tuple[Floats, list[Floats]]:
        """Each class's least empirical error, and a classifier that reaches it."""
        inputs = np.unique(x)
        edges = self._grid_edges() if self.grid else np.r_[-1, (inputs[:-1] + inputs[1:]) / 2, 1]
        mistakes, classifiers = self._cheapest(edges, _mistakes(edges, x, y))
        return mistakes / len(y), classifiers

    def best(self, truth: Truth) -> tuple[Floats, list[Floats]]:
        """Each class's least true error, and a classifier that reaches it."""
        edges = self._grid_edges() if self.grid else np.r_[-1, truth.theta[1:], 1]
        return self._cheapest(edges, truth.costs(edges))

    def worst_gap(self, truth: Truth, x: Floats, y: Floats) -> Floats:
        """The supremum over each class of true error less empirical error."""
        # Between examples the gap is linear in a switch's position, so it peaks just before or just after one.
        edges = self._grid_edges() if self.grid else np.unique(np.r_[-1, x, np.nextafter(x, 2), truth.theta[1:], 1])
        return -self._labellings(_mistakes(edges, x, y) / len(y) - truth.costs(edges))[0]

    def _labellings(self, cost: Floats) -> tuple[Floats, Integers]:
        from mcsel.kernels.segments import cheapest_labels  # Importing compiles it.

        return cheapest_labels(cost, self.limits)

    def _grid_edges(self) -> Floats:
        return np.linspace(-1, 1, (self.grid or 1) + 1)

    def _cheapest(self, edges: Floats, cost: Floats) -> tuple[Floats, list[Floats]]:
        totals, labellings = self._labellings(cost)
        classifiers = []
        for limit, labels in zip(self.limits, labellings, strict=True):
            switches = edges[1:-1][labels[1:] != labels[:-1]]
            classifiers.append(np.r_[labels[0], switches, np.ones(limit - len(switches))])
        return totals, classifiers


def _mistakes(edges: Floats, x: Floats, y: Floats) -> Floats:
    """How many examples in each cell are wrong, if it is labelled 0 or 1."""
    cell = np.searchsorted(edges[1:-1], x, side="right")
    return np.stack([np.bincount(cell, wrong, len(edges) - 1) for wrong in (y, 1 - y)], axis=1)

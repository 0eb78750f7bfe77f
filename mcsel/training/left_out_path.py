"""The leave-one-out error at finite epochs, by carrying each example's displacement along the path of descent.

Strides run between knots that are the same whatever epochs were asked for. Each of those epochs is reached by a
side step from the knot before it, so its value does not depend on the others.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mcsel.base.arrays import Floats, dense
from mcsel.kernels.quadratic import paths
from mcsel.models.points import Points, aligned
from mcsel.training.complexity import response, spectrum
from mcsel.training.curves import Route
from mcsel.training.objective import Objective

# The greatest ratio of neighbouring knots. Least squares needs no new Hessian at each, and can afford more.
GROWTH, QUADRATIC_GROWTH = 2 ** (1 / 2), 2 ** (1 / 4)
MOST_SINGLE_STEPS = 2**16
KNOTS_AT_ONCE = 64
# 1 − leverage is computed only to about this.
LEAST_FREE = 1e-12
NO_MATRICES = np.empty((0, 0, 0))


class Curvature(NamedTuple):
    """The Hessian at one θ for each replicate."""

    theta: Floats
    gradient: Floats
    values: Floats
    axes: Floats  # as rows
    gauss_newton: bool


def curvature_at(objective: Objective, sample: Points, theta: Floats) -> Curvature:
    """A linear score's whole Hessian is a sum over the examples of a number times J J′. For others, that part."""
    gauss_newton = not objective.has_linear_score
    moments = objective.moments(sample, theta, gauss_newton=gauss_newton)
    values, axes = spectrum(moments.hessian)
    values = np.maximum(values, 0) if objective.is_quadratic else values
    return Curvature(dense(theta), moments.gradient, dense(values), dense(axes.mT), gauss_newton)


def knots_to(last: float, growth: float, single_steps: int = 0) -> Floats:
    """From 0 to the first knot that reaches `last`."""
    knots = list(range(int(min(single_steps, last)) + 1))
    while knots[-1] < last:
        knots.append(max(knots[-1] + 1, int(knots[-1] * growth)))
    return np.array(knots, float)


class _Displacements:
    """Δ of every example, on the axes of the latest curvature."""

    def __init__(self, objective: Objective, sample: Points, replicates: int, rate: float, t: Floats) -> None:
        self.objective, self.sample, self.rate, self.t = objective, sample, rate, t
        self.carried = aligned((replicates, sample.y.shape[1], objective.machine.d, sample.y.shape[2]))
        self.carried[:] = 0
        self.axes: Floats | None = None
        self.error = np.full((replicates, len(t)), np.inf)

    def carry(self, held: Curvature, knots: Floats, theta_at: Callable[[Floats], Floats]) -> None:
        """Go from the first knot to the last, and fill in the error at the epochs on the way."""
        from mcsel.kernels.descent_recursion import overshoots, stride_weights

        passed = (knots[0] < self.t) & (self.t <= knots[-1])
        stops = np.r_[self.t[passed], knots[knots < self.t[-1]]]
        order = np.argsort(stops, kind="stable")
        stops, advances = stops[order], order >= passed.sum()
        steps = stops - knots[np.maximum(np.searchsorted(knots, stops) - 1, 0)]
        weights = stride_weights(held.values, self.rate, steps.astype(np.int64), self.sample.n)
        linear = self.objective.has_linear_score
        turn = NO_MATRICES if self.axes is None or self.axes is held.axes else held.axes @ self.axes.mT
        error = self.objective.left_out_errors(
            self.sample,
            *(held.theta, held.axes, held.gauss_newton, NO_MATRICES if linear else dense(held.axes.mT)),
            *(dense(theta_at(stops)), weights, advances, LEAST_FREE),
            *(self.carried, turn),
        )
        # Networks often train well at the edge of stability; for a linear score it means that the rate is too high.
        error[overshoots(held.values[:, -1:], self.rate) & (steps > 1) & linear] = np.inf
        self.axes, self.error[:, passed] = held.axes, error[:, ~advances]


def _strides(last: float) -> tuple[Floats, Floats]:
    """The knots, and the middle of the epochs from which each stride's steps are taken."""
    knots = knots_to(last, GROWTH)
    return knots, (knots[:-1] + knots[1:] - 1) // 2


def route_through_knots(objective: Objective, sample: Points, start: Floats, rate: float, t: Floats) -> Route:
    """Descent, recorded at the finite epochs t and wherever else `along_descent` needs it."""
    knots, middles = _strides(t[-1])
    epochs = np.unique(np.r_[knots[:-1], middles, t])
    return Route(epochs, objective.descend(sample, start, rate, epochs))


def along_descent(objective: Objective, sample: Points, route: Route, rate: float, t: Floats) -> Floats:
    """The error (replicate, t) at the epochs t > 0. Each stride holds the curvature of its middle."""
    knots, middles = _strides(t[-1])
    displacements = _Displacements(objective, sample, len(route.theta), rate, t)
    for ends, middle in zip(pairwise(knots), middles, strict=True):
        displacements.carry(curvature_at(objective, sample, route.at(middle)), np.array(ends), route.at)
    return displacements.error


def along_least_squares(objective: Objective, sample: Points, start: Curvature, rate: float, t: Floats) -> Floats:
    """The same for a quadratic objective. While descent oscillates it goes step by step, which is exact."""
    from mcsel.kernels.descent_recursion import oscillating_epochs, overshoots

    oscillating = oscillating_epochs(start.values[:, -1], rate)
    # Powers of two, so that replicates share their knots.
    single_steps = 2 ** np.ceil(np.log2(np.clip(oscillating, 1, MOST_SINGLE_STEPS)))
    settles = (oscillating <= single_steps) & ~overshoots(start.values[:, -1], rate)
    error = np.empty((len(settles), len(t)))
    for count in np.unique(single_steps):
        members = single_steps == count
        alike = slice(None) if members.all() else members
        held = Curvature(start.theta[alike], start.gradient[alike], start.values[alike], start.axes[alike], False)

        def theta_at(epochs: Floats, held: Curvature = held) -> Floats:
            weights = response(held.values[:, None], rate, epochs)
            return paths(held.theta[:, None], held.gradient[:, None], held.axes, weights)[:, 0]

        knots = knots_to(t[-1], QUADRATIC_GROWTH, int(count))
        displacements = _Displacements(objective, sample.take(alike), members.sum(), rate, t)
        for first in range(0, len(knots) - 1, KNOTS_AT_ONCE):
            displacements.carry(held, knots[first : first + KNOTS_AT_ONCE + 1], theta_at)
        error[alike] = displacements.error
    return np.where(settles[:, None] | (t <= single_steps[:, None]), error, np.inf)

"""The leave-one-out error at finite epochs, by carrying each example's displacement along the path of descent.

Strides run between knots that are the same whatever epochs were asked for. Each of those epochs is reached by a
side step from the knot before it, so its value does not depend on the others.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from mcsel.base.arrays import Floats, dense
from mcsel.kernels.quadratic import paths
from mcsel.models.optimisers import Optimiser
from mcsel.models.points import Points, aligned
from mcsel.training.complexity import response, spectrum
from mcsel.training.engines import Engine
from mcsel.training.engines.base import Curvature, Strides
from mcsel.training.schedule import Route

# The greatest ratio of neighbouring knots. Least squares needs no new Hessian at each, and can afford more.
GROWTH, QUADRATIC_GROWTH = 2 ** (1 / 2), 2 ** (1 / 4)
MOST_SINGLE_STEPS = 2**16
KNOTS_AT_ONCE = 64
# 1 − leverage is computed only to about this.
LEAST_FREE = 1e-12


def curvature_at(engine: Engine, sample: Points, theta: Floats) -> Curvature:
    """A linear score's whole Hessian is a sum over the examples of a number times J J′. For others, that part."""
    gauss_newton = not engine.machine.linear_score
    moments = engine.moments(sample, theta, gauss_newton=gauss_newton)
    values, axes = spectrum(moments.hessian)
    values = np.maximum(values, engine.decay) if engine.is_quadratic else values
    return Curvature(dense(theta), moments.gradient, dense(values), dense(axes.mT), gauss_newton)


def knots_to(last: float, growth: float, single_steps: int = 0) -> Floats:
    """From 0 to the first knot that reaches `last`."""
    knots = list(range(int(min(single_steps, last)) + 1))
    while knots[-1] < last:
        knots.append(max(knots[-1] + 1, int(knots[-1] * growth)))
    return np.array(knots, float)


class _Displacements:
    """Δ of every example, on the axes of the latest curvature."""

    def __init__(self, engine: Engine, sample: Points, replicates: int, optimiser: Optimiser, t: Floats) -> None:
        self.engine, self.sample, self.optimiser, self.t = engine, sample, optimiser, t
        self.carried = aligned((replicates, sample.y.shape[1], engine.machine.d, sample.y.shape[2]))
        self.carried[:] = 0
        self.axes: Floats | None = None
        self.error = np.full((replicates, len(t)), np.inf)

    def carry(self, held: Curvature, knots: Floats, theta_at: Callable[[Floats], Floats]) -> None:
        """Go from the first knot to the last, and fill in the error at the epochs on the way."""
        passed = (knots[0] < self.t) & (self.t <= knots[-1])
        stops = np.r_[self.t[passed], knots[knots < self.t[-1]]]
        order = np.argsort(stops, kind="stable")
        stops, advances = stops[order], order >= passed.sum()
        steps = stops - knots[np.maximum(np.searchsorted(knots, stops) - 1, 0)]
        weights = self.optimiser.stride_weights(held.values, steps.astype(np.int64), self.sample.n)
        linear = self.engine.machine.linear_score
        turn = None if self.axes is None or self.axes is held.axes else held.axes @ self.axes.mT
        strides = Strides(theta_at(stops), weights, advances, LEAST_FREE, not linear, self.carried, turn)
        error = self.engine.left_out_errors(self.sample, held, strides)
        # Networks often train well at the edge of stability; for a linear score it means that the rate is too high.
        error[self.optimiser.overshoots(held.values[:, -1:]) & (steps > 1) & linear] = np.inf
        self.axes, self.error[:, passed] = held.axes, error[:, ~advances]


def _strides(last: float) -> tuple[Floats, Floats]:
    """The knots, and the middle of the epochs from which each stride's steps are taken."""
    knots = knots_to(last, GROWTH)
    return knots, (knots[:-1] + knots[1:] - 1) // 2


def epochs_of_strides(last: float) -> Floats:
    """Where `along_descent` reads θ, beside the epochs that it is asked for."""
    knots, middles = _strides(last)
    return np.union1d(knots[:-1], middles)


def along_descent(engine: Engine, sample: Points, route: Route, optimiser: Optimiser, t: Floats) -> Floats:
    """The error (replicate, t) at the epochs t > 0. Each stride holds the curvature of its middle."""
    knots, middles = _strides(t[-1])
    displacements = _Displacements(engine, sample, len(route.theta), optimiser, t)
    for ends, middle in zip(pairwise(knots), middles, strict=True):
        displacements.carry(curvature_at(engine, sample, route.at(middle)), np.array(ends), route.at)
    return displacements.error


def along_least_squares(engine: Engine, sample: Points, start: Curvature, optimiser: Optimiser, t: Floats) -> Floats:
    """The same for least squares. While descent oscillates it goes step by step, which is exact."""
    oscillating = optimiser.oscillating_epochs(start.values[:, -1])
    # Powers of two, so that replicates share their knots.
    single_steps = 2 ** np.ceil(np.log2(np.clip(oscillating, 1, MOST_SINGLE_STEPS)))
    settles = (oscillating <= single_steps) & ~optimiser.overshoots(start.values[:, -1])
    error = np.empty((len(settles), len(t)))
    for count in np.unique(single_steps):
        members = single_steps == count
        alike = slice(None) if members.all() else members
        held = Curvature(start.theta[alike], start.gradient[alike], start.values[alike], start.axes[alike], False)

        def theta_at(epochs: Floats, held: Curvature = held) -> Floats:
            weights = response(optimiser, held.values[:, None], epochs)
            return paths(held.theta[:, None], held.gradient[:, None], held.axes, weights)[:, 0]

        knots = knots_to(t[-1], QUADRATIC_GROWTH, int(count))
        displacements = _Displacements(engine, sample.take(alike), members.sum(), optimiser, t)
        for first in range(0, len(knots) - 1, KNOTS_AT_ONCE):
            displacements.carry(held, knots[first : first + KNOTS_AT_ONCE + 1], theta_at)
        error[alike] = displacements.error
    return np.where(settles[:, None] | (t <= single_steps[:, None]), error, np.inf)

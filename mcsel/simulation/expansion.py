"""One size's error surface about θ*: the population's, and how far a sample's deviates from it."""

from typing import NamedTuple

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.models.points import Points
from mcsel.training.complexity import response, spectrum
from mcsel.training.engines import Engine
from mcsel.training.schedule import Schedule

# Numbers in the weights, or the Hessians, of the probes that are made together.
PROBE_VALUES = 2**18


class Deviations(NamedTuple):
    """A sample's moments at θ* less the population's, for each replicate, on the eigenvectors of Φ."""

    error: Floats  # a
    gradient: Floats  # g
    hessian: Floats  # H
    spread: Floats  # the diagonal of Ω_n − Ω; empty unless asked for


class Expansion:
    """Vectors and matrices are on the eigenvectors of the population's Hessian Φ, which are the columns of `axes`."""

    def __init__(self, engine: Engine, population: Points, theta_star: Floats, schedule: Schedule) -> None:
        self.engine, self.population, self.theta_star, self.schedule = engine, population, theta_star, schedule
        self._moments = engine.moments(population, theta_star[None], outer=True)
        self.curvature, self.axes = spectrum(self._moments.hessian[0])
        self.outer = self.on_axes(self._moments.outer[0])
        self.gradient_variance = self.outer.diagonal() - (self._moments.gradient[0] @ self.axes) ** 2
        # Over (t, axis): how far training has responded to a gradient, and the share of its start that is left.
        # Where the optimiser has no response, both are taken as 0, which leaves a control its leading term.
        weights = response(schedule.optimiser, self.curvature[None], schedule.t)
        self.response, self.remaining = (
            np.where(np.isnan(weights), 0, part) for part in (weights, 1 - self.curvature * weights)
        )

    def on_axes(self, matrices: Floats) -> Floats:
        return self.axes.T @ matrices @ self.axes

    def deviations(self, sample: Points, *, with_outer: bool = False) -> Deviations:
        replicates = max(len(sample.x), len(sample.y), len(sample.weight))
        theta, exact = np.tile(self.theta_star, (replicates, 1)), self._moments
        error, gradient, hessian, outer = self.engine.moments(sample, theta, outer=with_outer)
        spread = np.vecdot(self.axes.T @ (outer - exact.outer), self.axes.T) if with_outer else outer
        # A stack of products, since in one matrix product a replicate's bits would depend on its batch.
        gradient = ((gradient - exact.gradient)[:, None] @ self.axes)[:, 0]
        return Deviations(error - exact.error, gradient, self.on_axes(hessian - exact.hessian), spread)

    def loss_per_nat(self) -> float:
        """The most that one more parameter adds to n · C: the largest eigenvalue of Φ⁻¹Ω. It is 2σ² for `square`."""
        root = np.sqrt(self.curvature)
        return float(np.linalg.eigvalsh(self.outer / np.outer(root, root))[-1])

    def hessian_variance(self, probes: int = 48) -> float:
        """n times the variance of Φ_n relative to Φ, in its worst direction: ‖E Z²‖ for Z = Φ^−½ (∇²q − Φ) Φ^−½.

        A sum of the points' Z with random signs has that mean square, and takes one pass over them.
        """
        rng, points, total = np.random.default_rng(0), self.population, np.zeros_like(self.outer)
        root, together = np.sqrt(self.curvature), max(1, PROBE_VALUES // max(points.weight.size, total.size))
        for first in range(0, probes, together):
            shape = min(together, probes - first), *points.weight.shape[1:]
            signed = rng.choice([-1.0, 1.0], shape) * np.sqrt(points.weight)
            weight = signed + (1 - signed.sum((1, 2), keepdims=True)) * points.weight
            relative = self.deviations(Points(points.x, points.y, weight, points.n)).hessian / np.outer(root, root)
            total += (relative @ relative).sum(0)
        return float(np.linalg.eigvalsh(total / probes)[-1])

"""θ*(d): the best machine of each size on the population, and whether the paper's assumptions hold there."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from mcsel.base.arrays import Floats
from mcsel.base.statuses import Status
from mcsel.models.machines import Machine
from mcsel.models.optimisers import Optimiser
from mcsel.models.points import Points
from mcsel.storage.plan import Optimum, as_good
from mcsel.training.closed_form import train_in_closed_form
from mcsel.training.complexity import spectrum
from mcsel.training.engines import Engine
from mcsel.training.schedule import ONLY_LIMIT

RANDOM_STARTS = 16
# A Hessian at a point found to rounding can be this far from singular and still be singular at θ* itself.
LEAST_CURVATURE = 1e-9
SINGULAR = "A3: the Hessian at θ* is singular"


@dataclass(frozen=True)
class OptimumSearch:
    """For one size."""

    engine: Engine
    population: Points
    optimiser: Optimiser

    def solve(self, smaller: list[Optimum], teacher: tuple[Machine, Floats] | None, floor: float | None) -> Optimum:
        machine = self.engine.machine
        if self.engine.is_quadratic:
            limit = train_in_closed_form(self.engine, self.population, np.zeros((1, 1, machine.d)), ONLY_LIMIT)
            return self._describe(limit["theta"].ravel(), None if limit["status"].item() == Status.OK else SINGULAR)
        rng = np.random.default_rng(machine.d)
        known = [np.array(optimum.theta) for optimum in smaller[-1:]]
        if teacher and teacher[0].fits_in(machine):
            known.insert(0, teacher[1])
        hints = [machine.widened(theta, rng.standard_normal(machine.d)) for theta in known]
        for hint in hints:
            if floor is not None and as_good(self.engine.error(self.population, hint[None]), floor):
                return self._describe(hint, self._singularity(hint))
        spreads = np.geomspace(0.5, 4, RANDOM_STARTS)[:, None] * machine.start_spread()
        return self._search(np.vstack([*hints, spreads * rng.standard_normal(spreads.shape)]))

    def _search(self, starts: Floats) -> Optimum:
        engine, population = self.engine, self.population
        theta, found = engine.minimise(population, starts, iterations=300)
        error = engine.error(population, theta)
        best = theta[as_good(error, error.min()) & found]
        if not len(best):
            stand_in = self._describe(self._stand_in(starts), "A2: the true error keeps falling as the weights grow")
            return stand_in.model_copy(update={"error": float(error.min())})
        # Copies under a network's symmetries compute one function; two optima that differ break A2.
        scores = np.array([engine.machine.scores_of(optimum, population.x[0]) for optimum in best])
        differences = np.square(scores - scores[0]).reshape(*scores.shape[:3], -1).sum(-1)
        apart = (differences * population.weight).sum((1, 2)).max()
        several = None if apart < 1e-8 else "A2: different functions share the least true error"
        return self._describe(best[0], self._singularity(best[0]) or several)

    def _stand_in(self, starts: Floats) -> Floats:
        """Where the weights run off to infinity: the best point on the way at which the rate is safely stable."""
        path = np.vstack([self.engine.minimise(self.population, starts, steps)[0] for steps in (4, 8, 12, 16, 24, 48)])
        moments = self.engine.moments(self.population, path)
        strain = np.maximum(self.optimiser.strain(spectrum(moments.hessian)[0][:, -1]), 0.5)
        return path[np.lexsort((moments.error, strain))[0]]

    def _singularity(self, theta: Floats) -> str | None:
        curvature = spectrum(self.engine.moments(self.population, theta[None]).hessian[0])[0]
        return None if curvature[0] > LEAST_CURVATURE * curvature[-1] else SINGULAR

    def _describe(self, theta: Floats, broken: str | None) -> Optimum:
        error, _, hessian, outer = (each[0] for each in self.engine.moments(self.population, theta[None], outer=True))
        curvature = tuple(spectrum(hessian)[0][[0, -1]])
        broken = broken if self.engine.machine.is_smooth else "A1: the machine has kinks"
        return Optimum(theta=theta.tolist(), error=error, curvature=curvature, far=_far(hessian, outer), broken=broken)


def _far(hessian: Floats, outer: Floats) -> float:
    """The 98% point of n |θ̂ − θ*|², as the scaled χ² with its first two moments under the sandwich covariance."""
    inverse = np.linalg.pinv(hessian, hermitian=True)
    covariance = inverse @ outer @ inverse
    total, squares = np.trace(covariance), (covariance**2).sum()
    return float(np.sqrt(squares / total * chdtri(total**2 / squares, 0.02))) if total > 0 < squares else 0.0

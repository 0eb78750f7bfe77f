"""Whatever a study measures with knowledge of P. Criteria never see any of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.models.points import Points
from mcsel.simulation.control import Control
from mcsel.simulation.optimum import solve_sizes
from mcsel.storage.plan import Optimum
from mcsel.study.definition import Study
from mcsel.training.intervals import Truth
from mcsel.training.learners import Descent, ExactSearch, Learner, Measured
from mcsel.training.true_error import TrueError


class Oracle(ABC):
    """θ and results are laid out as a learner's, and may cover only the first sizes."""

    @abstractmethod
    def solve(self, floor: float | None) -> list[Optimum]: ...

    @abstractmethod
    def true_errors(self, theta: Floats) -> Measured: ...

    @abstractmethod
    def beside_sample(
        self, x: Floats, y: Floats, start: Floats, curves: Measured, optima: Sequence[Optimum]
    ) -> Measured:
        """The remaining variables of a trace, which need both P and D_n."""


def oracle_for(study: Study, learner: Learner, refine: int = 1) -> Oracle:
    if isinstance(learner, ExactSearch):
        return IntervalOracle(study.problem, learner)
    assert isinstance(learner, Descent)
    return SmoothOracle(study, learner, refine)


class SmoothOracle(Oracle):
    def __init__(self, study: Study, learner: Descent, refine: int) -> None:
        self.problem, self.learner = study.problem, learner
        x, y, weight = study.problem.population(study.rule_needs(refine))
        self._table = study.machine.prepare(x), y, weight
        self._controls: dict[int, Control] = {}

    @cached_property
    def population(self) -> Points:
        x, y, weight = self._table
        return self.learner.objectives[-1].machine.points(x[None], y[None], weight)

    @cached_property
    def _true_error(self) -> TrueError:
        return TrueError(self.learner.objectives[-1], *self._table)

    def solve(self, floor: float | None) -> list[Optimum]:
        return solve_sizes(self.learner.objectives, self.population, self.problem.teacher, floor, self.learner.rate)

    def true_errors(self, theta: Floats) -> Measured:
        paths = [
            (own, theta[:, :, k, :, : own.machine.d]) for k, own in enumerate(self.learner.objectives[: theta.shape[2]])
        ]
        errors = {"true_error": [self._true_error(own, path) for own, path in paths]}
        if self.problem.labelled:
            errors["true_zero_one"] = [own.zero_one_error(self.population, path) for own, path in paths]
        return {name: np.stack(values, axis=2) for name, values in errors.items()}

    @np.errstate(all="ignore")
    def beside_sample(
        self, x: Floats, y: Floats, start: Floats, curves: Measured, optima: Sequence[Optimum]
    ) -> Measured:
        theta = curves["theta"]
        learner = self.learner.smallest(theta.shape[2])
        control, distance = np.empty((2, *theta.shape[:-1]))
        for members, size, objective, sample in learner.each(x, y, condense=True):
            if size not in self._controls:
                theta_star = np.array(optima[size].theta)
                self._controls[size] = Control(objective, self.population, theta_star, learner.rate, learner.t)
            own, d = self._controls[size], objective.machine.d
            control[members, :, size] = own(sample, start[members, :, size, :d])
            distance[members, :, size] = np.linalg.norm(theta[members, :, size, :, :d] - own.theta_star, axis=-1)
        measured = {"control": control, "distance": np.where(np.isnan(distance), np.inf, distance)}
        if self.problem.labelled:
            measured["empirical_zero_one"] = learner.zero_one_error(x, y, theta)
        return measured


class IntervalOracle(Oracle):
    def __init__(self, problem: Any, learner: ExactSearch) -> None:
        self.learner, self.truth = learner, Truth(np.r_[0, problem.switches], problem.noise.rate)

    def solve(self, floor: float | None) -> list[Optimum]:
        broken = "A1: the 0-1 loss has no derivatives"
        return [
            Optimum(theta=theta.tolist(), error=error, curvature=(0, 0), far=0, broken=broken)
            for error, theta in zip(*self.learner.classes.best(self.truth), strict=True)
        ]

    def true_errors(self, theta: Floats) -> Measured:
        error = self.learner.smallest(theta.shape[2]).each(theta, lambda _, classifier: self.truth.error(classifier))
        return {"true_error": error, "true_zero_one": error}

    def beside_sample(
        self, x: Floats, y: Floats, start: Floats, curves: Measured, optima: Sequence[Optimum]
    ) -> Measured:
        error = curves["empirical_error"]
        classes = self.learner.smallest(error.shape[2]).classes
        gaps = [classes.worst_gap(self.truth, own_x[:, 0], own_y) for own_x, own_y in zip(x, y, strict=True)]
        return {"worst_gap": np.reshape(gaps, error.shape), "empirical_zero_one": error}

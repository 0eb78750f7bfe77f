"""Whatever a study measures with knowledge of P. Criteria never see any of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.models.points import Points
from mcsel.simulation.control import Control
from mcsel.simulation.optimum import OptimumSearch
from mcsel.storage.plan import Optimum
from mcsel.study.definition import Study
from mcsel.training.intervals import Truth
from mcsel.training.learners import ExactSearch, Iterative, Learner
from mcsel.training.schedule import Curves
from mcsel.training.true_error import TrueError


class Oracle(ABC):
    """θ and results are laid out as a learner's, and may cover only the first sizes."""

    @abstractmethod
    def solve(self, floor: float | None) -> list[Optimum]: ...

    @abstractmethod
    def true_errors(self, theta: Floats) -> Curves: ...

    @abstractmethod
    def beside_sample(self, x: Floats, y: Floats, start: Floats, curves: Curves, optima: Sequence[Optimum]) -> Curves:
        """The remaining variables of a trace, which need both P and D_n."""


def oracle_for(study: Study, learner: Learner, refine: int = 1) -> Oracle:
    if isinstance(learner, ExactSearch):
        return IntervalOracle(study.problem, learner)
    assert isinstance(learner, Iterative)
    return SmoothOracle(study, learner, refine)


class SmoothOracle(Oracle):
    def __init__(self, study: Study, learner: Iterative, refine: int) -> None:
        self.problem, self.learner = study.problem, learner
        x, y, weight = study.problem.population(study.rule_needs(refine))
        self._table = study.machine.prepare(x), y, weight
        self._controls: dict[int, Control] = {}

    @cached_property
    def population(self) -> Points:
        x, y, weight = self._table
        return self.learner.engines[-1].machine.points(x[None], y[None], weight)

    @cached_property
    def _true_error(self) -> TrueError:
        return TrueError(self.learner.engines[-1], *self._table)

    def solve(self, floor: float | None) -> list[Optimum]:
        optima: list[Optimum] = []
        for engine in self.learner.engines:
            search = OptimumSearch(engine, self.population, self.learner.schedule.optimiser)
            optima.append(search.solve(optima, self.problem.teacher, floor))
        return optima

    def true_errors(self, theta: Floats) -> Curves:
        engines = self.learner.engines[: theta.shape[2]]
        paths = [(engine, theta[:, :, size, :, : engine.machine.d]) for size, engine in enumerate(engines)]
        errors = {"true_error": [self._true_error(engine, path) for engine, path in paths]}
        if self.problem.labelled:
            errors["true_zero_one"] = [engine.zero_one_error(self.population, path) for engine, path in paths]
        return {name: np.stack(values, axis=2) for name, values in errors.items()}

    @np.errstate(all="ignore")
    def beside_sample(self, x: Floats, y: Floats, start: Floats, curves: Curves, optima: Sequence[Optimum]) -> Curves:
        theta = curves["theta"]
        learner = self.learner.smallest(theta.shape[2])
        control, distance = np.empty((2, *theta.shape[:-1]))
        for members, size, engine, sample in learner.each(x, y, condense=True):
            if size not in self._controls:
                theta_star = np.array(optima[size].theta)
                self._controls[size] = Control(engine, self.population, theta_star, learner.schedule)
            control_of, d = self._controls[size], engine.machine.d
            control[members, :, size] = control_of(sample, start[members, :, size, :d])
            distance[members, :, size] = np.linalg.norm(theta[members, :, size, :, :d] - control_of.theta_star, axis=-1)
        return {"control": control, "distance": np.where(np.isnan(distance), np.inf, distance)}


class IntervalOracle(Oracle):
    def __init__(self, problem: Any, learner: ExactSearch) -> None:
        self.learner, self.truth = learner, Truth(np.r_[0, problem.switches], problem.noise.rate)

    def solve(self, floor: float | None) -> list[Optimum]:
        broken = "A1: the 0-1 loss has no derivatives"
        return [
            Optimum(theta=theta.tolist(), error=error, curvature=(0, 0), far=0, broken=broken)
            for error, theta in zip(*self.learner.classes.best(self.truth), strict=True)
        ]

    def true_errors(self, theta: Floats) -> Curves:
        error = self.learner.smallest(theta.shape[2]).each(theta, lambda _, classifier: self.truth.error(classifier))
        return {"true_error": error, "true_zero_one": error}

    def beside_sample(self, x: Floats, y: Floats, start: Floats, curves: Curves, optima: Sequence[Optimum]) -> Curves:
        error = curves["empirical_error"]
        classes = self.learner.smallest(error.shape[2]).classes
        gaps = [classes.worst_gap(self.truth, x[r, :, 0], y[r]) for r in range(len(y))]
        return {"worst_gap": np.reshape(gaps, error.shape)}

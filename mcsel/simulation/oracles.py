"""Whatever a study measures with knowledge of P. Criteria never see any of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats, Integers, nonfinite_to_inf
from mcsel.models.optimisers import Descent
from mcsel.models.points import Points
from mcsel.problems.base import Problem
from mcsel.problems.noise import Noise
from mcsel.simulation.control import controls, path_control
from mcsel.simulation.expansion import Expansion
from mcsel.simulation.next_order import NextOrder, is_affordable
from mcsel.simulation.optimum import OptimumSearch
from mcsel.storage.plan import Optimum
from mcsel.study.definition import Study
from mcsel.training.intervals import Truth
from mcsel.training.learners import ExactSearch, Iterative, Learner
from mcsel.training.samples import Samples, groups
from mcsel.training.schedule import Curves, Schedule
from mcsel.training.true_error import TrueError


class Oracle(ABC):
    """θ and results are laid out as a learner's, and cover the `sizes` at these positions in the study's list."""

    def __init__(self, study: Study, optima: Sequence[Optimum] | None) -> None:
        self.study, self._known_optima = study, optima

    @cached_property
    def floor(self) -> float | None:
        return self.study.problem.floor(self.study.loss, self.study.rule_needs())

    @cached_property
    def optima(self) -> Sequence[Optimum]:
        return self._known_optima or (self._solve() if self.study.curvature else [])

    @abstractmethod
    def _solve(self) -> list[Optimum]: ...

    @abstractmethod
    def true_errors(self, theta: Floats, sizes: Integers) -> Curves: ...

    @abstractmethod
    def beside_sample(self, learner: Any, samples: Samples, start: Floats, curves: Curves, sizes: Integers) -> Curves:
        """The remaining variables of a trace, which need both P and D_n. `learner` is the one that gave the curves."""


def oracle_for(study: Study, learner: Learner, optima: Sequence[Optimum] | None, refine: int = 1) -> Oracle:
    if isinstance(learner, ExactSearch):
        return IntervalOracle(study, learner, optima)
    assert isinstance(learner, Iterative)
    return SmoothOracle(study, learner, optima, refine)


class SmoothOracle(Oracle):
    def __init__(self, study: Study, learner: Iterative, optima: Sequence[Optimum] | None, refine: int) -> None:
        super().__init__(study, optima)
        self.problem, self.learner = study.problem, learner
        x, y, weight = study.problem.population(study.rule_needs(refine))
        self._table = study.machine.prepare(x), y, weight
        self._has_exact_moments = study.problem.has_exact_moments(study.rule_needs())
        self._for_controls = cache(self._terms_of_controls)

    @cached_property
    def population(self) -> Points:
        x, y, weight = self._table
        return self.learner.engines[-1].machine.points(x[None], y[None], weight)

    @cached_property
    def _true_error(self) -> TrueError:
        return TrueError(self.learner.engines[-1], *self._table)

    def _solve(self) -> list[Optimum]:
        optima: list[Optimum] = []
        for engine in self.learner.engines:
            search = OptimumSearch(engine, self.population, self.learner.schedule.optimiser)
            optima.append(search.solve(optima, self.problem.teacher, self.floor))
        return optima

    def true_errors(self, theta: Floats, sizes: Integers) -> Curves:
        engines = self.learner.only(sizes).engines
        paths = [(engine, theta[:, :, size, :, : engine.machine.d]) for size, engine in enumerate(engines)]
        errors = {"true_error": [self._true_error(engine, path) for engine, path in paths]}
        if self.problem.labelled:
            errors["true_zero_one"] = [engine.zero_one_error(self.population, path) for engine, path in paths]
        return {name: np.stack(values, axis=2) for name, values in errors.items()}

    @np.errstate(all="ignore")
    def beside_sample(self, learner: Any, samples: Samples, start: Floats, curves: Curves, sizes: Integers) -> Curves:
        measured = self._near_optimum(learner, samples, start, curves["theta"], sizes) if self.study.curvature else {}
        if "path_complexity" in curves:
            other = self._path_on_another_sample(learner, samples.n, start)
            measured["path_control"] = path_control(
                learner, self._true_error, samples, start, self.study.is_convex, other
            )
        return measured

    def _path_on_another_sample(self, learner: Iterative, n: int, start: Floats) -> Floats | None:
        """The noise of minibatches shortens Adam's steps, so its path on the population would run far ahead."""
        schedule = learner.schedule
        if schedule.optimiser.has_response or schedule.steps_per_epoch(n) == 1 or not schedule.epochs.size:
            return None
        assert learner.seeds is not None
        paths = []
        for group in groups(np.arange(len(start)), n * (self.problem.width + 1)):
            seeds = learner.seeds[group]
            x, y = zip(*(self.problem.draw(np.random.default_rng(seed), n) for seed in seeds.tolist()), strict=True)
            samples = Samples(self.study.machine.prepare(np.array(x)), np.array(y))
            until_last_epoch = replace(learner, schedule=schedule._replace(t=schedule.epochs), seeds=seeds)
            paths.append(until_last_epoch.fit(samples, start[group])["theta"])
        return np.concatenate(paths)

    def _near_optimum(
        self, learner: Iterative, samples: Samples, start: Floats, theta: Floats, sizes: Integers
    ) -> Curves:
        measured = {name: np.empty(theta.shape[:-1]) for name in ("control", "true_control", "distance")}
        steps_per_epoch = learner.schedule.steps_per_epoch(samples.n)
        for members, column, engine, sample in learner.each(samples.for_training(learner.engines[-1])):
            size, d = sizes[column], engine.machine.d
            terms, starts = self._for_controls(size, engine.decay, steps_per_epoch), start[members, :, column, :d]
            found = controls(*terms, sample, starts, exact_moments=self._has_exact_moments)
            distance = np.linalg.norm(theta[members, :, column, :, :d] - self.optima[size].theta, axis=-1)
            for name, values in (found | {"distance": nonfinite_to_inf(distance)}).items():
                measured[name][members, :, column] = values
        return measured

    def _terms_of_controls(self, size: int, decay: float, steps_per_epoch: int) -> tuple[Expansion, NextOrder | None]:
        """With decay, training settles near the penalised error's minimiser, and not near θ*."""
        engine, theta = replace(self.learner.engines[size], decay=decay), np.array(self.optima[size].theta)
        theta = engine.minimise(self.population, theta[None], 200)[0][0] if decay else theta
        schedule = self.learner.schedule
        expansion = Expansion(
            engine, self.population, theta, Schedule(schedule.optimiser, schedule.t * steps_per_epoch)
        )
        is_plain = isinstance(schedule.optimiser, Descent) and not decay and steps_per_epoch == 1
        return expansion, self._next_order(expansion) if is_plain and not self.optima[size].broken else None

    def expansion(self, size: int) -> Expansion:
        theta_star = np.array(self.optima[size].theta)
        return Expansion(self.learner.engines[size], self.population, theta_star, self.learner.schedule)

    def _next_order(self, expansion: Expansion) -> NextOrder | None:
        """Only where training stays near θ*, or the error is quadratic everywhere, do these terms describe it."""
        start = self.study.local_start
        if not self._has_exact_moments or expansion.engine.machine.traced:
            return None
        x, y, weight = self._table_for_third_moments
        checkpoints, d = expansion.response.shape
        if (start or expansion.engine.is_quadratic) and is_affordable(d, checkpoints, len(y)):
            return NextOrder(expansion, x, y, weight, symmetric=start is not None and start.direction == "replicate")
        return None

    @cached_property
    def _table_for_third_moments(self) -> tuple[Floats, Floats, Floats]:
        """A rule for a quadratic loss need get only two moments right. The built-in noises are symmetric, too."""
        if not any(isinstance(part, Noise | Problem) for part in self.study.custom_parts):
            return self._table
        x, y, weight = self.problem.population(self.study.rule_needs()._replace(quadratic=False))
        return self.study.machine.prepare(x), y, weight


class IntervalOracle(Oracle):
    def __init__(self, study: Study, learner: ExactSearch, optima: Sequence[Optimum] | None) -> None:
        super().__init__(study, optima)
        problem: Any = study.problem
        self.learner, self.truth = learner, Truth(np.r_[0, problem.switches], problem.noise.rate)

    def _solve(self) -> list[Optimum]:
        broken = "A1: the 0-1 loss has no derivatives"
        return [
            Optimum(theta=theta.tolist(), error=error, curvature=(0, 0), far=0, broken=broken)
            for error, theta in zip(*self.learner.classes.best(self.truth), strict=True)
        ]

    def true_errors(self, theta: Floats, sizes: Integers) -> Curves:
        error = self.learner.only(sizes).each(theta, lambda _, classifier: self.truth.error(classifier))
        return {"true_error": error, "true_zero_one": error}

    def beside_sample(self, learner: Any, samples: Samples, start: Floats, curves: Curves, sizes: Integers) -> Curves:
        (x, y), error = samples.arrays(), curves["empirical_error"]
        gaps = [learner.classes.worst_gap(self.truth, x[r, :, 0], y[r]) for r in range(len(y))]
        return {"worst_gap": np.reshape(gaps, error.shape)}

"""Ways to fit every size of a family to a batch of samples.

Samples come as x (replicate, n, m) and y (replicate, n). Results are (replicate, start, size, t), and θ has a
last axis as long as the largest size, NaN beyond its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mcsel.base.arrays import Floats, Integers
from mcsel.models.points import Points
from mcsel.training.intervals import Intervals, labels_at
from mcsel.training.leave_one_out import leave_one_out, route_needed
from mcsel.training.objective import Objective
from mcsel.training.paths import NEWTON_STEPS, path, train
from mcsel.training.samples import batches

Measured = dict[str, Any]


class Learner(ABC):
    t: Floats

    @property
    @abstractmethod
    def sizes(self) -> list[int]: ...

    @abstractmethod
    def smallest(self, count: int) -> Self:
        """The learner of only the first sizes."""

    @abstractmethod
    def fit(self, x: Floats, y: Floats, start: Floats, *, theta_only: bool = False) -> Measured:
        """`theta`, `empirical_error`, `status` and, where it has a meaning, `complexity`.

        With `theta_only`, only `theta` is sure to be there, and `status` may miss what needs a Hessian to see.
        """

    @abstractmethod
    def error(self, x: Floats, y: Floats, theta: Floats) -> Floats:
        """The mean loss of each θ on its replicate's examples."""


@dataclass(frozen=True)
class Descent(Learner):
    objectives: Sequence[Objective]
    rate: float
    t: Floats
    newton_steps: int = NEWTON_STEPS

    @property
    def sizes(self) -> list[int]:
        return [objective.machine.d for objective in self.objectives]

    def smallest(self, count: int) -> Self:
        return replace(self, objectives=self.objectives[:count])

    def each(self, x: Floats, y: Floats, *, condense: bool) -> Iterator[tuple[Integers, int, Objective, Points]]:
        """Every group of replicates with every size. The largest machine's encoding serves all sizes."""
        for members, sample in batches(self.objectives[-1], x, y, condense=condense):
            for size, objective in enumerate(self.objectives):
                yield members, size, objective, sample

    def fit(self, x: Floats, y: Floats, start: Floats, *, theta_only: bool = False) -> Measured:
        shape = (*start.shape[:2], len(self.objectives), len(self.t))
        theta = np.full((*shape, self.sizes[-1]), np.nan)
        error, complexity, status = np.empty(shape), np.empty(shape), np.empty(shape, np.int8)
        for members, size, objective, sample in self.each(x, y, condense=True):
            d = objective.machine.d
            starts = start[members, :, size, :d]
            if theta_only and not objective.is_quadratic:
                for own in range(start.shape[1]):
                    found = path(objective, sample, starts[:, own], self.rate, self.t, self.newton_steps)
                    theta[members, own, size, :, :d], status[members, own, size] = found
                continue
            curves = train(objective, sample, starts, self.rate, self.t, self.newton_steps)
            wholes: list[np.ndarray] = [theta[..., :d], error, complexity, status]
            for whole, part in zip(wholes, curves, strict=True):
                whole[members, :, size] = part
        if theta_only:
            return {"theta": theta, "status": status}
        return {"theta": theta, "empirical_error": error, "complexity": complexity, "status": status}

    def fit_leaving_out(self, x: Floats, y: Floats, start: Floats) -> Measured:
        """`fit` with `theta_only`, and `loo_error` from the same descent."""
        if self.objectives[-1].is_quadratic:
            curves = self.fit(x, y, start, theta_only=True)
            return curves | {"loo_error": self.left_out_error(x, y, start, curves["theta"])}
        shape = (*start.shape[:2], len(self.objectives), len(self.t))
        theta, status, error = np.full((*shape, self.sizes[-1]), np.nan), np.empty(shape, np.int8), np.empty(shape)
        for members, size, objective, sample in self.each(x, y, condense=False):
            for which in range(start.shape[1]):
                run, d = (members, which, size), objective.machine.d
                route = route_needed(objective, sample, start[run][:, :d], self.rate, self.t)
                found, status[run] = path(
                    objective, sample, start[run][:, :d], self.rate, self.t, self.newton_steps, route
                )
                theta[members, which, size, :, :d] = found
                error[run] = leave_one_out(objective, sample, start[run][:, :d], found, self.rate, self.t, route)
        return {"theta": theta, "status": status, "loo_error": error}

    def _measure(
        self, x: Floats, y: Floats, theta: Floats, how: Callable[[Objective, Points, Floats], Floats]
    ) -> Floats:
        values = np.empty(theta.shape[:-1])
        for members, size, objective, sample in self.each(x, y, condense=False):
            values[members, :, size] = how(objective, sample, theta[members, :, size, :, : objective.machine.d])
        return values

    def error(self, x: Floats, y: Floats, theta: Floats) -> Floats:
        return self._measure(x, y, theta, Objective.error)

    def zero_one_error(self, x: Floats, y: Floats, theta: Floats) -> Floats:
        return self._measure(x, y, theta, Objective.zero_one_error)

    def left_out_error(self, x: Floats, y: Floats, start: Floats, theta: Floats) -> Floats:
        error = np.empty(theta.shape[:-1])
        for members, size, objective, sample in self.each(x, y, condense=False):
            for which in range(start.shape[1]):
                first, found = (values[members, which, size, ..., : objective.machine.d] for values in (start, theta))
                error[members, which, size] = leave_one_out(objective, sample, first, found, self.rate, self.t)
        return error


@dataclass(frozen=True)
class ExactSearch(Learner):
    """Interval classifiers, which need no start and have only the limit."""

    classes: Intervals

    @property
    def t(self) -> Floats:  # type: ignore[override]
        return np.array([np.inf])

    @property
    def sizes(self) -> list[int]:
        return (self.classes.limits + 1).tolist()

    def smallest(self, count: int) -> Self:
        return replace(self, classes=replace(self.classes, limits=self.classes.limits[:count]))

    def fit(self, x: Floats, y: Floats, start: Floats, *, theta_only: bool = False) -> Measured:
        shape = (len(y), 1, len(self.sizes), 1)
        theta, error = np.full((*shape, self.sizes[-1]), np.nan), np.empty(shape)
        for r in range(len(y)):
            error[r, 0, :, 0], classifiers = self.classes.fit(x[r, :, 0], y[r])
            for size, classifier in enumerate(classifiers):
                theta[r, 0, size, 0, : len(classifier)] = classifier
        return {"theta": theta, "empirical_error": error, "status": np.zeros(shape, np.int8)}

    def each(self, theta: Floats, how: Callable[[int, Floats], Any]) -> Floats:
        """`how(replicate, classifier)` for every classifier in `theta`."""
        values = [[how(r, own[0, size, 0, :d]) for size, d in enumerate(self.sizes)] for r, own in enumerate(theta)]
        return np.reshape(values, theta.shape[:-1])

    def error(self, x: Floats, y: Floats, theta: Floats) -> Floats:
        return self.each(theta, lambda r, classifier: np.mean(labels_at(classifier, x[r, :, 0]) != y[r]))

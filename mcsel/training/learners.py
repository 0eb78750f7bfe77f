"""Ways to fit every size of a family to a batch of samples.

Samples come as x (replicate, n, m) and y (replicate, n). Results are (replicate, start, size, t), and θ has a
last axis as long as the largest size, NaN beyond each size's d. Starts are laid out like θ, but with no t.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mcsel.base.arrays import Floats, Integers
from mcsel.base.variables import variable
from mcsel.models.points import Points
from mcsel.training.closed_form import train_in_closed_form
from mcsel.training.engines import Engine
from mcsel.training.intervals import Intervals, labels_at
from mcsel.training.leave_one_out import left_out_in_closed_form
from mcsel.training.paths import train_by_steps
from mcsel.training.samples import Members, batches
from mcsel.training.schedule import Curves, Schedule


class Learner(ABC):
    @property
    @abstractmethod
    def sizes(self) -> list[int]: ...

    @abstractmethod
    def only(self, positions: Integers) -> Self:
        """The learner of only these sizes."""

    @abstractmethod
    def fit(self, x: Floats, y: Floats, start: Floats, wanted: Collection[str] = ()) -> Curves:
        """`theta`, `empirical_error`, `status`, and those it knows of the `wanted` variables.

        Without `complexity` no Hessian is needed, and `status` may miss what it takes one to see.
        """

    @abstractmethod
    def error(self, x: Floats, y: Floats, theta: Floats) -> Floats:
        """The mean loss of each θ on its replicate's examples."""


@dataclass(frozen=True)
class Iterative(Learner):
    """Smooth machines, trained by an optimiser."""

    engines: Sequence[Engine]  # one for each size
    schedule: Schedule

    @property
    def sizes(self) -> list[int]:
        return [engine.machine.d for engine in self.engines]

    def only(self, positions: Integers) -> Self:
        return replace(self, engines=[self.engines[size] for size in positions])

    def each(self, x: Floats, y: Floats, *, condense: bool) -> Iterator[tuple[Members, int, Engine, Points]]:
        """Every group of replicates with every size. The largest machine's encoding serves all sizes."""
        for members, sample in batches(self.engines[-1], x, y, condense=condense):
            for size, engine in enumerate(self.engines):
                yield members, size, engine, sample

    def fit(self, x: Floats, y: Floats, start: Floats, wanted: Collection[str] = ()) -> Curves:
        schedule, leaves_out = self.schedule, "loo_error" in wanted
        closed_form = schedule.optimiser.allows_closed_form and all(engine.is_quadratic for engine in self.engines)
        # Leaving out needs the examples themselves. The closed form does that afterwards, and can still condense.
        condense = schedule.optimiser.allows_condensing and (closed_form or not leaves_out)
        shape = (*start.shape[:2], len(self.engines), len(schedule.t))
        names = ["empirical_error", "status", *(name for name in ("complexity", "loo_error") if name in wanted)]
        theta = np.full((*shape, self.sizes[-1]), np.nan)
        curves: Curves = {name: np.empty(shape, variable(name).dtype) for name in names}

        for members, size, engine, sample in self.each(x, y, condense=condense):
            starts = start[members, :, size, : engine.machine.d]
            if closed_form:
                found = train_in_closed_form(engine, sample, starts, schedule)
            else:
                found = _stacked(train_by_steps(engine, sample, one, schedule, wanted) for one in starts.swapaxes(0, 1))
            theta[members, :, size, :, : engine.machine.d] = found["theta"]
            for name in curves.keys() & found.keys():
                curves[name][members, :, size] = found[name]

        for members, size, engine, sample in self.each(x, y, condense=False) if closed_form and leaves_out else ():
            for which in range(start.shape[1]):
                begin, path = (values[members, which, size, ..., : engine.machine.d] for values in (start, theta))
                curves["loo_error"][members, which, size] = left_out_in_closed_form(
                    engine, sample, begin, path, schedule
                )
        if "empirical_zero_one" in wanted:
            curves["empirical_zero_one"] = self.error(x, y, theta, zero_one=True)
        return {"theta": theta} | curves

    def error(self, x: Floats, y: Floats, theta: Floats, *, zero_one: bool = False) -> Floats:
        values = np.empty(theta.shape[:-1])
        for members, size, engine, sample in self.each(x, y, condense=False):
            measure = engine.zero_one_error if zero_one else engine.error
            values[members, :, size] = measure(sample, theta[members, :, size, :, : engine.machine.d])
        return values


def _stacked(by_start: Iterable[Curves]) -> Curves:
    runs = list(by_start)
    return {name: np.stack([run[name] for run in runs], axis=1) for name in runs[0]}


@dataclass(frozen=True)
class ExactSearch(Learner):
    """Interval classifiers, which need no start and have only the limit."""

    classes: Intervals

    @property
    def sizes(self) -> list[int]:
        return (self.classes.limits + 1).tolist()

    def only(self, positions: Integers) -> Self:
        return replace(self, classes=replace(self.classes, limits=self.classes.limits[positions]))

    def fit(self, x: Floats, y: Floats, start: Floats, wanted: Collection[str] = ()) -> Curves:
        shape = (len(y), 1, len(self.sizes), 1)
        theta, error = np.full((*shape, self.sizes[-1]), np.nan), np.empty(shape)
        for r in range(len(y)):
            error[r, 0, :, 0], classifiers = self.classes.fit(x[r, :, 0], y[r])
            for size, classifier in enumerate(classifiers):
                theta[r, 0, size, 0, : len(classifier)] = classifier
        status = np.zeros(shape, np.int8)
        return {"theta": theta, "empirical_error": error, "empirical_zero_one": error, "status": status}

    def each(self, theta: Floats, measure: Callable[[int, Floats], Any]) -> Floats:
        """`measure(replicate, classifier)` for every classifier in `theta`."""
        values = [
            [measure(r, theta[r, 0, size, 0, :d]) for size, d in enumerate(self.sizes)] for r in range(len(theta))
        ]
        return np.reshape(values, theta.shape[:-1])

    def error(self, x: Floats, y: Floats, theta: Floats) -> Floats:
        return self.each(theta, lambda r, classifier: np.mean(labels_at(classifier, x[r, :, 0]) != y[r]))

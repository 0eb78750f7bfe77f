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
from mcsel.training.path_complexity import at_the_limit, closed_form_probe, probed
from mcsel.training.paths import train_by_steps
from mcsel.training.samples import Members, batches
from mcsel.training.schedule import LARGEST_HESSIAN, Curves, Schedule


class Learner(ABC):
    @property
    @abstractmethod
    def sizes(self) -> list[int]: ...

    @abstractmethod
    def only(self, positions: Integers) -> Self:
        """The learner of only these sizes."""

    def for_run(self, decay: float, seeds: Integers | None) -> Self:
        """With this weight decay, and a seed for each replicate's minibatches and probes."""
        return self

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
    seeds: Integers | None = None

    def for_run(self, decay: float, seeds: Integers | None) -> Self:
        engines = [engine if engine.decay == decay else replace(engine, decay=decay) for engine in self.engines]
        return replace(self, engines=engines, seeds=seeds)

    def has_closed_form(self, n: int) -> bool:
        schedule, is_quadratic = self.schedule, all(engine.is_quadratic for engine in self.engines)
        return (
            schedule.optimiser.allows_closed_form
            and is_quadratic
            and schedule.steps_per_epoch(n) == 1
            and self.sizes[-1] <= LARGEST_HESSIAN
        )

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
        schedule, n, closed_form = self.schedule, y.shape[1], self.has_closed_form(y.shape[1])
        seeds = np.zeros(len(y), np.uint64) if self.seeds is None else self.seeds
        # These need the examples themselves. The closed form finds them afterwards, and can still condense.
        by_example = [name for name in ("loo_error", "path_complexity") if name in wanted]
        condense = schedule.optimiser.allows_condensing and schedule.steps_per_epoch(n) == 1
        shape = (*start.shape[:2], len(self.engines), len(schedule.t))
        names = ["empirical_error", "status", *["complexity"] * ("complexity" in wanted), *by_example]
        theta = np.full((*shape, self.sizes[-1]), np.nan)
        curves: Curves = {name: np.empty(shape, variable(name).dtype) for name in names}

        for members, size, engine, sample in self.each(x, y, condense=condense and (closed_form or not by_example)):
            starts = start[members, :, size, : engine.machine.d]
            if closed_form:
                found = train_in_closed_form(engine, sample, starts, schedule)
            else:
                runs = starts.swapaxes(0, 1)
                found = _stacked(train_by_steps(engine, sample, one, schedule, wanted, seeds[members]) for one in runs)
            theta[members, :, size, :, : engine.machine.d] = found["theta"]
            for name in curves.keys() & found.keys():
                curves[name][members, :, size, : found[name].shape[-1]] = found[name]

        for members, size, engine, sample in self.each(x, y, condense=False) if closed_form and by_example else ():
            for which in range(start.shape[1]):
                begin, path = (values[members, which, size, ..., : engine.machine.d] for values in (start, theta))
                if "loo_error" in wanted:
                    curves["loo_error"][members, which, size] = left_out_in_closed_form(
                        engine, sample, begin, path, schedule
                    )
                if "path_complexity" in wanted and (count := len(schedule.epochs)):
                    probe = closed_form_probe(engine, sample, begin, schedule)
                    curves["path_complexity"][members, which, size, :count] = probed(
                        engine, sample, schedule, seeds[members], probe
                    )[1]
        if "path_complexity" in wanted and schedule.has_limit:
            curves["path_complexity"][..., -1] = at_the_limit(curves["complexity"][..., -1], n)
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

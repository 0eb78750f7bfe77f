"""Ways to fit every size of a family to a batch of samples.

Samples come as x (replicate, n, m) and y (replicate, n). Results are (replicate, start, size, t), and θ has a
last axis as long as the largest size, NaN beyond each size's d. Starts are laid out like θ, but with no t.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from mcsel.base.arrays import Floats, Integers
from mcsel.base.variables import variable
from mcsel.models.points import Points
from mcsel.training.closed_form import train_in_closed_form
from mcsel.training.engines import Engine
from mcsel.training.intervals import Intervals, labels_at
from mcsel.training.leave_one_out import left_out_in_closed_form
from mcsel.training.nested import cross_validate, fit_limits
from mcsel.training.path_complexity import at_the_limit, closed_form_probe, probed
from mcsel.training.paths import train_by_steps
from mcsel.training.samples import Condenser, Members, batches, groups
from mcsel.training.schedule import LARGEST_HESSIAN, Curves, Schedule

# Numbers in the Hessians of one replicate's folds, which are held together.
MOST_FOLD_VALUES = 2**23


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

    def cross_validate(self, x: Floats, y: Floats, start: Floats, folds: Sequence[slice]) -> Floats:
        """The mean loss of each fold's examples, after training on the others."""
        errors = (
            y[0, out].size
            / y.shape[1]
            * self.error(x[:, out], y[:, out], self.fit(np.delete(x, out, 1), np.delete(y, out, 1), start)["theta"])
            for out in folds
        )
        return reduce(np.add, errors)


@dataclass(frozen=True)
class Iterative(Learner):
    """Smooth machines, trained by an optimiser."""

    engines: Sequence[Engine]  # one for each size
    schedule: Schedule
    seeds: Integers | None = None
    condenser: Condenser | None = field(default=None, compare=False)

    def for_run(self, decay: float, seeds: Integers | None) -> Self:
        engines = [engine if engine.decay == decay else replace(engine, decay=decay) for engine in self.engines]
        return replace(self, engines=engines, seeds=seeds, condenser=Condenser())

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
        for members, sample in self._batches(x, y, condense):
            for size, engine in enumerate(self.engines):
                yield members, size, engine, sample

    def _batches(self, x: Floats, y: Floats, condense: bool) -> Iterator[tuple[Members, Points]]:
        return batches(self.engines[-1], x, y, (self.condenser or Condenser()) if condense else None)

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

        is_nested = closed_form and not schedule.epochs.size and not self.engines[-1].decay and self.sizes[-1] < n
        for members, sample in self._batches(x, y, condense and (closed_form or not by_example)):
            if is_nested:
                limits, is_sound = fit_limits(self.engines[-1], self.sizes, sample)
                theta[members] = limits["theta"][:, None, :, None]
                for name in curves.keys() & limits.keys():
                    curves[name][members] = limits[name][:, None, :, None]
                if is_sound.all():
                    continue
                members, sample = np.arange(len(y))[members][~is_sound], sample.take(~is_sound)
            for size, engine in enumerate(self.engines):
                starts = start[members, :, size, : engine.machine.d]
                if closed_form:
                    found = train_in_closed_form(engine, sample, starts, schedule)
                else:
                    runs = starts.swapaxes(0, 1)
                    found = _stacked(
                        train_by_steps(engine, sample, one, schedule, wanted, seeds[members]) for one in runs
                    )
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

    def cross_validate(self, x: Floats, y: Floats, start: Floats, folds: Sequence[slice]) -> Floats:
        largest, n, d = self.engines[-1], y.shape[1], self.sizes[-1]
        fewest = n - max(y[0, out].size for out in folds)
        if not (self.has_closed_form(n) and d < fewest and len(folds) * d * d <= MOST_FOLD_VALUES):
            return super().cross_validate(x, y, start, folds)
        error, is_sound = np.empty((*start.shape[:3], len(self.schedule.t))), np.empty(len(y), bool)
        for group in groups(np.arange(len(y)), d * (n + len(folds) * (d + 16) + error[0].size)):
            parts = [largest.machine.points(x[group, out], y[group, out]) for out in folds]
            error[group], is_sound[group] = cross_validate(largest, self.sizes, parts, start[group], self.schedule)
        if not is_sound.all():
            error[~is_sound] = super().cross_validate(x[~is_sound], y[~is_sound], start[~is_sound], folds)
        return error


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

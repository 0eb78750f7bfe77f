"""Ways to fit every size of a family to a batch of samples.

Results are (replicate, start, size, t), and θ has a last axis as long as the largest size, NaN beyond each size's d.
Starts are laid out like θ, but with no t.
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
from mcsel.training.nested import cross_validate, fit_limits
from mcsel.training.path_complexity import at_the_limit, closed_form_probe, probed
from mcsel.training.paths import train_by_steps
from mcsel.training.samples import Batches, Members, Samples, groups
from mcsel.training.schedule import LARGEST_HESSIAN, Curves, Schedule

# Numbers in the Hessians of one replicate's folds, which are held together.
MOST_FOLD_VALUES = 2**23
# These variables need the examples themselves.
BY_EXAMPLE = ("loo_error", "path_complexity")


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
    def fit(self, samples: Samples, start: Floats, wanted: Collection[str] = ()) -> Curves:
        """`theta`, `empirical_error`, `status`, and those it knows of the `wanted` variables.

        Without `complexity` no Hessian is needed, and `status` may miss what it takes one to see.
        """

    @abstractmethod
    def error(self, samples: Samples, theta: Floats) -> Floats:
        """The mean loss of each θ on its replicate's examples."""

    def cross_validate(self, samples: Samples, start: Floats, folds: Sequence[slice]) -> Floats:
        """The mean loss of each fold's examples, after training on the others."""
        error, examples = np.zeros(()), np.arange(samples.n)
        for out in folds:
            left_out, others = samples.part(examples=out), samples.part(examples=np.delete(examples, out))
            error = error + left_out.n / samples.n * self.error(left_out, self.fit(others, start)["theta"])
        return error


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

    def each(self, batches: Batches) -> Iterator[tuple[Members, int, Engine, Points]]:
        """Every group of replicates with every size. The largest machine's encoding serves all sizes."""
        for members, sample in batches:
            for size, engine in enumerate(self.engines):
                yield members, size, engine, sample

    def fit(self, samples: Samples, start: Floats, wanted: Collection[str] = ()) -> Curves:
        schedule, largest = self.schedule, self.engines[-1]
        by_example = [name for name in BY_EXAMPLE if name in wanted]
        names = ["empirical_error", "status", *["complexity"] * ("complexity" in wanted), *by_example]
        shape = (*start.shape[:2], len(self.engines), len(schedule.t))
        curves: Curves = {"theta": np.full((*shape, self.sizes[-1]), np.nan)}
        curves |= {name: np.empty(shape, variable(name).dtype) for name in names}
        may_condense = schedule.optimiser.allows_condensing and schedule.steps_per_epoch(samples.n) == 1

        if self.has_closed_form(samples.n):
            self._solve(samples.for_training(largest) if may_condense else samples.whole(largest), start, curves)
            if by_example:
                self._measure_examples(samples, start, curves)
        else:
            batches = samples.for_training(largest) if may_condense and not by_example else samples.whole(largest)
            self._step(batches, start, wanted, curves)
        if "path_complexity" in wanted and schedule.has_limit:
            curves["path_complexity"][..., -1] = at_the_limit(curves["complexity"][..., -1], samples.n)
        if "empirical_zero_one" in wanted:
            curves["empirical_zero_one"] = self.error(samples, curves["theta"], zero_one=True)
        return curves

    def _seeds(self, start: Floats) -> Integers:
        return np.zeros(len(start), np.uint64) if self.seeds is None else self.seeds

    def _step(self, batches: Batches, start: Floats, wanted: Collection[str], curves: Curves) -> None:
        for members, size, engine, sample in self.each(batches):
            starts, seeds = start[members, :, size, : engine.machine.d], self._seeds(start)[members]
            runs = (train_by_steps(engine, sample, one, self.schedule, wanted, seeds) for one in starts.swapaxes(0, 1))
            _enter(_stacked(runs), members, size, curves)

    def _solve(self, batches: Batches, start: Floats, curves: Curves) -> None:
        for members, size, engine, sample in self.each(self._after_nested_limits(batches, curves)):
            starts = start[members, :, size, : engine.machine.d]
            _enter(train_in_closed_form(engine, sample, starts, self.schedule), members, size, curves)

    def _after_nested_limits(self, batches: Batches, curves: Curves) -> Batches:
        """Where only the limit is asked for, one factor gives every size. Yields the replicates that are left."""
        largest = self.engines[-1]
        for members, sample in batches:
            if self.schedule.epochs.size or largest.decay or largest.machine.d >= sample.n:
                yield members, sample
                continue
            limits, is_sound = fit_limits(largest, self.sizes, sample)
            for name in curves.keys() & limits.keys():
                curves[name][members] = limits[name][:, None, :, None]
            if not is_sound.all():
                yield np.arange(len(curves["theta"]))[members][~is_sound], sample.take(~is_sound)

    def _measure_examples(self, samples: Samples, start: Floats, curves: Curves) -> None:
        """After the closed form, which may have been given a condensed sample."""
        schedule, epochs = self.schedule, len(self.schedule.epochs)
        for members, size, engine, sample in self.each(samples.whole(self.engines[-1])):
            for which in range(start.shape[1]):
                place, d = (members, which, size), engine.machine.d
                begin, path = start[place][..., :d], curves["theta"][place][..., :d]
                if "loo_error" in curves:
                    curves["loo_error"][place] = left_out_in_closed_form(engine, sample, begin, path, schedule)
                if "path_complexity" in curves and epochs:
                    probe, seeds = closed_form_probe(engine, sample, begin, schedule), self._seeds(start)[members]
                    curves["path_complexity"][*place, :epochs] = probed(engine, sample, schedule, seeds, probe)[1]

    def error(self, samples: Samples, theta: Floats, *, zero_one: bool = False) -> Floats:
        values = np.empty(theta.shape[:-1])
        for members, size, engine, sample in self.each(samples.for_means(self.engines[-1])):
            measure = engine.zero_one_error if zero_one else engine.error
            values[members, :, size] = measure(sample, theta[members, :, size, :, : engine.machine.d])
        return values

    def cross_validate(self, samples: Samples, start: Floats, folds: Sequence[slice]) -> Floats:
        largest, n, d = self.engines[-1], samples.n, self.sizes[-1]
        fewest = n - max(len(range(n)[out]) for out in folds)
        if not (self.has_closed_form(n) and d < fewest and len(folds) * d * d <= MOST_FOLD_VALUES):
            return super().cross_validate(samples, start, folds)
        error, is_sound = np.empty((*start.shape[:3], len(self.schedule.t))), np.empty(len(start), bool)
        left_out = [samples.part(examples=out) for out in folds]
        for group in groups(
            np.arange(len(start)), n * max(d, samples.width) + d * (len(folds) * (d + 16) + error[0].size)
        ):
            parts = [each.merged(largest.machine, group) for each in left_out]
            error[group], is_sound[group] = cross_validate(largest, self.sizes, parts, start[group], self.schedule)
        if (others := np.flatnonzero(~is_sound)).size:
            error[others] = super().cross_validate(samples.part(others), start[others], folds)
        return error


def _enter(found: Curves, members: Members, size: int, curves: Curves) -> None:
    for name in curves.keys() & found.keys():
        curves[name][members, :, size, ..., : found[name].shape[-1]] = found[name]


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

    def fit(self, samples: Samples, start: Floats, wanted: Collection[str] = ()) -> Curves:
        (x, y), shape = samples.arrays(), (samples.replicates, 1, len(self.sizes), 1)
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

    def error(self, samples: Samples, theta: Floats) -> Floats:
        x, y = samples.arrays()
        return self.each(theta, lambda r, classifier: np.mean(labels_at(classifier, x[r, :, 0]) != y[r]))

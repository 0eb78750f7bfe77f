"""A training run with its measurements: the one routine behind studies, `mcsel.trace` and the estimators.

Examples are independent, so splits go by position.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.training.schedule import Curves

if TYPE_CHECKING:  # Checking a study file needs no kernels.
    from mcsel.training.learners import Learner
    from mcsel.training.samples import Samples


class Measurement(ABC):
    """Curves that a criterion needs, beyond E_n and C."""

    @property
    def prefix(self) -> str:
        """Starts the names of its variables, and tells its settings apart."""
        return ""

    @property
    @abstractmethod
    def variables(self) -> list[str]:
        """The names of its curves."""

    @property
    def refits(self) -> int:
        """How many more training runs it takes."""
        return 0

    def refit(self, learner: "Learner", samples: "Samples", start: Floats) -> Curves:
        """Those of its curves that take further training. Machines that it trains come back as `theta`."""
        return {}

    def fits(self, n: int) -> bool:
        """Whether n examples are enough for it."""
        return True


@dataclass(frozen=True)
class LeaveOneOut(Measurement):
    variables = ["loo_error"]  # noqa: RUF012


@dataclass(frozen=True)
class Probes(Measurement):
    variables = ["path_complexity"]  # noqa: RUF012


@dataclass(frozen=True)
class Folds(Measurement):
    folds: int

    @property
    def prefix(self) -> str:
        return f"folds{self.folds}_"

    variables = ["cv_error"]  # noqa: RUF012

    @property
    def refits(self) -> int:
        return self.folds

    def fits(self, n: int) -> bool:
        return n >= self.folds

    def refit(self, learner: "Learner", samples: "Samples", start: Floats) -> Curves:
        ends = -(-np.arange(self.folds + 1) * samples.n // self.folds)
        return {"cv_error": learner.cross_validate(samples, start, list(map(slice, ends[:-1], ends[1:])))}


@dataclass(frozen=True)
class Split(Measurement):
    validation: float
    test: float
    refits = 1

    @property
    def prefix(self) -> str:
        return f"split{100 * self.validation:.10g}x{100 * self.test:.10g}_".replace(".", "p").replace("-", "m")

    @property
    def variables(self) -> list[str]:
        return ["theta", "validation_error", *(["test_error"] if self.test else [])]

    def _ends(self, n: int) -> tuple[int, int]:
        tested = max(1, round(self.test * n)) if self.test else 0
        return n - tested - max(1, round(self.validation * n)), n - tested

    def fits(self, n: int) -> bool:
        return self._ends(n)[0] > 0

    def refit(self, learner: "Learner", samples: "Samples", start: Floats) -> Curves:
        trained, validated = self._ends(samples.n)
        partial = learner.fit(samples.part(examples=slice(trained)), start)["theta"]
        parts = dict(zip(self.variables[1:], (slice(trained, validated), slice(validated, None)), strict=False))
        return {"theta": partial} | {
            name: learner.error(samples.part(examples=rows), partial) for name, rows in parts.items()
        }


def train_and_measure(
    learner: "Learner", samples: "Samples", start: Floats, wanted: Sequence[str], measurements: Sequence[Measurement]
) -> Curves:
    """The curves of training on the whole of each sample, with the `wanted` ones, and every measurement's."""
    curves = learner.fit(samples, start, {*wanted, *(name for each in measurements for name in each.variables)})
    for measurement in measurements:
        curves |= {
            measurement.prefix + name: values for name, values in measurement.refit(learner, samples, start).items()
        }
    return curves

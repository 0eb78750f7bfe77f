"""Curves that some criteria need beyond E_n and C. Examples are independent, so splits go by position."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mcsel.base.arrays import Floats

if TYPE_CHECKING:
    from mcsel.training.learners import Measured


class Measurement(ABC):
    @property
    def prefix(self) -> str:
        """Starts the names of its variables, and tells its settings apart."""
        return ""

    @property
    @abstractmethod
    def variables(self) -> list[str]:
        """The names of what `take` returns."""

    @abstractmethod
    def take(self, learner: Any, x: Floats, y: Floats, start: Floats, theta: Floats) -> "Measured":
        """Its curves, given the θ trained on all of D_n. Machines that it trains itself come back as `theta`."""

    def fits(self, n: int) -> bool:
        """Whether n examples are enough for it."""
        return True


@dataclass(frozen=True)
class LeaveOneOut(Measurement):
    @property
    def variables(self) -> list[str]:
        return ["loo_error"]

    def take(self, learner: Any, x: Floats, y: Floats, start: Floats, theta: Floats) -> "Measured":
        return {"loo_error": learner.left_out_error(x, y, start, theta)}


@dataclass(frozen=True)
class Folds(Measurement):
    folds: int

    @property
    def prefix(self) -> str:
        return f"folds{self.folds}_"

    @property
    def variables(self) -> list[str]:
        return ["cv_error"]

    def fits(self, n: int) -> bool:
        return n >= self.folds

    def take(self, learner: Any, x: Floats, y: Floats, start: Floats, theta: Floats) -> "Measured":
        n, error = y.shape[1], 0.0
        for fold in range(self.folds):
            out = np.arange(n) * self.folds // n == fold
            partial = learner.fit(x[:, ~out], y[:, ~out], start, theta_only=True)["theta"]
            error += out.mean() * learner.error(x[:, out], y[:, out], partial)
        return {"cv_error": error}


@dataclass(frozen=True)
class Split(Measurement):
    validation: float
    test: float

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

    def take(self, learner: Any, x: Floats, y: Floats, start: Floats, theta: Floats) -> "Measured":
        trained, validated = self._ends(y.shape[1])
        partial = learner.fit(x[:, :trained], y[:, :trained], start, theta_only=True)["theta"]
        parts = dict(zip(self.variables[1:], (slice(trained, validated), slice(validated, None)), strict=False))
        return {"theta": partial} | {name: learner.error(x[:, own], y[:, own], partial) for name, own in parts.items()}

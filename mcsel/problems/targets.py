"""The signals that studies can name."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from mcsel.base.arrays import Floats
from mcsel.base.kinds import AnyKind
from mcsel.base.settings import Grid, NonNegative, Number, Positive, Several
from mcsel.models.machines import Linear, Machine, Polynomial
from mcsel.models.outputs import OUTPUTS
from mcsel.problems.base import RuleNeeds
from mcsel.problems.coefficients import Coefficients
from mcsel.problems.generated import SignalProblem
from mcsel.problems.inputs import GaussianInputs
from mcsel.problems.noise import AdditiveNoise

Inside = Annotated[Number, Field(gt=-1, lt=1)]


class Taught(SignalProblem):
    """The signal is a machine's."""

    @property
    @abstractmethod
    def teacher(self) -> tuple[Machine, Floats]: ...

    def signal(self, x: Floats) -> Floats:
        machine, theta = self.teacher
        return machine.score(theta, x) * OUTPUTS[machine.output].log_odds if self.labelled else machine(theta, x)


class PolynomialProblem(Taught):
    """A polynomial of one input."""

    kind: Literal["polynomial"] = "polynomial"
    coefficients: Several[Number]
    """On the orthonormal Legendre polynomials, from the constant up."""

    @property
    def teacher(self) -> tuple[Machine, Floats]:
        return Polynomial(len(self.coefficients)), np.array(self.coefficients)


def _listed_or_by_rule(value: Any) -> str:
    return "[rule]" if isinstance(value, dict | Coefficients) else "[listed]"


class LinearProblem(Taught):
    """An affine function of the inputs."""

    kind: Literal["linear"] = "linear"
    coefficients: Annotated[
        Annotated[Several[Number], Field(min_length=2), Tag("[listed]")]
        | Annotated[Coefficients, AnyKind(Coefficients), Tag("[rule]")],
        Discriminator(_listed_or_by_rule),
    ]
    """The constant, then one for each input; an input whose coefficient is 0 is irrelevant. Or a rule for them."""
    snr: NonNegative | None = None
    """Scales the inputs' coefficients, so that the signal's variance is this many times the noise's."""

    @model_validator(mode="after")
    def _can_be_scaled(self) -> Self:
        if self.snr is not None and not (isinstance(self.noise, AdditiveNoise) and self.noise.sd):
            raise ValueError("snr needs additive noise, with an `sd` above 0")
        if self.snr and not self._given[1:].any():
            raise ValueError("snr needs an input whose coefficient is not 0")
        return self

    @property
    def _given(self) -> Floats:
        return self.coefficients.listed if isinstance(self.coefficients, Coefficients) else np.array(self.coefficients)

    @property
    def width(self) -> int:
        return self.coefficients.inputs if isinstance(self.coefficients, Coefficients) else len(self.coefficients) - 1

    @cached_property
    def teacher(self) -> tuple[Machine, Floats]:
        theta = self._given
        if self.snr is not None and isinstance(self.noise, AdditiveNoise):
            theta[1:] *= self.snr and self.noise.sd * np.sqrt(self.snr / self.x.variance_of(theta[1:]))
        return Linear(len(theta)), theta

    def signal(self, x: Floats) -> Floats:
        return super().signal(np.c_[np.ones(len(x)), x])

    def needs_only_covariance(self, needs: RuleNeeds) -> bool:
        is_gaussian = isinstance(self.x, GaussianInputs) and not self.points
        return is_gaussian and needs.least_squares and self.noise_variance is not None


class Sine(SignalProblem):
    """sin(π · frequency · x): smooth, and in no finite machine."""

    kind: Literal["sine"] = "sine"
    frequency: Annotated[Positive, Field(le=16)] = 1.0
    """Periods over [−1, 1]."""

    beyond_machines = True

    def signal(self, x: Floats) -> Floats:
        return np.sin(np.pi * self.frequency * x[:, 0])


class _Broken(SignalProblem):
    at: Inside = 0.3
    """Where it breaks."""

    beyond_machines = True

    @property
    def breaks(self) -> list[float]:
        return [self.at]


class Kink(_Broken):
    """2 |x − at|: continuous, and in no finite machine."""

    kind: Literal["kink"] = "kink"

    def signal(self, x: Floats) -> Floats:
        return 2 * np.abs(x[:, 0] - self.at)


class Jump(_Broken):
    """−½ up to `at`, then ½."""

    kind: Literal["jump"] = "jump"

    def signal(self, x: Floats) -> Floats:
        return np.where(x[:, 0] > self.at, 0.5, -0.5)


class IntervalsProblem(SignalProblem):
    """A signal that starts at −1 and changes sign at each switch. With `flip` noise, binary labels on an interval."""

    kind: Literal["intervals"] = "intervals"
    switches: Grid[Inside]
    """Where the sign changes."""

    @property
    def breaks(self) -> list[float]:
        return self.switches

    def signal(self, x: Floats) -> Floats:
        return np.searchsorted(self.switches, x[:, 0], side="right") % 2 * 2.0 - 1

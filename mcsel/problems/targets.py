"""The signals that studies can name."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mcsel.base.arrays import Floats
from mcsel.base.settings import Count, Grid, Number, Positive, Several
from mcsel.models.machines import Linear, Machine, Network, Polynomial
from mcsel.models.outputs import OUTPUTS, OutputName
from mcsel.problems.generated import SignalProblem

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
    """A polynomial of one input, uniform on [−1, 1]."""

    kind: Literal["polynomial"] = "polynomial"
    coefficients: Several[Number]
    """On the orthonormal Legendre polynomials, from the constant up."""

    @property
    def teacher(self) -> tuple[Machine, Floats]:
        return Polynomial(len(self.coefficients)), np.array(self.coefficients)


class LinearProblem(Taught):
    """An affine function of inputs that are uniform on a cube."""

    kind: Literal["linear"] = "linear"
    coefficients: Annotated[Several[Number], Field(min_length=2)]
    """The constant, then one for each input; an input whose coefficient is 0 is irrelevant."""

    @property
    def width(self) -> int:
        return len(self.coefficients) - 1

    @property
    def teacher(self) -> tuple[Machine, Floats]:
        return Linear(len(self.coefficients)), np.array(self.coefficients)

    def signal(self, x: Floats) -> Floats:
        return super().signal(np.c_[np.ones(len(x)), x])


class NetworkProblem(Taught):
    """The paper's network, on inputs that are uniform on a cube."""

    kind: Literal["network"] = "network"
    inputs: Annotated[Count, Field(le=1000)]
    """The number of inputs."""
    output: OutputName = "tanh"
    """The output function."""
    theta: Several[Number]
    """Each unit's input weights, bias and output weight; then the output bias."""

    @model_validator(mode="after")
    def _whole_units(self) -> Self:
        if len(self.theta) % (self.inputs + 2) != 1 or len(self.theta) == 1:
            raise ValueError(
                f"theta has {len(self.theta)} values, but needs {self.inputs + 2} for each unit and one more"
            )
        return self

    @property
    def width(self) -> int:
        return self.inputs

    @property
    def teacher(self) -> tuple[Machine, Floats]:
        return Network(self.inputs, len(self.theta) // (self.inputs + 2), self.output), np.array(self.theta)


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

"""Long vectors of coefficients, described by a rule."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mcsel.base.arrays import Floats
from mcsel.base.settings import Count, NonNegative, Number, Part

MOST_INPUTS = 2048


class Coefficients(Part):
    inputs: Annotated[Count, Field(le=MOST_INPUTS)]
    """The number of inputs."""
    value: Number = 1.0
    """The first input's coefficient."""
    constant: Number = 0.0
    """The constant term."""

    @abstractmethod
    def shape(self, position: Floats) -> Floats:
        """The coefficients of the inputs numbered 1, 2, …, as shares of the first."""

    @property
    def listed(self) -> Floats:
        return np.r_[self.constant, self.value * self.shape(np.arange(1.0, self.inputs + 1))]


class Sparse(Coefficients):
    """The first few inputs matter equally, and the others not at all."""

    kind: Literal["sparse"] = "sparse"
    nonzero: Count
    """How many matter."""

    @model_validator(mode="after")
    def _among_the_inputs(self) -> Self:
        if self.nonzero > self.inputs:
            raise ValueError(f"nonzero is {self.nonzero}, but there are only {self.inputs} inputs")
        return self

    def shape(self, position: Floats) -> Floats:
        return (position <= self.nonzero).astype(float)


class Decaying(Coefficients):
    """Input k has the coefficient value · k^−power · ratio^(k − 1)."""

    kind: Literal["decaying"] = "decaying"
    power: NonNegative = 1.0
    """For decay as a power of k. With 0, all are equal."""
    ratio: Annotated[Number, Field(ge=-1, le=1)] = 1.0
    """For geometric decay; give `power: 0` to have that alone."""

    def shape(self, position: Floats) -> Floats:
        return position**-self.power * self.ratio ** (position - 1)

"""A network as the source of the targets."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mcsel.base.arrays import Floats
from mcsel.base.settings import Count, Number, Positive, Several, Whole
from mcsel.models.machines import Machine
from mcsel.models.networks import ActivationName, Network
from mcsel.models.outputs import OutputName
from mcsel.problems.noise import Categorical
from mcsel.problems.targets import Taught

MOST_UNITS = 2048


class NetworkProblem(Taught):
    """A teacher network, with the weights in `theta`, or with `hidden` units whose weights are drawn once."""

    kind: Literal["network"] = "network"
    inputs: Annotated[Count, Field(le=1000)]
    """The number of inputs."""
    output: OutputName = "tanh"
    """The output function."""
    layers: Annotated[Count, Field(le=8)] = 1
    """The number of hidden layers."""
    activation: ActivationName = "tanh"
    """Of the hidden units: `tanh`, `softplus` or `relu`."""
    theta: Several[Number] | None = None
    """Each unit's input weights, bias and output weight; then the output bias. See `mcsel.Network` for other shapes."""
    hidden: Annotated[Count, Field(le=MOST_UNITS)] | None = None
    """Instead of `theta`, the units in each layer."""
    scale: Positive = 2.0
    """Multiplies those units' weights, which are drawn like a random start's."""
    seed: Annotated[Whole, Field(ge=0)] = 0
    """Fixes that draw."""

    @model_validator(mode="after")
    def _has_weights(self) -> Self:
        if (self.theta is None) == (self.hidden is None):
            raise ValueError("needs either `theta`, its weights, or `hidden`, to have them drawn")
        if self.theta and len(self.theta) != self._network.d:
            counts = ", ".join(str(self._with(units).d) for units in (1, 2, 3))
            raise ValueError(f"theta has {len(self.theta)} values, but 1, 2, 3, … units need {counts}, …")
        return self

    def _with(self, hidden: int) -> Network:
        classes = self.classes if self.classes > 2 else 0
        return Network(self.inputs, hidden, self.output, self.layers, self.activation, classes)

    @property
    def _network(self) -> Network:
        enough = (units for units in range(1, 10**4) if self._with(units).d >= len(self.theta or ()))
        return self._with(self.hidden or next(enough))

    @property
    def width(self) -> int:
        return self.inputs

    @property
    def classes(self) -> int:
        return self.noise.classes if isinstance(self.noise, Categorical) else super().classes

    @cached_property
    def teacher(self) -> tuple[Machine, Floats]:
        network = self._network
        drawn = self.scale * network.start_spread() * np.random.default_rng(self.seed).standard_normal(network.d)
        return network, np.array(self.theta) if self.theta else drawn

    def signal(self, x: Floats) -> Floats:
        return self.teacher[0].score(self.teacher[1], x) if self.classes > 2 else super().signal(x)

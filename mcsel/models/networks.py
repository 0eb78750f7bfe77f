"""Networks. One hidden layer with one output has kernels of its own; any other runs on the JAX engine."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError, suggest
from mcsel.base.settings import AnyCase
from mcsel.elementary import softplus, tanh
from mcsel.models.array_machines import JaxMachine, evaluated
from mcsel.models.machines import Machine
from mcsel.models.outputs import OutputName
from mcsel.models.points import aligned, columns_as_rows

ActivationName = Annotated[Literal["tanh", "softplus", "relu"], AnyCase]
ACTIVATIONS: dict[str, Callable[[Any], Any]] = {"tanh": tanh, "softplus": softplus, "relu": lambda z: z * (z > 0)}


@dataclass(frozen=True)
class Network(Machine):
    """With one layer, the paper's network ψ(Σ v_i σ(w_i·x + b_i) + c). Every layer has `hidden` units.

    θ holds the layers in turn, unit by unit: its weights w_i and its bias b_i, and in the last layer its output weight
    v_i. Then comes c. With more than two `classes`, there is a v_i and a c for each.
    """

    inputs: int
    hidden: int
    output: OutputName = "tanh"
    layers: int = 1
    activation: ActivationName = "tanh"
    classes: int = 0

    has_twins = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.activation not in ACTIVATIONS:
            raise InputError(f"activation: {self.activation!r} is unknown. {suggest(self.activation, ACTIVATIONS)}")

    @property
    def _outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def _fan_ins(self) -> list[int]:
        return [self.inputs] + [self.hidden] * (self.layers - 1)

    @property
    def d(self) -> int:  # type: ignore[override]
        return (sum(self._fan_ins) + self.layers + self._outputs) * self.hidden + self._outputs

    @property
    def is_smooth(self) -> bool:
        return self.activation != "relu"

    def _tables(self, theta: Any) -> tuple[list[Any], Any]:
        """Each layer's part of θ, with a row for each unit; and the output's biases."""
        tables, first = [], 0
        for layer, fan_in in enumerate(self._fan_ins, 1):
            columns = fan_in + 1 + self._outputs * (layer == self.layers)
            tables.append(theta[first : first + self.hidden * columns].reshape(self.hidden, columns))
            first += self.hidden * columns
        return tables, theta[first:]

    def _scores(self, theta: Any, rows: Any, original: Any = None) -> Any:
        """For a twin of the `original` θ, each ReLU stays on or off as it is there."""
        (tables, biases), active = self._tables(theta), rows[: self.inputs]
        guides, guiding = self._tables(theta if original is None else original)[0], active
        for table, guide, fan_in in zip(tables, guides, self._fan_ins, strict=True):
            arriving = table[:, :fan_in] @ active + table[:, fan_in, None]
            if original is None or self.is_smooth:
                active = ACTIVATIONS[self.activation](arriving)
            else:
                guiding = ACTIVATIONS["relu"](guide[:, :fan_in] @ guiding + guide[:, fan_in, None])
                active = arriving * (guiding > 0)
        outgoing = tables[-1][:, -self._outputs :]
        return outgoing.T @ active + biases[:, None] if self.classes > 2 else outgoing[:, 0] @ active + biases[0]

    @property
    def traced(self) -> Callable[[Any, Any], Any] | None:
        return self._scores if self.layers > 1 or self.classes > 2 else None

    @cached_property
    def _by_callbacks(self) -> JaxMachine:
        """For leave-one-out, which only the kernels compute."""
        return JaxMachine(lambda theta, x: self._scores(theta, x[:, None])[0], self.d, self.inputs + 1, self.output)

    @property
    def kernels(self) -> Any:
        if self.traced:
            return self._by_callbacks.kernels
        from mcsel.kernels.network import kernels_for

        return kernels_for(int(self.inputs), self.activation)

    def workspace(self, examples: int) -> Floats:
        return self._by_callbacks.workspace(examples) if self.traced else aligned((self.hidden + 1, examples))

    def scores_of(self, theta: Floats, tiles: Floats) -> Floats:
        return evaluated(self._scores, theta, tiles) if self.traced else super().scores_of(theta, tiles)

    def start_spread(self) -> Floats:
        spread = np.full(self.d, (self.hidden + 1) ** -0.5)
        self._tables(spread)[0][0][:, : self.inputs + 1] = (self.inputs + 1) ** -0.5
        return spread

    def fits_in(self, other: Machine) -> bool:
        alike = ("inputs", "layers", "activation", "_outputs")
        return super().fits_in(other) and all(getattr(self, name) == getattr(other, name) for name in alike)

    def widened(self, theta: Floats, noise: Floats) -> Floats:
        """The extra units are silent, with incoming weights from `noise`: at zero they could never learn."""
        narrow = next(
            each for units in range(1, self.hidden + 1) if (each := replace(self, hidden=units)).d == len(theta)
        )
        wide, units = noise.copy(), narrow.hidden
        (old_tables, old_biases), (tables, biases) = narrow._tables(theta), self._tables(wide)
        for old, new, fan_in in zip(old_tables, tables, narrow._fan_ins, strict=True):
            new[:units] = 0
            new[:units, :fan_in], new[:units, fan_in - old.shape[1] :] = old[:, :fan_in], old[:, fan_in:]
        tables[-1][units:, -self._outputs :], biases[:] = 0, old_biases
        return wide

    def check_inputs(self, columns: int) -> None:
        if columns != self.inputs:
            raise InputError(f"{self} reads {self.inputs} column(s) of x, which has {columns}")

    def encode(self, x: Floats) -> Floats:
        return columns_as_rows(x, with_ones=True)

    def __repr__(self) -> str:
        usual = {"layers": 1, "activation": "tanh", "classes": 0}
        unusual = "".join(f", {name}={getattr(self, name)!r}" for name in usual if getattr(self, name) != usual[name])
        return f"Network(inputs={self.inputs}, hidden={self.hidden}, output={self.output!r}{unusual})"


@dataclass(frozen=True)
class Multinomial(Machine):
    """A linear score for each of more than two classes, on the first columns of x. θ goes column by column."""

    columns: int
    classes: int = field()
    output: OutputName = "linear"

    @property
    def d(self) -> int:  # type: ignore[override]
        return self.columns * self.classes

    def _scores(self, theta: Any, rows: Any) -> Any:
        return theta.reshape(self.columns, self.classes).T @ rows[: self.columns]

    @property
    def traced(self) -> Callable[[Any, Any], Any]:
        return self._scores

    @property
    def kernels(self) -> Any:
        raise InputError("a machine of more than two classes has no compiled kernels")

    def scores_of(self, theta: Floats, tiles: Floats) -> Floats:
        return evaluated(self._scores, theta, tiles)

    def start_spread(self) -> Floats:
        return np.full(self.d, self.columns**-0.5)

    def check_inputs(self, columns: int) -> None:
        if columns < self.columns:
            raise InputError(f"{self} reads {self.columns} columns of x, which has only {columns}")

    def encode(self, x: Floats) -> Floats:
        return columns_as_rows(x[..., : self.columns])

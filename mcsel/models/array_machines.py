"""Machines that users write in NumPy or JAX."""

import os
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.models.machines import Machine
from mcsel.models.outputs import OutputName
from mcsel.models.points import columns_as_rows


@dataclass(frozen=True)
class ArrayMachine(Machine):
    """A machine whose subclass gives its score and two derivatives, for θ (d,) and x (n, inputs)."""

    d: int
    inputs: int
    output: OutputName = "linear"

    # Each tile costs a call into Python.
    most_per_tile = 4096

    @abstractmethod
    def value(self, theta: Floats, x: Floats) -> Floats:
        """The score, (n,)."""

    @abstractmethod
    def jacobian(self, theta: Floats, x: Floats) -> Floats:
        """Its gradient in θ for each example, (n, d)."""

    @abstractmethod
    def curvature(self, theta: Floats, x: Floats, weight: Floats) -> Floats:
        """The weighted sum of the examples' Hessians in θ, (d, d)."""

    @property
    def kernels(self) -> Any:
        from mcsel.kernels import callbacks

        return callbacks

    def workspace(self, examples: int) -> Floats:
        return self.kernels.workspace_naming(self, examples)

    def check_inputs(self, columns: int) -> None:
        if columns != self.inputs:
            raise InputError(f"{type(self).__name__} reads {self.inputs} column(s) of x, which has {columns}")

    def encode(self, x: Floats) -> Floats:
        return columns_as_rows(x, self.most_per_tile)


@dataclass(frozen=True, init=False, repr=False)
class JaxMachine(ArrayMachine):
    """A machine that is one JAX function f(θ, x) of θ (d,) and one example x (inputs,). Autodiff gives the rest.

    With more than two `classes`, the function returns a score for each.
    """

    function: Callable[[Any, Any], Any] = None  # type: ignore[assignment]

    def __init__(
        self, function: Callable[[Any, Any], Any], d: int, inputs: int, output: OutputName = "linear", classes: int = 0
    ) -> None:
        object.__setattr__(self, "function", function)
        object.__setattr__(self, "classes", classes)
        super().__init__(d, inputs, output)

    @property
    def traced(self) -> Callable[[Any, Any], Any]:
        return self._scores

    def _scores(self, theta: Any, rows: Any) -> Any:
        return import_jax().vmap(self.function, (None, 1), -1)(theta, rows)

    def scores_of(self, theta: Floats, tiles: Floats) -> Floats:
        return evaluated(lambda at, rows: self.value(at, rows.T).T, theta, tiles)

    @cached_property
    def _compiled(self) -> dict[str, Any]:
        jax = import_jax()
        scores = jax.vmap(self.function, (None, 0))
        return {
            "value": jax.jit(scores),
            "jacobian": jax.jit(jax.vmap(jax.grad(self.function), (None, 0))),
            "curvature": jax.jit(jax.hessian(lambda theta, x, weight: weight @ scores(theta, x))),
        }

    def value(self, theta: Floats, x: Floats) -> Floats:
        return np.asarray(self._compiled["value"](theta, x))

    def jacobian(self, theta: Floats, x: Floats) -> Floats:
        return np.asarray(self._compiled["jacobian"](theta, x))

    def curvature(self, theta: Floats, x: Floats, weight: Floats) -> Floats:
        return np.asarray(self._compiled["curvature"](theta, x, weight))


def evaluated(scores: Callable[[Floats, Floats], Floats], theta: Floats, tiles: Floats) -> Floats:
    """Scores over (tile, example[, class]), from a function of the rows of one tile."""
    return np.array([scores(theta, rows).T for rows in tiles])


def require_jax() -> None:
    if not find_spec("jax"):
        raise InputError(
            "a network of several layers, a machine of more than two classes and a JaxMachine need JAX: "
            "install mcsel's `jax` extra, as in pip install '.[jax]'"
        )


def import_jax() -> Any:
    require_jax()
    # By default the first process to use a GPU would take most of its memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax

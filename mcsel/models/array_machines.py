"""Machines written in NumPy or JAX. They train in the same engine as the built-in ones, which calls back into them."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats, Integers
from mcsel.base.errors import InputError
from mcsel.models.machines import Machine
from mcsel.models.outputs import OutputName
from mcsel.models.points import Points, columns_as_rows


@dataclass(frozen=True)
class ArrayMachine(Machine):
    """A machine whose subclass gives its score and two derivatives, for θ (d,) and x (n, inputs)."""

    d: int
    inputs: int
    output: OutputName = "linear"

    # Each block costs a call into Python.
    most_per_block = 4096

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

        callbacks.calling.machine = self
        return callbacks

    def check_inputs(self, columns: int) -> None:
        if columns != self.inputs:
            raise InputError(f"{type(self).__name__} reads {self.inputs} column(s) of x, which has {columns}")

    def encode(self, x: Floats) -> Floats:
        return columns_as_rows(x, self.most_per_block)


@dataclass(frozen=True, init=False, repr=False)
class JaxMachine(ArrayMachine):
    """A machine that is one JAX function f(θ, x) of θ (d,) and one example x (inputs,). Autodiff gives the rest."""

    function: Callable[[Any, Any], Any] = None  # type: ignore[assignment]

    def __init__(self, function: Callable[[Any, Any], Any], d: int, inputs: int, output: OutputName = "linear") -> None:
        object.__setattr__(self, "function", function)
        super().__init__(d, inputs, output)

    @cached_property
    def _jax(self) -> Any:
        try:
            import jax
        except ImportError:
            raise InputError("a JaxMachine needs JAX: install mcsel's `jax` extra") from None
        jax.config.update("jax_enable_x64", True)
        return jax

    @cached_property
    def _compiled(self) -> dict[str, Any]:
        jax = self._jax
        scores = jax.vmap(self.function, (None, 0))
        return {
            "value": jax.jit(scores),
            "jacobian": jax.jit(jax.vmap(jax.grad(self.function), (None, 0))),
            "curvature": jax.jit(jax.hessian(lambda theta, x, weight: weight @ scores(theta, x))),
            "advance": jax.jit(partial(self._advance, scores), static_argnums=(0, 1, 2)),
        }

    def value(self, theta: Floats, x: Floats) -> Floats:
        return np.asarray(self._compiled["value"](theta, x))

    def jacobian(self, theta: Floats, x: Floats) -> Floats:
        return np.asarray(self._compiled["jacobian"](theta, x))

    def curvature(self, theta: Floats, x: Floats, weight: Floats) -> Floats:
        return np.asarray(self._compiled["curvature"](theta, x, weight))

    def _advance(
        self, scores: Any, output: Any, loss: Any, setting: float, theta: Any, steps: Any, rate: Any, *sample: Any
    ) -> Any:
        x, y, weight = sample

        def step(_: Any, theta: Any) -> Any:
            score, pull_back = self._jax.vjp(lambda own: scores(own, x), theta)
            f, slope, _ = output(score)
            return theta - rate * pull_back(weight * slope * loss(y, f, setting)[1])[0]

        return self._jax.lax.fori_loop(0, steps, step, theta)

    def descend(
        self, reading: tuple[Any, Any, float], points: Points, start: Floats, rate: float, epochs: Integers
    ) -> Floats:
        """The whole loop is compiled; a call into JAX for each epoch would cost more than the epoch."""
        path = np.empty((len(start), len(epochs), self.d))
        for r, theta in enumerate(start):
            own = points.take(slice(r, r + 1))
            x = own.x[0].swapaxes(1, 2).reshape(-1, self.inputs)
            sample = self._jax.device_put((x, own.y.ravel(), own.weight.ravel()))
            for t, steps in enumerate(np.diff(epochs, prepend=0)):
                theta = path[r, t] = np.asarray(self._compiled["advance"](*reading, theta, steps, rate, *sample))
        return path

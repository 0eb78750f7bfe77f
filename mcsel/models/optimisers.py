"""Optimisers: how θ moves in one step, and what is known of where many steps lead."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mcsel.base.arrays import Booleans, Floats, Integers
from mcsel.base.errors import InputError

# The numbers that an optimiser may keep for each parameter from step to step. They start at 0.
Memory = tuple[Any, Any, Any]
# An oscillation has died out, or blown up, once its size has changed by this factor.
SETTLED = 1e6


@dataclass(frozen=True)
class Optimiser(ABC):
    """`update` is enough to train. C and the control also need `response`, and leave-one-out the methods after it."""

    rate: float

    # Whether θ_t = θ_0 − w(Φ, t) ∇E_n(θ_0) wherever the Hessian Φ is constant, so that no step need be taken.
    allows_closed_form: ClassVar[bool] = False
    # Whether it reads the sample only through means over all of it, so that fewer points with those means will do.
    allows_condensing: ClassVar[bool] = False

    @staticmethod
    @abstractmethod
    def update(theta: Any, gradient: Any, memory: Memory, settings: Any) -> tuple[Any, Memory]:
        """θ and the memory after one step. Written in plain arithmetic, so that it serves every engine."""

    @property
    def settings(self) -> Floats:
        """The numbers that `update` receives."""
        return np.array([self.rate], float)

    def strain(self, curvature: Any) -> Any:
        """The rate as a share of the largest that is stable at this curvature; 0 if no such limit is known."""
        return np.zeros_like(curvature)

    def overshoots(self, curvature: Any) -> Booleans:
        return self.strain(curvature) > 1

    def has_diverged(self, error: Floats, start_error: Floats) -> Booleans:
        """Whether errors (..., t) show that training has gone wrong."""
        return ~np.isfinite(error)

    def response(self, curvature: Floats, epochs: Integers) -> Floats:
        """w(λ, t), how far t steps move θ for each unit of gradient, as (group, t, d) for λ (group, t or 1, d)."""
        raise InputError(f"{type(self).__name__} has no response w(λ, t), so C is not defined for it")

    def stride_weights(self, curvature: Floats, steps: Integers, n: int) -> Floats:
        """How strides of these many steps move a left-out example's displacement: see `mcsel.kernels.rows`."""
        raise InputError(f"{type(self).__name__} has no estimate of the leave-one-out error")

    def oscillating_epochs(self, largest_curvature: Floats) -> Floats:
        """For how long gradients swing from one epoch to the next, which a long stride cannot follow."""
        return np.zeros_like(largest_curvature)


class Descent(Optimiser):
    """Full-batch gradient descent, θ ← θ − ε∇E_n(θ). Along an axis of curvature λ, a step leaves 1 − ελ of the way."""

    allows_closed_form = True
    allows_condensing = True

    @staticmethod
    def update(theta: Any, gradient: Any, memory: Memory, settings: Any) -> tuple[Any, Memory]:
        return theta - settings[0] * gradient, memory

    def strain(self, curvature: Any) -> Any:
        return self.rate * curvature / 2

    def has_diverged(self, error: Floats, start_error: Floats) -> Booleans:
        """A stable rate never raises the error. The margin is for rounding, also of an error that is zero."""
        return ~np.isfinite(error) | (error > (start_error + 1e-9 * np.abs(start_error) + 1e-24)[..., None])

    def response(self, curvature: Floats, epochs: Integers) -> Floats:
        """[1 − (1 − ελ)^t] / λ."""
        from mcsel.kernels.descent_response import responses

        return responses(curvature, self.rate, epochs)

    def stride_weights(self, curvature: Floats, steps: Integers, n: int) -> Floats:
        from mcsel.kernels.descent_strides import stride_weights

        return stride_weights(curvature, self.rate, steps, n)

    def oscillating_epochs(self, largest_curvature: Floats) -> Floats:
        """They swing where ελ > 1."""
        return np.log(SETTLED) / np.abs(np.log(np.fmax(self.rate * largest_curvature - 1, 0)))

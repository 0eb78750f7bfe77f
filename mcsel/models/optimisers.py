"""Optimisers: how θ moves in one step, and what is known of where many steps lead."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mcsel.base.arrays import Booleans, Floats, Integers
from mcsel.base.errors import InputError
from mcsel.base.kinds import AnyKind
from mcsel.base.settings import Number, Part, Positive
from mcsel.elementary import sqrt

# The four numbers that an optimiser may keep for each parameter from step to step. They start at 0.
Memory = tuple[Any, Any, Any, Any]
# An oscillation has died out, or blown up, once its size has changed by this factor.
SETTLED = 1e6
Share = Annotated[Number, Field(ge=0, lt=1)]


class Optimiser(Part):
    """Subclasses give `update`, which is enough to train and for the path complexity."""

    rate: Positive = Field(1.0, exclude=True)  # A study gives it as `training.rate`.

    public_name = "Optimiser"
    # Whether it has `response`, which C needs at finite t; and `stride_weights`, which leave-one-out needs too.
    has_response: ClassVar[bool] = False
    can_leave_out: ClassVar[bool] = False
    # Whether θ_t = θ_0 − w(Φ, t) ∇E_n(θ_0) wherever the Hessian Φ is constant, so that no step need be taken.
    allows_closed_form: ClassVar[bool] = False
    # Whether it reads the sample only through means over all of it, so that fewer points with those means will do.
    allows_condensing: ClassVar[bool] = False

    @staticmethod
    @abstractmethod
    def update(theta: Any, gradient: Any, memory: Memory, settings: Any) -> tuple[Any, Memory]:
        """θ and the memory after one step. Written in plain arithmetic, so that it serves every engine."""

    @model_validator(mode="after")
    def _has_only_numbers(self) -> Self:
        for name, value in self:
            if name != "kind" and not isinstance(value, int | float):
                raise ValueError(f"each setting of an optimiser must be one number, but `{name}` is {value!r}")
        return self

    @property
    def settings(self) -> Floats:
        """The numbers that `update` receives: the rate, and then its own settings in their order."""
        return np.array([getattr(self, name) for name in type(self).model_fields if name != "kind"], float)

    def strain(self, curvature: Any) -> Any:
        """The rate as a share of the largest that is stable at this curvature; 0 if no such limit is known."""
        return np.zeros_like(curvature)

    def overshoots(self, curvature: Any) -> Booleans:
        return self.strain(curvature) > 1

    def has_diverged(self, error: Floats, start_error: Floats, *, on_batches: bool = False) -> Booleans:
        """Whether errors (..., t), with any decay's penalty, show that training has gone wrong."""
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
    """Gradient descent, θ ← θ − ε · gradient."""

    kind: Literal["descent"] = "descent"
    has_response = True
    can_leave_out = True
    allows_closed_form = True
    allows_condensing = True

    @staticmethod
    def update(theta: Any, gradient: Any, memory: Memory, settings: Any) -> tuple[Any, Memory]:
        return theta - settings[0] * gradient, memory

    def strain(self, curvature: Any) -> Any:
        return self.rate * curvature / 2

    def has_diverged(self, error: Floats, start_error: Floats, *, on_batches: bool = False) -> Booleans:
        """On the whole sample, a stable rate never raises the error beyond rounding. A minibatch's step may."""
        return _has_risen(error, start_error, SETTLED if on_batches else 1e-9)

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


class Momentum(Optimiser):
    """The heavy ball: m ← βm + gradient, θ ← θ − εm."""

    kind: Literal["momentum"] = "momentum"
    beta: Share = 0.9
    """β, the share of the last step that is kept."""

    has_response = True
    allows_closed_form = True
    allows_condensing = True

    @staticmethod
    def update(theta: Any, gradient: Any, memory: Memory, settings: Any) -> tuple[Any, Memory]:
        velocity = settings[1] * memory[0] + gradient
        return theta - settings[0] * velocity, (velocity, memory[1], memory[2], memory[3])

    def strain(self, curvature: Any) -> Any:
        return self.rate * curvature / (2 * (1 + self.beta))

    def has_diverged(self, error: Floats, start_error: Floats, *, on_batches: bool = False) -> Booleans:
        """Even at a stable rate, the ball can roll higher than it started."""
        return _has_risen(error, start_error, SETTLED)

    def response(self, curvature: Floats, epochs: Integers) -> Floats:
        from mcsel.kernels.momentum_response import responses

        return responses(curvature, self.rate, self.beta, epochs)


class Adam(Optimiser):
    """Kingma and Ba's, as in optax. Its steps are bounded, so only an overflow counts as divergence."""

    kind: Literal["adam"] = "adam"
    beta1: Share = 0.9
    """The share of the gradient's running mean that is kept."""
    beta2: Share = 0.999
    """The same, for its running mean square."""
    epsilon: Positive = 1e-8
    """Added to the root mean square before dividing by it."""

    allows_condensing = True

    @staticmethod
    def update(theta: Any, gradient: Any, memory: Memory, settings: Any) -> tuple[Any, Memory]:
        rate, beta1, beta2, epsilon = settings[0], settings[1], settings[2], settings[3]
        mean = beta1 * memory[0] + (1 - beta1) * gradient
        square = beta2 * memory[1] + (1 - beta2) * gradient * gradient
        # 1 − β^t, the weight that each running mean has gathered.
        mean_weight, square_weight = beta1 * memory[2] + (1 - beta1), beta2 * memory[3] + (1 - beta2)
        # The speck keeps the root differentiable where no gradient has been seen.
        step = rate * mean / (mean_weight * (sqrt(square / square_weight + 1e-300) + epsilon))
        return theta - step, (mean, square, mean_weight, square_weight)


def _has_risen(error: Floats, start_error: Floats, share: float) -> Booleans:
    return ~np.isfinite(error) | (error > (start_error + share * (np.abs(start_error) + 1e-15))[..., None])


AnyOptimiser = Annotated[Optimiser, AnyKind(Optimiser)]

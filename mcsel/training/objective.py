"""A machine with a loss: the error surface over any weighted points, empirical or true."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcsel.base.arrays import Booleans, Floats, Integers, dense, nonfinite_to_inf
from mcsel.kernels import surface as engine
from mcsel.kernels.losses import LossKernels, loss_kernels
from mcsel.models.losses import Loss, ZeroOne
from mcsel.models.machines import Linear, Machine
from mcsel.models.outputs import OUTPUTS, Output
from mcsel.models.points import Points


class Moments(NamedTuple):
    error: Floats
    gradient: Floats
    hessian: Floats
    outer: Floats  # empty unless asked for


@dataclass(frozen=True)
class Objective:
    """Methods take θ as (replicate, ..., d), and answer with the same leading axes."""

    machine: Machine
    loss: Loss

    @property
    def is_quadratic(self) -> bool:
        return self.machine.is_linear and self.loss.quadratic

    @property
    def has_linear_score(self) -> bool:
        return isinstance(self.machine, Linear)

    @cached_property
    def _reading(self) -> tuple[LossKernels, float]:
        output, setting = self.loss.through(OUTPUTS[self.machine.output])
        return _kernels(output, self.loss), setting

    def _over(self, points: Points) -> tuple[Floats, Floats, Floats, int]:
        return points.x, points.y, points.weight, self.machine.scratch_rows

    def _mean(self, loss: LossKernels, setting: float, points: Points, theta: Floats) -> Floats:
        error = engine.errors(self.machine.kernels.forward, loss.terms, *self._over(points), setting, _cube(theta))
        return nonfinite_to_inf(error).reshape(theta.shape[:-1])

    def error(self, points: Points, theta: Floats) -> Floats:
        if self.is_quadratic:
            return self.errors_and_spreads(points, theta, np.empty((len(theta), 0, theta.shape[-1])))[0]
        return self._mean(*self._reading, points, theta)

    @property
    def parabola(self) -> tuple[float, float]:
        """A quadratic loss is floor + bend · (y − f)² / 2."""
        floor, _, bend = self.loss.terms(0.0, 0.0, self.loss.setting)
        return floor, bend

    def errors_and_spreads(self, points: Points, theta: Floats, axes: Floats) -> tuple[Floats, Floats]:
        """For a quadratic objective: the error, and the gradients' mean square ν along each row of `axes`."""
        from mcsel.kernels.quadratic import residual_moments

        floor, bend = self.parabola
        error, spread = residual_moments(points.x, points.y, points.weight, _cube(theta), axes, bend)
        leading = theta.shape[:-1]
        return nonfinite_to_inf(floor + error).reshape(leading), spread.reshape(*leading, axes.shape[1])

    def zero_one_error(self, points: Points, theta: Floats) -> Floats:
        boundary = self.loss.class_boundary(OUTPUTS[self.machine.output])
        error = self._mean(_kernels(OUTPUTS["linear"], ZeroOne()), boundary, points, theta)
        return np.where(np.isfinite(theta).all(-1), error, np.inf)

    def moments(self, points: Points, theta: Floats, *, outer: bool = False, gauss_newton: bool = False) -> Moments:
        machine, (loss, setting) = self.machine.kernels, self._reading
        parts = machine.forward, machine.backward, machine.gram, loss.terms
        results = engine.moments(*parts, *self._over(points), setting, _cube(theta), outer, gauss_newton)
        error, gradient, second = (result.reshape(theta.shape[:-1] + result.shape[2:]) for result in results)
        return Moments(
            error, gradient, second[..., 0, :, :], second[..., 1, :, :] if outer else np.empty((len(theta), 0))
        )

    def descend(self, points: Points, start: Floats, rate: float, epochs: Floats | Integers) -> Floats:
        if own_loop := getattr(self.machine, "descend", None):
            output, setting = self.loss.through(OUTPUTS[self.machine.output])
            return own_loop((output.terms, self.loss.terms, setting), points, start, rate, epochs.astype(np.int64))
        machine, (loss, setting) = self.machine.kernels, self._reading
        parts = machine.forward, machine.backward, loss.pull
        return engine.descend(*parts, *self._over(points), setting, dense(start), rate, epochs.astype(np.int64))

    def minimise(self, points: Points, start: Floats, iterations: int) -> tuple[Floats, Booleans]:
        """Where Newton's method ends from each start (replicate, d), and whether that is a minimiser."""
        from mcsel.kernels.newton import minimise

        machine, (loss, setting) = self.machine.kernels, self._reading
        parts = machine.forward, machine.backward, machine.gram, loss.terms
        return minimise(*parts, *self._over(points), setting, dense(start), iterations)

    def left_out_errors(self, points: Points, *arguments: Any) -> Floats:
        """`mcsel.kernels.displacement.left_out_errors`, which describes the arguments."""
        from mcsel.kernels.displacement import left_out_errors

        machine, (loss, setting) = self.machine.kernels, self._reading
        parts = machine.forward, machine.jacobian, loss.terms
        return nonfinite_to_inf(left_out_errors(*parts, *self._over(points), setting, *arguments))


def _kernels(output: Output, loss: Loss) -> LossKernels:
    return loss_kernels(output.terms, loss.terms, on_lanes=loss.smooth and loss.terms.__module__ == Loss.__module__)


def _cube(theta: Floats) -> Floats:
    return dense(theta).reshape(len(theta), -1, theta.shape[-1])

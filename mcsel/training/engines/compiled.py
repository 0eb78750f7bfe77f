"""The engine of numba's kernels. A machine and a loss reach them as function pointers."""

from functools import cached_property

import numpy as np

from mcsel.base.arrays import Booleans, Floats, dense, nonfinite_to_inf
from mcsel.kernels import surface
from mcsel.kernels.arithmetic import LossKernels, loss_kernels, update_kernel
from mcsel.kernels.compiling import Inputs
from mcsel.models.losses import Loss, ZeroOne
from mcsel.models.optimisers import Optimiser
from mcsel.models.outputs import OUTPUTS, Output
from mcsel.models.points import Points
from mcsel.training.engines.base import Curvature, Engine, Moments, Strides


class CompiledEngine(Engine):
    """Kernels that few studies need are imported when first used, since importing compiles them."""

    @cached_property
    def _compiled_loss(self) -> LossKernels:
        return _compile(self.loss.through(OUTPUTS[self.machine.output])[0], self.loss)

    def _over(self, points: Points, setting: float | None = None) -> Inputs:
        if setting is None:
            setting = self.loss.through(OUTPUTS[self.machine.output])[1]
        return points.x, points.y, points.weight, self.machine.workspace(points.y.shape[-1]), float(setting)

    def _mean(self, loss: LossKernels, points: Points, theta: Floats, setting: float | None = None) -> Floats:
        error = surface.errors(self.machine.kernels.forward, loss.terms, self._over(points, setting), _cube(theta))
        return nonfinite_to_inf(error).reshape(theta.shape[:-1])

    def error(self, points: Points, theta: Floats) -> Floats:
        if self.is_quadratic:
            return errors_and_spreads(self.loss, points, theta, np.empty((len(theta), 0, theta.shape[-1])))[0]
        return self._mean(self._compiled_loss, points, theta)

    def zero_one_error(self, points: Points, theta: Floats) -> Floats:
        boundary = self.loss.class_boundary(OUTPUTS[self.machine.output])
        error = self._mean(_compile(OUTPUTS["linear"], ZeroOne()), points, theta, boundary)
        return np.where(np.isfinite(theta).all(-1), error, np.inf)

    def moments(self, points: Points, theta: Floats, *, outer: bool = False, gauss_newton: bool = False) -> Moments:
        machine = self.machine.kernels
        parts = machine.forward, machine.backward, machine.gram, self._compiled_loss.terms
        results = surface.moments(*parts, self._over(points), _cube(theta), outer, gauss_newton)
        error, gradient, matrices = (result.reshape(theta.shape[:-1] + result.shape[2:]) for result in results)
        outer_product = matrices[..., 1, :, :] if outer else np.empty((len(theta), 0))
        return Moments(error, gradient, matrices[..., 0, :, :], outer_product)

    def iterate(self, points: Points, start: Floats, optimiser: Optimiser, epochs: Floats) -> Floats:
        machine = self.machine.kernels
        parts = machine.forward, machine.backward, self._compiled_loss.slopes, update_kernel(optimiser.update)
        return surface.iterate(*parts, self._over(points), dense(start), optimiser.settings, epochs.astype(np.int64))

    def minimise(self, points: Points, start: Floats, iterations: int) -> tuple[Floats, Booleans]:
        from mcsel.kernels.newton import minimise

        machine = self.machine.kernels
        parts = machine.forward, machine.backward, machine.gram, self._compiled_loss.terms
        return minimise(*parts, self._over(points), dense(start), iterations)

    def left_out_errors(self, points: Points, held: Curvature, strides: Strides) -> Floats:
        from mcsel.kernels.displacement import left_out_errors

        machine, absent = self.machine.kernels, np.empty((0, 0, 0))
        curvature = held.theta, held.axes, held.gauss_newton, dense(held.axes.mT) if strides.runs_machine else absent
        carried = absent[..., None] if strides.carried is None else strides.carried
        turn = absent if strides.turn is None else strides.turn
        stages = dense(strides.theta), strides.weights, strides.advances, strides.least_free, carried, turn
        parts = machine.forward, machine.jacobian, self._compiled_loss.terms
        return nonfinite_to_inf(left_out_errors(*parts, self._over(points), curvature, stages))


def errors_and_spreads(loss: Loss, points: Points, theta: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """For least squares: the error, and the gradients' mean square ν along each row of `axes`."""
    from mcsel.kernels.quadratic import residual_moments

    floor, loss_curvature = loss.parabola
    error, spread = residual_moments(points.x, points.y, points.weight, _cube(theta), axes, loss_curvature)
    leading = theta.shape[:-1]
    return nonfinite_to_inf(floor + error).reshape(leading), spread.reshape(*leading, axes.shape[1])


def _compile(output: Output, loss: Loss) -> LossKernels:
    built_in = loss.smooth and loss.terms.__module__ == Loss.__module__
    return loss_kernels(output.terms, loss.terms, has_output=output is not OUTPUTS["linear"], on_lanes=built_in)


def _cube(theta: Floats) -> Floats:
    return dense(theta).reshape(len(theta), -1, theta.shape[-1])

"""The engine of numba's kernels. A machine and a loss reach them as function pointers."""

from functools import cached_property

import numpy as np

from mcsel.base.arrays import Floats, dense, nonfinite_to_inf
from mcsel.kernels import surface
from mcsel.kernels.arithmetic import LossKernels, loss_kernels, update_kernel
from mcsel.kernels.compiling import Inputs
from mcsel.models.losses import Loss, ZeroOne
from mcsel.models.optimisers import Optimiser
from mcsel.models.outputs import OUTPUTS, Output
from mcsel.models.points import Points, aligned, tile_shape
from mcsel.training.engines.base import TWIN_STEP, Batches, Curvature, Engine, Moments, Strides


class CompiledEngine(Engine):
    """Kernels that few studies need are imported when first used, since importing compiles them."""

    name = "compiled"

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

    def gradient(self, points: Points, theta: Floats) -> Floats:
        from mcsel.kernels.gradients import gradients

        parts = self.machine.kernels.forward, self.machine.kernels.backward, self._compiled_loss.slopes
        return gradients(*parts, self._over(points), _cube(theta)).reshape(theta.shape)

    def _moments(self, points: Points, theta: Floats, outer: bool, gauss_newton: bool) -> Moments:
        machine = self.machine.kernels
        parts = machine.forward, machine.backward, machine.gram, self._compiled_loss.terms
        results = surface.moments(*parts, self._over(points), _cube(theta), outer, gauss_newton)
        error, gradient, matrices = (result.reshape(theta.shape[:-1] + result.shape[2:]) for result in results)
        outer_product = matrices[..., 1, :, :] if outer else np.empty((len(theta), 0))
        return Moments(error, gradient, matrices[..., 0, :, :], outer_product)

    def probe(
        self,
        points: Points,
        start: Floats,
        optimiser: Optimiser,
        epochs: Floats,
        batches: Batches | None,
        tilts: Floats,
    ) -> tuple[Floats, Floats]:
        """Each derivative comes from a twin run, at a small h."""
        from mcsel.kernels.steps import iterate

        machine, weights = self.machine.kernels, points.weight[:, None]
        if tilts.size:
            weights = weights * (1 + TWIN_STEP * np.concatenate([np.zeros_like(tilts[:, :1]), tilts], axis=1))
        size, seeds = batches or (0, np.empty(0))
        tiles, width = tile_shape(size, self.machine.most_per_tile) if size else (0, points.y.shape[2])
        places = np.divmod(np.arange(points.n if size else 0, dtype=np.uint32), np.uint32(points.y.shape[2]))
        gathering = size, np.array(seeds, np.uint64), places, aligned((tiles, points.x.shape[2], width))
        inputs = (points.x, points.y, points.weight, self.machine.workspace(width), self._over(points)[-1])
        parts = machine.forward, machine.forward_twin, machine.backward, self._compiled_loss.slopes
        training = optimiser.settings, float(self.decay), epochs.astype(np.int64), gathering
        runs = iterate(*parts, update_kernel(optimiser.update), inputs, dense(weights), dense(start), *training)
        return runs[:, 0], (runs[:, 1:] - runs[:, :1]) / TWIN_STEP

    def _search(self, points: Points, searches: tuple[Floats, Floats, Floats], iterations: int) -> None:
        from mcsel.kernels.newton import minimise
        from mcsel.kernels.newton_move import spectra_for

        machine, (to_spectra, together) = self.machine.kernels, spectra_for(self.machine.d)
        parts = machine.forward, machine.backward, machine.gram, self._compiled_loss.terms, to_spectra
        minimise(*parts, self._over(points), searches, float(self.decay), iterations, together)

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

"""A machine with a loss: the error surface over any weighted points, empirical or true."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcsel.arrays import Floats, Integers, nonfinite_to_inf
from mcsel.blocks import Points
from mcsel.kernels import engine
from mcsel.kernels.losses import LossKernels, loss_kernels
from mcsel.losses import Loss
from mcsel.machines import Machine
from mcsel.outputs import OUTPUTS


class Moments(NamedTuple):
    error: Floats
    gradient: Floats
    hessian: Floats
    outer: Floats


@dataclass(frozen=True)
class Objective:
    """Methods take θ as (replicate, d) or (replicate, checkpoint, d), and answer with the same leading axes."""

    machine: Machine
    loss: Loss

    @property
    def is_quadratic(self) -> bool:
        return self.machine.is_linear and self.loss.quadratic

    @property
    def _loss_kernels(self) -> LossKernels:
        return loss_kernels(OUTPUTS[self.machine.output], self.loss.terms)

    def _over(self, points: Points) -> tuple[Floats, Floats, Floats, int, float]:
        return points.x, points.y, points.weight, self.machine.scratch_rows, self.loss.setting

    def error(self, points: Points, theta: Floats) -> Floats:
        error = engine.errors(self.machine.kernels.forward, self._loss_kernels.terms, *self._over(points), _cube(theta))
        return nonfinite_to_inf(error).reshape(theta.shape[:-1])

    def moments(self, points: Points, theta: Floats, *, outer: bool = False) -> Moments:
        kernels = self.machine.kernels
        parts = kernels.forward, kernels.jacobian, kernels.curvature, self._loss_kernels.terms
        results = engine.moments(*parts, *self._over(points), _cube(theta), outer)
        return Moments(*(result.reshape(theta.shape[:-1] + result.shape[2:]) for result in results))

    def descend(self, points: Points, start: Floats, rate: float, epochs: Integers) -> Floats:
        kernels = self.machine.kernels
        parts = kernels.forward, kernels.backward, self._loss_kernels.pull
        return engine.descend(*parts, *self._over(points), np.array(start, order="C"), rate, epochs.astype(np.int64))


def _cube(theta: Floats) -> Floats:
    return np.require(theta, float, "CW").reshape(len(theta), -1, theta.shape[-1])

"""All that training, the oracles and leave-one-out ask of an engine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from mcsel.base.arrays import Booleans, Floats, Integers
from mcsel.models.losses import Loss
from mcsel.models.machines import Machine
from mcsel.models.optimisers import Optimiser
from mcsel.models.points import Points

# The h of a twin run: its rounding error is about 1e-10, and the curvature's share about 1e-6.
TWIN_STEP = 2.0**-20


class Moments(NamedTuple):
    """The error is the loss's alone. The derivatives include the penalty of any weight decay."""

    error: Floats
    gradient: Floats
    hessian: Floats  # Φ
    outer: Floats  # Ω, the mean outer product of the examples' gradients; empty unless asked for


class Curvature(NamedTuple):
    """The Hessian at one θ for each replicate."""

    theta: Floats
    gradient: Floats
    values: Floats
    axes: Floats  # as rows
    gauss_newton: bool


class Strides(NamedTuple):
    """Stages in moving each example's displacement Δ, which is θ trained without that example less θ."""

    theta: Floats  # (replicate, stride, d), where each ends
    weights: Floats  # (replicate, stride, row, axis), from the optimiser
    advances: Booleans  # whether Δ moves on; the other strides only measure the error
    least_free: float  # the error is inf once an example's 1 − leverage has fallen to this
    runs_machine: bool = False  # whether to score each example at θ + Δ itself, rather than along the tangent
    carried: Floats | None = None  # (replicate, tile, axis, example): Δ, before and after; by default it starts at 0
    turn: Floats | None = None  # takes `carried` from the axes on which it was left to the present ones


class Batches(NamedTuple):
    size: int
    seeds: Integers  # one for each replicate, from which its examples are shuffled in each epoch


@dataclass(frozen=True)
class Engine(ABC):
    """A machine's error surface under a loss, over any weighted points: a batch of samples, or a population.

    Methods take θ as (replicate, ..., d), and answer with the same leading axes. Replicates must not affect each other.
    """

    machine: Machine
    loss: Loss
    decay: float = 0.0  # Training minimises the error plus decay · |θ|² / 2.

    name: ClassVar[str]

    def penalty(self, theta: Floats) -> Floats | float:
        return self.decay / 2 * np.vecdot(theta, theta) if self.decay else 0.0

    @property
    def is_quadratic(self) -> bool:
        return self.machine.is_linear and self.loss.quadratic

    @abstractmethod
    def error(self, points: Points, theta: Floats) -> Floats:
        """The weighted mean loss; inf where it overflows."""

    @abstractmethod
    def zero_one_error(self, points: Points, theta: Floats) -> Floats:
        """The weight of the labels that it gets wrong."""

    @abstractmethod
    def gradient(self, points: Points, theta: Floats) -> Floats:
        """Of the weighted loss alone."""

    @abstractmethod
    def _moments(self, points: Points, theta: Floats, outer: bool, gauss_newton: bool) -> Moments:
        """Of the loss alone."""

    def moments(self, points: Points, theta: Floats, *, outer: bool = False, gauss_newton: bool = False) -> Moments:
        """With `gauss_newton`, the Hessian leaves out the machine's second derivative."""
        error, gradient, hessian, products = plain = self._moments(points, theta, outer, gauss_newton)
        if not self.decay:
            return plain
        pull = self.decay * theta
        if outer:
            cross = pull[..., None] * (gradient + pull / 2)[..., None, :]
            products = products + cross + cross.mT
        return Moments(error, gradient + pull, hessian + self.decay * np.eye(theta.shape[-1]), products)

    def iterate(
        self, points: Points, start: Floats, optimiser: Optimiser, epochs: Floats, batches: Batches | None = None
    ) -> Floats:
        """θ over (replicate, epoch, d), from each start (replicate, d), at the ascending finite epochs."""
        return self.probe(points, start, optimiser, epochs, batches, np.empty((1, 0, *points.y.shape[1:])))[0]

    @abstractmethod
    def probe(
        self,
        points: Points,
        start: Floats,
        optimiser: Optimiser,
        epochs: Floats,
        batches: Batches | None,
        tilts: Floats,
    ) -> tuple[Floats, Floats]:
        """That θ, and its derivatives (replicate, probe, epoch, d) in h, with each weight multiplied by 1 + h · tilt.

        `tilts` lie over (replicate, probe, tile, example).
        """

    def minimise(self, points: Points, start: Floats, iterations: int) -> tuple[Floats, Booleans]:
        """Where Newton's method ends from each start (replicate, d), and whether that is a minimiser."""
        from mcsel.kernels.newton_move import BEST, FOUND, searches_from

        numbers, vectors, _ = searches = searches_from(start)
        self._search(points, searches, iterations)
        return vectors[:, BEST].copy(), numbers[:, FOUND] > 0

    @abstractmethod
    def _search(self, points: Points, searches: tuple[Floats, Floats, Floats], iterations: int) -> None:
        """Take them to their ends: see `mcsel.kernels.newton_move`."""

    @abstractmethod
    def left_out_errors(self, points: Points, held: Curvature, strides: Strides) -> Floats:
        """The mean loss of the examples, each displaced by its Δ, over (replicate, stride), with `held` derivatives."""

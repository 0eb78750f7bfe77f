"""All that training, the oracles and leave-one-out ask of an engine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from mcsel.base.arrays import Booleans, Floats
from mcsel.models.losses import Loss
from mcsel.models.machines import Machine
from mcsel.models.optimisers import Optimiser
from mcsel.models.points import Points


class Moments(NamedTuple):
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


@dataclass(frozen=True)
class Engine(ABC):
    """A machine's error surface under a loss, over any weighted points: a batch of samples, or a population.

    Methods take θ as (replicate, ..., d), and answer with the same leading axes. Replicates must not affect each other.
    """

    machine: Machine
    loss: Loss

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
    def moments(self, points: Points, theta: Floats, *, outer: bool = False, gauss_newton: bool = False) -> Moments:
        """With `gauss_newton`, the Hessian leaves out the machine's second derivative."""

    @abstractmethod
    def iterate(self, points: Points, start: Floats, optimiser: Optimiser, epochs: Floats) -> Floats:
        """θ over (replicate, epoch, d), from each start (replicate, d), at the ascending finite epochs."""

    @abstractmethod
    def minimise(self, points: Points, start: Floats, iterations: int) -> tuple[Floats, Booleans]:
        """Where Newton's method ends from each start (replicate, d), and whether that is a minimiser."""

    @abstractmethod
    def left_out_errors(self, points: Points, held: Curvature, strides: Strides) -> Floats:
        """The mean loss of the examples, each displaced by its Δ, over (replicate, stride), with `held` derivatives."""

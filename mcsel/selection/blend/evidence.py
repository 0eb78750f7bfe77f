"""A kernel's scales, set by the evidence: the likelihood of the targets with the function integrated out.

The search is over the scales' logarithms, by Newton's method with the average information for a Hessian.
A prior keeps the inputs' scales near each other, so that few examples cannot tell them far apart.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, lapack

from mcsel.base.arrays import Floats
from mcsel.selection.blend.bases import KernelShape, squared_distances, weighted
from mcsel.selection.examples import Examples
from mcsel.training.decay import root

# With more inputs × outputs than this, the inputs share their scales.
MOST_SCALES = 600
MOST_STEPS, LONGEST_STEP, LAST_GAIN = 16, 2, 0.2
LEAST_NOISE = 1e-8
# The prior's standard deviations of a log scale, and its centre for the inputs' total relevance.
SPREAD, WIDE_SPREAD, NOISE_SPREAD = 1.5, 1.8, 3
RELEVANCE, CLASS_RELEVANCE, ALIKE_RELEVANCE = 0.25, 0.08, 1


class Scales(NamedTuple):
    """Variances are shares of the targets'."""

    relevance: Floats
    own_variance: Floats
    variance: float
    noise: float
    group_variance: float  # of an effect that a group's examples share


class _Point(NamedTuple):
    logs: Floats
    cost: float  # minus the log of the evidence times the prior
    scales: Scales
    places: Floats
    effects: Floats
    correlation: Floats
    correlation_slope: Floats
    factor: Floats


class Evidence:
    def __init__(self, examples: Examples, shape: KernelShape, reference: Floats) -> None:
        self.shape, self.weight = shape, examples.weight
        self.encoded = shape.encode(examples.x, reference)
        centred = examples.targets - examples.targets.mean(0)
        self.targets = centred / (np.sqrt(np.mean(centred**2)) or 1)
        self.same_group = 0.0 if examples.group is None else 1.0 * (examples.group[:, None] == examples.group)
        self.inputs = inputs = examples.x.shape[1]
        self.own = own = 1 if shape.expects == "alike" or inputs * centred.shape[1] > MOST_SCALES else inputs
        # Labels say less than numbers do, so their prior is smoother.
        relevance = ALIKE_RELEVANCE if shape.expects == "alike" else CLASS_RELEVANCE if examples.classes else RELEVANCE
        own_variance, variance, own_spread = (
            (0.3, 1e-4, WIDE_SPREAD) if shape.expects == "additive" else (0.1, 0.7, SPREAD)
        )
        self.usual = np.log([*[relevance / inputs] * own, *[own_variance / inputs] * own, variance, 0.15, 0.1])
        related = (apart**2 * np.eye(own) + SPREAD**2 for apart in (WIDE_SPREAD, own_spread))
        self.precision = block_diag(*map(np.linalg.inv, related), SPREAD**-2, NOISE_SPREAD**-2, NOISE_SPREAD**-2)

    def best_scales(self) -> tuple[Scales, float]:
        """And how many of them the data determine, for each output."""
        point = self._at(self.usual)
        for _ in range(MOST_STEPS):
            gradient, information = self._slopes(point)
            step = -np.linalg.solve(information + self.precision, gradient)
            if -step @ gradient / 2 < LAST_GAIN:
                break
            step /= max(1, np.abs(step).max() / LONGEST_STEP)
            trials = (self._at(point.logs + step / 3**shortenings) for shortenings in range(3))
            if not (better := next((trial for trial in trials if trial.cost < point.cost), None)):
                break
            point = better
        # The overall variance moves no prediction, and is not counted.
        determined = np.trace(np.linalg.solve(information + self.precision, information)) - 1
        return point.scales, max(determined, 0) / self.targets.shape[1]

    def _at(self, logs: Floats) -> _Point:
        relevance, own_variance = np.broadcast_to(np.exp(logs[:-3]).reshape(2, -1), (2, self.inputs))
        variance, noise, group_variance = np.exp(logs[-3:])
        scales = Scales(
            relevance, own_variance, variance, noise + LEAST_NOISE, group_variance * np.max(self.same_group)
        )
        places, effects = weighted(*self.encoded, relevance, own_variance)
        correlation, slope = self.shape.correlation(squared_distances(places, places))
        covariance = variance * correlation + effects @ effects.T + (1 + group_variance * self.same_group)
        factor = root(covariance, scales.noise / self.weight)
        misfit, offset = lapack.dtrtrs(factor, self.targets, lower=True)[0], logs - self.usual
        cost = (
            misfit.shape[1] * np.log(factor.diagonal()).sum()
            + ((misfit**2).sum() + offset @ self.precision @ offset) / 2
        )
        return _Point(logs, cost, scales, places, effects, correlation, slope, factor)

    def _slopes(self, point: _Point) -> tuple[Floats, Floats]:
        """With K the covariance and α = K⁻¹y: the gradient ½ tr((K⁻¹ − αα′) ∂K), and ½ (∂K α)′ K⁻¹ (∂K α)."""
        (n, outputs), scales, places = self.targets.shape, point.scales, point.places
        lower = lapack.dpotri(point.factor, lower=True)[0]
        inverse = lower + lower.T - np.diag(lower.diagonal())
        alpha = inverse @ self.targets
        unexplained = outputs * inverse - alpha @ alpha.T

        # An input's relevance multiplies (x_i − x_j)² = x_i² − 2 x_i x_j + x_j², so products do for all inputs at once.
        slope, z = scales.variance * point.correlation_slope, places[..., None]
        along = unexplained * slope
        once, twice = (np.tensordot(slope, z**power * alpha[:, None], 1) for power in (1, 2))
        by_relevance = 2 * (along.sum(1) @ places**2 - (along @ places * places).sum(0))
        effects = point.effects.reshape(n, self.inputs, -1).swapaxes(0, 1)
        by_own = (unexplained @ point.effects * point.effects).sum(0).reshape(self.inputs, -1).sum(1)
        traces = [by_relevance, by_own]
        moves = [
            z * z * (slope @ alpha)[:, None] - 2 * z * once + twice,
            (effects @ (effects.mT @ alpha)).swapaxes(0, 1),
        ]
        if self.own == 1:
            traces, moves = [each.sum(keepdims=True) for each in traces], [each.sum(1, keepdims=True) for each in moves]

        noise = (scales.noise - LEAST_NOISE) / self.weight
        in_group = scales.group_variance * self.same_group
        traces.append([scales.variance * np.vdot(unexplained, point.correlation), unexplained.diagonal() @ noise])
        traces.append([np.vdot(unexplained, in_group) if scales.group_variance else 0])
        others = scales.variance * point.correlation @ alpha, noise[:, None] * alpha, np.dot(in_group, alpha)
        moved = np.concatenate([*moves, np.stack(others, axis=1)], axis=1)
        information = np.tensordot(moved, np.tensordot(inverse, moved, 1), ((0, 2), (0, 2))) / 2
        return np.concatenate(traces) / 2 + self.precision @ (point.logs - self.usual), information

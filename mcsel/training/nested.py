"""Least squares at every size at once. A smaller machine's Hessian is a corner of the largest's.

Each function also says which replicates it has solved soundly. The others are too ill conditioned for it.
"""

from collections.abc import Sequence

import numpy as np

from mcsel.base.arrays import Booleans, Floats, dense
from mcsel.base.statuses import Status
from mcsel.models.points import Points
from mcsel.training.closed_form import WORST_CONDITION, descend_from
from mcsel.training.engines import Engine
from mcsel.training.engines.compiled import errors_and_spreads
from mcsel.training.schedule import Curves, Schedule


def _at_zero(engine: Engine, sample: Points) -> tuple[Floats, Floats]:
    """The Hessian and the gradient."""
    moments = engine.moments(sample, np.zeros((max(len(sample.y), len(sample.weight)), engine.machine.d)))
    return moments.hessian, moments.gradient


def _minima(hessian: Floats, gradient: Floats, sizes: Sequence[int]) -> tuple[Floats, Floats, Booleans]:
    """θ over (replicate, size, parameter), with 0 beyond each size, and axes along which the design is white."""
    from mcsel.kernels.cholesky import nested_minima

    theta, white, inflation = nested_minima(dense(hessian), dense(gradient))
    # With its columns scaled alike, the Hessian's condition number is at most d times the inflation.
    return theta.take(np.array(sizes) - 1, 1), white, sizes[-1] * inflation < WORST_CONDITION


@np.errstate(all="ignore")
def fit_limits(largest: Engine, sizes: Sequence[int], sample: Points) -> tuple[Curves, Booleans]:
    """The curves at t = inf over (replicate, size), for a machine with no decay."""
    theta, white, is_sound = _minima(*_at_zero(largest, sample), sizes)
    error, spread = errors_and_spreads(largest.loss, sample, theta, white)
    is_used = np.arange(sizes[-1]) < np.array(sizes)[:, None]
    complexity = np.einsum("rsk,sk->rs", spread, is_used / sample.n)
    curves = {"theta": theta + np.where(is_used, 0, np.nan), "empirical_error": error, "complexity": complexity}
    status = np.full(error.shape, Status.OK, np.int8)
    return curves | {"status": status}, is_sound & np.isfinite(error + complexity).all(1)


@np.errstate(all="ignore")
def cross_validate(
    largest: Engine, sizes: Sequence[int], folds: Sequence[Points], start: Floats, schedule: Schedule
) -> tuple[Floats, Booleans]:
    """The k-fold error over (replicate, start, size, t). Each fold is read twice, however many there are."""
    n, replicates = sum(fold.n for fold in folds), len(start)
    moments = [[fold.n * part for part in _at_zero(largest, fold)] for fold in folds]
    # Sums of the folds before and after, since a whole less one fold would cancel where that fold has an outlier.
    hessians, gradients = (_sums_of_others(parts) for parts in zip(*moments, strict=True))
    error, is_sound = np.zeros((*start.shape[:3], len(schedule.t))), np.ones(replicates, bool)
    theta, epochs = np.zeros((*error.shape, sizes[-1])), schedule.epochs
    for fold, hessian, gradient in zip(folds, hessians, gradients, strict=True):
        hessian, gradient = hessian / (n - fold.n), gradient / (n - fold.n)
        for size, d in enumerate(sizes if epochs.size else ()):
            corner, begin = hessian[:, :d, :d], start[:, :, size, :d]
            slope = gradient[:, None, :d] + begin @ corner
            path = descend_from(begin, slope, corner, largest.decay, schedule.optimiser, epochs)[-1]
            theta[:, :, size, : len(epochs), :d] = path
        if schedule.has_limit:
            limits, _, is_well_conditioned = _minima(hessian, gradient, sizes)
            theta[:, :, :, -1], is_sound = limits[:, None], is_sound & is_well_conditioned
        error += fold.n / n * largest.error(fold, theta)
    return error, is_sound


def _sums_of_others(parts: Sequence[Floats]) -> list[Floats]:
    sums, before, after = list[Floats](), np.zeros_like(parts[0]), np.zeros_like(parts[0])
    for part in parts:
        sums.append(before)
        before = before + part
    for k in reversed(range(len(parts))):
        sums[k], after = sums[k] + after, after + parts[k]
    return sums

"""Training for any machine and loss."""

from collections.abc import Iterator

import numpy as np

from mcsel.arrays import Floats, nonfinite_to_inf
from mcsel.blocks import Points
from mcsel.training.closed_form import train_quadratic
from mcsel.training.complexity import complexity, diagnose, response, spectrum
from mcsel.training.curves import Curves
from mcsel.training.objective import Objective
from mcsel.training.status import Status

# Entries of the Hessians that are held at once.
HESSIAN_ENTRIES = 2**18


def train(objective: Objective, sample: Points, start: Floats, rate: float, t: Floats) -> Curves:
    """Full-batch descent from each `start` (replicate, start, d) to the ascending epochs `t`, which may end in inf."""
    if objective.is_quadratic:
        return train_quadratic(objective, sample, start, rate, t)
    runs = [_iterate(objective, sample, own, rate, t) for own in start.swapaxes(0, 1)]
    return Curves(*(np.stack(values, axis=1) for values in zip(*runs, strict=True)))


def _iterate(objective: Objective, sample: Points, start: Floats, rate: float, t: Floats) -> Curves:
    theta = objective.descend(sample, start, rate, t[np.isfinite(t)].astype(int))
    start_error = objective.error(sample, start)
    curves = _measure(objective, sample, theta, rate, t[: theta.shape[1]], start_error)
    if np.isfinite(t[-1]):
        return curves
    limit, found = objective.minimise(sample, _last_sound(start, curves))
    end = _measure(objective, sample, limit[:, None], rate, t[-1:], start_error)
    end.status[~found] = np.maximum(end.status[~found], Status.NO_LIMIT)
    return _join([curves, end])


def checkpoint_groups(theta: Floats) -> Iterator[slice]:
    """Runs of checkpoints whose Hessians are small enough to hold at once."""
    replicates, checkpoints, d = theta.shape
    together = max(1, HESSIAN_ENTRIES // (replicates * d * d))
    return (slice(first, first + together) for first in range(0, checkpoints, together))


def _last_sound(start: Floats, curves: Curves) -> Floats:
    """Each replicate's θ at its last checkpoint before any divergence."""
    sound = np.cumprod(curves.status != Status.DIVERGED, axis=1).sum(1)
    return np.concatenate([start[:, None], curves.theta], axis=1)[np.arange(len(start)), sound]


@np.errstate(all="ignore")
def _measure(
    objective: Objective, sample: Points, theta: Floats, rate: float, t: Floats, start_error: Floats
) -> Curves:
    # At t = 0, C is zero whatever the curvature.
    unmoved = int(len(t) > 0 and t[0] == 0)
    error = np.tile(start_error[:, None], unmoved)
    status = np.where(np.isfinite(error), Status.OK, Status.DIVERGED).astype(np.int8)
    parts = [Curves(theta[:, :unmoved], error, np.zeros_like(error), status)]
    theta, t = theta[:, unmoved:], t[unmoved:]
    for own in checkpoint_groups(theta):
        at, epochs = theta[:, own], t[own]
        error, _, hessian, outer = objective.moments(sample, at, outer=True)
        curvature, axes = spectrum(hessian)
        spread = np.vecdot(axes.mT @ outer, axes.mT)
        penalty = complexity(spread, response(curvature, rate, epochs), sample.n)
        parts.append(
            Curves(at, nonfinite_to_inf(error), penalty, diagnose(curvature, rate, epochs, error, start_error))
        )
    return _join(parts)


def _join(parts: list[Curves]) -> Curves:
    return Curves(*(np.concatenate(values, axis=1) for values in zip(*parts, strict=True)))

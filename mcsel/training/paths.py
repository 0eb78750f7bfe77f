"""Training for any machine and loss."""

from collections.abc import Iterator

import numpy as np

from mcsel.base.arrays import Floats, Integers, nonfinite_to_inf
from mcsel.base.statuses import Status
from mcsel.models.points import Points
from mcsel.training.closed_form import train_quadratic
from mcsel.training.complexity import complexity, diagnose, response, rose_above, spectrum, spreads
from mcsel.training.curves import Curves, Route
from mcsel.training.objective import Objective

# Entries of the Hessians that are held at once.
HESSIAN_ENTRIES = 2**18
# Of the search for t = inf.
NEWTON_STEPS = 200


def train(
    objective: Objective,
    sample: Points,
    start: Floats,
    rate: float,
    t: Floats,
    newton_steps: int = NEWTON_STEPS,
    route: Route | None = None,
) -> Curves:
    """Full-batch descent from each `start` (replicate, start, d) to the ascending epochs `t`, which may end in inf.

    With one start, a `route` already taken from it saves descending again.
    """
    if objective.is_quadratic:
        return train_quadratic(objective, sample, start, rate, t)
    runs = []
    for own in start.swapaxes(0, 1):
        theta, status = path(objective, sample, own, rate, t, newton_steps, route)
        curves = _measure(objective, sample, theta, rate, t, objective.error(sample, own))
        runs.append(curves._replace(status=np.maximum(curves.status, status)))
    return Curves(*(np.stack(values, axis=1) for values in zip(*runs, strict=True)))


def path(
    objective: Objective,
    sample: Points,
    start: Floats,
    rate: float,
    t: Floats,
    newton_steps: int,
    route: Route | None = None,
) -> tuple[Floats, Integers]:
    """θ over (replicate, t, d) from one start each, and a status that says only where no limit was found."""
    epochs = t[np.isfinite(t)]
    theta = route.at(epochs) if route else objective.descend(sample, start, rate, epochs)
    status = np.zeros((len(start), len(t)), np.int8)
    if np.isfinite(t[-1]):
        return theta, status
    limit, found = objective.minimise(sample, _last_sound(objective, sample, start, theta), newton_steps)
    status[~found, -1] = Status.NO_LIMIT
    return np.concatenate([theta, limit[:, None]], axis=1), status


def checkpoint_groups(theta: Floats) -> Iterator[slice]:
    """Runs of checkpoints whose Hessians are small enough to hold at once."""
    replicates, checkpoints, d = theta.shape
    together = max(1, HESSIAN_ENTRIES // (replicates * d * d))
    return (slice(first, first + together) for first in range(0, checkpoints, together))


@np.errstate(all="ignore")
def _last_sound(objective: Objective, sample: Points, start: Floats, theta: Floats) -> Floats:
    """Each replicate's θ at its last checkpoint before any divergence."""
    visited = np.concatenate([start[:, None], theta], axis=1)
    error = objective.error(sample, visited)
    sound = np.isfinite(error) & ~rose_above(error, error[:, 0])
    return visited[np.arange(len(start)), np.cumprod(sound[:, 1:], axis=1).sum(1)]


@np.errstate(all="ignore")
def _measure(
    objective: Objective, sample: Points, theta: Floats, rate: float, t: Floats, start_error: Floats
) -> Curves:
    # At t = 0, C is zero whatever the curvature.
    unmoved = int(t[0] == 0)
    error = np.tile(start_error[:, None], unmoved)
    status = np.where(np.isfinite(error), Status.OK, Status.DIVERGED).astype(np.int8)
    parts = [Curves(theta[:, :unmoved], error, np.zeros_like(error), status)]
    theta, t = theta[:, unmoved:], t[unmoved:]
    for own in checkpoint_groups(theta):
        at, epochs = theta[:, own], t[own]
        error, _, hessian, outer = objective.moments(sample, at, outer=True)
        curvature, axes = spectrum(hessian)
        penalty = complexity(spreads(outer, axes), response(curvature, rate, epochs), sample.n)
        parts.append(
            Curves(at, nonfinite_to_inf(error), penalty, diagnose(curvature, rate, epochs, error, start_error))
        )
    return Curves(*(np.concatenate(values, axis=1) for values in zip(*parts, strict=True)))

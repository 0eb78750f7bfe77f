"""Training step by step, for any machine, loss and optimiser."""

from collections.abc import Collection

import numpy as np

from mcsel.base.arrays import Booleans, Floats, nonfinite_to_inf
from mcsel.base.statuses import Status
from mcsel.models.points import Points
from mcsel.training.complexity import complexity, diagnose, response, spectrum, spreads
from mcsel.training.engines import Engine
from mcsel.training.leave_one_out import epochs_needed, left_out_along_route
from mcsel.training.schedule import Curves, Route, Schedule

# Entries of the Hessians that are held at once.
HESSIAN_ENTRIES = 2**18


@np.errstate(all="ignore")
def train_by_steps(
    engine: Engine, sample: Points, start: Floats, schedule: Schedule, wanted: Collection[str]
) -> Curves:
    """Curves over (replicate, t), from one start (replicate, d) each."""
    epochs = epochs_needed(engine, sample.n, schedule) if "loo_error" in wanted else schedule.epochs
    route = Route(epochs, engine.iterate(sample, start, schedule.optimiser, epochs))
    theta, found = route.at(schedule.epochs), np.ones(len(start), bool)
    start_error = engine.error(sample, start)
    if np.isinf(schedule.t[-1]):
        diverged = schedule.optimiser.has_diverged(engine.error(sample, theta), start_error)
        limit, found = engine.minimise(sample, _last_before(diverged, start, theta), schedule.newton_steps)
        theta = np.concatenate([theta, limit[:, None]], axis=1)

    if "complexity" in wanted:
        curves = _with_curvature(engine, sample, theta, schedule, start_error)
    else:
        error = engine.error(sample, theta)
        diverged = schedule.optimiser.has_diverged(error, start_error)
        curves = {"empirical_error": error, "status": np.where(diverged, Status.DIVERGED, Status.OK).astype(np.int8)}
    curves["status"][~found, -1] = np.maximum(curves["status"][~found, -1], Status.NO_LIMIT)
    if "loo_error" in wanted:
        curves["loo_error"] = left_out_along_route(engine, sample, theta, schedule, route)
    return {"theta": theta} | curves


def _last_before(diverged: Booleans, start: Floats, theta: Floats) -> Floats:
    """Each replicate's θ at its last checkpoint before any divergence."""
    visited = np.concatenate([start[:, None], theta], axis=1)
    return visited[np.arange(len(start)), np.cumprod(~diverged, axis=1).sum(1)]


def _with_curvature(engine: Engine, sample: Points, theta: Floats, schedule: Schedule, start_error: Floats) -> Curves:
    (replicates, checkpoints, d), optimiser = theta.shape, schedule.optimiser
    # These values stand at t = 0, where C is zero whatever the curvature.
    error, penalty = np.tile(start_error[:, None], checkpoints), np.zeros((replicates, checkpoints))
    status = np.where(np.isfinite(error), Status.OK, Status.DIVERGED).astype(np.int8)
    together = max(1, HESSIAN_ENTRIES // (replicates * d * d))
    for first in range(int(schedule.t[0] == 0), checkpoints, together):
        group = slice(first, first + together)
        t, moments = schedule.t[group], engine.moments(sample, theta[:, group], outer=True)
        curvature, axes = spectrum(moments.hessian)
        error[:, group] = nonfinite_to_inf(moments.error)
        penalty[:, group] = complexity(spreads(moments.outer, axes), response(optimiser, curvature, t), sample.n)
        status[:, group] = diagnose(optimiser, curvature, t, moments.error, start_error)
    return {"empirical_error": error, "complexity": penalty, "status": status}

"""Training step by step, for any machine, loss and optimiser."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

from mcsel.base.arrays import Booleans, Floats, Integers, nonfinite_to_inf
from mcsel.base.statuses import Status
from mcsel.models.points import Points
from mcsel.training.complexity import complexity, diagnose, response, spectrum, spreads
from mcsel.training.engines import Engine
from mcsel.training.engines.base import Batches
from mcsel.training.leave_one_out import epochs_needed, left_out_along_route
from mcsel.training.path_complexity import probed
from mcsel.training.schedule import Curves, Route, Schedule

# Entries of the Hessians that are held at once.
HESSIAN_ENTRIES = 2**16


@np.errstate(all="ignore")
def train_by_steps(
    engine: Engine, sample: Points, start: Floats, schedule: Schedule, wanted: Collection[str], seeds: Integers
) -> Curves:
    """Curves over (replicate, t), from one start (replicate, d) each. Only the finite t get a path complexity."""
    optimiser, curves = schedule.optimiser, dict[str, Any]()
    batches = Batches(schedule.batch, seeds) if schedule.batch and schedule.batch < sample.n else None
    epochs = epochs_needed(engine, sample.n, schedule) if "loo_error" in wanted else schedule.epochs
    route = None
    if "path_complexity" in wanted and schedule.epochs.size:
        probe = partial(engine.probe, sample, start, optimiser, schedule.epochs, batches)
        theta, curves["path_complexity"] = probed(engine, sample, schedule, seeds, probe)
        route = Route(epochs, theta) if len(epochs) == len(schedule.epochs) else None
    route = route or Route(epochs, engine.iterate(sample, start, optimiser, epochs, batches))
    theta, found = route.at(schedule.epochs), np.ones(len(start), bool)
    start_error = engine.error(sample, start)

    def has_diverged(error: Floats, theta: Floats) -> Booleans:
        penalised = error + engine.penalty(theta), start_error + engine.penalty(start)
        return optimiser.has_diverged(*penalised, on_batches=batches is not None)

    if schedule.has_limit:
        diverged = has_diverged(engine.error(sample, theta), theta)
        limit, found = engine.minimise(sample, _last_before(diverged, start, theta), schedule.newton_steps)
        theta = np.concatenate([theta, limit[:, None]], axis=1)
    # C is 0 at t = 0 whatever the curvature, and without a response it has no meaning until the limit.
    is_measured = (schedule.t > 0) & (optimiser.has_response | np.isinf(schedule.t)) & ("complexity" in wanted)
    error = np.tile(start_error[:, None], len(schedule.t))
    if (others := ~is_measured & (schedule.t > 0)).any():
        error[:, others] = engine.error(sample, theta[:, others])
    curves |= {"theta": theta, "empirical_error": error}
    curves["status"] = np.where(has_diverged(error, theta), Status.DIVERGED, Status.OK).astype(np.int8)
    if "complexity" in wanted:
        curves["complexity"] = np.tile(np.where(schedule.t == 0, 0, np.nan), (len(start), 1))
        _measure_curvature(engine, sample, schedule, np.flatnonzero(is_measured), has_diverged, curves)
    curves["status"][~found, -1] = np.maximum(curves["status"][~found, -1], Status.NO_LIMIT)
    if "loo_error" in wanted:
        curves["loo_error"] = left_out_along_route(engine, sample, theta, schedule, route)
    return curves


def _last_before(diverged: Booleans, start: Floats, theta: Floats) -> Floats:
    """Each replicate's θ at its last checkpoint before any divergence."""
    visited = np.concatenate([start[:, None], theta], axis=1)
    return visited[np.arange(len(start)), np.cumprod(~diverged, axis=1).sum(1)]


def _measure_curvature(
    engine: Engine,
    sample: Points,
    schedule: Schedule,
    checkpoints: Integers,
    has_diverged: Callable[[Floats, Floats], Booleans],
    curves: Curves,
) -> None:
    """Fill in the error, C and the status at these checkpoints, which are consecutive."""
    (replicates, _, d), optimiser, steps = curves["theta"].shape, schedule.optimiser, schedule.steps(sample.n)
    together = max(1, HESSIAN_ENTRIES // (replicates * d * d))
    for first in checkpoints[::together]:
        group = slice(first, min(first + together, checkpoints[-1] + 1))
        t, theta = steps[group], curves["theta"][:, group]
        moments = engine.moments(sample, theta, outer=True)
        curvature, axes = spectrum(moments.hessian)
        weights = response(optimiser, curvature, t)
        curves["empirical_error"][:, group] = nonfinite_to_inf(moments.error)
        curves["complexity"][:, group] = complexity(spreads(moments.outer, axes), weights, sample.n)
        curves["status"][:, group] = diagnose(
            optimiser, curvature, t, moments.error, has_diverged(moments.error, theta)
        )

"""The error of refitting with each example's weight set to 0, estimated with no refitting.

This chooses among the forms, which docs/theory.md derives and compares. Errors lie over (replicate, t), and are inf
where they cannot be trusted. The sample must not be condensed.
"""

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.models.points import Points
from mcsel.training.engines import Engine
from mcsel.training.left_out_path import along_descent, along_least_squares, curvature_at, epochs_of_strides
from mcsel.training.left_out_step import at_each_checkpoint, at_least_squares, at_minimiser
from mcsel.training.schedule import Route, Schedule

# With this many examples for each parameter, leaving one out moves a network little.
AMPLE_ROWS = 100


@np.errstate(all="ignore")
def left_out_in_closed_form(engine: Engine, sample: Points, start: Floats, theta: Floats, schedule: Schedule) -> Floats:
    t, error = schedule.t, _only_at_start(engine, sample, theta, schedule)
    initial, stepped = curvature_at(engine, sample, start), (t > 0) & np.isfinite(t)
    if stepped.any():
        error[:, stepped] = along_least_squares(engine, sample, initial, schedule.optimiser, t[stepped])
    if np.isinf(t[-1]):
        error[:, -1] = at_least_squares(engine, sample, initial, theta[:, -1])
    return error


def left_out_along_route(engine: Engine, sample: Points, theta: Floats, schedule: Schedule, route: Route) -> Floats:
    """`route` must hold the `epochs_needed`."""
    t, error = schedule.t, _only_at_start(engine, sample, theta, schedule)
    stepped = (t > 0) & np.isfinite(t)
    if _by_one_step(engine, sample.n):
        # With few examples, or a loss that goes flat, a network's limit can be wild between the examples, where
        # leaving them out does not look.
        # Weight decay tames it.
        trusted = t > 0 if engine.decay or (_is_regression(engine) and _is_ample(engine, sample.n)) else stepped
        error[:, trusted] = at_each_checkpoint(engine, sample, theta[:, trusted], schedule.optimiser, t[trusted])
        return error
    if stepped.any():
        error[:, stepped] = along_descent(engine, sample, route, schedule.optimiser, t[stepped])
    if np.isinf(t[-1]) and (engine.machine.linear_score or engine.decay):
        error[:, -1] = at_minimiser(engine, sample, theta[:, -1])
    return error


def epochs_needed(engine: Engine, n: int, schedule: Schedule) -> Floats:
    """The schedule's epochs, and any others at which `left_out_along_route` reads θ."""
    epochs = schedule.epochs
    return epochs if _by_one_step(engine, n) or not epochs.any() else np.union1d(epochs, epochs_of_strides(epochs[-1]))


def _only_at_start(engine: Engine, sample: Points, theta: Floats, schedule: Schedule) -> Floats:
    """At t = 0 no example has been used yet."""
    error = np.full(theta.shape[:-1], np.inf)
    if schedule.t[0] == 0:
        error[:, 0] = engine.error(sample, theta[:, 0])
    return error


def _by_one_step(engine: Engine, n: int) -> bool:
    """For a regression network it errs on the high side, and so chooses better. With ample rows it is cheaper."""
    return not engine.machine.linear_score and (_is_regression(engine) or _is_ample(engine, n))


def _is_regression(engine: Engine) -> bool:
    return engine.loss.quadratic and engine.machine.output == "linear"


def _is_ample(engine: Engine, n: int) -> bool:
    return n >= AMPLE_ROWS * engine.machine.d

"""The error of refitting with each example's weight set to 0, estimated with no refitting.

This chooses among the forms, which docs/theory.md derives and compares.
"""

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.models.points import Points
from mcsel.training.curves import Route
from mcsel.training.left_out_path import along_descent, along_least_squares, curvature_at, route_through_knots
from mcsel.training.left_out_step import at_each_checkpoint, at_least_squares, at_minimiser
from mcsel.training.objective import Objective

# With this many examples for each parameter, leaving one out moves a network little.
AMPLE_ROWS = 100


@np.errstate(all="ignore")
def leave_one_out(
    objective: Objective,
    sample: Points,
    start: Floats,
    theta: Floats,
    rate: float,
    t: Floats,
    route: Route | None = None,
) -> Floats:
    """Over (replicate, t), and inf where it cannot be trusted. The sample must not be condensed."""
    error = np.full(theta.shape[:-1], np.inf)
    descending, limit = (t > 0) & np.isfinite(t), np.isinf(t)
    if t[0] == 0:
        error[:, 0] = objective.error(sample, start)

    if objective.is_quadratic:
        initial = curvature_at(objective, sample, start)
        if descending.any():
            error[:, descending] = along_least_squares(objective, sample, initial, rate, t[descending])
        if limit.any():
            error[:, -1] = at_least_squares(objective, sample, initial, theta[:, -1])
        return error

    if _by_one_step(objective, sample.n):
        # With few examples, or a loss that goes flat, a network's limit can be wild between the examples, where
        # leaving them out does not look.
        trusted = descending | (_is_regression(objective) and _is_ample(objective, sample.n)) & limit
        error[:, trusted] = at_each_checkpoint(objective, sample, theta[:, trusted], rate, t[trusted])
        return error

    if route := route or route_needed(objective, sample, start, rate, t):
        error[:, descending] = along_descent(objective, sample, route, rate, t[descending])
    if limit.any() and objective.has_linear_score:
        error[:, -1] = at_minimiser(objective, sample, theta[:, -1])
    return error


def route_needed(objective: Objective, sample: Points, start: Floats, rate: float, t: Floats) -> Route | None:
    """The descent that `leave_one_out` would make, if any. Training can share it."""
    epochs = t[np.isfinite(t)]
    if objective.is_quadratic or _by_one_step(objective, sample.n) or not epochs.any():
        return None
    return route_through_knots(objective, sample, start, rate, epochs)


def _by_one_step(objective: Objective, n: int) -> bool:
    """For a regression network it errs on the high side, and so chooses better. With ample rows it is cheaper."""
    return not objective.has_linear_score and (_is_regression(objective) or _is_ample(objective, n))


def _is_regression(objective: Objective) -> bool:
    return objective.loss.quadratic and objective.machine.output == "linear"


def _is_ample(objective: Objective, n: int) -> bool:
    return n >= AMPLE_ROWS * objective.machine.d

"""An estimate of the leave-one-out error from one training run; exact for least squares at t = inf."""

import numpy as np

from mcsel.arrays import Floats
from mcsel.blocks import Points
from mcsel.training.closed_form import ill_conditioned, whiten
from mcsel.training.complexity import response, spectrum
from mcsel.training.descent import checkpoint_groups
from mcsel.training.objective import Objective


@np.errstate(all="ignore")
def leave_one_out(objective: Objective, sample: Points, theta: Floats, rate: float, t: Floats) -> Floats:
    """The leverage-corrected error (replicate, t). The sample must be the examples themselves, not condensed."""
    if objective.is_quadratic:
        return _of_quadratic(objective, sample, theta, rate, t)
    errors = []
    for own in checkpoint_groups(theta):
        curvature, axes = spectrum(objective.moments(sample, theta[:, own], gauss_newton=True).hessian)
        errors.append(_left_out(objective, sample, theta[:, own], curvature, axes, rate, t[own]))
    return np.concatenate(errors, axis=1)


def _left_out(
    objective: Objective, sample: Points, theta: Floats, curvature: Floats, axes: Floats, rate: float, t: Floats
) -> Floats:
    # Where descent overshoots, w can be negative and would make the error look small. Such a direction has been
    # fitted long since, so it counts as at the limit.
    overshot = (rate * curvature > 2) & (t[:, None] > 0)
    weights = np.where(overshot, 1 / curvature, response(curvature, rate, t))
    return objective.left_out_error(sample, theta, axes.mT, weights)


def _of_quadratic(objective: Objective, sample: Points, theta: Floats, rate: float, t: Floats) -> Floats:
    curvature, axes = spectrum(objective.moments(sample, np.zeros_like(theta[:, :1])).hessian)
    error = _left_out(objective, sample, theta, np.maximum(curvature, 0), axes, rate, t)
    for r in ill_conditioned(curvature[:, 0]) if np.isinf(t[-1]) else ():
        own = sample.take(slice(r, r + 1))
        white = whiten(objective, own)
        error[r, -1:] = objective.left_out_error(own, theta[r, None, -1:], white.axes[None, None], white.response)[0]
    return error

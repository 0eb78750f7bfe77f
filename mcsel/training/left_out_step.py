"""The leave-one-out error from one Newton step for each example: sound at a minimiser, exact for least squares."""

import numpy as np

from mcsel.base.arrays import Floats, nonfinite_to_inf
from mcsel.kernels.rows import ON_NEW, STRIDE_ROWS
from mcsel.models.optimisers import Optimiser
from mcsel.models.points import Points
from mcsel.training.closed_form import ill_conditioned, whiten
from mcsel.training.complexity import is_flat, response
from mcsel.training.engines import Engine
from mcsel.training.engines.base import Curvature, Strides
from mcsel.training.left_out_path import curvature_at

# An example whose 1 − leverage is under this decides its own fit, and dividing by that loses too many digits.
LEAST_FREE = 1e-4
# At a minimiser, Newton's step is under this share of θ's length.
LONGEST_STEP = 1e-6


def _one_step(engine: Engine, sample: Points, held: Curvature, theta: Floats, responses: Floats) -> Floats:
    """The error if each example's slope had always been what it is at θ, and each axis had this response to it."""
    weights = np.zeros((len(theta), 1, STRIDE_ROWS, theta.shape[-1]))
    weights[:, 0, ON_NEW] = responses / sample.n
    return engine.left_out_errors(sample, held, Strides(theta[:, None], weights, np.array([False]), LEAST_FREE))[:, 0]


def _inverse(curvature: Floats) -> Floats:
    return np.where(is_flat(curvature), 0, 1 / curvature)


def at_least_squares(engine: Engine, sample: Points, start: Curvature, theta: Floats) -> Floats:
    error = _one_step(engine, sample, start, theta, _inverse(start.values))
    if engine.decay:
        return nonfinite_to_inf(error)
    doubtful = np.union1d(ill_conditioned(start.values), np.flatnonzero(np.isinf(error)))
    for r in doubtful[np.isfinite(start.values[doubtful, -1])]:
        error[r] = _from_design(engine, sample.take(slice(r, r + 1)), start.theta[r])
    return nonfinite_to_inf(error)


def _from_design(engine: Engine, sample: Points, start: Floats) -> float:
    """For one sample of any rank and condition."""
    from scipy.linalg import solve_triangular

    white, n = whiten(engine, sample), sample.n
    left, y = white.left[:n], sample.y.ravel()[:n]
    residual, free = y - left @ (y @ left), 1 - np.vecdot(left, left)
    miss = residual / free

    # Their columns of I − (the hat matrix) keep the digits that its diagonal loses.
    high = np.flatnonzero(free < LEAST_FREE)
    columns = -left[high] @ left.T
    columns[np.arange(len(high)), high] += 1
    free = np.vecdot(columns, columns)
    miss[high] = columns @ residual / free

    # Without one of these the design loses a direction, along which θ stays at its start.
    alone = high[np.sqrt(free) <= white.negligible * np.linalg.norm(left[high] / white.values, axis=1)]
    if len(alone):
        # Longest columns first, or QR would lose those in small units.
        triangle = np.linalg.qr(white.span.T[np.argsort(-np.linalg.norm(white.span, axis=0))], mode="r")
        inverse = solve_triangular(triangle, (left / white.values).T, trans="T")
        travelled = inverse @ (y - engine.machine.scores_of(start, sample.x[0]).ravel()[:n])
        miss[alone] = travelled @ inverse[:, alone] / np.square(inverse[:, alone]).sum(0)
    floor, loss_curvature = engine.loss.parabola
    return floor + loss_curvature / 2 * np.mean(miss**2)


def at_minimiser(engine: Engine, sample: Points, theta: Floats) -> Floats:
    """For a linear score under any other loss; inf unless θ is a minimiser that fixes every example's score."""
    held = curvature_at(engine, sample, theta)
    inverse = _inverse(held.values)
    step = inverse * np.vecdot(held.axes, held.gradient[:, None])
    settled = np.linalg.norm(step, axis=1) <= LONGEST_STEP * (1 + np.linalg.norm(theta, axis=1))
    # As classes separate the loss goes flat, though the scores still move. Repeated columns move none.
    for r in np.flatnonzero(settled & (inverse == 0).any(1)):
        design = sample.take(slice(r, r + 1)).x[0, :, : theta.shape[1]]
        settled[r] = np.abs(held.axes[r, inverse[r] == 0] @ design).max() <= LONGEST_STEP * np.abs(design).max()
    return np.where(settled & (inverse >= 0).all(1), _one_step(engine, sample, held, theta, inverse), np.inf)


def at_each_checkpoint(engine: Engine, sample: Points, theta: Floats, optimiser: Optimiser, t: Floats) -> Floats:
    """The error (replicate, t) at the epochs t > 0, each from its own θ and curvature alone."""
    error = np.empty(theta.shape[:-1])
    for epoch in range(len(t)):
        held = curvature_at(engine, sample, theta[:, epoch])
        responses = response(optimiser, held.values[:, None], t[epoch, None])[:, 0]
        # Where descent overshoots, w can be negative and would make the error look small. It counts as at the limit.
        responses = np.where(optimiser.overshoots(held.values), 1 / held.values, responses)
        error[:, epoch] = _one_step(engine, sample, held, held.theta, responses)
    return error

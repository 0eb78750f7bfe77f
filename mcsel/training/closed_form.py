"""A linear machine under a quadratic loss: every θ_t from one eigendecomposition."""

from typing import NamedTuple

import numpy as np

from mcsel.base.arrays import EPSILON, Floats, Integers, dense
from mcsel.base.statuses import Status
from mcsel.kernels.quadratic import paths
from mcsel.models.optimisers import Optimiser
from mcsel.models.points import Points
from mcsel.training.complexity import complexity, diagnose, response, spectrum
from mcsel.training.engines import Engine
from mcsel.training.engines.base import Moments
from mcsel.training.engines.compiled import errors_and_spreads
from mcsel.training.schedule import Curves, Schedule

# The Hessian squares the design's condition number. Past this, its inverse would keep under 11 digits.
WORST_CONDITION = 1e5
# Sums of squares of inputs under this do not overflow.
SQUARABLE = 1e140


class Parabola(NamedTuple):
    """Each replicate's error surface, with any decay's penalty."""

    initial: Moments  # at each start
    curvature: Floats  # (replicate, 1, axis)
    axes: Floats  # as rows
    weights: Floats  # w(λ, t)
    theta: Floats  # (replicate, start, t, d)


def descend_parabola(engine: Engine, sample: Points, start: Floats, optimiser: Optimiser, steps: Floats) -> Parabola:
    """θ_t = θ_0 − w(Φ_n, t) ∇E_n(θ_0), since the Hessian is constant."""
    initial = engine.moments(sample, start)
    return Parabola(
        initial, *descend_from(start, initial.gradient, initial.hessian[:, 0], engine.decay, optimiser, steps)
    )


def descend_from(
    start: Floats, gradient: Floats, hessian: Floats, decay: float, optimiser: Optimiser, steps: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The last four of a `Parabola`, from the gradient at each start."""
    curvature, axes = spectrum(hessian)
    curvature, axes = np.maximum(curvature, decay)[:, None], np.ascontiguousarray(axes.mT)
    weights = response(optimiser, curvature, steps)
    return curvature, axes, weights, paths(dense(start), dense(gradient), axes, weights)


@np.errstate(all="ignore")
def train_in_closed_form(engine: Engine, sample: Points, start: Floats, schedule: Schedule) -> Curves:
    """Curves lie over (replicate, start, t)."""
    d, has_plain_limit = engine.machine.d, schedule.has_limit and not engine.decay
    if has_plain_limit and not schedule.epochs.size and d > sample.n and np.abs(sample.x).max() < SQUARABLE:
        # Every Hessian is singular, so its eigenvectors would go unused.
        doubtful: Integers = np.arange(len(start))
        shape = (*start.shape[:2], 1)
        curves: Curves = {"theta": np.empty((*shape, d)), "status": np.empty(shape, np.int8)}
        curves |= {"empirical_error": np.empty(shape), "complexity": np.empty(shape)}
    else:
        curves, doubtful = _along_eigenvectors(engine, sample, start, schedule)
    # Signed weights mark a condensed sample, which was found well conditioned before it was condensed.
    for r in doubtful if has_plain_limit and sample.weight.min() >= 0 else ():
        for name, limit in _least_squares(engine, sample.take(slice(r, r + 1)), start[r]).items():
            curves[name][r, :, -1] = limit
    if has_plain_limit and d >= sample.n:
        # What is left of the residuals of an exact fit is rounding, which must not decide between such sizes.
        (floor, loss_curvature), error = engine.loss.parabola, curves["empirical_error"]
        is_exact = error[..., -1] - floor <= 1e-18 * loss_curvature * np.square(sample.y).max((1, 2))[:, None]
        error[is_exact, -1], curves["complexity"][is_exact, -1] = floor, 0
    return curves


def _along_eigenvectors(engine: Engine, sample: Points, start: Floats, schedule: Schedule) -> tuple[Curves, Integers]:
    """With the replicates whose limit cannot be found accurately in this way."""
    optimiser, t = schedule.optimiser, schedule.t
    initial, curvature, axes, weights, theta = descend_parabola(engine, sample, start, optimiser, t)
    error, spread = errors_and_spreads(engine.loss, sample, theta, axes)
    if engine.decay:  # Each example's gradient has the decay's pull added, and their mean is what is left of the first.
        pull = engine.decay * theta @ axes.mT[:, None]
        slope = (initial.gradient @ axes.mT)[:, :, None] * (1 - curvature * weights)[:, None]
        spread = spread + pull * (2 * slope - pull)
    diverged = optimiser.has_diverged(error + engine.penalty(theta), initial.error + engine.penalty(start))
    status = diagnose(optimiser, curvature[:, None], t, error, diverged)
    penalty = complexity(spread, weights[:, None], sample.n)
    curves: Curves = {"theta": theta, "empirical_error": error, "complexity": penalty, "status": status}
    return curves, ill_conditioned(curvature[:, 0])


def ill_conditioned(curvature: Floats) -> Integers:
    return np.flatnonzero(curvature[:, 0] * WORST_CONDITION <= curvature[:, -1])


class Whitened(NamedTuple):
    axes: Floats  # (d, d): along its first rows the design is white; those past its rank are zero
    response: Floats  # (1, 1, d): w(λ, inf) on these axes
    solution: Floats
    span: Floats  # (rank, d): rows that span the examples
    left: Floats  # (example, rank): the weighted design is left · diag(values) · span
    values: Floats
    negligible: float  # a singular value up to this is rounding


def whiten(engine: Engine, sample: Points) -> Whitened:
    """Solve one sample from the SVD of its design, with the columns scaled to unit length."""
    d, root = engine.machine.d, np.sqrt(sample.weight.ravel())
    design = sample.x[0, :, :d].swapaxes(1, 2).reshape(-1, d) * root[:, None]
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    left, values, right = np.linalg.svd(design / lengths, full_matrices=False)
    negligible = values[0] * 16 * d * EPSILON
    rank = int((values > negligible).sum())
    axes = np.zeros((d, d))
    axes[:rank] = right[:rank] / values[:rank, None] / lengths
    solution = (sample.y.ravel() * root) @ left[:, :rank] @ axes[:rank]
    weights = np.full((1, 1, d), 1 / engine.loss.parabola[1])
    return Whitened(axes, weights, solution, right[:rank] * lengths, left[:, :rank], values[:rank], negligible)


def _least_squares(engine: Engine, sample: Points, start: Floats) -> Curves:
    """One sample's limit from each start."""
    white = whiten(engine, sample)
    theta, unique = np.tile(white.solution, (len(start), 1)), len(white.span) == engine.machine.d
    if not unique:
        # Descent moves only within the span of the examples, and keeps the rest of its start.
        span = np.linalg.qr(white.span.T).Q
        theta = start + (theta - start) @ span @ span.T
    error, spread = errors_and_spreads(engine.loss, sample, theta[None], white.axes[None])
    penalty, status = complexity(spread, white.response, sample.n), Status.OK if unique else Status.SINGULAR
    return {"theta": theta, "empirical_error": error[0], "complexity": penalty[0], "status": status}

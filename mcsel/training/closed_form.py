"""A linear machine under a quadratic loss: every θ_t from one eigendecomposition."""

import numpy as np

from mcsel.arrays import EPSILON, Floats, nonfinite_to_inf
from mcsel.blocks import Points
from mcsel.kernels.residuals import residual_moments
from mcsel.training.complexity import complexity, diagnose, response, spectrum
from mcsel.training.curves import Curves
from mcsel.training.objective import Objective
from mcsel.training.status import Status

# The Hessian squares the design's condition number. Past this, its inverse would keep under 11 digits.
WORST_CONDITION = 1e5


@np.errstate(all="ignore")
def train_quadratic(objective: Objective, sample: Points, start: Floats, rate: float, t: Floats) -> Curves:
    """θ_t = θ_0 − w(Φ_n, t) ∇E_n(θ_0), since the Hessian is constant."""
    initial = objective.moments(sample, start)
    curvature, axes = spectrum(initial.hessian)
    curvature = np.maximum(curvature, 0)[:, None]
    axes = np.ascontiguousarray(axes.mT)
    weights = response(curvature, rate, t)
    theta = start[:, None] - (weights * (axes @ initial.gradient[..., None]).mT) @ axes
    error, spread = _errors_and_spreads(objective, sample, theta, axes)
    status = diagnose(curvature, rate, t, error, initial.error)
    curves = Curves(theta, error, complexity(spread, weights, sample.n), status)
    # Signed weights mark a condensed sample, which was found well conditioned before it was condensed.
    if np.isinf(t[-1]) and sample.weight.min() >= 0:
        for r in np.flatnonzero(curvature[:, 0, 0] * WORST_CONDITION <= curvature[:, 0, -1]):
            limit = _least_squares(objective, sample.take(slice(r, r + 1)), start[r])
            for whole, part in zip(curves, limit, strict=True):
                whole[r, -1] = part.squeeze()
    return curves


def _shape(objective: Objective) -> tuple[float, float]:
    """A quadratic loss is floor + bend · (y − f)² / 2."""
    floor, _, bend = objective.loss.terms(0.0, 0.0, objective.loss.setting)
    return floor, bend


def _errors_and_spreads(objective: Objective, sample: Points, theta: Floats, axes: Floats) -> tuple[Floats, Floats]:
    floor, bend = _shape(objective)
    means = residual_moments(sample.x, sample.y, sample.weight, theta, axes)
    return nonfinite_to_inf(floor + bend / 2 * means[..., -1]), bend**2 * means[..., :-1]


def _least_squares(objective: Objective, sample: Points, start: Floats) -> Curves:
    """The limit for one ill-conditioned sample, from the SVD of its design with columns scaled to unit length."""
    d, root = len(start), np.sqrt(sample.weight.ravel())
    design = sample.x[0, :, :d].swapaxes(1, 2).reshape(-1, d) * root[:, None]
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    left, values, right = np.linalg.svd(design / lengths, full_matrices=False)
    rank = int((values > values[0] * max(sample.n, d) * EPSILON).sum())
    axes = np.zeros((d, d))
    axes[:rank] = right[:rank] / values[:rank, None] / lengths
    theta = (sample.y.ravel() * root) @ left[:, :rank] @ axes[:rank]
    if rank < d:
        # Descent moves only within the span of the examples, and keeps the rest of its start.
        span = np.linalg.qr((right[:rank] * lengths).T).Q
        theta = start + span @ (span.T @ (theta - start))
    error, spread = _errors_and_spreads(objective, sample, theta[None, None], axes[None])
    # Along these axes the design is white, so every eigenvalue is the loss's own curvature.
    penalty = complexity(spread, np.full(d, 1 / _shape(objective)[1]), sample.n)
    return Curves(theta, error, penalty, np.array(Status.OK if rank == d else Status.SINGULAR))

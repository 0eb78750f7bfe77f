"""Training to the minimum of the error plus weight decay, and leaving examples out there.

At such a minimum one Newton step says well what a refit without an example would predict (Rad and Maleki, 2020), and
for least squares it is exact. Errors here are weighted sums over the examples, so that the decay does not grow with n.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from mcsel.base.arrays import Floats, Integers
from mcsel.models.losses import Loss
from mcsel.models.points import Points
from mcsel.training.engines import Engine

# A step that would lower the objective by less than this share of it ends the search.
LAST_GAIN = 1e-4
MOST_RETRIES = 8


class Surface(ABC):
    """The error of one sample as a function of θ."""

    @abstractmethod
    def error(self, theta: Floats) -> float: ...

    @abstractmethod
    def slopes(self, theta: Floats) -> tuple[Floats, Floats]:
        """The gradient, and the Gauss-Newton Hessian."""


@dataclass(frozen=True)
class OfMachine(Surface):
    engine: Engine
    sample: Points

    def error(self, theta: Floats) -> float:
        return float(self.engine.error(self.sample, theta[None])[0])

    def slopes(self, theta: Floats) -> tuple[Floats, Floats]:
        _, gradient, hessian, _ = self.engine.moments(self.sample, theta[None], gauss_newton=True)
        return gradient[0], hessian[0]


@dataclass(frozen=True)
class OfFeatures(Surface):
    """A score that is linear in hundreds of features, for which BLAS is faster than an engine."""

    loss: Loss
    features: Floats
    y: Floats
    weight: Floats

    def error(self, theta: Floats) -> float:
        return float(self.weight @ self.loss.terms(self.y, self.features @ theta, self.loss.setting)[0])

    def slopes(self, theta: Floats) -> tuple[Floats, Floats]:
        _, slope, curvature = self.loss.terms(self.y, self.features @ theta, self.loss.setting)
        return (self.weight * slope) @ self.features, gram(self.features, self.weight * curvature)


def gram(features: Floats, weight: Floats) -> Floats:
    scaled = features if (weight == 1).all() else features * np.sqrt(weight)[:, None]
    return scaled.T @ scaled


def root(hessian: Floats, decay: Floats | float) -> Floats:
    """The lower Cholesky factor of the Hessian plus the decay, which is raised if rounding has made that singular."""
    decay = np.maximum(decay, 1e-15 * hessian.diagonal())
    for _ in range(MOST_RETRIES):
        factor, is_singular = lapack.dpotrf(hessian + np.diag(decay), lower=True, overwrite_a=True)
        if not is_singular:
            return factor
        decay = 10 * decay + 1e-14 * hessian.diagonal().max()
    raise np.linalg.LinAlgError("the Hessian is not finite")


def solve(factor: Floats, right: Floats) -> Floats:
    return cho_solve((factor, True), right, check_finite=False)


def whiten(factor: Floats, jacobian: Floats, *, in_place: bool = False) -> Floats:
    """Rows whose inner products are those of the `jacobian`'s rows under the inverse Hessian."""
    return solve_triangular(factor, jacobian.T, lower=True, overwrite_b=in_place, check_finite=False).T


class Minimum(NamedTuple):
    theta: Floats
    error: float
    gradient: Floats  # of the error alone, as is the Hessian
    hessian: Floats
    damping: float = 0


def start_at(surface: Surface, theta: Floats) -> Minimum:
    return Minimum(theta, surface.error(theta), *surface.slopes(theta))


def minimise(surface: Surface, decay: Floats, start: Minimum, steps: int) -> Minimum:
    """Levenberg and Marquardt's method on the error plus ½ Σ decay · θ². A step that fails is damped further."""
    theta, error, gradient, hessian, damping = start
    for _ in range(steps):
        objective, slope = error + decay @ theta**2 / 2, gradient + decay * theta
        for _ in range(MOST_RETRIES):
            step = solve(root(hessian, decay + damping), slope)
            if slope @ step / 2 <= LAST_GAIN * objective / (1 + damping / decay.min()):
                return Minimum(theta, error, gradient, hessian, damping)
            if (trial_error := surface.error(theta - step)) + decay @ (theta - step) ** 2 / 2 < objective:
                break
            damping = max(5 * damping, 1e-4 * hessian.diagonal().mean())
        else:
            break
        theta, error, damping = theta - step, trial_error, damping / 3
        gradient, hessian = surface.slopes(theta)
    return Minimum(theta, error, gradient, hessian, damping)


def left_out_scores(
    whitened: Floats, scores: Floats, slopes: Floats, curvatures: Floats, groups: Sequence[Integers] | None
) -> Floats:
    """Each example's scores (example, output) if it, or its whole group, had had no weight.

    `slopes` and `curvatures` are its weighted loss's derivatives in the scores. `groups` lists the examples as arrays
    (group, member), one for each size of group.
    """
    if groups is None:
        spread = np.vecdot(whitened, whitened)
        return scores + slopes * (spread / np.maximum(1 - curvatures * spread, 1e-12))[:, None]
    moved = scores.copy()
    for members in groups:
        rows, slope = whitened[members], slopes[members]
        weighted = curvatures[members, None] * rows
        # The same step, solved among a group's examples or among the parameters, whichever are fewer.
        if rows.shape[1] <= rows.shape[2]:
            step = rows.mT @ np.linalg.solve((1 + 1e-12) * np.eye(rows.shape[1]) - weighted @ rows.mT, slope)
        else:
            step = np.linalg.solve((1 + 1e-12) * np.eye(rows.shape[2]) - rows.mT @ weighted, rows.mT @ slope)
        moved[members] += rows @ step
    return moved

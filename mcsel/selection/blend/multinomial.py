"""Multinomial logistic regression on fixed features, with its left-out scores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from mcsel.base.arrays import Floats
from mcsel.selection.blend.candidate import INTERCEPT_DECAY, NEWTON_STEPS, Fit
from mcsel.selection.examples import Examples, chances
from mcsel.training.decay import Surface, gram, left_out_scores, minimise, root, start_at, whiten

# Of one fit: its parameters, and examples × classes × parameters, which are held at once.
MOST_PARAMETERS, MOST_SLOPES = 640, 2**23


def most_features(examples: Examples) -> int:
    return min(MOST_PARAMETERS, MOST_SLOPES // examples.targets.size) // examples.classes - 1


@dataclass(frozen=True)
class _OfClasses(Surface):
    """θ holds one class's coefficients after another."""

    design: Floats
    examples: Examples

    def scores(self, theta: Floats) -> Floats:
        return self.design @ theta.reshape(self.examples.classes, -1).T

    def error(self, theta: Floats) -> float:
        return float(self.examples.weight @ self.examples.losses(self.scores(theta)))

    def slopes(self, theta: Floats) -> tuple[Floats, Floats]:
        weight, fitted = self.examples.weight, chances(self.scores(theta))
        gradient = (weight[:, None] * (fitted - self.examples.targets)).T @ self.design
        by_class = block_diag(*(gram(self.design, weight * chance) for chance in fitted.T))
        mixed = (fitted[:, :, None] * self.design[:, None]).reshape(len(weight), -1)
        return gradient.ravel(), by_class - gram(mixed, weight)


def multinomial(features: Floats, examples: Examples, decays: Iterable[float]) -> Iterator[Fit]:
    """At each decay. Each fit starts from the last."""
    (n, count), classes, weight = features.shape, examples.classes, examples.weight[:, None]
    surface = _OfClasses(np.c_[features, np.ones(n)], examples)
    minimum = start_at(surface, np.c_[np.zeros((classes, count)), examples.usual_scores].ravel())
    # An example is a row for each class, and those rows are left out together.
    alone = [np.arange(n)[:, None]]
    groups = [
        (classes * rows[..., None] + np.arange(classes)).reshape(len(rows), -1) for rows in examples.groups or alone
    ]
    for decay in decays:
        penalty = np.tile(np.r_[np.full(count, decay), INTERCEPT_DECAY], classes)
        minimum = minimise(surface, penalty, minimum, NEWTON_STEPS)
        scores, theta = surface.scores(minimum.theta), minimum.theta.reshape(classes, -1).T
        fitted, unit = chances(scores), whiten(root(minimum.hessian, penalty), np.eye(len(penalty)))
        whitened = (surface.design @ unit.reshape(classes, count + 1, -1)).swapaxes(0, 1)
        # Measured from their mean under the fitted chances, an example's rows have those chances as curvatures.
        whitened = (whitened - fitted[:, None] @ whitened).reshape(n * classes, -1)
        slopes, curvatures = (weight * (fitted - examples.targets)).reshape(-1, 1), (weight * fitted).ravel()
        left_out = left_out_scores(whitened, scores.reshape(-1, 1), slopes, curvatures, groups)
        yield Fit(theta[:-1], theta[-1], left_out.reshape(n, classes))

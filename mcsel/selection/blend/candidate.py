"""A trained machine with its left-out scores, and the two ways to fit coefficients to fixed features."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logit

from mcsel.base.arrays import Floats
from mcsel.models.losses import BernoulliKL
from mcsel.selection.blend.bases import Basis
from mcsel.selection.examples import Examples, chances
from mcsel.training.decay import OfFeatures, gram, left_out_scores, minimise, root, solve, start_at, whiten

# On a constant term. It matters only for a class with almost no examples.
INTERCEPT_DECAY = 0.01
NEWTON_STEPS = 20
# The correction below is of first order. In a regression this much of it made the estimates right on average.
MORE_FOR_NUMBERS = 1.3
# Nor does it hold with nearly as many settings as examples. Few groups still tune most settings within themselves.
MOST_STRETCH, MOST_FOR_GROUPS = 0.4, 0.08


@dataclass(frozen=True)
class Fit:
    """Its scores are features @ coefficients + intercept: the scaled target, or logits."""

    coefficients: Floats  # (feature, output)
    intercept: Floats
    left_out: Floats  # (example, output)


@dataclass(frozen=True)
class Candidate(Fit):
    basis: Basis
    tuned: float  # how many of its settings the data determine

    def scores(self, x: Floats) -> Floats:
        return self.basis.scores(x, self.coefficients) + self.intercept

    def extended_to(self, examples: Examples) -> Self:
        """It was trained on only the first examples, so the others are left out as they stand."""
        rest = examples.x[len(self.left_out) :]
        return replace(self, left_out=np.r_[self.left_out, self.scores(rest)]) if len(rest) else self


def as_candidate(fit: Fit, basis: Basis, examples: Examples, tuned: float) -> Candidate:
    return Candidate(fit.coefficients, fit.intercept, unflattered(fit.left_out, examples, tuned), basis, tuned)


def unflattered(left_out: Floats, examples: Examples, tuned: float) -> Floats:
    """Left-out scores corrected for settings, such as length scales, that were tuned on all the examples.

    Each setting that the data determine flatters the left-out likelihood by about a nat. With `tuned` of them, that is
    undone by stretching every residual by e^(tuned/n). Groups count as fewer examples.
    """
    per_example = tuned / examples.weight.sum()
    tuned_share = min(per_example, MOST_STRETCH) + min(per_example * (examples.mean_group_size - 1), MOST_FOR_GROUPS)
    if examples.classes:
        fitted = chances(left_out)
        away = (fitted - examples.targets) / np.maximum((fitted * (1 - fitted)).mean(0), 0.02)
    else:
        away = MORE_FOR_NUMBERS * (left_out - examples.targets)
    return left_out + np.expm1(tuned_share) * away


def least_squares(features: Floats, examples: Examples, decays: Iterable[float]) -> Iterator[Fit]:
    """Ridge regression of the targets, at each decay."""
    weight, targets = examples.weight, examples.targets
    design = np.c_[features, np.ones(len(features))]
    hessian, moment = gram(design, weight), design.T @ (weight[:, None] * targets)
    for decay in decays:
        factor = root(hessian, np.r_[np.full(features.shape[1], decay), 0])
        theta = solve(factor, moment)
        fitted = design @ theta
        slopes = weight[:, None] * (fitted - targets)
        yield Fit(
            theta[:-1], theta[-1], left_out_scores(whiten(factor, design), fitted, slopes, weight, examples.groups)
        )


def as_logits(fit: Fit, examples: Examples) -> Fit:
    """Least squares on classes gives probabilities. These are the logits' tangent at the classes' shares."""
    share = examples.mean_target
    slope = 1 / (share * (1 - share)) if examples.classes == 2 else 4
    intercept, left_out = (examples.usual_scores + slope * (values - share) for values in (fit.intercept, fit.left_out))
    return Fit(slope * fit.coefficients, intercept, left_out)


def logistic(features: Floats, examples: Examples, decays: Iterable[float]) -> Iterator[Fit]:
    """Logistic regression of each class against the rest, at each decay. Each fit starts from the last."""
    design, weight, loss = np.c_[features, np.ones(len(features))], examples.weight, BernoulliKL()
    surfaces = [OfFeatures(loss, design, y, weight) for y in examples.targets.T]
    starts = np.c_[np.zeros((len(surfaces), features.shape[1])), logit(examples.mean_target)]
    found = [start_at(*pair) for pair in zip(surfaces, starts, strict=True)]
    for decay in decays:
        penalty, left_out = np.r_[np.full(features.shape[1], decay), INTERCEPT_DECAY], []
        for output, surface in enumerate(surfaces):
            found[output] = minimum = minimise(surface, penalty, found[output], NEWTON_STEPS)
            score = design @ minimum.theta[:, None]
            _, slope, curvature = (weight[:, None] * term for term in loss.terms(surface.y[:, None], score, 1.0))
            whitened = whiten(root(minimum.hessian, penalty), design)
            left_out.append(left_out_scores(whitened, score, slope, curvature[:, 0], examples.groups))
        theta = np.column_stack([minimum.theta for minimum in found])
        shift = examples.usual_scores - starts[:, -1]  # From odds against the rest, to logits among all the classes.
        yield Fit(theta[:-1], theta[-1] + shift, np.hstack(left_out) + shift)

"""The linear machine: ridge or logistic regression, with the decay whose left-out error is least."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.selection.blend.bases import LinearBasis
from mcsel.selection.blend.candidate import Candidate, Fit, as_candidate, logistic
from mcsel.selection.blend.multinomial import most_features, multinomial
from mcsel.selection.examples import Examples
from mcsel.training.decay import gram, left_out_scores

# Decays, as shares of the largest curvature, from the largest down.
RIDGE_DECAYS, LOGISTIC_DECAYS = np.logspace(2, -12, 29), np.logspace(1, -9, 21)
# The search ends once the error is this many times the least so far.
PAST_THE_BEST = 1.25


def fit_linear(examples: Examples, *, is_tempered: bool = False) -> Candidate:
    """On the inputs' principal axes, of which there are no more than examples."""
    basis = LinearBasis(is_tempered=is_tempered)
    centre = np.average(x := basis.features(examples.x), 0, examples.weight)
    centred = x - centre
    if centred.shape[1] <= len(centred):
        curvature, axes = np.linalg.eigh(gram(centred, examples.weight))
    else:
        _, lengths, rows = np.linalg.svd(centred * np.sqrt(examples.weight)[:, None], full_matrices=False)
        curvature, axes = lengths**2, rows.T
    features, largest = centred @ axes, max(curvature.max(), 1e-9)
    if examples.classes > 2 and features.shape[1] <= most_features(examples):
        fits = multinomial(features, examples, largest * LOGISTIC_DECAYS)
    elif examples.classes:
        fits = logistic(features, examples, largest * LOGISTIC_DECAYS)
    else:
        fits = _ridge(features, np.maximum(curvature, 0), examples, largest * RIDGE_DECAYS)

    best = next(fits)
    least = examples.weight @ examples.losses(best.left_out)
    for fit in fits:
        error = examples.weight @ examples.losses(fit.left_out)
        if examples.classes and error > PAST_THE_BEST * least:
            break
        if error < least:
            best, least = fit, error
    coefficients = axes @ best.coefficients
    best = replace(best, coefficients=coefficients, intercept=best.intercept - centre @ coefficients)
    return as_candidate(best, basis, examples, tuned=1)


def _ridge(features: Floats, curvature: Floats, examples: Examples, decays: Floats) -> Iterator[Fit]:
    """The features are centred and orthogonal, so each decay costs only a pass over them."""
    weight, targets, mean = examples.weight, examples.targets, examples.mean_target
    design, moment = np.c_[features, np.ones(len(features))], features.T @ (weight[:, None] * (targets - mean))
    for decay in decays:
        coefficients = moment / (curvature + decay)[:, None]
        fitted, whitened = features @ coefficients + mean, design / np.sqrt(np.r_[curvature + decay, weight.sum()])
        slopes = weight[:, None] * (fitted - targets)
        yield Fit(coefficients, mean, left_out_scores(whitened, fitted, slopes, weight, examples.groups))

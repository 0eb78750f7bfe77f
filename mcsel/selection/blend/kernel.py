"""Kernel machines: Gaussian processes with a length scale for each input, exact on few examples."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack, solve_triangular

from mcsel.base.arrays import Floats
from mcsel.selection.blend.bases import KernelBasis, KernelShape
from mcsel.selection.blend.candidate import Candidate, Fit, as_candidate, as_logits, least_squares, logistic
from mcsel.selection.blend.evidence import Evidence
from mcsel.selection.blend.multinomial import most_features, multinomial
from mcsel.selection.examples import Examples
from mcsel.training.decay import gram, whiten

SMOOTH = KernelShape(derivatives=2, ranked=False, waves=0)
ROUGH = KernelShape(derivatives=0, ranked=True, waves=6)
ADDITIVE = KernelShape(derivatives=1, ranked=True, waves=12, expects="additive")
ALIKE = KernelShape(derivatives=2, ranked=False, waves=0, expects="alike")
MOST_RANKED_INPUTS = 100
# Examples × landmarks that are held at once, and the multiplications in one Newton step for two classes.
MOST_FEATURES, MOST_LOGISTIC_WORK = 2**23, 2**28
# More classes are fitted on the features' leading principal axes, if this many are affordable. They are enough if they
# hold this share of what the data determine.
FEWEST_AXES, ENOUGH_AXES = 30, 0.4


def fit_kernel(examples: Examples, shape: KernelShape, *, scaled_on: int, landmarks: int) -> list[Candidate]:
    """The first `scaled_on` examples set its scales, and each example is compared with the first `landmarks`."""
    if examples.x.shape[1] > MOST_RANKED_INPUTS:
        shape = shape.model_copy(update={"ranked": False, "waves": 0})
    chosen = examples.x[:: max(1, len(examples) // landmarks) if examples.groups else 1][:landmarks]
    scales, determined = Evidence(examples.head(scaled_on), shape, chosen).best_scales()
    settings = {name: getattr(scales, name) for name in ("relevance", "own_variance", "variance")}
    basis, trained = KernelBasis(shape=shape, landmarks=chosen, **settings), examples.head(MOST_FEATURES // len(chosen))

    # On these features, weight decay is the process's prior. Landmarks that add nothing to the others are passed over.
    among = basis.features(chosen)
    factor, order, rank, _ = lapack.dpstrf(among, tol=1e-6 * scales.noise, lower=True)
    factor, useful = factor[:rank, :rank], order[:rank] - 1
    features = whiten(factor, (among if len(trained) == len(chosen) else basis.features(trained.x))[:, useful])

    # What the landmarks cannot express is noise too.
    sample = slice(None, None, 1 + len(trained) // 1000)
    unexpressed = basis.mean_variance(trained.x[sample]) - (features[sample] ** 2).sum(1).mean()
    scales = scales._replace(noise=scales.noise + max(unexpressed, 0) * (len(trained) > len(chosen)))
    # What a group shares is noise to a new group, and does not average out within it.
    shared = scales.group_variance * examples.mean_group_size
    noises = [scales.noise + shared, scales.noise][: 1 + (shared > 0)]

    def candidate(fit: Fit) -> Candidate:
        coefficients = np.zeros((len(chosen), fit.coefficients.shape[1]))
        coefficients[useful] = solve_triangular(factor, fit.coefficients, lower=True, trans="T")
        return as_candidate(replace(fit, coefficients=coefficients), basis, trained, determined)

    if examples.classes:
        fits = _for_classes(features, trained, noises, np.clip(scales.noise / 2, 0.025, 0.25) + shared)
    else:
        fits = least_squares(features, trained, noises)
    return [candidate(fit).extended_to(examples) for fit in fits]


def _for_classes(features: Floats, examples: Examples, noises: list[float], decay: float) -> Iterator[Fit]:
    """Logistic regression where it is affordable, and least squares unless that makes it needless."""
    count = features.shape[1]
    if examples.classes == 2 and len(examples) * count**2 <= MOST_LOGISTIC_WORK:
        yield from logistic(features, examples, [decay])
    if examples.classes > 2 and (kept := most_features(examples)) >= min(count, FEWEST_AXES):
        variances, axes = np.linalg.eigh(gram(features - features.mean(0), examples.weight))
        # The odds of two classes have both their scores' variances, so each has twice the decay.
        (fit,) = multinomial(features @ axes[:, -kept:], examples, [2 * decay])
        yield replace(fit, coefficients=axes[:, -kept:] @ fit.coefficients)
        determined = variances / (variances + noises[0])
        if determined[-kept:].sum() >= ENOUGH_AXES * determined.sum():
            return
    yield from (as_logits(fit, examples) for fit in least_squares(features, examples, noises))

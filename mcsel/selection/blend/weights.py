"""The candidates' weights: those whose blend of left-out scores has the least error, pulled toward being equal."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax

from mcsel.base.arrays import Floats
from mcsel.selection.examples import Examples, with_first_class

# How hard the weights are pulled together: in a regression as a number of examples, for classes in nats. The
# classes' offsets are pulled toward 0.
PULL, CLASS_PULL, OFFSET_PULL = 10, 60, 6
# In examples.
DOUBT = 0.7


class Weights(NamedTuple):
    of_candidates: Floats
    offset: Floats  # added to the blend's scores
    determined: float = 0  # in a regression, how many of the weights the data determine


def weigh(left_out: Floats, examples: Examples) -> Weights:
    """For left-out scores (example, output, candidate)."""
    return _for_classes(left_out, examples) if examples.classes else _for_numbers(left_out[:, 0], examples)


def _for_numbers(left_out: Floats, examples: Examples) -> Weights:
    """They are at least 0, and add up to 1."""
    misses = (left_out - examples.targets) * np.sqrt(examples.weight / examples.mean_group_size)[:, None]
    misses /= np.sqrt(examples.mean_group_size * (misses**2).mean(0).min()) + 1e-150
    count = misses.shape[1]
    # Whatever the last row asks of their sum, the weights' proportions are the best ones.
    design = np.vstack([np.linalg.qr(misses, mode="r"), PULL**0.5 * np.eye(count), np.ones(count)])
    weights = nnls(design, np.r_[np.zeros(len(design) - 1), 1])[0]
    used = misses[:, weights > 0]
    contrasts = np.linalg.svd(used - used.mean(1, keepdims=True), compute_uv=False) ** 2
    return Weights(weights / weights.sum(), np.zeros(1), float((contrasts / (contrasts + PULL)).sum()))


def _for_classes(left_out: Floats, examples: Examples) -> Weights:
    """They are at least 0. Their sum is free, and so are the offsets, which calibrates the probabilities."""
    (_, outputs, count), base = left_out.shape, examples.usual_scores
    leanings = left_out - base[:, None]
    weight = examples.weight / examples.mean_group_size
    # Classes that happen to be separable would drive the weights to infinity, so every label is doubted a little.
    doubt = DOUBT / max(weight.sum(), 2 * DOUBT)
    labels = (1 - doubt) * (examples.y[:, None] == np.arange(examples.classes)) + doubt / examples.classes

    def cost(values: Floats) -> tuple[float, Floats]:
        weights, offset = values[:count], values[count:]
        scores, apart, excess = leanings @ weights + base + offset, weights - weights.mean(), weights.sum() - 1
        log_chances = log_softmax(with_first_class(scores), 1)
        slopes = weight[:, None] * (np.exp(log_chances) - labels)[:, -outputs:]
        prior = (CLASS_PULL * apart @ apart + excess**2 / 2 + OFFSET_PULL * offset @ offset) / 2
        by_weight = np.tensordot(slopes, leanings, 2) + CLASS_PULL * apart + excess / 2
        return prior - weight @ np.vecdot(labels, log_chances), np.r_[by_weight, slopes.sum(0) + OFFSET_PULL * offset]

    start, bounds = np.r_[np.full(count, 1 / count), np.zeros(outputs)], [(0, None)] * count + [(None, None)] * outputs
    weights, offset = np.split(minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B").x, [count])
    return Weights(weights, base + offset - weights.sum() * base)

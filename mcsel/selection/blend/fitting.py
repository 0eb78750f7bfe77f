"""Which machines a table gets, and their blend."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.selection.blend.candidate import Candidate, unflattered
from mcsel.selection.blend.kernel import ADDITIVE, ALIKE, ROUGH, SMOOTH, fit_kernel
from mcsel.selection.blend.linear import fit_linear
from mcsel.selection.blend.network import fit_networks
from mcsel.selection.blend.weights import Weights, weigh
from mcsel.selection.examples import Examples

# Up to this many examples, kernel machines are exact.
FEW = 400
# A regression stays linear, and so extrapolates, unless the blend gains this many standard errors, or this share.
SURE_GAIN, LARGE_GAIN = 0.5, 0.05
MOST_PARAMETERS, MOST_NETWORKS = 400, 10

Job = Callable[[], list[Candidate]]
Progress = Callable[[Sequence[Job]], Iterable[Job]]


class Blended(NamedTuple):
    candidates: list[Candidate]  # the first is linear
    weights: Weights
    left_out: Floats


def fit_blend(examples: Examples, machine: str | None, rng: np.random.Generator, progress: Progress = iter) -> Blended:
    """For scaled examples. A linear machine is always a candidate; with no `machine` named, so are the others."""
    # One far input would make a straight logit sure of itself, which the log loss punishes without limit.
    jobs: list[Job] = [lambda: [fit_linear(examples, is_tempered=bool(examples.classes) and machine != "linear")]]
    if machine in (None, "kernel"):
        jobs += _kernels(examples)
    if machine in (None, "network"):
        jobs += _networks(examples, rng, alone=machine == "network")
    candidates = [candidate for job in progress(jobs) for candidate in job()]
    blended, linear = blend_of(candidates, examples), candidates[0].left_out
    scores = _left_out(candidates) @ blended.weights.of_candidates
    if examples.classes or _is_worth_its_curves(scores, linear, examples):
        return blended
    return Blended(candidates, Weights(np.eye(len(candidates))[0], np.zeros(1)), linear)


def _left_out(candidates: list[Candidate]) -> Floats:
    return np.stack([candidate.left_out for candidate in candidates], axis=-1)


def _is_worth_its_curves(blended: Floats, linear: Floats, examples: Examples) -> bool:
    straight = examples.losses(linear)
    gain, error = examples.mean_with_error(straight - examples.losses(blended))
    return gain > min(SURE_GAIN * error, LARGE_GAIN * examples.mean_with_error(straight)[0])


def blend_of(candidates: list[Candidate], examples: Examples) -> Blended:
    left_out = _left_out(candidates)
    weights = weigh(left_out, examples)
    scores = left_out @ weights.of_candidates + weights.offset
    # Where inputs are many beside the examples, picking out those that matter can flatter as much again as tuning does.
    crowding = min(2 * examples.x.shape[1] / len(examples), 1)
    tuned = weights.determined + crowding * weights.of_candidates @ [candidate.tuned for candidate in candidates]
    return Blended(candidates, weights, unflattered(scores, examples, float(tuned)))


def _kernels(examples: Examples) -> list[Job]:
    """Their cost is the cube of the examples that they use whole, so those grow slowly beyond the first few hundred."""
    n, inputs = examples.x.shape
    if n <= FEW:
        return [
            partial(fit_kernel, examples, shape, scaled_on=n, landmarks=n) for shape in (SMOOTH, ROUGH, ADDITIVE, ALIKE)
        ]
    # Few inputs need few landmarks to cover them.
    landmarks = int(np.clip(60 + 24 * inputs, 140, 320) * np.clip(n / 10_000, 1, 10) ** 0.4)
    return [
        partial(fit_kernel, examples, shape, scaled_on=landmarks * 3 // 4, landmarks=landmarks)
        for shape in (SMOOTH, ROUGH)
    ]


def _networks(examples: Examples, rng: np.random.Generator, *, alone: bool) -> list[Job]:
    """Beside kernel machines they add little to a small table."""
    (n, inputs), outputs = examples.x.shape, examples.targets.shape[1]
    hidden = min(int(np.clip(n / (10 * (inputs + 2)), 6, 16)), MOST_PARAMETERS // (inputs + 2))
    if not hidden or (not alone and (n <= FEW or outputs > MOST_NETWORKS)):
        return []
    starts = 4 if alone else 1 + (inputs > 8 and outputs == 1)
    return [partial(fit_networks, examples, rng, hidden=hidden, starts=starts)]

"""The paper's network, trained to a penalised minimum, with a decay for each input that the evidence sets."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack
from scipy.special import logit

from mcsel.base.arrays import Floats
from mcsel.models.losses import BernoulliKL, Square
from mcsel.models.networks import Network
from mcsel.selection.blend.bases import NetworkBasis, tempered
from mcsel.selection.blend.candidate import Candidate, Fit, as_candidate
from mcsel.selection.examples import Examples
from mcsel.training.decay import OfMachine, left_out_scores, minimise, root, start_at, whiten
from mcsel.training.engines import engine_for

# Examples × parameters that are held at once.
MOST_SLOPES = 2**25
# The decays are set afresh after each round of steps. Early rounds need only enough examples for each parameter.
ROUNDS, STEPS_PER_ROUND, EARLY_EXAMPLES = 10, 4, 25
# A search that has not quite ended can look flatter than its minimum is.
FLATTEST, MOST_PUSHES = 0.2, 2000
# The prior on each variance is worth this many parameters.
PRIOR_COUNT = 0.3
# At first: the variance of what a unit receives, and the noise's share of the target's. A timid start stays linear.
INPUT_VARIANCE, FIRST_NOISE = 3.0, 0.1


def fit_networks(examples: Examples, rng: np.random.Generator, *, hidden: int, starts: int) -> list[Candidate]:
    """The mean of several starts for each output."""
    machine, outputs = Network(examples.x.shape[1], hidden, "linear"), examples.targets.shape[1]
    trained = examples.head(MOST_SLOPES // machine.d)
    trained = replace(trained, x=tempered(trained.x))
    runs = [_Run(machine, trained, output).train(rng) for output in range(outputs) for _ in range(starts)]
    theta, left_out, determined = (np.array(values) for values in zip(*runs, strict=True))
    averaging = np.repeat(np.eye(outputs), starts, axis=0) / starts
    shift = trained.usual_scores - logit(trained.mean_target) if examples.classes else np.zeros(1)
    fit = Fit(averaging, shift, left_out.T @ averaging + shift)
    return [
        as_candidate(fit, NetworkBasis(hidden=hidden, theta=theta), trained, determined.mean()).extended_to(examples)
    ]


class _Run:
    """Parameters of one kind share a prior variance: each input's weights, the biases, and the outgoing weights."""

    def __init__(self, machine: Network, examples: Examples, output: int) -> None:
        self.machine, self.examples, self.output = machine, examples, output
        self.loss, inputs = BernoulliKL() if examples.classes else Square(), machine.inputs
        self.kind = np.r_[np.tile(np.arange(inputs + 2), machine.hidden), inputs + 2]
        outgoing = (8 if examples.classes else 2) / machine.hidden
        self.usual = np.r_[np.full(inputs, INPUT_VARIANCE / inputs), 0.5, outgoing, 100]

    def train(self, rng: np.random.Generator) -> tuple[Floats, Floats, float]:
        """θ, the left-out scores, and how many of the decays the data determine."""
        examples, variance = self.examples, self.usual
        theta = np.sqrt(variance[self.kind]) * rng.standard_normal(self.machine.d)
        theta[-1] = logit(examples.mean_target[self.output]) if examples.classes else 0
        per_nat = 1.0 if examples.classes else 2 * FIRST_NOISE
        early = examples.head(EARLY_EXAMPLES * self.machine.d)
        minimum = start_at(surface := self._surface(early), theta)
        for rounds_left in reversed(range(ROUNDS)):
            if rounds_left == 2 and len(early) < len(examples):
                minimum = start_at(surface := self._surface(examples), minimum.theta)
            # A group's examples may say no more than one does.
            decay = per_nat * examples.mean_group_size / variance[self.kind]
            minimum = minimise(surface, decay, minimum, STEPS_PER_ROUND)
            factor = root(minimum.hessian, decay)
            # How many parameters of each kind the data determine, rather than the decay.
            determined = np.bincount(self.kind, 1 - decay * lapack.dpotri(factor, lower=True)[0].diagonal()).astype(
                float
            )
            variance = self._variances(minimum.theta, determined, variance)
            if not examples.classes:
                per_nat = max(2 * minimum.error / max(surface.sample.n - determined.sum(), 1), 1e-10)
        tuned = (determined / (determined + PRIOR_COUNT))[:-3].sum() / 2
        return minimum.theta, self._left_out(surface, minimum.theta, decay, factor), tuned

    def _surface(self, examples: Examples) -> OfMachine:
        sample = self.machine.points(examples.x[None], examples.targets[None, :, self.output], examples.weight)
        return OfMachine(engine_for(self.machine, self.loss), sample)

    def _variances(self, theta: Floats, determined: Floats, variance: Floats) -> Floats:
        """MacKay's update. The inputs' prior is centred on their geometric mean."""
        centre = np.r_[np.full(self.machine.inputs, np.exp(np.log(variance[:-3]).mean())), self.usual[-3:]]
        updated = (np.bincount(self.kind, theta**2) + PRIOR_COUNT * centre) / (np.maximum(determined, 0) + PRIOR_COUNT)
        return np.r_[updated[:-1], self.usual[-1]]

    def _left_out(self, surface: OfMachine, theta: Floats, decay: Floats, factor: Floats) -> Floats:
        examples, tiles = self.examples, surface.sample.x[0]
        score = self.machine.scores_of(theta, tiles).ravel()[: len(examples)]
        whitened = whiten(factor, self.machine.jacobian_of(theta, tiles)[: len(examples)], in_place=True)
        terms = self.loss.terms(examples.targets[:, self.output], score, self.loss.setting)
        _, slope, curvature = (examples.weight * term for term in terms)
        moved = left_out_scores(whitened, score[:, None], slope[:, None], curvature, examples.groups)[:, 0]
        # Where the whole Hessian is flatter than Gauss and Newton's, a refit would move further.
        whole = surface.engine.moments(surface.sample, theta[None]).hessian[0] + np.diag(decay)
        relative, axes = np.linalg.eigh(whiten(factor, whiten(factor, whole).T))
        pushes = (slope[:MOST_PUSHES, None] * whitened[:MOST_PUSHES] @ axes) ** 2
        further = np.average(1 / np.maximum(np.abs(relative), FLATTEST), weights=pushes.sum(0) + 1e-300)
        return score + further * (moved - score)

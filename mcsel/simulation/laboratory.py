"""Replicates of one study. Each depends on the seed, n and its own number, and on nothing else."""

from collections.abc import Sequence

import numpy as np

from mcsel.base.arrays import Floats, Integers
from mcsel.base.statuses import Status
from mcsel.simulation.oracles import Oracle, SmoothOracle, oracle_for
from mcsel.simulation.sampling import Sampler, Stream, generator, numbers_in_sample, sequence
from mcsel.storage.plan import Optimum, first_best
from mcsel.study.definition import Study
from mcsel.study.sections import DrawnStart, LocalStart, RandomStart
from mcsel.training.learners import Iterative, Learner
from mcsel.training.measurements import Probes, train_and_measure
from mcsel.training.samples import Samples
from mcsel.training.schedule import Curves

# Numbers in the samples that are drawn together.
SAMPLE_VALUES = 2**20


class Laboratory:
    def __init__(self, study: Study, optima: Sequence[Optimum] | None = None) -> None:
        self.study = study
        self.learner = study.machine.learner(study.problem.width, study.loss, study.schedule)
        self.oracle: Oracle = oracle_for(study, self.learner, optima)
        self.optima = self.oracle.optima
        if study.local_start and study.local_start.radius is None:
            self.study = study.with_radius(self._usual_radius())

    def _usual_radius(self) -> float:
        """A start this far from θ*(d*), over √n, adds on average the error that fitting four parameters does."""
        assert isinstance(self.oracle, SmoothOracle)
        expansion = self.oracle.expansion(first_best(self.optima))
        curvature, spread = expansion.curvature.mean(), expansion.outer.diagonal().mean()
        radius, length = 2 * np.sqrt(spread) / curvature, float(np.linalg.norm(expansion.theta_star))
        # Without noise, only θ* itself has the problem's units. Digits that are only rounding are dropped.
        return float(f"{radius if 1e-9 * length < radius < np.inf else length or 1:.9g}")

    def samples(self, n: int, replicates: range) -> tuple[Floats, Floats]:
        """x (replicate, n, m), as the machines take it, and y (replicate, n)."""
        return Sampler(n, replicates).samples(self.study).arrays()

    def starts(self, n: int, replicates: range) -> Floats:
        """θ_0 over (replicate, delta, d, parameter). Every δ starts in the same direction."""
        study, sizes = self.study, self.learner.sizes
        theta = np.full((len(replicates), len(study.delta), len(sizes), sizes[-1]), np.nan)
        start = study.training.start if study.training else None
        if not isinstance(start, DrawnStart):
            theta[..., np.arange(sizes[-1]) < np.array(sizes)[:, None]] = 0 if study.machine.smooth else np.nan
            return theta
        keys = [(0, 0) if start.direction == "fixed" else (n, replicate) for replicate in replicates]
        normal = np.array([generator(study.seed, Stream.START, *key).standard_normal(sizes[-1]) for key in keys])[
            :, None
        ]
        for size, d in enumerate(sizes):
            draws = normal[..., :d]
            if isinstance(start, LocalStart):
                assert start.radius is not None
                distance = start.radius * float(n) ** -np.array(start.delta)[:, None]
                length = np.linalg.norm(draws, axis=-1, keepdims=True)
                theta[:, :, size, :d] = self.optima[size].theta + distance * draws / length
            elif isinstance(start, RandomStart) and isinstance(self.learner, Iterative):
                theta[:, :, size, :d] = start.scale * self.learner.engines[size].machine.start_spread() * draws
        return theta

    def seeds(self, n: int, replicates: range) -> Integers | None:
        """For each replicate's minibatches and probes, if it has any."""
        if not (self.study.training and (self.study.training.batch or Probes() in self.study.measurements)):
            return None
        return np.concatenate(
            [sequence(self.study.seed, Stream.TRAINING, n, each).generate_state(1, np.uint64) for each in replicates]
        )

    def simulate(self, n: int, replicates: range) -> Curves:
        """Every variable of the trace, over (replicate, delta, d, t), with any list of decays before d."""
        return simulate_together([self], n, replicates)[0]

    def simulate_from(self, sampler: Sampler) -> Curves:
        """The same, for as many replicates as are trained together."""
        n, replicates = sampler.n, sampler.replicates
        sizes, seeds = self.study.trained_at(n), self.seeds(n, replicates)
        samples, start = sampler.samples(self.study), self.starts(n, replicates)[:, :, sizes]
        runs = [
            self._run(self.learner.only(sizes).for_run(decay, seeds), samples, start, sizes)
            for decay in self.study.decays
        ]
        runs = [{name: self._padded(values, sizes) for name, values in run.items()} for run in runs]
        return (
            {name: np.stack([run[name] for run in runs], axis=2) for name in runs[0]} if self.study.decay else runs[0]
        )

    def _run(self, learner: Learner, samples: Samples, start: Floats, sizes: Integers) -> Curves:
        oracle = self.oracle
        curves = train_and_measure(learner, samples, start, self.study.variables, self.study.measurements)
        curves |= oracle.true_errors(curves["theta"], sizes)
        curves |= oracle.beside_sample(learner, samples, start, curves, sizes)
        for measurement in self.study.measurements:
            if "theta" in measurement.variables:
                true_errors = oracle.true_errors(curves.pop(measurement.prefix + "theta"), sizes)
                curves |= {measurement.prefix + name: values for name, values in true_errors.items()}
        return curves

    def _padded(self, values: np.ndarray, trained: Integers) -> np.ndarray:
        """With a place for the sizes that are not trained at this n."""
        sizes = self.learner.sizes
        if len(trained) == len(sizes):
            return values
        shape = (*values.shape[:2], len(sizes), values.shape[3], sizes[-1])[: values.ndim]
        padded = np.full(shape, np.nan if values.dtype == float else Status.NOT_TRAINED, values.dtype)
        padded[..., : values.shape[-1]][:, :, trained] = values
        return padded


def simulate_together(laboratories: Sequence[Laboratory], n: int, replicates: range) -> list[Curves]:
    """Each one's `simulate`. Neighbours in the list share any draws that they have in common."""
    numbers = max(numbers_in_sample(each.study.problem, n) for each in laboratories)
    together, parts = 2 ** int(np.log2(max(1, SAMPLE_VALUES // numbers))), []
    for first in range(0, len(replicates), together):
        sampler = Sampler(n, replicates[first : first + together])
        parts.append([each.simulate_from(sampler) for each in laboratories])
    return [joined(pieces) for pieces in zip(*parts, strict=True)]


def joined(parts: Sequence[Curves]) -> Curves:
    """The replicates of each in turn."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts[1:] else parts[0]

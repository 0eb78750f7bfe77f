"""The random streams, and the samples D_n. Conditions that would draw the same numbers draw them once."""

from collections.abc import Callable, Hashable
from enum import IntEnum
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.problems.base import Problem
from mcsel.problems.generated import SignalProblem
from mcsel.problems.noise import AdditiveNoise
from mcsel.problems.table import repeated_table
from mcsel.study.definition import Study
from mcsel.training.samples import Resamples, Samples


class Stream(IntEnum):
    SAMPLE = 0
    START = 1
    TRAINING = 2


def sequence(seed: int, stream: Stream, n: int, replicate: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(int(stream), n, replicate))


def generator(seed: int, stream: Stream, n: int, replicate: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(sequence(seed, stream, n, replicate)))


def draws_key(study: Study) -> Hashable | None:
    """It is the same for studies with the same x and the same unit noise. A user's own parts may draw in any way."""
    problem = study.problem
    if study.custom_parts or not (isinstance(problem, SignalProblem) and isinstance(problem.noise, AdditiveNoise)):
        return None
    unit_noise = problem.noise.model_dump_json(exclude={"sd", "power", "nodes"})
    return study.seed, problem.width, problem.points, problem.x.model_dump_json(), unit_noise


def signal_key(problem: Problem) -> tuple[str, bytes]:
    """It is the same for problems with the same signal. With `snr`, the noise scales the teacher's θ."""
    return problem.model_dump_json(exclude={"noise"}), problem.teacher[1].tobytes() if problem.teacher else b""


def numbers_in_sample(problem: Problem, n: int) -> int:
    return n if repeated_table(problem, n) else n * (problem.width + 1)


class Sampler:
    """Of some replicates at one n. What it returns is shared, and must not be changed."""

    def __init__(self, n: int, replicates: range) -> None:
        self.n, self.replicates = n, replicates
        self._kept: dict[str, tuple[Hashable, Any]] = {}

    def samples(self, study: Study) -> Samples:
        problem, prepare = study.problem, study.machine.prepare
        if table := repeated_table(problem, self.n):
            generators = (generator(study.seed, Stream.SAMPLE, self.n, each) for each in self.replicates)
            x, y = table.rows
            return Resamples(prepare(x), y, np.array([table.draw_rows(rng, self.n) for rng in generators]))
        x, y = self._drawn(study)
        return Samples(prepare(x), y)

    def _drawn(self, study: Study) -> tuple[Floats, Floats]:
        problem: Any = study.problem
        if (key := draws_key(study)) is None:
            return self._each(study.seed, problem, problem.draw)
        x, unit = self._keep("draws", key, lambda: self._each(study.seed, problem, problem.draw_unscaled))
        rows = x.reshape(-1, problem.width)
        signal = self._keep("signal", (key, signal_key(problem)), lambda: problem.signal(rows))
        return x, problem.with_noise(rows, signal, unit.ravel()).reshape(unit.shape)

    def _each(self, seed: int, problem: Problem, draw: Callable[..., tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        x, y = np.empty((len(self.replicates), self.n, problem.width)), np.empty((len(self.replicates), self.n))
        for row, replicate in enumerate(self.replicates):
            x[row], y[row] = draw(generator(seed, Stream.SAMPLE, self.n, replicate), self.n)
        return x, y

    def _keep(self, what: str, key: Hashable, compute: Callable[[], Any]) -> Any:
        if what not in self._kept or self._kept[what][0] != key:
            self._kept[what] = key, compute()
        return self._kept[what][1]

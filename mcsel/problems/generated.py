"""Problems with x uniform on a cube, and y a signal with noise."""

from abc import abstractmethod
from functools import cache
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.base.settings import Count
from mcsel.models.losses import Loss
from mcsel.models.machines import Machine
from mcsel.problems.base import Population, Problem, RuleNeeds
from mcsel.problems.noise import AdditiveNoise, AnyNoise, Labels

# Gauss nodes per axis, by the number of inputs. A product rule over more inputs would be too large.
USUAL_NODES = {1: 128, 2: 64, 3: 32}
USUAL_POINTS = 4096
MOST_POINTS = 2**23


class SignalProblem(Problem):
    """Subclasses give `signal`, and `width` if x has more than one column."""

    noise: AnyNoise
    """How y scatters about the signal."""
    nodes: Annotated[Count, Field(le=8192)] | None = None
    """Gauss nodes per input for the true error: by default 128, 64 and 32 for one, two and three inputs."""
    points: Annotated[Count, Field(ge=16, le=2**20)] | None = None
    """Make x uniform on this many fixed Sobol points, over which every error is exact. The default is 4096 for
    more than three inputs, and for class labels, whose 0-1 error no Gauss rule can integrate."""

    @abstractmethod
    def signal(self, x: Floats) -> Floats:
        """The noiseless target at each row of x."""

    @property
    def breaks(self) -> list[float]:
        """Where the signal has a kink or a jump along the first input."""
        return []

    @property
    def width(self) -> int:
        return 1

    @property
    def labelled(self) -> bool:
        return isinstance(self.noise, Labels)

    @property
    def bounded(self) -> bool:
        return self.noise.bounded

    @property
    def noise_variance(self) -> float | None:
        return self.noise.sd**2 if isinstance(self.noise, AdditiveNoise) and not self.noise.power else None

    def suited_to(self, machines: type[Machine] | None) -> Self:
        finite = self.width not in USUAL_NODES or (self.labelled and machines is not None)
        return self.model_copy(update={"points": self.points or USUAL_POINTS}) if finite else self

    def remarks(self) -> list[str]:
        return [f"x is uniform on {self.points:,} fixed Sobol points"] if self.points else []

    def draw(self, rng: "np.random.Generator", n: int) -> tuple[Floats, Floats]:
        if self.points:
            x = _sobol(self.points, self.width)[rng.integers(self.points, size=n)]
        else:
            x = rng.uniform(-1, 1, (n, self.width))
        return x, self.noise.draw(rng, x, self.signal(x))

    def population(self, needs: RuleNeeds) -> Population:
        x, weight = self._inputs(needs)
        nodes = self.noise.rule(x[:1], np.zeros(1), needs)[0].size
        _check_size(len(x) * nodes, needs.refine ** (self.width + 1))
        y, chance = self.noise.rule(x, self.signal(x), needs)
        return Population(x.repeat(nodes, axis=0), y.ravel(), (weight[:, None] * chance).ravel())

    def floor(self, loss: Loss, needs: RuleNeeds) -> float | None:
        x, weight = self._inputs(needs)
        signal = self.signal(x)
        if isinstance(self.noise, Labels):
            least = loss.least_for_labels(self.noise.probability(signal))
            return None if least is None else float(weight @ least)
        y, chance = self.noise.rule(x, signal, needs)
        if type(self.noise).__module__ != AdditiveNoise.__module__:
            # A user's noise need not be symmetric about the signal. Under a quadratic loss, its mean is best.
            if not loss.quadratic:
                return None
            signal = (y * chance).sum(1)
        return float(weight @ (loss.terms(y, signal[:, None], loss.setting)[0] * chance).sum(1))

    def _inputs(self, needs: RuleNeeds) -> tuple[Floats, Floats]:
        if self.points:
            return _sobol(self.points, self.width), np.full(self.points, 1 / self.points)
        # Ω has four times the machine's degree, which half as many Gauss nodes integrate exactly.
        count = (self.nodes or max(USUAL_NODES[self.width], 2 * needs.degree + 16)) * needs.refine
        _check_size(count**self.width, needs.refine**self.width)
        nodes, weights = zip(_gauss(count, self.breaks), *[_gauss(count, [])] * (self.width - 1), strict=True)
        x, weight = (np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, self.width) for axes in (nodes, weights))
        return x, weight.prod(axis=1)


def _check_size(points: int, refinement: int) -> None:
    if points > MOST_POINTS * refinement:
        raise InputError(f"problem: its rule has {points:,} points, and the limit is {MOST_POINTS:,}; lower `nodes`")


def _gauss(count: int, breaks: list[float]) -> tuple[Floats, Floats]:
    from scipy.special import roots_legendre

    nodes, weight = roots_legendre(count)
    pieces = list(pairwise([-1.0, *breaks, 1.0]))
    x = np.concatenate([(low + high) / 2 + (high - low) / 2 * nodes for low, high in pieces])
    return x, np.concatenate([(high - low) / 2 * weight / weight.sum() for low, high in pieces])


@cache
def _sobol(points: int, width: int) -> Floats:
    from scipy.stats import qmc

    return 2 * qmc.Sobol(width, rng=0).random_base2((points - 1).bit_length())[:points] - 1

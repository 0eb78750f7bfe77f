"""Problems in which y is a signal with noise, and x is uniform or normal."""

from abc import abstractmethod
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.base.settings import Count
from mcsel.models.losses import Loss
from mcsel.models.machines import Machine
from mcsel.problems.base import Population, Problem, RuleNeeds
from mcsel.problems.inputs import AnyInputs, GaussianInputs, UniformInputs
from mcsel.problems.noise import AdditiveNoise, AnyNoise, Categorical, Labels

USUAL_POINTS = 4096
MOST_POINTS = 2**23


class SignalProblem(Problem):
    """Subclasses give `signal`, and `width` if x has more than one column."""

    noise: AnyNoise
    """How y scatters about the signal."""
    x: AnyInputs = UniformInputs()
    """How the inputs are distributed: by default uniformly."""
    nodes: Annotated[Count, Field(le=8192)] | None = None
    """Gauss nodes per input for the true error: by default 128, 64 and 32 for one, two and three uniform inputs,
    and 256 and 96 for one and two Gaussian inputs."""
    points: Annotated[Count, Field(ge=16, le=2**20)] | None = None
    """Draw x from this many fixed Sobol points, over which every error is exact. The default is 4096 for more inputs
    than that, and for class labels, whose 0-1 error no Gauss rule can integrate. Least squares on the `linear` problem
    with Gaussian inputs needs neither points nor nodes."""

    @model_validator(mode="after")
    def _covariance_fits(self) -> Self:
        if isinstance(self.x, GaussianInputs) and self.x.covariance and len(self.x.covariance) != self.width:
            raise ValueError(f"x.covariance has {len(self.x.covariance)} row(s), but there are {self.width} input(s)")
        if isinstance(self.noise, Categorical) and self.classes != self.noise.classes:
            raise ValueError("`categorical` noise needs a score for each class, which only the `network` problem has")
        return self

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
        return isinstance(self.noise, Labels | Categorical)

    @property
    def bounded(self) -> bool:
        return self.noise.bounded and self.x.bounded

    @property
    def noise_variance(self) -> float | None:
        return self.noise.sd**2 if isinstance(self.noise, AdditiveNoise) and not self.noise.power else None

    def suited_to(self, machines: type[Machine] | None, needs: RuleNeeds) -> Self:
        has_rule = self.width in self.x.usual_nodes or self.needs_only_covariance(needs)
        finite = not has_rule or (self.labelled and machines is not None)
        return self.model_copy(update={"points": self.points or USUAL_POINTS}) if finite else self

    def needs_only_covariance(self, needs: RuleNeeds) -> bool:
        """Whether the true error depends on x through its mean and covariance alone."""
        return False

    def has_exact_moments(self, needs: RuleNeeds) -> bool:
        return type(self).population is SignalProblem.population and not self.needs_only_covariance(needs)

    def remarks(self) -> list[str]:
        return [f"x is drawn from {self.points:,} fixed Sobol points"] if self.points else []

    def draw(self, rng: "np.random.Generator", n: int) -> tuple[Floats, Floats]:
        x = self._draw_inputs(rng, n)
        return x, self.noise.draw(rng, self._for_noise(x), self.signal(x))

    def _draw_inputs(self, rng: "np.random.Generator", n: int) -> Floats:
        if self.points:
            return self.x.spread_evenly(self.points, self.width)[rng.integers(self.points, size=n)]
        return self.x.draw(rng, n, self.width)

    def draw_unscaled(self, rng: "np.random.Generator", n: int) -> tuple[Floats, Floats]:
        """For additive noise, what is random in `draw`: x, and noise of variance 1."""
        assert isinstance(self.noise, AdditiveNoise)
        return self._draw_inputs(rng, n), self.noise.draw_unit(rng, n)

    def with_noise(self, x: Floats, signal: Floats, unit_noise: Floats) -> Floats:
        """And the rest of `draw`, which gives y."""
        assert isinstance(self.noise, AdditiveNoise)
        return self.noise.added(self._for_noise(x), signal, unit_noise)

    def _for_noise(self, x: Floats) -> Floats:
        """Heteroscedastic noise is scaled for uniform inputs. Others are shrunk, so that `sd` keeps its meaning."""
        if not (isinstance(self.noise, AdditiveNoise) and self.noise.power):
            return x
        power = 2 * self.noise.power
        return x * (UniformInputs().even_moment(power) / self.x.even_moment(power)) ** (1 / power)

    def population(self, needs: RuleNeeds) -> Population:
        x, weight = self._inputs(needs)
        nodes = self.noise.rule(x[:1], self.signal(x[:1]), needs)[0].size
        _check_size(len(x) * nodes, needs.refine ** (self.width + 1))
        y, chance = self.noise.rule(self._for_noise(x), self.signal(x), needs)
        return Population(x.repeat(nodes, axis=0), y.ravel(), (weight[:, None] * chance).ravel())

    def floor(self, loss: Loss, needs: RuleNeeds) -> float | None:
        x, weight = self._inputs(needs)
        signal = self.signal(x)
        if isinstance(self.noise, Labels):
            least = loss.least_for_labels(self.noise.probability(signal))
            return None if least is None else float(weight @ least)
        y, chance = self.noise.rule(self._for_noise(x), signal, needs)
        if isinstance(self.noise, Categorical):
            return float(weight @ -(chance * np.log(np.maximum(chance, 1e-300))).sum(1))
        if type(self.noise).__module__ != AdditiveNoise.__module__:
            # A user's noise need not be symmetric about the signal. Under a quadratic loss, its mean is best.
            if not loss.quadratic:
                return None
            signal = (y * chance).sum(1)
        return float(weight @ (loss.terms(y, signal[:, None], loss.setting)[0] * chance).sum(1))

    def _inputs(self, needs: RuleNeeds) -> tuple[Floats, Floats]:
        if self.points:
            return self.x.spread_evenly(self.points, self.width), np.full(self.points, 1 / self.points)
        if isinstance(self.x, GaussianInputs) and self.needs_only_covariance(needs):
            x = self.x.with_exact_covariance(self.width, needs.refine)
            return x, np.full(len(x), 1 / len(x))
        # Ω has four times the machine's degree, which half as many Gauss nodes integrate exactly.
        count = (self.nodes or max(self.x.usual_nodes[self.width], 2 * needs.degree + 16)) * needs.refine
        _check_size(count**self.width, needs.refine**self.width)
        return self.x.rule(count, self.width, self.breaks, needs.degree)


def _check_size(points: int, refinement: int) -> None:
    if points > MOST_POINTS * refinement:
        raise InputError(f"problem: its rule has {points:,} points, and the limit is {MOST_POINTS:,}; lower `nodes`")

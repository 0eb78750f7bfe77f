"""How y scatters about a problem's signal."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from mcsel.base.arrays import Floats
from mcsel.base.kinds import AnyKind
from mcsel.base.settings import Count, NonNegative, Number, Part, Whole
from mcsel.elementary import exp
from mcsel.models.outputs import log_softmax
from mcsel.problems.base import MOST_CLASSES, RuleNeeds


class Noise(Part):
    """Subclasses give `draw`, and a `rule` whose weighted means are the expectations of those draws."""

    public_name = "Noise"
    bounded: ClassVar[bool] = True

    @abstractmethod
    def draw(self, rng: "np.random.Generator", x: Floats, signal: Floats) -> Floats:
        """One y for each row of x."""

    @abstractmethod
    def rule(self, x: Floats, signal: Floats, needs: RuleNeeds) -> tuple[Floats, Floats]:
        """For each x, values of y and their probabilities, both (len(x), nodes)."""


class AdditiveNoise(Noise):
    """y = signal + sd · z. Subclasses give `draw_unit` and `unit_rule`, for a z of mean 0 and variance 1."""

    sd: Annotated[NonNegative, Field(le=1e50)]
    """The standard deviation, as a root mean square over x."""
    power: Annotated[Whole, Field(ge=0, le=16)] = 0
    """Above 0 the noise is heteroscedastic: its standard deviation is proportional to |x₁|^power."""
    nodes: Annotated[Count, Field(ge=2, le=2048)] | None = None
    """Quadrature nodes over the noise. A quadratic loss needs, and gets, only two."""

    usual_nodes: ClassVar[int] = 48

    @abstractmethod
    def draw_unit(self, rng: "np.random.Generator", n: int) -> Floats:
        """n values of z."""

    @abstractmethod
    def unit_rule(self, nodes: int) -> tuple[Floats, Floats]:
        """Values of z, and weights in proportion to their probabilities."""

    def _scale(self, x: Floats) -> Floats | float:
        return self.sd * np.sqrt(2 * self.power + 1) * x[:, 0] ** self.power if self.power else self.sd

    def draw(self, rng: "np.random.Generator", x: Floats, signal: Floats) -> Floats:
        return self.added(x, signal, self.draw_unit(rng, len(x)))

    def added(self, x: Floats, signal: Floats, z: Floats) -> Floats:
        return signal + self._scale(x) * z

    def rule(self, x: Floats, signal: Floats, needs: RuleNeeds) -> tuple[Floats, Floats]:
        if needs.quadratic and needs.refine == 1:
            z, weight = np.array([-1.0, 1.0]), np.ones(2)
        elif needs.quadratic:
            z, weight = np.sqrt(3) * np.array([-1.0, 0.0, 1.0]), np.array([1.0, 4.0, 1.0])
        else:
            z, weight = self.unit_rule((self.nodes or self.usual_nodes) * needs.refine)
        y = signal[:, None] + np.reshape(self._scale(x), (-1, 1)) * z
        return y, np.broadcast_to(weight / weight.sum(), y.shape)


class Uniform(AdditiveNoise):
    """Bounded noise, as the paper assumes."""

    kind: Literal["uniform"] = "uniform"
    usual_nodes = 24

    def draw_unit(self, rng: "np.random.Generator", n: int) -> Floats:
        return rng.uniform(-np.sqrt(3), np.sqrt(3), n)

    def unit_rule(self, nodes: int) -> tuple[Floats, Floats]:
        z, weight = np.polynomial.legendre.leggauss(nodes)
        return np.sqrt(3) * z, weight


class Gaussian(AdditiveNoise):
    """Normal noise."""

    kind: Literal["gaussian"] = "gaussian"
    bounded = False
    usual_nodes = 48

    def draw_unit(self, rng: "np.random.Generator", n: int) -> Floats:
        return rng.standard_normal(n)

    def unit_rule(self, nodes: int) -> tuple[Floats, Floats]:
        # Even spacing resolves a narrow loss better than Gauss-Hermite, and converges as fast.
        z = np.linspace(-9, 9, nodes)
        return z, np.exp(-z * z / 2)


class Student(AdditiveNoise):
    """Heavy-tailed noise: Student's t, scaled to the given standard deviation."""

    kind: Literal["student"] = "student"
    df: Annotated[Number, Field(gt=2)] = 5.0
    """Degrees of freedom. At 4 or fewer a squared error has no variance, so its standard errors mean little."""
    bounded = False
    usual_nodes = 160

    def draw_unit(self, rng: "np.random.Generator", n: int) -> Floats:
        return rng.standard_t(self.df, n) * np.sqrt(1 - 2 / self.df)

    def unit_rule(self, nodes: int) -> tuple[Floats, Floats]:
        from scipy.special import stdtrit

        limit = np.arcsinh(-stdtrit(self.df, 1e-15))
        u = np.linspace(-limit, limit, nodes)
        density = np.exp(-(self.df + 1) / 2 * np.log1p(np.sinh(u) ** 2 / self.df))
        return np.sinh(u) * np.sqrt(1 - 2 / self.df), density * np.cosh(u)


class Labels(Noise):
    """y is a class label."""

    @abstractmethod
    def probability(self, signal: Floats) -> Floats:
        """P(y = 1)."""

    def draw(self, rng: "np.random.Generator", x: Floats, signal: Floats) -> Floats:
        return (rng.random(len(x)) < self.probability(signal)).astype(float)

    def rule(self, x: Floats, signal: Floats, needs: RuleNeeds) -> tuple[Floats, Floats]:
        one = self.probability(signal)
        return np.broadcast_to([0.0, 1.0], (len(x), 2)), np.stack([1 - one, one], axis=1)


class Bernoulli(Labels):
    """Labels whose log-odds are the signal. A teacher machine gives the probability that `kl` would read from it."""

    kind: Literal["bernoulli"] = "bernoulli"

    def probability(self, signal: Floats) -> Floats:
        return 1 / (1 + exp(-signal))


class Flip(Labels):
    """Label noise: the label is 1 where the signal is positive, and is then flipped at random."""

    kind: Literal["flip"] = "flip"
    rate: Annotated[Number, Field(ge=0, lt=0.5)]
    """The probability of a flip."""

    def probability(self, signal: Floats) -> Floats:
        return np.where(signal > 0, 1 - self.rate, self.rate)


class Categorical(Noise):
    """One of more than two classes, drawn from the softmax of a teacher network's scores."""

    kind: Literal["categorical"] = "categorical"
    classes: Annotated[Count, Field(ge=3, le=MOST_CLASSES)]
    """How many."""

    def draw(self, rng: "np.random.Generator", x: Floats, signal: Floats) -> Floats:
        below = np.exp(log_softmax(signal.T)).cumsum(0)[:-1]
        return (rng.random(len(x)) >= below).sum(0).astype(float)

    def rule(self, x: Floats, signal: Floats, needs: RuleNeeds) -> tuple[Floats, Floats]:
        return np.broadcast_to(np.arange(float(self.classes)), signal.shape), np.exp(log_softmax(signal.T).T)


AnyNoise = Annotated[Noise, AnyKind(Noise)]

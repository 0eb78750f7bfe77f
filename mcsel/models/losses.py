"""Losses q(y, f), each with its first two derivatives in f. Class labels count up from 0."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.base.kinds import AnyKind
from mcsel.base.settings import Part, Positive
from mcsel.elementary import exp, softplus
from mcsel.models.outputs import OUTPUTS, Output, Triple, log_softmax


class Loss(Part):
    """Subclasses give `terms`; the rest have defaults that suit a smooth loss of the residual."""

    public_name = "Loss"
    # A quadratic loss trains a linear machine in closed form, and two nodes integrate its noise exactly.
    quadratic: ClassVar[bool] = False
    convex: ClassVar[bool] = False
    smooth: ClassVar[bool] = True
    bounded: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = False
    many_classes: ClassVar[bool] = False
    # Parameters of the likelihood that `deviance` profiles out; None where the loss is no likelihood.
    profiled: ClassVar[int | None] = None

    @staticmethod
    @abstractmethod
    def terms(y: Any, f: Any, setting: float) -> Triple:
        """q, q′ and q″. Written in plain arithmetic, so that it serves NumPy arrays and compiled loops alike."""

    @property
    def setting(self) -> float:
        """The number that `terms` receives."""
        return 0.0

    def __hash__(self) -> int:
        return hash((type(self), self.setting))

    @property
    def parabola(self) -> tuple[float, float]:
        """q and q″ at y = f = 0. A quadratic loss is the first, plus the second times (y − f)² / 2."""
        value, _, curvature = self.terms(0.0, 0.0, self.setting)
        return value, curvature

    def through(self, output: Output) -> tuple[Output, float]:
        """The output function and setting with which `terms` reads a machine that has this output."""
        return output, self.setting

    def of_scores(self, y: Any, scores: Any, output: Output) -> Any:
        """q for each example, from a machine's scores, in NumPy or JAX."""
        through, setting = self.through(output)
        return self.terms(y, through.terms(scores)[0], setting)[0]

    def class_boundary(self, output: Output) -> float:
        """The score above which a machine trained on this loss says 1."""
        return output.half

    def deviance(self, error: Floats, n: int) -> Floats:
        """−2 times the greatest log-likelihood of a fit with this empirical error."""
        raise NotImplementedError

    def per_nat(self, error: Floats) -> Floats:
        """How much loss one nat of log-likelihood is worth, near a fit whose true error is about `error`."""
        return 2 * error

    def least_for_labels(self, probability: Floats) -> Floats | None:
        """The least expected loss where the label is 1 with this probability, if it has a closed form."""
        return None

    def suprema(self) -> tuple[float, float, float]:
        """sup q, sup |q′| and sup |q″| over unit ranges of y and f: the paper's constants at their kindest."""
        y = np.array([0.0, 1.0]) if self.needs_labels else np.array([-1.0, 1.0])
        value, slope, curvature = self.terms(y[:, None], np.linspace(-1, 1, 2001), self.setting)
        return float(np.max(value)), float(np.max(np.abs(slope))), float(np.max(np.abs(curvature)))


class Square(Loss):
    """(y − f)²."""

    kind: Literal["square"] = "square"
    quadratic = True
    convex = True
    profiled = 1

    @staticmethod
    def terms(y: Any, f: Any, setting: float) -> Triple:
        miss = f - y
        return miss * miss, 2.0 * miss, 2.0

    def deviance(self, error: Floats, n: int) -> Floats:
        return n * (np.log(2 * np.pi * np.maximum(error, np.finfo(float).tiny)) + 1)

    def least_for_labels(self, probability: Floats) -> Floats:
        return probability * (1 - probability)


class _NegativeLogLikelihood(Loss):
    convex = True
    profiled = 0

    def deviance(self, error: Floats, n: int) -> Floats:
        return 2 * n * error

    def per_nat(self, error: Floats) -> Floats:
        return np.ones_like(error)


class GaussianKL(_NegativeLogLikelihood):
    """The negative log-likelihood of y under a Gaussian with mean f. `kl` means this for real-valued targets."""

    kind: Literal["kl_gaussian"] = "kl_gaussian"
    variance: Positive = 1.0
    """The Gaussian's variance. In a study it defaults to the noise's, where that is known and not zero."""
    quadratic = True

    @staticmethod
    def terms(y: Any, f: Any, setting: float) -> Triple:
        miss, precision = f - y, 1.0 / setting
        return 0.5 * (precision * miss * miss + np.log(2 * np.pi * setting)), precision * miss, precision

    @property
    def setting(self) -> float:
        return self.variance


class BernoulliKL(_NegativeLogLikelihood):
    """The negative log-likelihood of a label. `kl` means this for class labels.

    P(y = 1) is f for a logistic output and (1 + f)/2 for tanh; a linear output is the log-odds.
    """

    kind: Literal["kl_bernoulli"] = "kl_bernoulli"
    needs_labels = True

    @staticmethod
    def terms(y: Any, f: Any, setting: float) -> Triple:
        toward_wrong = setting * (1.0 - 2.0 * y)
        odds_right = exp(-toward_wrong * f)
        wrong = 1.0 / (1.0 + odds_right)
        return softplus(toward_wrong * f), toward_wrong * wrong, setting * setting * wrong * (wrong * odds_right)

    @property
    def setting(self) -> float:
        return 1.0

    def through(self, output: Output) -> tuple[Output, float]:
        # On the score itself: a probability would round to 0 or 1, and its logarithm be lost.
        return OUTPUTS["linear"], output.log_odds

    def class_boundary(self, output: Output) -> float:
        return 0.0

    def least_for_labels(self, probability: Floats) -> Floats:
        return _entropy(probability)


class CategoricalKL(_NegativeLogLikelihood):
    """The negative log-likelihood of one of more than two classes, under the softmax of a score for each."""

    kind: Literal["kl_categorical"] = "kl_categorical"
    needs_labels = True
    many_classes = True

    @staticmethod
    def terms(y: Any, f: Any, setting: float) -> Triple:
        raise InputError("kl_categorical needs a machine with a score for each of more than two classes")

    def of_scores(self, y: Any, scores: Any, output: Output) -> Any:
        return -(log_softmax(scores) * (y == np.arange(len(scores))[:, None])).sum(0)

    def suprema(self) -> tuple[float, float, float]:
        return BernoulliKL().suprema()


class Smooth01(Loss):
    """1 − exp(−α (y − f)²), the paper's differentiable stand-in for the 0-1 loss."""

    kind: Literal["smooth_01"] = "smooth_01"
    alpha: Positive = 1.0
    """α; the larger, the closer to the 0-1 loss."""
    bounded = True

    @staticmethod
    def terms(y: Any, f: Any, setting: float) -> Triple:
        miss = f - y
        exponent = setting * miss * miss
        hit = exp(-exponent)
        return 1.0 - hit, 2.0 * setting * miss * hit, 2.0 * setting * hit * (1.0 - 2.0 * exponent)

    @property
    def setting(self) -> float:
        return self.alpha


class ZeroOne(Loss):
    """1 for a wrong label. It has no gradient, so only the `intervals` machine trains on it."""

    kind: Literal["zero_one"] = "zero_one"
    smooth = False
    bounded = True
    needs_labels = True
    profiled = 1

    @staticmethod
    def terms(y: Any, f: Any, setting: float) -> Triple:
        return 1.0 * ((f > setting) != (y > 0.5)), 0.0, 0.0

    @property
    def setting(self) -> float:
        return 0.5

    def deviance(self, error: Floats, n: int) -> Floats:
        """Of labels that are flipped at an unknown rate."""
        return 2 * n * _entropy(np.minimum(error, 0.5))

    def per_nat(self, error: Floats) -> Floats:
        rate = np.clip(error, 1e-6, 0.49)
        return 1 / np.log((1 - rate) / rate)

    def least_for_labels(self, probability: Floats) -> Floats:
        return np.minimum(probability, 1 - probability)


def _entropy(probability: Floats) -> Floats:
    from scipy.special import entr

    return entr(probability) + entr(1 - probability)


AnyLoss = Annotated[Loss, AnyKind(Loss)]


def spell_out(
    loss: Any, classes: int, variance: float | None = None, doubt: Callable[[], str | None] | None = None
) -> Any:
    """Resolve `kl` to the family that suits the targets, and give a Gaussian the noise's variance by default.

    `classes` is 0 for real-valued targets.
    `doubt` gives a reason, if there is one, why unlabelled targets may yet be classes. A bare `kl` is then refused.
    """
    loss = {"kind": loss} if isinstance(loss, str) else loss
    kind = str(loss.get("kind")).strip().lower() if isinstance(loss, dict) else None
    if kind == "kl":
        if doubt and "variance" not in loss and (reason := doubt()):
            raise ValueError(f"kl is ambiguous, since {reason}. To regress on the numbers, write `loss: kl_gaussian`")
        of_labels = "kl_categorical" if classes > 2 else "kl_bernoulli"
        kind = of_labels if classes and "variance" not in loss else "kl_gaussian"
        loss = {**loss, "kind": kind}
    return {"variance": variance, **loss} if kind == "kl_gaussian" and variance else loss

"""Criteria that add a penalty on d to the error at the end of training."""

import math
from abc import abstractmethod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from mcsel.base.arrays import Booleans, Floats
from mcsel.base.settings import AnyCase, NonNegative, Number, Positive, Probability
from mcsel.bounds import vc_bound
from mcsel.criteria.base import Candidates, Criterion, Restricted, modest_sizes
from mcsel.models.losses import Loss


def _nat(candidates: Candidates, sizes: Booleans) -> Floats:
    """The loss that a nat is worth (2σ̂² for `square`), from the residuals of the largest of `sizes`."""
    n, largest = candidates.n, np.flatnonzero(sizes)[-1]
    return candidates.loss.per_nat(candidates.limit_error[..., largest, None] * n / max(1, n - candidates.d[largest]))


def _number_or_paper(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(f"should be a number from 0 up, or `paper`, not {value!r}") from None


class CriterionC(Restricted):
    """Criterion C: E_n + μ d ln n / (4n) within J′."""

    kind: Literal["c"] = "c"
    meaning = "Criterion C, which is like BIC"
    mu: Annotated[NonNegative | Literal["paper"] | None, AnyCase, WrapValidator(_number_or_paper)] = None
    """μ. The default makes it MDL: 2 for `kl`, 4σ̂² for `square`. `paper` is 512 · sup q · sup q″² on unit ranges."""

    def score(self, candidates: Candidates) -> Floats:
        n = candidates.n
        mu = self.mu_for(candidates.loss, _nat(candidates, self.sizes(n, candidates.d)))
        return candidates.limit_error + mu * candidates.d * math.log(n) / (4 * n)

    def mu_for(self, loss: Loss, nat: Any) -> Any:
        """μ as a number, where a nat is worth this much loss."""
        if self.mu == "paper":
            value, _, curvature = loss.suprema()
            return 512 * value * curvature**2
        return 2 * nat if self.mu is None else self.mu

    def unsuited(self, loss: Loss, labelled: bool) -> str | None:
        return "the paper's μ needs a second derivative" if self.mu == "paper" and not loss.smooth else None


class _Information(Criterion):
    """The deviance plus a penalty on k parameters. For `square`, k counts the variance too, as R does."""

    @abstractmethod
    def penalty(self, n: int, k: Floats) -> Floats: ...

    def score(self, candidates: Candidates) -> Floats:
        n, loss = candidates.n, candidates.loss
        return loss.deviance(candidates.limit_error, n) + self.penalty(
            n, candidates.d.astype(float) + (loss.profiled or 0)
        )

    def unsuited(self, loss: Loss, labelled: bool) -> str | None:
        return f"it needs a likelihood, and {loss.kind} is none" if loss.profiled is None else None


class AIC(_Information):
    """Akaike's criterion: deviance + 2k."""

    kind: Literal["aic"] = "aic"
    meaning = "Akaike's criterion"
    breaks_down_near_n = True

    def penalty(self, n: int, k: Floats) -> Floats:
        return 2.0 * k


class AICc(_Information):
    """AIC corrected for small samples: deviance + 2kn / (n − k − 1)."""

    kind: Literal["aicc"] = "aicc"
    meaning = "AIC for small samples"

    def penalty(self, n: int, k: Floats) -> Floats:
        return 2 * k * n / np.maximum(n - k - 1, 0)


class BIC(_Information):
    """Schwarz's criterion, which is MDL: deviance + k ln n."""

    kind: Literal["bic"] = "bic"
    meaning = "Schwarz's Bayesian criterion"
    breaks_down_near_n = True

    def penalty(self, n: int, k: Floats) -> Floats:
        return k * math.log(n)


class HannanQuinn(_Information):
    """Hannan and Quinn's criterion: deviance + 2 · factor · k ln ln n."""

    kind: Literal["hq"] = "hq"
    meaning = "Hannan and Quinn's criterion"
    breaks_down_near_n = True
    factor: Positive = 1.0
    """The usual 1 is the edge of strong consistency."""

    def penalty(self, n: int, k: Floats) -> Floats:
        return 2 * self.factor * k * math.log(max(1, math.log(n)))


class Penalty(Criterion):
    """E_n + a · d · (ln n)^b / n^c, for the paper's remark that any larger penalty is consistent too."""

    kind: Literal["penalty"] = "penalty"
    meaning = "a given penalty on size"
    a: NonNegative = 1.0
    """The constant."""
    b: Annotated[Number, Field(ge=-16, le=16)] = 2.0
    """The power of ln n."""
    c: Annotated[Positive, Field(le=16)] = 1.0
    """The power of n; positive, since the penalty must vanish."""

    def score(self, candidates: Candidates) -> Floats:
        n = candidates.n
        return candidates.limit_error + self.a * candidates.d * np.log(n) ** self.b / n**self.c


class Barron(Criterion):
    """Complexity regularisation with code length L = (d/2) ln n: E_n + λL/n, or λ√(L/n) for a bounded loss."""

    kind: Literal["barron"] = "barron"
    meaning = "Barron's complexity penalty"
    weight: Annotated[NonNegative | None, Field(alias="lambda")] = None
    """λ. By default 1/√2 for a bounded loss, the least that Hoeffding's bound allows; else one nat's worth."""

    def score(self, candidates: Candidates) -> Floats:
        n, bounded = candidates.n, candidates.loss.bounded
        length = candidates.d / 2 * math.log(n) / n
        usual = 0.5**0.5 if bounded else _nat(candidates, modest_sizes(n, candidates.d))
        weight = usual if self.weight is None else self.weight
        return candidates.limit_error + weight * (np.sqrt(length) if bounded else length)


class StructuralRisk(Criterion):
    """Structural risk minimisation, with d as the VC or Pollard dimension.

    On class labels it is the VC bound on the 0-1 error; for `square`, Vapnik's multiplicative form.
    """

    kind: Literal["srm"] = "srm"
    meaning = "structural risk minimisation"
    eta: Probability = 0.05
    """η, the chance that the VC bound fails, shared equally among the sizes."""

    def score(self, candidates: Candidates) -> Floats:
        n, d = candidates.n, candidates.d
        if "empirical_zero_one" in candidates.curves:
            margins = [vc_bound(n, int(size), self.eta / len(d)) for size in d]
            return candidates["empirical_zero_one"][..., -1] + margins
        share = np.minimum(d / n, 1)
        room = 1 - np.sqrt(share - share * np.log(share) + math.log(n) / (2 * n))
        return np.where(room > 0, candidates.limit_error / room, np.inf)

    def unsuited(self, loss: Loss, labelled: bool) -> str | None:
        return None if labelled or loss.kind == "square" else "its bound is for class labels or the square loss"

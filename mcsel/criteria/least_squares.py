"""The classical estimates of a least-squares fit's error, from its residuals and its size."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.base.settings import Positive
from mcsel.criteria.base import Candidates, Criterion
from mcsel.models.losses import Loss


class _FromResiduals(Criterion):
    breaks_down_near_n = True

    @abstractmethod
    def squared_error(self, residual: Floats, n: int, d: Floats) -> Floats:
        """The estimate, from the mean squared residual at each size."""

    def score(self, candidates: Candidates) -> Floats:
        floor, curvature = candidates.loss.parabola
        residual = (candidates.limit_error - floor) * 2 / curvature
        return floor + curvature / 2 * self.squared_error(residual, candidates.n, candidates.d.astype(float))

    def unsuited(self, loss: Loss, labelled: bool) -> str | None:
        return None if loss.quadratic else f"it needs a quadratic loss such as `square`, and {loss.kind} is none"


class MallowsCp(_FromResiduals):
    """Mallows' Cp, in the units of the error: E_n + 2σ̂²d/n."""

    kind: Literal["cp"] = "cp"
    meaning = "Mallows' Cp"
    variance: Positive | None = None
    """σ̂². By default it is the largest size's residual variance; if that size reaches n, the largest up to n/2."""

    reported_as = "cp_error"

    def squared_error(self, residual: Floats, n: int, d: Floats) -> Floats:
        full = len(d) - 1 if d[-1] < n else max(0, int((d <= n / 2).sum()) - 1)
        estimate = residual[..., full, None] * n / (n - d[full]) if d[full] < n else np.inf
        return residual + 2 * (self.variance or estimate) * d / n


class FinalPredictionError(_FromResiduals):
    """Akaike's final prediction error: E_n (n + d)/(n − d), for d < n."""

    kind: Literal["fpe"] = "fpe"
    meaning = "final prediction error"
    reported_as = "fpe_error"

    def squared_error(self, residual: Floats, n: int, d: Floats) -> Floats:
        return np.where(d < n, residual * (n + d) / np.maximum(n - d, 1), np.inf)


class GeneralisedCrossValidation(_FromResiduals):
    """Craven and Wahba's generalised cross-validation: E_n / (1 − d/n)², for d < n."""

    kind: Literal["gcv"] = "gcv"
    meaning = "generalised cross-validation"
    reported_as = "gcv_error"

    def squared_error(self, residual: Floats, n: int, d: Floats) -> Floats:
        return np.where(d < n, residual * (n / np.maximum(n - d, 1)) ** 2, np.inf)

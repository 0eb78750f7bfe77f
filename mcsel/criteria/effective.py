"""Criterion O and its relatives, which estimate the true error from one training run."""

from typing import Literal

from mcsel.base.arrays import Floats
from mcsel.criteria.base import Candidates, Criterion, Restricted
from mcsel.models.losses import Loss
from mcsel.training.measurements import LeaveOneOut, Measurement, Probes


class _FromCurvature(Criterion):
    over_time = True
    estimates_error = True
    uses_complexity = True

    def score(self, candidates: Candidates) -> Floats:
        estimate = candidates["empirical_error"] + candidates["complexity"]
        return estimate if self.over_time else estimate[..., -1]

    def unsuited(self, loss: Loss, labelled: bool) -> str | None:
        return None if loss.smooth else f"it is built from derivatives, and {loss.kind} has none"


class CriterionO(_FromCurvature):
    """Criterion O: the training error plus the effective complexity, over sizes and stopping times."""

    kind: Literal["o"] = "o"
    meaning = "Criterion O, over sizes and epochs"


class LimitO(_FromCurvature):
    """Criterion O at the end of training, which is Takeuchi's criterion."""

    kind: Literal["o_limit"] = "o_limit"
    meaning = "Criterion O at the end of training"
    over_time = False


class RestrictedO(_FromCurvature, Restricted):
    """Criterion O within J′, the paper's closing proposal."""

    kind: Literal["o_restricted"] = "o_restricted"
    meaning = "Criterion O among small sizes"


class LeverageO(_FromCurvature):
    """The leave-one-out error, estimated with no refitting. It does not shrink as a machine overfits."""

    kind: Literal["o_loo"] = "o_loo"
    meaning = "leave-one-out, without refitting"
    uses_complexity = False

    @property
    def measurement(self) -> Measurement:
        return LeaveOneOut()

    def score(self, candidates: Candidates) -> Floats:
        return candidates["loo_error"]


class PathO(_FromCurvature):
    """E_n plus the path complexity, which suits any optimiser and any start, and needs no Hessian."""

    kind: Literal["o_path"] = "o_path"
    meaning = "training error plus path complexity"
    uses_complexity = False

    @property
    def measurement(self) -> Measurement:
        return Probes()

    def score(self, candidates: Candidates) -> Floats:
        # On a chaotic path the derivative is huge and of either sign. A negative one must not pass for a good fit.
        return candidates["empirical_error"] + abs(candidates["path_complexity"])

"""What a claim is given: a study's estimates, and which of the paper's assumptions it meets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from mcsel.analysis.intervals import Band, mean_band, share_band
from mcsel.analysis.tally import Tally
from mcsel.base.arrays import Floats
from mcsel.criteria.base import Criterion
from mcsel.models.optimisers import Descent
from mcsel.storage.plan import ConditionPlan, as_good
from mcsel.study.definition import Study


class NotApplicable(Exception):
    """Raised by a claim for which the study has nothing to measure."""


@dataclass(frozen=True)
class Evidence:
    study: Study
    plan: ConditionPlan
    summary: xr.Dataset
    batches: xr.Dataset

    @property
    def replicates(self) -> int:
        return self.study.replicates

    @property
    def looks(self) -> int:
        """How often the verdicts may be looked at. Each look gets an equal share of the chance of error."""
        until = self.study.until
        return until.looks if until and until.wants_settled else 1

    def mean_band(self, mean: Any, error: Any, comparisons: int = 1) -> Band:
        return mean_band(mean, error, self.replicates, comparisons * self.looks)

    def share_band(self, share: Floats, comparisons: int = 1) -> Band:
        return share_band(share, self.replicates, comparisons * self.looks)

    def size_share(self, label: str, sizes: np.ndarray) -> Band:
        """How often a criterion chooses any of the sizes in a mask, at each n."""
        frequency = self.summary.size_frequency.sel(delta=self.closest_start, criterion=label)
        return self.share_band(frequency.values[:, sizes].sum(1))

    def tallies(self, name: str, **selection: Any) -> list[Tally]:
        """For each n, a statistic's batches, with whatever is not selected away flattened into one axis."""
        mean, scatter = (self.batches[f"{name}_{part}"].sel(selection).values for part in ("mean", "scatter"))
        count = self.batches["count"].values
        return [
            Tally(count, *(part.reshape(len(count), -1) for part in at_n)) for at_n in zip(mean, scatter, strict=True)
        ]

    def overshoots(self, n: Sequence[int], delta: float) -> xr.DataArray:
        """Over (n, d, t), the replicates in which descent overshot or diverged."""
        return self.summary.status_count.sel(n=n, delta=delta, condition=["unstable", "diverged"]).sum("condition")

    def criteria(self, kind: str) -> dict[str, Criterion]:
        """By label, in an order that does not depend on how the study lists them."""
        listed = sorted(zip(self.study.labels, self.study.criteria, strict=True), key=lambda pair: pair[0])
        if found := {label: criterion for label, criterion in listed if criterion.kind == kind}:
            return found
        raise NotApplicable(f"It is about the criterion {kind}, so add that to `criteria`.")

    def label(self, kind: str) -> str:
        """Of a kind that has no settings, so that any repeats of it are alike."""
        return next(iter(self.criteria(kind)))

    @property
    def closest_start(self) -> float:
        """At t = inf the start is forgotten, and the paper takes the largest δ."""
        return self.study.delta[-1]

    @property
    def rounding(self) -> float:
        """An error, or a difference of errors, that is too small to tell from zero."""
        if not self.plan.optima:
            return 1e-14 * abs(self.plan.least_error) or 1e-300
        return max(1e-14 * abs(optimum.error) + 1e-26 * optimum.scale for optimum in self.plan.optima) or 1e-300

    def trained_at(self, n: int) -> list[int]:
        return self.study.d[self.study.trained_at(n)].tolist()

    @property
    def best_size(self) -> str:
        return self.plan.name_sizes([self.plan.d_star]).replace("d", "d*", 1)

    @property
    def has_useless_sizes(self) -> bool:
        """The machines are nested, so every size above d* ties with it."""
        return self.plan.d_star < self.plan.d[-1]

    @property
    def truth_is_larger(self) -> bool:
        """Whether it is known that none of the sizes is true, and that a larger one would be better."""
        beyond = self.study.problem.beyond_machines or not self.has_useless_sizes
        return beyond and self.plan.floor is not None and not self.well_specified()

    @property
    def best_size_grows(self) -> bool:
        """Whether no fixed d* is there to be found: sizes grow with n, and none is true."""
        return bool(self.study.machine.grow) and self.truth_is_larger

    def well_specified(self) -> list[int]:
        return well_specified(self.study, self.plan)

    def broken(self, sizes: Sequence[int] | None = None) -> str | None:
        """Which of the paper's assumptions fail, and at which sizes."""
        where: dict[str, list[int]] = {}
        for d, optimum in zip(self.plan.d, self.plan.optima, strict=True):
            if optimum.broken and (sizes is None or d in sizes):
                where.setdefault(optimum.broken, []).append(d)
        sentences = (f"At {self.plan.name_sizes(listed)}, {_as_clause(why)}." for why, listed in where.items())
        return " ".join(sentences) or None

    def outside(self, sizes: Sequence[int] | None = None) -> str | None:
        """Why training at these sizes need not end near one regular θ*, if so."""
        if broken := self.broken(sizes):
            return broken
        if not (self.study.local_start or self.study.is_convex):
            return "It assumes that training ends near θ* (A2), which only a local start can promise here."
        return None

    def regular(self, sizes: Sequence[int]) -> list[int]:
        """Those at which A1 to A3 hold; or, if there are none, all of them."""
        return [d for d in sizes if not self.broken([d])] or list(sizes)

    def require_trained(self, d: int) -> None:
        if d not in self.trained_at(self.study.n[-1]):
            raise NotApplicable(
                f"It needs {self.plan.name_sizes([d])}, which is trained at none of these n; add a larger n."
            )

    def require_noise(self) -> None:
        if self.well_specified() and self.study.problem.noise_variance == 0:
            raise NotApplicable("It assumes noise, without which a true size fits exactly; give `sd` a value above 0.")

    def require_smooth(self) -> None:
        if not self.study.loss.smooth:
            raise NotApplicable(
                "It assumes A1, a twice differentiable loss, which zero_one is not; use another machine and loss."
            )

    def require_local_start(self) -> None:
        self.require_smooth()
        if not self.study.local_start:
            raise NotApplicable("It assumes a start within O(n^−δ) of θ*; set `training.start` to `local`.")
        training = self.study.training
        if training and (not isinstance(training.optimiser, Descent) or training.batch):
            raise NotApplicable("It assumes plain descent on the whole sample; remove `optimiser` and `batch`.")


def well_specified(study: Study, plan: ConditionPlan) -> list[int]:
    """The sizes that are as good as any function."""
    if plan.floor is None or not plan.optima or study.problem.beyond_machines:
        return []
    return [
        d for d, optimum in zip(plan.d, plan.optima, strict=True) if as_good(optimum.error, plan.floor, optimum.scale)
    ]


def _as_clause(broken: str) -> str:
    assumption, _, why = broken.partition(": ")
    return f"assumption {assumption} is broken, as {why}"

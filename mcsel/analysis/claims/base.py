"""What a claim is given, what it returns, and the conditions that several of them share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr

from mcsel.analysis.intervals import Band
from mcsel.analysis.rates import Exponent, larger
from mcsel.analysis.tally import Tally
from mcsel.base.digits import with_limits
from mcsel.storage.plan import Plan, as_good
from mcsel.study.definition import Study

Verdict = Literal["holds", "fails", "inconclusive", "not_applicable"]

# With fewer, a standard error is itself too uncertain to judge by.
FEWEST_REPLICATES = 50


@dataclass(frozen=True)
class Chart:
    """What a verdict rests on, as bands over the study's n."""

    quantity: str
    series: dict[str, Band]
    slope: float | None = None  # the claimed exponent
    level: float | None = None  # the claimed value, or the margin
    log: bool = True


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str
    delta: float | None = None
    claimed_exponent: float | None = None
    exponent: Exponent | None = None
    chart: Chart | None = None
    # For an inconclusive finding, about how many replicates would settle it; None if more of them would not.
    replicates_needed: int | None = None
    # Which criterion it is about, where the study lists several that the claim fits.
    subject: str | None = None


class NotApplicable(Exception):
    """Raised by a claim whose assumption the study breaks."""


@dataclass(frozen=True)
class Evidence:
    study: Study
    plan: Plan
    summary: xr.Dataset
    batches: xr.Dataset

    @property
    def replicates(self) -> int:
        return self.study.replicates

    @property
    def window(self) -> slice:
        return larger(len(self.study.n))

    @property
    def fitted_n(self) -> list[int]:
        return self.study.n[self.window]

    @property
    def over_fitted_n(self) -> str:
        return f"from n = {self.fitted_n[0]:,} to {self.fitted_n[-1]:,}"

    @property
    def closest_start(self) -> float:
        """At t = inf the start is forgotten, and the paper takes the largest δ."""
        return self.study.delta[-1]

    @property
    def rounding(self) -> float:
        """An error, or a difference of errors, that is too small to tell from zero."""
        return 1e-14 * max(abs(optimum.error) for optimum in self.plan.optima) + 1e-26

    @property
    def has_true_size(self) -> bool:
        """Whether some size of the study is as good as any function."""
        return bool(self.well_specified())

    @property
    def truth_is_larger(self) -> bool:
        """Whether it is known that d* is none of the sizes: each is better than the last, and none is true."""
        beyond = self.study.problem.beyond_machines or self.plan.d_star == self.plan.d[-1]
        return beyond and self.plan.floor is not None and not self.has_true_size

    def well_specified(self) -> list[int]:
        floor, pairs = self.plan.floor, zip(self.plan.d, self.plan.optima, strict=True)
        return (
            []
            if floor is None or self.study.problem.beyond_machines
            else [d for d, optimum in pairs if as_good(optimum.error, floor)]
        )

    def tallies(self, name: str, **selection: Any) -> list[Tally]:
        """For each n, a statistic's batches, with whatever is not selected away flattened into one axis."""
        mean, scatter = (self.batches[f"{name}_{part}"].sel(selection).values for part in ("mean", "scatter"))
        count = self.batches["count"].values
        return [
            Tally(count, *(part.reshape(len(count), -1) for part in at_n)) for at_n in zip(mean, scatter, strict=True)
        ]

    def labels(self, kind: str) -> list[str]:
        pairs = zip(self.study.labels, self.study.criteria, strict=True)
        labels = [label for label, criterion in pairs if criterion.kind == kind]
        if not labels:
            raise NotApplicable(f"It is about the criterion {kind}, which the study does not list.")
        return labels

    def broken(self, sizes: Sequence[int] | None = None) -> str | None:
        """Which of the paper's assumptions fail, and at which sizes."""
        where: dict[str, list[str]] = {}
        for d, optimum in zip(self.plan.d, self.plan.optima, strict=True):
            if optimum.broken and (sizes is None or d in sizes):
                where.setdefault(optimum.broken, []).append(str(d))
        return " ".join(f"{_as_sentence(why)} (d = {', '.join(listed)})." for why, listed in where.items()) or None

    def require_trained(self, d: int) -> None:
        if d > self.plan.d[self.study.sizes_at(self.fitted_n[0]) - 1]:
            raise NotApplicable(f"It needs the size {d}, which is not yet trained at n = {self.fitted_n[0]:,}.")

    def require_noise(self) -> None:
        if self.has_true_size and self.study.problem.noise_variance == 0:
            raise NotApplicable("It assumes noise; without any, a true size fits exactly and only rounding is left.")

    def require_smooth(self) -> None:
        if not self.study.loss.smooth:
            raise NotApplicable("It assumes A1, a twice differentiable loss, which zero_one is not.")

    def require_local_start(self) -> None:
        self.require_smooth()
        if not self.study.local_start:
            raise NotApplicable("It assumes a start within O(n^-δ) of θ*, and this study starts at random.")

    def require_limit_near_optimum(self) -> None:
        """From a random start, only a convex error surface is sure to lead to the minimiser near θ*."""
        self.require_smooth()
        if not (self.study.local_start or self.study.is_convex):
            raise NotApplicable("It assumes that training ends near θ* (A2), which a random start cannot promise here.")

    def regular_sizes(self, among: Sequence[int] | None = None) -> list[int]:
        """The sizes at which A1 to A3 hold, of those trained at every n."""
        always = self.plan.d[: self.study.sizes_at(self.study.n[0])] if among is None else among
        if regular := [d for d in always if not self.broken([d])]:
            return regular
        raise NotApplicable(str(self.broken(always)))

    def caveats(self, left_out: Sequence[int] = ()) -> str:
        notes = [f" Sizes left out: {broken}"] if (broken := self.broken(left_out)) else []
        if not self.study.problem.bounded:
            notes.append(" The noise is unbounded, against A4, which the paper calls stronger than needed.")
        return "".join(notes)

    def obstacle(self, *, rate: bool = True, **cells: Any) -> Finding | None:
        """An inconclusive finding, if the study is too small or its training failed in the given cells."""
        n, needs = self.study.n, []
        if rate and (len(n) < 3 or self.fitted_n[-1] < 4 * self.fitted_n[0]):
            needs.append("three or more values of n, the larger of which span a factor of 4")
        few = self.replicates < FEWEST_REPLICATES
        if few or needs:
            wanted = " and ".join(needs + [f"at least {FEWEST_REPLICATES} replicates"] * few)
            reason = f"The study is too small to judge: it needs {wanted}."
            return Finding("inconclusive", reason, replicates_needed=None if needs else FEWEST_REPLICATES)
        counts = self.summary.status_count.sel(n=self.fitted_n, condition=["unstable", "diverged"], **cells)
        if worst := int(counts.sum("condition").max()):
            return Finding(
                "inconclusive",
                f"Descent overshot or diverged in up to {worst:,} of {self.replicates:,} replicates. "
                "Lower training.rate and run it as a new study.",
            )
        return None

    def more_replicates(self, half_width: float, room: float) -> tuple[str, int | None]:
        """Advice, and its number, for an interval that reaches this far from an estimate with this much room."""
        factor = 1.5 * (half_width / room) ** 2 if room > 0 else np.inf
        if not factor < 1e4:
            return "Larger n would settle it.", None
        needed = int(float(f"{self.replicates * max(factor, 2):.1e}"))
        return f"About {needed:,} replicates, or larger n, would settle it.", needed


def _as_sentence(broken: str) -> str:
    assumption, _, why = broken.partition(": ")
    return f"Assumption {assumption} is broken, as {why}"


class Claim(NamedTuple):
    name: str
    statement: str
    judge: Callable[[Evidence], Iterator[Finding]]
    # Whether it is judged at each δ, and so is not applicable at each.
    by_delta: bool


CLAIMS: list[Claim] = []


def claim(*, by_delta: bool = False) -> Callable[[Callable[[Evidence], Iterator[Finding]]], None]:
    """Register a function as the claim of its name. Its docstring is the statement that readers see."""
    return lambda judge: CLAIMS.append(Claim(judge.__name__, " ".join((judge.__doc__ or "").split()), judge, by_delta))


def at_last_n(band: Band, *, percent: bool = False) -> str:
    return with_limits((values[-1] for values in band), percent=percent)

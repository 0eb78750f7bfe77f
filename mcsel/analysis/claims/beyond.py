"""Claims that go beyond the paper: other starts and optimisers, the path complexity, and weight decay."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from mcsel.analysis.claims.asymptotics import Onset
from mcsel.analysis.claims.base import Chart, Finding, claim
from mcsel.analysis.claims.evidence import Evidence, NotApplicable
from mcsel.analysis.claims.judging import Window, judged, more_replicates, noted, overshot, window_from
from mcsel.analysis.intervals import Band, multiplier
from mcsel.analysis.span import Span
from mcsel.analysis.statistics import GRID, statistic
from mcsel.analysis.tally import BATCHES, Tally, resamples
from mcsel.base.arrays import Floats
from mcsel.base.digits import with_limits

# An estimate of the optimism is right to order 1/n if its bias is within this share of the optimism.
MARGIN = 0.1
# With fewer examples than this for each parameter, no first-order estimate is expected to be right.
EXAMPLES_PER_PARAMETER = 8


@statistic("expected optimism of the training error", GRID, needs="a control")
def optimism(span: Span) -> Floats:
    """The mean of E − E_n, estimated with the control variate."""
    return span["true_error"] - span["empirical_error"] + span.optimism_control


@statistic("expected path complexity", GRID, needs="path_complexity")
def path_complexity(span: Span) -> Floats:
    """The mean of the path complexity."""
    return span["path_complexity"]


@statistic("expected E_n + path complexity", GRID, needs="path_complexity")
def path_error(span: Span) -> Floats:
    """The mean of what `o_path` minimises, estimated with the path's control variate."""
    return span["empirical_error"] + span["path_complexity"] - span["path_control"]


@statistic("remainder of the path complexity", GRID, needs="path_complexity")
def path_remainder(span: Span) -> Floats:
    """The mean of E − E_n − path complexity, estimated with the path's control variate."""
    return _path_remainder(span)


@statistic("bias of E_n + path complexity", GRID, needs="path_complexity")
def path_error_bias(span: Span) -> Floats:
    """The same, with the opposite sign."""
    return -_path_remainder(span)


def _path_remainder(span: Span) -> Floats:
    return span["true_error"] - span["empirical_error"] - span["path_complexity"] + span["path_control"]


def _require_epochs(evidence: Evidence) -> None:
    evidence.require_smooth()
    if not (evidence.study.training and evidence.study.training.epochs):
        raise NotApplicable("It is about the path of training; give `training`, with some epochs.")


@claim(
    "The effective complexity is right from this start",
    assumes="a smooth loss, descent or momentum, and the Hessian",
    example="far_starts",
    by_delta=True,
    of_the_paper=False,
)
def complexity_unbiased(evidence: Evidence) -> Iterator[Finding]:
    """From this study's start, the paper's effective complexity gives the expected gap between the true and the
    training error to order 1/n."""
    _require_epochs(evidence)
    if why := evidence.study.why_no_complexity:
        raise NotApplicable(f"It needs the effective complexity along the path, but {why}.")
    return _unbiased(evidence, "remainder", "the effective complexity")


@claim(
    "The path complexity is right",
    assumes="a smooth loss, and the criterion o_path",
    example="far_starts",
    by_delta=True,
    of_the_paper=False,
)
def path_unbiased(evidence: Evidence) -> Iterator[Finding]:
    """The path complexity gives the expected gap between the true and the training error to order 1/n."""
    _require_epochs(evidence)
    if "path_complexity" not in evidence.plan.variables:
        raise NotApplicable("It needs the path complexity; add o_path to the criteria.")
    return _unbiased(evidence, "path_remainder", "the path complexity")


def _unbiased(evidence: Evidence, name: str, subject: str) -> Iterator[Finding]:
    evidence.require_noise()
    for delta in evidence.study.delta:
        yield replace(_unbiased_at(evidence, delta, name, subject), delta=delta or None)


def _unbiased_at(evidence: Evidence, delta: float, name: str, subject: str) -> Finding:
    """Each finite epoch's bias, as a share of that size's largest optimism."""
    study, candidates = evidence.study, evidence.trained_at(evidence.study.n[0])
    onset = Onset(EXAMPLES_PER_PARAMETER * candidates[0], "even the smallest size is large beside n")
    first_n = (window_from(evidence, onset) or Window(study.n[-1:])).n[0]
    sizes = [d for d in candidates if EXAMPLES_PER_PARAMETER * d <= first_n] or candidates[:1]
    cells = {"d": sizes, "t": study.t[np.isfinite(study.t) & (study.t > 0)]}
    curves = evidence.summary[[name, f"{name}_se", "optimism", "optimism_se"]].sel(cells | {"delta": delta})
    count = curves[name].size // len(study.n)
    bias, gap = (evidence.mean_band(curves[part], curves[f"{part}_se"], 2 * count) for part in (name, "optimism"))
    least, scale, most = (
        np.maximum(part.max(-1, keepdims=True), evidence.rounding) for part in (gap.lower, gap.estimate, gap.upper)
    )
    size = np.abs(bias.estimate)
    # A complexity that overflowed, in a run that did not diverge, is surely wrong.
    surely = np.where(np.isinf(size), np.inf, np.maximum(np.maximum(bias.lower, -bias.upper), 0))
    shares = Band(
        *(
            part.reshape(len(study.n), -1)
            for part in (size / scale, surely / most, np.maximum(bias.upper, -bias.lower) / least)
        )
    )
    worst = Band(*(part.max(1) for part in shares))

    def measure(window: Window) -> Finding:
        if count := int(evidence.overshoots(window.n, delta).sel(cells).max()):
            return overshot(count, evidence.plan.name_sizes(sizes))
        cell = int(shares.lower[-1].argmax() if worst.lower[-1] > MARGIN else shares.estimate[-1].argmax())
        where = curves[name].isel(n=-1).stack(cell=[...]).isel(cell=cell)
        place = f"At n = {window.n[-1]:,}, {subject} is furthest off at {_named(evidence, where)}"
        if np.isinf(where):
            return Finding("fails", f"{place}, where it overflows in some replicates.")
        measured = (
            f"{place}: too {'small' if where > 0 else 'large'} by {with_limits(shares.at((-1, cell)), percent=True)} "
            "of the largest gap"
        )
        if worst.upper[-1] <= MARGIN:
            return Finding("holds", f"{measured}. Every size and epoch is within {MARGIN:.0%}.")
        if worst.lower[-1] <= MARGIN:
            unsure = f"{measured}. That is not surely within {MARGIN:.0%}, nor surely outside it."
            return more_replicates(evidence, unsure, worst.upper[-1] - worst.estimate[-1], MARGIN - worst.estimate[-1])
        at_first = shares.at((window.rows.start, cell))
        if shares.lower[-1, cell] > 0.75 * at_first.upper or shares.lower[-1, cell] > at_first.estimate:
            return Finding("fails", f"{measured}. That is over {MARGIN:.0%}, and it does not shrink as n grows.")
        if shares.upper[-1, cell] < 0.75 * at_first.lower:
            return Finding(
                "inconclusive", f"{measured}. It shrinks as n grows; add larger n.", n_needed=4 * window.n[-1]
            )
        return more_replicates(evidence, f"{measured}. That is over {MARGIN:.0%}, but it may be shrinking as n grows.")

    chart = Chart(f"bias of {subject}, as a share of the gap", {"worst size and epoch": worst}, level=MARGIN)
    finding = judged(evidence, chart, measure, onset=onset, assumes_a4=False)
    larger = [d for d in candidates if d not in sizes]
    return noted(
        finding, f"It leaves out {evidence.plan.name_sizes(larger)}, which is large beside n." if larger else None
    )


def _named(evidence: Evidence, cell: xr.DataArray) -> str:
    decay = f", decay {float(cell['decay']):g}" if "decay" in cell.coords else ""
    return f"{evidence.plan.name_sizes([int(cell['d'])])}{decay} and t = {float(cell['t']):g}"


@claim(
    "Stopping early rivals weight decay",
    assumes="a list of decays that begins with 0, and each size's best machine",
    example="stopping_or_ridge",
    by_delta=True,
    of_the_paper=False,
    follows_sizes=False,
)
def stopping_rivals_decay(evidence: Evidence) -> Iterator[Finding]:
    """At each size, stopping at the best epoch with no weight decay has at most a stated factor times the excess
    error of training to the end with the best decay."""
    _require_epochs(evidence)
    evidence.require_noise()
    if len(decays := evidence.study.decays) < 2 or decays[0]:
        raise NotApplicable("It compares stopping with decay; give training.decay a list of 0 and larger values.")
    if not evidence.plan.optima:
        raise NotApplicable("It measures excess errors from each size's best machine; remove `curvature: false`.")
    for delta in evidence.study.delta:
        yield replace(_stopping_against_decay(evidence, delta), delta=delta or None)


def _stopping_against_decay(evidence: Evidence, delta: float) -> Finding:
    """The best epoch and the best decay are picked anew in each resample of the replicates."""
    study, plan, factor = evidence.study, evidence.plan, evidence.study.claims.factor
    least = np.array([optimum.error for optimum in plan.optima])

    def log_ratio(tally: Tally, draws: Floats | None = None) -> Floats:
        error = tally.pooled(draws)[0]
        excess = error.reshape(*error.shape[:-1], len(study.decays), len(plan.d), -1) - least[:, None]
        best = excess[..., 0, :, :].min(-1), excess[..., -1].min(-2)
        return np.subtract(*(np.log(np.maximum(part, evidence.rounding)) for part in best))

    tallies, rng = evidence.tallies("generalization_error", delta=delta), np.random.default_rng(0)
    middle = np.array([log_ratio(tally) for tally in tallies])
    spread = np.array(
        [
            np.concatenate([log_ratio(each, draws) for draws in resamples(each.count > 0, rng)]).std(0)
            for each in tallies
        ]
    )
    is_known = np.isfinite(middle + spread)
    reach = multiplier(BATCHES, max(1, int(is_known.sum())) * evidence.looks) * spread
    ratio = Band(*(np.where(is_known, np.exp(part), 0) for part in (middle, middle - reach, middle + reach)))

    def measure(_: Window) -> Finding:
        if count := int(evidence.overshoots(study.n, delta).max()):
            return overshot(count, "some n and size")
        row, size = np.unravel_index(
            (ratio.lower if ratio.lower.max() > factor else ratio.estimate).argmax(), middle.shape
        )
        measured = (
            f"Stopping does worst at n = {study.n[row]:,} and {plan.name_sizes([plan.d[size]])}, where its excess "
            f"error is {with_limits(ratio.at((row, size)))} times the best decay's"
        )
        if ratio.upper.max() <= factor:
            return Finding("holds", f"{measured}. That is within the factor of {factor:g}.")
        if ratio.lower.max() > factor:
            return Finding(
                "fails", f"{measured}. That is beyond the factor of {factor:g}, among the checkpoints recorded."
            )
        largest, upper = ratio.estimate.max(), ratio.upper.max()
        return more_replicates(
            evidence, f"{measured}, which may be over {factor:g}.", upper - largest, factor - largest
        )

    worst = Band(*(part.max(1) for part in ratio))
    chart = Chart("best stopping over best decay, in excess error", {"worst size": worst}, level=factor, log=False)
    return judged(evidence, chart, measure, trend=False, assumes_a4=False)

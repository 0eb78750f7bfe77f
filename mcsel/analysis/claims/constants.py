"""Claims about effects of order 1/n: their sign, or their constant."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from mcsel.analysis.claims.base import Chart, Evidence, Finding, NotApplicable, at_last_n, claim
from mcsel.analysis.intervals import Band, mean_band
from mcsel.analysis.span import Span
from mcsel.analysis.statistics import GRID, statistic
from mcsel.base.arrays import Floats
from mcsel.base.digits import with_limits
from mcsel.criteria.base import modest_sizes
from mcsel.models.losses import BernoulliKL

# A constant is reached when its interval lies within this share of it.
MARGIN = 0.1
# A gain from stopping is negligible under this share of the excess error at t = inf.
NEGLIGIBLE = 0.01


@statistic("gain from stopping early", GRID, needs="complexity")
def stopping_gain(span: Span) -> Floats:
    """The true error at t = inf less that at t, on the same D_n."""
    return span["true_error"][..., -1:] - span["true_error"]


@statistic("capped gain from stopping early", GRID, needs="complexity")
def capped_stopping_gain(span: Span) -> Floats:
    """The same, but at most the smallest machine's least error: a lower bound that one wild limit cannot make noisy."""
    return np.minimum(span["true_error"][..., -1:] - span["true_error"], abs(span.store.plan.optima[0].error) or np.inf)


@claim(by_delta=True)
def finite_stopping(evidence: Evidence) -> Iterator[Finding]:
    """Stopping at some finite epoch generalises better than training to the end."""
    evidence.require_smooth()
    for delta in evidence.study.delta:
        yield replace(_finite_stopping(evidence, evidence.summary.sel(delta=delta)), delta=delta or None)


@np.errstate(invalid="ignore")
def _finite_stopping(evidence: Evidence, summary: xr.Dataset) -> Finding:
    def band_of(name: str) -> Band:
        mean, error = summary[name].values[..., :-1], summary[f"{name}_se"].values[..., :-1]
        usable = np.isfinite(mean) & np.isfinite(error)
        return mean_band(
            np.where(usable, mean, -np.inf), np.where(usable, error, 0), evidence.replicates, max(1, usable.sum())
        )

    band, capped = band_of("stopping_gain"), band_of("capped_stopping_gain")
    gain, usable = band.estimate, np.isfinite(band.estimate)
    flat = Band(*(values.reshape(len(gain), -1) for values in capped))
    best = flat.lower.argmax(1)
    shown = Band(*(values[np.arange(len(best)), best] for values in flat))
    chart = Chart("gain over t = inf", {"surest finite epoch": shown})
    if obstacle := evidence.obstacle(rate=False, delta=float(summary.delta)):
        return replace(obstacle, chart=chart)
    excess = (summary.generalization_error.sel(t=np.inf) - summary.optimal_error).values[..., None]
    negligible = NEGLIGIBLE * excess + evidence.rounding
    if (significant := np.flatnonzero(shown.lower > evidence.rounding)).size:
        row = significant[-1]
        size, epoch = np.unravel_index(best[row], gain.shape[1:])
        free = " That is the start itself, which a local start wins for free by knowing θ*."
        reason = (
            f"At n = {evidence.study.n[row]:,} and d = {evidence.plan.d[size]}, "
            f"stopping at t = {evidence.study.t[epoch]:g} "
            f"gains {'at least ' * bool(gain[row, size, epoch] != shown.estimate[row])}"
            f"{with_limits(values[row] for values in shown)} over t = inf, "
            f"{gain[row, size, epoch] / excess[row, size, 0]:.0%} of the error above E(θ*) there."
        )
        return Finding("holds", reason + (free if epoch == 0 and evidence.study.local_start else ""), chart=chart)
    if (band.upper <= negligible)[usable].all():
        reason = f"At no n and size does any finite epoch gain even {NEGLIGIBLE:.0%} of the error above E(θ*)."
        return Finding("fails", reason, chart=chart)
    width_to_room = (band.upper - band.estimate)[usable] / np.maximum(band.estimate, negligible - band.estimate)[usable]
    advice, needed = evidence.more_replicates(float(width_to_room.max()), 1)
    reason = f"No finite checkpoint gains significantly over t = inf, but a gain is not ruled out. {advice}"
    return Finding("inconclusive", reason, chart=chart, replicates_needed=needed)


@claim()
def aic_limit(evidence: Evidence) -> Iterator[Finding]:
    """For a machine that contains the truth, C at the end of training becomes AIC's penalty, and the error above
    E(θ*) half of that."""
    evidence.require_smooth()
    loss, problem = evidence.study.loss, evidence.study.problem
    if not evidence.has_true_size:
        raise NotApplicable("It assumes a well-specified machine, and no size is known to contain the truth.")
    if isinstance(loss, BernoulliKL):
        penalty = 1.0
    elif not loss.quadratic:
        raise NotApplicable(f"It assumes a likelihood or the square loss, and {loss.kind} is neither.")
    elif not problem.noise_variance:
        raise NotApplicable("It assumes noise that is there, and independent of x.")
    else:
        penalty = loss.terms(0.0, 0.0, loss.setting)[2] * problem.noise_variance
    evidence.require_trained(evidence.well_specified()[0])
    trained = evidence.plan.d[: evidence.study.sizes_at(evidence.fitted_n[0])]
    sizes = evidence.regular_sizes([d for d in evidence.well_specified() if d in trained])
    evidence.require_limit_near_optimum()

    end = evidence.summary.sel(delta=evidence.closest_start, t=np.inf, d=sizes)
    unit = (penalty * end.d / end.n).transpose("n", "d")
    pairs = {
        "C": (end.complexity / unit, end.complexity_se / unit),
        "error above E(θ*)": (
            2 * (end.generalization_error - end.optimal_error) / unit,
            2 * end.generalization_error_se / unit,
        ),
    }
    bands = {name: mean_band(*pair, evidence.replicates, 2 * len(sizes)) for name, pair in pairs.items()}
    ratio = Band(*(np.concatenate(parts, axis=1) for parts in zip(*bands.values(), strict=True)))
    farthest = {
        name: Band(*(values[:, np.abs(band.estimate[-1] - 1).argmax()] for values in band))
        for name, band in bands.items()
    }
    shown = " and ".join(f"the {name} is {at_last_n(band)}" for name, band in farthest.items()).removeprefix("the ")
    measured = f"At n = {evidence.study.n[-1]:,} and the worst size, {shown} times its constant"
    # How far each ratio is from 1, at the least and at the most.
    nearest = np.maximum(ratio.lower - 1, 1 - ratio.upper)
    furthest = np.maximum(ratio.upper - 1, 1 - ratio.lower)
    if obstacle := evidence.obstacle(delta=evidence.closest_start, t=np.inf, d=sizes):
        finding = obstacle
    elif (furthest[-1] <= MARGIN).all():
        finding = Finding("holds", f"{measured}: within {MARGIN:.0%}.{evidence.caveats()}")
    elif ((nearest[-1] > MARGIN) & (nearest[-1] > 0.75 * furthest[-2])).any():
        finding = Finding("fails", f"{measured}: more than {MARGIN:.0%} off, and not closing in.{evidence.caveats()}")
    else:
        worst = furthest[-1].argmax()
        room = MARGIN - np.abs(ratio.estimate[-1, worst] - 1)
        advice, needed = evidence.more_replicates(ratio.upper[-1, worst] - ratio.estimate[-1, worst], room)
        reason = f"{measured}, which is not surely within {MARGIN:.0%}. {advice}"
        finding = Finding("inconclusive", reason, replicates_needed=needed)
    yield replace(finding, chart=Chart("ratio to AIC's constant", farthest, level=1, log=False))


@claim()
def c_suboptimal(evidence: Evidence) -> Iterator[Finding]:
    """With sizes small beside n, Criterion C's choice generalises worse than Criterion O's."""
    evidence.require_smooth()
    c, o, n = evidence.labels("c")[0], evidence.labels("o_limit")[0], evidence.study.n[-1]
    if not modest_sizes(n, evidence.study.d[: evidence.study.sizes_at(n)]).all():
        raise NotApplicable("It assumes that every size is small beside n (here, within J′ at the largest n).")
    if broken := evidence.broken():
        raise NotApplicable(broken)
    pair = evidence.summary.sel(delta=evidence.closest_start, criterion=c, rival=o)
    band = mean_band(pair.difference * pair.n, pair.difference_se * pair.n, evidence.replicates)
    measured = f"At n = {n:,}, n times the true error of {c}'s choice less that of {o}'s is {at_last_n(band)}"
    if obstacle := evidence.obstacle(rate=False, delta=evidence.closest_start, t=np.inf):
        finding = obstacle
    elif band.lower[-1] > 0:
        finding = Finding("holds", f"{measured}: Criterion C is the worse.")
    elif band.upper[-1] <= 0:
        why = (
            " One of the sizes is the true one, and a consistent criterion finds it." if evidence.has_true_size else ""
        )
        finding = Finding("fails", f"{measured}: Criterion C is {'the better' if band.upper[-1] else 'no worse'}.{why}")
    else:
        advice, needed = evidence.more_replicates(band.upper[-1] - band.estimate[-1], abs(band.estimate[-1]))
        finding = Finding("inconclusive", f"{measured}, which may have either sign. {advice}", replicates_needed=needed)
    yield replace(
        finding, chart=Chart("n × paired difference in true error", {f"{c} less {o}": band}, level=0, log=False)
    )

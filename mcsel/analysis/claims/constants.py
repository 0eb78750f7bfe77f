"""Claims about effects of order 1/n: their sign, or their constant."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcsel.analysis.claims.asymptotics import best_size_onset, choice_onset, has_penalty, tame_fits, trained
from mcsel.analysis.claims.base import Chart, Finding, at_last_n, claim
from mcsel.analysis.claims.evidence import Evidence, NotApplicable
from mcsel.analysis.claims.judging import (
    Window,
    for_each_criterion,
    judged,
    more_replicates,
    overshot,
    spoilt_choice,
    window_from,
)
from mcsel.analysis.intervals import Band
from mcsel.analysis.span import Span
from mcsel.analysis.statistics import GRID, statistic
from mcsel.base.arrays import Floats
from mcsel.base.digits import with_limits
from mcsel.criteria.base import Criterion, modest_sizes
from mcsel.models.losses import BernoulliKL

# A constant is reached when its interval lies within this share of it.
MARGIN = 0.1
# A gain from stopping is negligible under this share of the excess error at t = inf.
NEGLIGIBLE = 0.01


@statistic("gain from stopping early", GRID, needs="complexity")
def stopping_gain(span: Span) -> Floats:
    """The true error at t = inf less that at t, on the same D_n, estimated with the control variate."""
    return _over_the_limit(span.controlled(span["true_error"], "true_control"))


@statistic("capped gain from stopping early", GRID, needs="complexity")
def capped_stopping_gain(span: Span) -> Floats:
    """The same, with each replicate's gain capped: at ½ for a likelihood, and for `square` at the smallest machine's
    least error. That makes it a lower bound, which one wild limit cannot make noisy."""
    cap = float(span.study.loss.per_nat(np.array(span.plan.optima[0].error))) / 2
    control = span.controlled(np.zeros_like(span["true_error"]), "true_control")
    return np.minimum(_over_the_limit(span["true_error"]), cap or np.inf) + _over_the_limit(control)


def _over_the_limit(errors: Floats) -> Floats:
    return errors[..., -1:] - errors


@claim(
    "Stopping early beats training to the end",
    assumes="a smooth loss, noise, and `training` with some epochs",
    example="polynomial",
    by_delta=True,
    follows_sizes=False,
)
def finite_stopping(evidence: Evidence) -> Iterator[Finding]:
    """Stopping at some finite epoch generalises better than training to the end."""
    evidence.require_smooth()
    evidence.require_noise()
    if not evidence.study.training:
        raise NotApplicable("It is about stopping early, so give the study a `training` section.")
    for delta in evidence.study.delta:
        yield replace(_finite_stopping(evidence, delta), delta=delta or None)


def _finite_stopping(evidence: Evidence, delta: float) -> Finding:
    """It claims no limit, so every n counts, wherever descent was stable."""
    summary, overshoots = evidence.summary.sel(delta=delta), evidence.overshoots(evidence.study.n, delta).values
    is_stable = overshoots.max(-1, keepdims=True) == 0

    def band_of(name: str) -> Band:
        mean, error = summary[name].values[..., :-1], summary[f"{name}_se"].values[..., :-1]
        usable = np.isfinite(mean) & np.isfinite(error) & is_stable
        return evidence.mean_band(np.where(usable, mean, -np.inf), np.where(usable, error, 0), max(1, usable.sum()))

    band, capped = band_of("stopping_gain"), band_of("capped_stopping_gain")
    gain, usable = band.estimate, np.isfinite(band.estimate)
    flat = Band(*(values.reshape(len(gain), -1) for values in capped))
    best = flat.lower.argmax(1)
    surest = flat.at((np.arange(len(best)), best))
    excess = summary.estimation_error.sel(t=np.inf).values[..., None]
    negligible = NEGLIGIBLE * excess + evidence.rounding

    def measure(_: Window) -> Finding:
        if (significant := np.flatnonzero(surest.lower > evidence.rounding)).size:
            row = significant[-1]
            size, epoch = np.unravel_index(best[row], gain.shape[1:])
            free = " That is the start itself, which a local start wins for free by knowing θ*."
            reason = (
                f"At n = {evidence.study.n[row]:,} and {evidence.plan.name_sizes([evidence.plan.d[size]])}, "
                f"stopping at t = {evidence.study.t[epoch]:g} "
                f"gains {'at least ' * (not np.isclose(gain[row, size, epoch], surest.estimate[row], 1e-6, 0))}"
                f"{with_limits(surest.at(row))} over training to the end. That is "
                f"{100 * gain[row, size, epoch] / excess[row, size, 0]:.3g}% of that size's error above its least."
            )
            return Finding("holds", reason + (free if epoch == 0 and evidence.study.local_start else ""))
        if not usable.any():
            return overshot(int(overshoots.max()), "every n and size")
        if (band.upper <= negligible)[usable].all():
            none = f"At no n and size does any checkpoint gain {NEGLIGIBLE:.0%} of the error above its least."
            if gain.shape[-1] < 2 or (gain[..., -1:] - gain[..., -2:-1] > negligible).any():
                return Finding(
                    "inconclusive", f"{none} But the error is still falling at the last; raise training.epochs."
                )
            return Finding("fails", none)
        width_to_room = ((band.upper - gain) / np.maximum(gain, negligible - gain))[usable]
        unsure = "No finite checkpoint gains significantly over t = inf, but a gain is not ruled out."
        return more_replicates(evidence, unsure, float(width_to_room.max()), 1)

    guide = (
        f"{NEGLIGIBLE:.0%} of the error above its least",
        negligible[np.arange(len(best)), best // gain.shape[-1], 0],
    )
    chart = Chart("gain over training to the end", {"the surest gain": surest}, guide=guide)
    return judged(evidence, chart, measure, trend=False)


def _aic_penalty(evidence: Evidence) -> float:
    """n times what AIC charges for a parameter."""
    loss, variance = evidence.study.loss, evidence.study.problem.noise_variance
    if isinstance(loss, BernoulliKL):
        return 1.0
    if not loss.quadratic:
        raise NotApplicable(f"It assumes a likelihood or the square loss, and {loss.kind} is neither; change `loss`.")
    if not variance:
        raise NotApplicable("It assumes noise of constant variance; give it an `sd` above 0, and no `power`.")
    return loss.terms(0.0, 0.0, loss.setting)[2] * variance


@claim(
    "The effective complexity tends to AIC's penalty",
    assumes="A1 to A3, a size that contains the truth, and a likelihood or the square loss",
    example="polynomial",
)
def aic_limit(evidence: Evidence) -> Iterator[Finding]:
    """For a machine that contains the truth, the effective complexity at the end of training tends to AIC's penalty,
    and the true error above its least tends to half of that."""
    evidence.require_smooth()
    if not evidence.well_specified():
        raise NotApplicable("It assumes a well-specified machine, but no size is known to contain the truth.")
    penalty, sizes = _aic_penalty(evidence), evidence.regular(evidence.well_specified())
    evidence.require_trained(sizes[0])
    onset = max(trained(evidence, sizes[0]), tame_fits(evidence, sizes[:1]))
    # Larger sizes join the smallest true one if they are in range at the same n.
    first_n = (window_from(evidence, onset) or Window(evidence.study.n[-1:])).n[0]
    sizes[1:] = [d for d in sizes[1:] if max(trained(evidence, d), tame_fits(evidence, [d])).n <= first_n]

    end = evidence.summary.sel(delta=evidence.closest_start, t=np.inf, d=sizes)
    unit = (penalty * end.d / end.n).transpose("n", "d")
    constants = {"the complexity": ("complexity", unit), "the error above its least": ("estimation_error", unit / 2)}
    bands = {
        name: evidence.mean_band(end[variable] / constant, end[f"{variable}_se"] / constant, 2 * len(sizes))
        for name, (variable, constant) in constants.items()
    }
    ratio = Band(*(np.concatenate(parts, axis=1) for parts in zip(*bands.values(), strict=True)))
    farthest = {name: band.at(np.s_[:, np.abs(band.estimate[-1] - 1).argmax()]) for name, band in bands.items()}

    def measure(window: Window) -> Finding:
        shown = " and ".join(f"{name} is {at_last_n(band)}" for name, band in farthest.items())
        measured = f"At n = {window.n[-1]:,} and the worst size, {shown} times what AIC implies"
        # How far each ratio is from 1, at the least and at the most.
        nearest = np.maximum(ratio.lower - 1, 1 - ratio.upper)[window.rows]
        furthest = np.maximum(ratio.upper - 1, 1 - ratio.lower)[window.rows]
        if (furthest[-1] <= MARGIN).all():
            return Finding("holds", f"{measured}: within {MARGIN:.0%}.")
        if ((nearest[-1] > MARGIN) & (nearest[-1] > 0.75 * furthest[0])).any():
            return Finding("fails", f"{measured}: more than {MARGIN:.0%} off, and not closing in.")
        if (nearest[-1] > MARGIN).any():
            return Finding(
                "inconclusive", f"{measured}: over {MARGIN:.0%} off, but it may be closing in; add larger n."
            )
        estimate, _, upper = ratio.at((-1, furthest[-1].argmax()))
        unsure = f"{measured}, which is not surely within {MARGIN:.0%}."
        return more_replicates(evidence, unsure, float(upper - estimate), float(MARGIN - abs(estimate - 1)))

    chart = Chart("ratio to AIC's constant", farthest, level=1, log=False)
    yield judged(evidence, chart, measure, onset=onset, outside=evidence.outside(sizes))


@claim(
    "Criterion C predicts worse than Criterion O",
    assumes="A1 to A3, sizes that are small beside n, and the criteria c and o_limit",
    example="no_true_size",
)
def c_suboptimal(evidence: Evidence) -> Iterator[Finding]:
    """With sizes small beside n, Criterion C's choice generalises worse than Criterion O's."""
    evidence.require_smooth()
    n = evidence.study.n[-1]
    if not modest_sizes(n, np.array(evidence.trained_at(n))).all():
        raise NotApplicable(
            "It assumes that every size is small beside n (within J′); list smaller sizes, or add a larger n."
        )
    return for_each_criterion(evidence, "c", _worse_than_o)


def _worse_than_o(evidence: Evidence, label: str, criterion: Criterion) -> Finding:
    rival, outside = evidence.label("o_limit"), evidence.outside()
    summary = evidence.summary.sel(delta=evidence.closest_start)
    pair = summary.sel(criterion=label, rival=rival)
    band = evidence.mean_band(pair.difference * pair.n, pair.difference_se * pair.n)
    # For a target beyond every machine, the listed sizes stand for an unbounded range, until the list runs out.
    is_unbounded = evidence.study.problem.beyond_machines or evidence.best_size_grows
    has_best_size, onset = not (outside or is_unbounded), tame_fits(evidence, evidence.plan.d)
    if has_best_size:
        onset = max(choice_onset(evidence, "o_limit"), best_size_onset(evidence, label, criterion))

    def measure(window: Window) -> Finding:
        n, (estimate, lower, upper) = window.n[-1], map(float, band.at(-1))
        measured = (
            f"At n = {n:,}, the true error of {label}'s choice less that of {rival}'s, times n, is {at_last_n(band)}"
        )
        if spoilt := spoilt_choice(evidence, window, evidence.closest_start, np.inf):
            return spoilt
        if (
            is_unbounded
            and not outside
            and choice_onset(evidence, "o_limit").n <= n
            and not evidence.study.machine.grow
        ):
            why = f"No size is true, yet {evidence.best_size} is plainly the best listed; add larger sizes."
            return Finding("inconclusive", f"{measured}. {why}")
        if upper < 0:
            why = " One of the sizes is the best, and a consistent criterion finds it." if has_best_size else ""
            return Finding("fails", f"{measured}: Criterion C is the better.{why}")
        # Where the largest size is the best, both end up choosing it, and their difference has no sign to find.
        agree = has_best_size and not evidence.has_useless_sizes
        margin = agree * MARGIN * n * float(summary.excess_error.sel(n=n, criterion=rival))
        if upper <= margin:
            nearly = f", to within {MARGIN:.0%} of the excess error" if upper > 0 else ""
            return Finding("fails", f"{measured}: Criterion C is no worse{nearly}.")
        if lower <= margin:
            return more_replicates(
                evidence, f"{measured}, which is too uncertain.", upper - estimate, estimate - margin
            )
        if has_best_size and has_penalty(criterion):
            return Finding(
                "inconclusive", f"{measured}. But {label} ends up finding d*, and is then no worse; add larger n."
            )
        return Finding("holds", f"{measured}: Criterion C is the worse.")

    chart = Chart("n × paired difference in true error", {f"{label} less {rival}": band}, level=0, log=False)
    return judged(evidence, chart, measure, onset=onset, outside=outside, trend=False)

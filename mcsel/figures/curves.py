"""The errors and their estimates, against the epoch or the size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcsel.analysis.selections import evenly_spaced, require_values, require_variables, with_dimensions
from mcsel.drawing import axes as draw
from mcsel.drawing.style import REFERENCE, error_styles
from mcsel.figures.panels import Panel, by_condition, epoch_x, fact, page_of, sample_sizes

NOT_ESTIMATES = ("empirical_error", "generalization_error")
BIAS = "estimate less true error"


def _only(summary: xr.Dataset, dim: str, value: float | None) -> xr.Dataset:
    """Conditions that lack this value then get no panel."""
    whole = with_dimensions(summary, dim)
    return whole if value is None else whole.sel({dim: require_values(whole, dim, value)})


def _along_t(summary: xr.Dataset, d: int | None, n: int | Sequence[int] | None) -> list[Panel]:
    require_variables(summary, NOT_ESTIMATES)
    conditions, panels = by_condition(_only(summary, "d", d), "n", "delta", "d", "t"), []
    for condition in conditions:
        one = condition.summary
        for delta in evenly_spaced(one.delta, 1 if conditions[1:] else 3):
            for size in sample_sizes(conditions, n):
                panels.append(condition.at(n=size, delta=delta, d=d or _nearest_to_best(one, size)))
    return panels


def _nearest_to_best(summary: xr.Dataset, n: int) -> int:
    trained = summary.d.values[summary.generalization_error.sel(n=n).notnull().any(["delta", "t"]).values]
    return int(
        max(trained[trained <= summary.attrs.get("d_star", np.inf)], default=min(trained, default=summary.d.values[0]))
    )


def _along_d(summary: xr.Dataset, t: float | None, n: int | Sequence[int] | None) -> list[Panel]:
    require_variables(summary, NOT_ESTIMATES)
    conditions, panels = by_condition(_only(summary, "t", t), "n", "delta", "d", "t"), []
    for condition in conditions:
        one = condition.summary
        for size in sample_sizes(conditions, n):
            panel = condition.at(n=size, delta=one.delta.values[-1], t=one.t.values[-1])
            is_trained = panel.summary.generalization_error.notnull().values
            panels.append(panel._replace(summary=panel.summary.isel(d=is_trained)) if is_trained.any() else panel)
    return panels


def _draw(axes: Axes, x: Any, curves: xr.Dataset, along: str, least: float | None) -> None:
    """The errors less `least`, or with None, the estimates' biases."""
    has_limit = bool(np.isinf(curves.t.values.flat[-1]))
    parts = [slice(None, -1), slice(-1, None)] if along == "t" and has_limit else [slice(None)]
    for error, (label, colour, marker) in error_styles(curves.data_vars).items():
        name = f"{error}_bias" if least is None else error
        only_at_limit = error in ("cp_error", "fpe_error", "gcv_error")
        if f"{name}_se" not in curves or (only_at_limit and (along == "t" or not has_limit)):
            continue
        mean, spread = curves[name].values - (least or 0), curves[f"{name}_se"].values
        # No error is negative, unless it is a log-likelihood; and no true error is under the least.
        floor = 0 if error == "generalization_error" else -np.inf
        if least is not None and not (curves[name].values < 0).any():
            floor = max(floor, -least)
        style = {"marker": marker} | ({} if error in NOT_ESTIMATES else {"linestyle": "--", "linewidth": 1.1})
        for part, legend in zip(parts, (label, ""), strict=False):
            draw.with_errors(axes, x[part], mean[part], spread[part], legend, colour, (floor, np.inf), **style)


@np.errstate(invalid="ignore")  # Both errors are infinite where training diverged.
def _typical_optimism(curves: xr.Dataset) -> float:
    gap = draw.drawable(np.abs(curves.generalization_error.values - curves.empirical_error.values))
    return float(np.nanmedian(gap)) if np.isfinite(gap).any() else 1.0


def _against_t(title: str, y_label: str, panels: list[Panel], width: float | None) -> Figure:
    has_optima = "optimal_error" in panels[0].summary
    page, grid = page_of(title, panels, width, 2 if len({panel.names["n"] for panel in panels}) == 2 else 3)
    for axes, curves in grid:
        least = curves.optimal_error.values.flat[0] if has_optima else fact(curves, "least_error")
        _draw(axes, epoch_x(axes, curves.t.values), curves, "t", None if y_label == BIAS else least)
        draw.signed_log_y(axes, _typical_optimism(curves.isel(t=-1)))
    return page.finish(y_label)


def _against_d(title: str, y_label: str, panels: list[Panel], width: float | None) -> Figure:
    page, grid = page_of(title, panels, width)
    for axes, curves in grid:
        d, least = curves.d.values, None if y_label == BIAS else fact(curves, "least_error")
        _draw(axes, d, curves, "d", least)
        if least is not None and "exact_error" in curves and np.isinf(curves.t):
            exact = draw.drawable(curves.exact_error.values - least)
            axes.plot(
                d, exact, color=REFERENCE, alpha=0.45, linewidth=4, zorder=1, label="exact true error", gid="labelled"
            )
        # An estimate that blows up runs off the top, rather than flatten the rest.
        ceiling = 10 * np.nanmax(draw.drawable(np.abs(curves.generalization_error)), initial=0)
        draw.signed_log_y(axes, _typical_optimism(curves.isel(d=slice(8))), ceiling)
        draw.size_x(axes, d.tolist(), curves.attrs.get("widths"))
    return page.finish(y_label)


def errors_against_t(
    summary: xr.Dataset, d: int | None = None, n: int | Sequence[int] | None = None, *, width: float | None = None
) -> Figure:
    """The errors and each estimate of them during training, at one size (by default d*), for a few n and δ."""
    return _against_t("Errors during training", "error less its least", _along_t(summary, d, n), width)


def errors_against_d(
    summary: xr.Dataset, t: float | None = None, n: int | Sequence[int] | None = None, *, width: float | None = None
) -> Figure:
    """The same errors against size, at one epoch (by default the last) and the largest δ, with any exact curve."""
    return _against_d("Errors against size", "error less the least possible", _along_d(summary, t, n), width)


def bias_against_t(
    summary: xr.Dataset, d: int | None = None, n: int | Sequence[int] | None = None, *, width: float | None = None
) -> Figure:
    """How far each estimate lies from the true error on average, in the panels of `errors_against_t`."""
    return _against_t("Bias of each estimate of the error", BIAS, _along_t(summary, d, n), width)


def bias_against_d(
    summary: xr.Dataset, t: float | None = None, n: int | Sequence[int] | None = None, *, width: float | None = None
) -> Figure:
    """The same biases, in the panels of `errors_against_d`."""
    return _against_d("Bias of each estimate of the error", BIAS, _along_d(summary, t, n), width)


def errors_against_decay(
    summary: xr.Dataset, d: int | None = None, n: int | Sequence[int] | None = None, *, width: float | None = None
) -> Figure:
    """The errors at the end of training against the weight decay, beside the best that stopping early does without."""
    require_variables(summary, NOT_ESTIMATES)
    conditions, panels = by_condition(_only(summary, "d", d), "n", "delta", "decay", "d", "t"), []
    for condition in conditions:
        one = condition.summary
        for size in sample_sizes(conditions, n):
            trained = one.d.values[one.generalization_error.sel(n=size).notnull().any(["delta", "decay", "t"]).values]
            panels.append(condition.at(n=size, delta=one.delta.values[-1], d=max(trained, default=one.d.values[0])))
    page, grid = page_of("Errors against weight decay", panels, width)
    for axes, curves in grid:
        least, end = fact(curves, "least_error"), curves.isel(t=-1)
        _draw(axes, np.arange(curves.sizes["decay"]), end, "decay", least)
        if curves.decay[0] == 0:
            stopped = float(curves.generalization_error.isel(decay=0).min()) - least
            axes.axhline(
                stopped,
                color=REFERENCE,
                linestyle=":",
                label="true error at the best epoch, with no decay",
                gid="labelled",
            )
        draw.signed_log_y(
            axes, _typical_optimism(end), 10 * np.nanmax(draw.drawable(end.generalization_error), initial=0)
        )
        ticks = evenly_spaced(range(curves.sizes["decay"]), 5)
        axes.set_xticks(ticks, [f"{decay:.2g}" for decay in curves.decay.values[ticks]])
        axes.set_xlabel("weight decay")
    return page.finish("error less the least possible")

"""What the criteria choose, and how well their choices do."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from mcsel.analysis.selections import evenly_spaced, factors_of, require_values, require_variables, with_dimensions
from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError, suggest
from mcsel.base.levels import name_levels
from mcsel.drawing import axes as draw
from mcsel.drawing.style import SIZES, criterion_styles
from mcsel.figures.panels import Panel, by_condition, epoch_x, page_of, sample_sizes, size_name


def size_frequency(summary: xr.Dataset, *, width: float | None = None) -> Figure:
    """How often each criterion chooses each size as n grows, at the largest δ. A star marks the best size, d*."""
    require_variables(summary, ["size_frequency"])
    conditions = by_condition(summary, "n", "delta", "d", "criterion")
    labels = conditions[0].summary.criterion.values
    panels = [each.at(delta=each.summary.delta.values[-1], criterion=label) for each in conditions for label in labels]
    columns = len(labels) if conditions[1:] and 1 < len(labels) < 5 else 3 if len(panels) < 10 else 4
    page, grid = page_of("How often each size is chosen", panels, width, columns, sharey=True)
    d = np.unique(np.concatenate([each.summary.d.values for each in conditions]))
    many, norm = len(d) > 12, LogNorm(d[0], max(d[-1], d[0] + 1))
    colours = dict(zip(d, colormaps[SIZES](norm(d) if many else np.linspace(0, 0.92, len(d))), strict=True))
    for axes, one in grid:
        shares, errors = (one[name].transpose("d", "n").values for name in ("size_frequency", "size_frequency_se"))
        for size, share, error in zip(one.d.values, shares, errors, strict=True):
            best = size == one.attrs.get("d_star") and not many
            style = {"linewidth": 2.6, "marker": "*", "markersize": 9} if best else {}
            name = size_name(one, size) + (", the best" if best else "")
            draw.with_errors(axes, one.n.values, share, error, name, colours[size], draw.SHARE, **style)
        draw.log_x(axes, one.n.values.tolist())
        axes.set_ylim(-0.03, 1.05)
    if many:
        page.colorbar(
            ScalarMappable(norm, SIZES), ax=[axes for axes, _ in grid], label="size d", format="%g", aspect=40
        )
    return page.finish("share of replicates", legend=not many)


def stopping_frequency(summary: xr.Dataset, n: int | None = None, *, width: float | None = None) -> Figure:
    """How often Criterion O stops at each epoch, for a few sizes, at one n (by default the largest)."""
    require_variables(summary, ["stopping_frequency"])
    conditions = by_condition(summary, "n", "delta", "d", "t")
    # A condition that is trained by Adam has no Criterion O along the path.
    conditions = [each for each in conditions if each.summary.stopping_frequency.notnull().any()] or conditions
    n = require_values(conditions[0].summary, "n", n or conditions[0].summary.n.values[-1])[0]
    count = 1 if conditions[1:] else 3
    panels = [each.at(n=n, delta=delta) for each in conditions for delta in evenly_spaced(each.summary.delta, count)]
    page, grid = page_of("Where Criterion O stops", panels, width, sharey=True)
    d = np.unique(np.concatenate([each.summary.d.values for each in conditions]))
    colours = dict(zip(d, colormaps[SIZES](np.linspace(0, 0.92, len(d))), strict=True))
    for axes, one in grid:
        if not (trained := one.stopping_frequency.dropna("d").d).size:
            raise InputError(f"none of the selected sizes is trained at n = {n:,}")
        x = epoch_x(axes, one.t.values)
        for size in evenly_spaced(trained, 4):
            share, error = (one[name].sel(d=size) for name in ("stopping_frequency", "stopping_frequency_se"))
            draw.with_errors(axes, x, share, error, size_name(one, size), colours[size], draw.SHARE)
    return page.finish("share of replicates")


def _excess(summary: xr.Dataset, median: bool) -> xr.Dataset:
    """The mean or the median excess error, as `excess_error`."""
    if not median:
        require_variables(summary, ["excess_error"])
        return summary[["excess_error", "excess_error_se"]]
    require_variables(summary, ["excess_quantile"])
    quantiles = with_dimensions(summary[["excess_quantile", "excess_quantile_se"]], "quantile")
    middle = quantiles.sel(quantile=require_values(quantiles, "quantile", 0.5)[0])
    return middle.rename(excess_quantile="excess_error", excess_quantile_se="excess_error_se")


def _draw_criteria(axes: Axes, x: Floats, labels: Sequence[str], excess: Floats, error: Floats, **style: str) -> None:
    """For arrays over (criterion, x)."""
    for (label, (colour, marker, _)), mean, spread in zip(criterion_styles(labels).items(), excess, error, strict=True):
        look = {"marker": marker, "markersize": 5.5, "markerfacecolor": "none", "bars": len(labels) > 5 or len(x) < 2}
        draw.with_errors(axes, x, mean, spread, label, colour, draw.NOT_NEGATIVE, **look | style)
    # A criterion that blows up gets an arrow at the top, rather than flatten the others.
    best = np.where(excess > 0, excess, np.inf).min(0)
    draw.log_y(axes, excess[excess < 30 * best[np.isfinite(best)].max(initial=0)])
    for (colour, *_), is_above in zip(criterion_styles(labels).values(), excess > axes.get_ylim()[1], strict=True):
        for place in x[is_above]:
            axes.annotate("↑", (place, 0.97), xycoords=("data", "axes fraction"), color=colour, ha="center", va="top")


def league(summary: xr.Dataset, *, median: bool = False, width: float | None = None) -> Figure:
    """Each criterion's mean or `median` excess error against n, at the largest δ; times n, to compare constants."""
    conditions = by_condition(_excess(summary, median), "n", "delta", "criterion")
    panels = [each.at(delta=each.summary.delta.values[-1]) for each in conditions]
    page, grid = page_of("Excess error of each criterion's choice", panels, width)
    for axes, one in grid:
        n = one.n.values
        excess, error = (n * one[name].transpose("criterion", "n").values for name in one.data_vars)
        _draw_criteria(axes, n, one.criterion.values.tolist(), excess, error)
        draw.log_x(axes, n.tolist())
    return page.finish(f"n × {'median' if median else 'mean'} excess error")


def by_factor(
    summary: xr.Dataset,
    factor: str,
    n: int | Sequence[int] | None = None,
    *,
    median: bool = False,
    width: float | None = None,
) -> Figure:
    """Each criterion's mean or `median` excess error against a factor, at each condition's largest δ.

    There is a panel for each level of the other factors, and for each n: by default a few, or the largest.
    """
    if factor not in (factors := factors_of(summary)):
        raise InputError(
            f"factor: the summary has no '{factor}'. {suggest(factor, factors) if factors else ''}".strip()
        )
    excess = with_dimensions(_excess(summary, median), *factors, "n", "delta", "criterion")
    is_there = excess.excess_error.notnull().any(["n", "criterion"])
    excess = excess.isel(delta=excess.sizes["delta"] - 1 - is_there.isel(delta=slice(None, None, -1)).argmax("delta"))
    others, conditions = [name for name in factors if name != factor], []
    for place in np.ndindex(*(excess.sizes[name] for name in others)):
        one = excess.isel(dict(zip(others, place, strict=True)))
        deltas = ", ".join(f"{delta:.3g}" for delta in np.unique(one.delta) if delta)
        names = {"levels": name_levels({name: one[name].item() for name in others}), "δ": deltas and f"δ = {deltas}"}
        conditions.append(Panel(names, one))
    panels = [each.at(n=size) for each in conditions for size in sample_sizes(conditions, n)]
    page, grid = page_of("Excess error of each criterion's choice", panels, width)
    for axes, one in grid:
        levels = one[factor].values.tolist()
        values, error = (one[name].transpose("criterion", factor).values for name in one.data_vars)
        style = {"linestyle": ":"} if isinstance(levels[0], str | bool) else {}
        _draw_criteria(axes, draw.factor_x(axes, factor, levels), one.criterion.values.tolist(), values, error, **style)
    return page.finish(f"{'median' if median else 'mean'} excess error")

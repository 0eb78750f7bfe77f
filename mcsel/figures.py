"""Every figure, as a function from a Dataset to a matplotlib Figure. Bands are 95% confidence limits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure

from mcsel.analysis.selections import require_values, require_variables, with_dimensions
from mcsel.base.arrays import Floats
from mcsel.base.digits import name_sizes
from mcsel.base.errors import InputError
from mcsel.drawing import axes as draw
from mcsel.drawing.style import ERRORS, EVIDENCE, REFERENCE, SIZES, criterion_styles
from mcsel.storage.reading import outcome

_GREYS = LinearSegmentedColormap.from_list("greys", ["0.35", "0.93"])


def _evenly_spaced(values: Any, count: int = 3) -> list[Any]:
    values = np.asarray(values)
    return values[np.unique(np.linspace(0, len(values) - 1, count).round().astype(int))].tolist()


def _delta_suffix(delta: float) -> str:
    return f", δ = {delta:.3g}" if delta else ""


def _size_name(summary: xr.Dataset, d: int) -> str:
    width = summary.attrs.get("widths", {}).get(str(d))
    return name_sizes([d], [d], width and [width])


def _sample_sizes(summary: xr.Dataset, n: int | Sequence[int] | None) -> list[int]:
    return ([] if n is None else require_values(summary, "n", n)) or _evenly_spaced(summary.n)


def _epoch_x(axes: Axes, t: Floats) -> Floats:
    """The axis ends at inf, whether or not a selection does."""
    return draw.epoch_x(axes, np.union1d(t, np.inf))[: len(t)]


def _draw_errors(axes: Axes, x: Any, curves: xr.Dataset, least: float, limit_apart: bool = False) -> None:
    parts = [slice(None, -1), slice(-1, None)] if limit_apart else [slice(None)]
    for name, (label, colour) in ERRORS.items():
        if name in curves:
            style = {"linestyle": "--", "marker": "x"} if name == "estimated_error" else {}
            mean, error = curves[name].values - least, curves[f"{name}_se"].values
            for part, legend in zip(parts, (label, ""), strict=False):
                draw.with_errors(axes, x[part], mean[part], error[part], legend, colour, **style)


def _typical_optimism(curves: xr.Dataset) -> float:
    gap = draw.drawable(np.abs(curves.generalization_error - curves.empirical_error))
    return float(np.nanmedian(gap)) if np.isfinite(gap).any() else 1.0


def errors_against_t(summary: xr.Dataset, d: int | None = None, n: Sequence[int] | None = None) -> Figure:
    """Empirical error, true error and E_n + C during training, at one size (by default d*), for each δ and a few n."""
    require_variables(summary, ["generalization_error", "empirical_error"])
    if "optimal_error" not in summary:
        raise InputError("the summary has no variable 'optimal_error'")
    summary = with_dimensions(summary, "n", "delta", "d", "t")
    if d is None:
        trained = summary.generalization_error.isel(n=0).dropna("d", how="all").d.values
        d = int(max(trained[trained <= summary.attrs["d_star"]], default=summary.d.values[0]))
    require_values(summary, "d", d)
    sample_sizes, t = _sample_sizes(summary, n), summary.t.values
    places = [(delta, sample_size) for delta in _evenly_spaced(summary.delta) for sample_size in sample_sizes]
    figure, grid = draw.panels(len(places), f"Errors during training, at {_size_name(summary, d)}", len(sample_sizes))
    for axes, (delta, sample_size) in zip(grid, places, strict=True):
        curves = summary.sel(n=sample_size, delta=delta, d=d)
        _draw_errors(axes, _epoch_x(axes, t), curves, curves.optimal_error.values.flat[0], limit_apart=np.isinf(t[-1]))
        draw.signed_log_y(axes, _typical_optimism(curves.isel(t=-1)))
        axes.set_title(f"n = {sample_size:,}{_delta_suffix(delta)}", fontsize=10)
    figure.supylabel("error less E(θ*(d))", fontsize=10)
    draw.legend_below(figure, grid[0])
    return figure


def errors_against_d(summary: xr.Dataset, t: float | None = None, n: Sequence[int] | None = None) -> Figure:
    """The same three errors against size, at one epoch (by default the last) and the largest δ, for a few n."""
    require_variables(summary, ["generalization_error", "empirical_error"])
    summary = with_dimensions(summary, "n", "delta", "d", "t")
    (t,) = require_values(summary, "t", summary.t.values[-1] if t is None else t)
    sample_sizes = _sample_sizes(summary, n)
    figure, grid = draw.panels(len(sample_sizes), f"Errors against size, at t = {t:g}".replace("inf", "∞"))
    for axes, sample_size in zip(grid, sample_sizes, strict=True):
        curves = summary.sel(n=sample_size, t=t).isel(delta=-1)
        _draw_errors(axes, summary.d.values, curves, summary.attrs["least_error"])
        draw.signed_log_y(axes, _typical_optimism(curves.isel(d=slice(8))))
        draw.size_x(axes, summary.d.values.tolist(), summary.attrs.get("widths"))
        axes.set_title(f"n = {sample_size:,}", fontsize=10)
    grid[0].set_ylabel("error less the least possible")
    draw.legend_below(figure, grid[0])
    return figure


def size_frequency(summary: xr.Dataset) -> Figure:
    """How often each criterion chooses each size as n grows, at the largest δ."""
    require_variables(summary, ["size_frequency"])
    summary = with_dimensions(summary, "n", "delta", "d", "criterion").isel(delta=-1)
    n, d, d_star = summary.n.values, summary.d.values, summary.attrs["d_star"]
    columns = 3 if summary.sizes["criterion"] < 10 else 4
    figure, grid = draw.panels(summary.sizes["criterion"], "How often each size is chosen", columns, sharey=True)
    many, norm = len(d) > 12, LogNorm(d[0], max(d[-1], d[0] + 1))
    colours = colormaps[SIZES](norm(d) if many else np.linspace(0, 0.92, len(d)))
    for axes, label in zip(grid, summary.criterion.values, strict=True):
        for size, colour in zip(d, colours, strict=True):
            share = summary.sel(criterion=label, d=size)
            best = size == d_star and not many
            style = {"linewidth": 2.6, "marker": "*", "markersize": 9} if best else {}
            name = _size_name(summary, size) + (", the best" if best else "")
            draw.with_errors(axes, n, share.size_frequency, share.size_frequency_se, name, colour, **style)
        draw.log_x(axes, n.tolist())
        axes.set_ylim(-0.03, 1.05)
        axes.set_title(label, parse_math=False, fontsize=10)
    figure.supylabel("share of replicates", fontsize=10)
    if many:
        figure.colorbar(ScalarMappable(norm, SIZES), ax=grid, label="size d", format="%g", aspect=40)
    else:
        draw.legend_below(figure, grid[0], min(6, 2 * len(grid) + 1))
    return figure


def stopping_frequency(summary: xr.Dataset, n: int | None = None) -> Figure:
    """How often E_n + C is least at each epoch, for a few sizes, at one n (by default the largest)."""
    require_variables(summary, ["stopping_frequency"])
    summary = with_dimensions(summary, "n", "delta", "d", "t")
    n = require_values(summary, "n", n or summary.n.values[-1])[0]
    at_n, deltas = summary.sel(n=n), _evenly_spaced(summary.delta)
    trained = at_n.stopping_frequency.dropna("d").d
    if not trained.size:
        raise InputError(f"none of the selected sizes is trained at n = {int(at_n.n):,}")
    figure, grid = draw.panels(len(deltas), f"Where Criterion O stops, at n = {int(at_n.n):,}", sharey=True)
    colours = dict(zip(at_n.d.values, colormaps[SIZES](np.linspace(0, 0.92, at_n.sizes["d"])), strict=True))
    for axes, delta in zip(grid, deltas, strict=True):
        x = _epoch_x(axes, at_n.t.values)
        for d in _evenly_spaced(trained, 4):
            share, name = at_n.sel(delta=delta, d=d), _size_name(summary, d)
            draw.with_errors(axes, x, share.stopping_frequency, share.stopping_frequency_se, name, colours[d])
        axes.set_title(_delta_suffix(delta).removeprefix(", "), fontsize=10)
    grid[0].set_ylabel("share of replicates")
    draw.legend_below(figure, grid[0], 4)
    return figure


def league(summary: xr.Dataset) -> Figure:
    """Each criterion's excess error against n, at the largest δ; scaled by n, so that constants can be compared."""
    require_variables(summary, ["excess_error"])
    summary = with_dimensions(summary, "n", "delta", "criterion").isel(delta=-1)
    n, styles = summary.n.values, criterion_styles(summary.criterion.values)
    figure, (axes,) = draw.panels(1, f"Excess error of each criterion's choice{_delta_suffix(float(summary.delta))}")
    figure.set_size_inches(6.4, 4.2 + 0.08 * len(styles))
    scaled, error = summary.excess_error * summary.n, summary.excess_error_se * summary.n
    for label in summary.criterion.values:
        colour, marker, _ = styles[label]
        style = {"marker": marker, "markersize": 6, "markerfacecolor": "none", "bars": True}
        draw.with_errors(axes, n, scaled.sel(criterion=label), error.sel(criterion=label), label, colour, **style)
    draw.log_x(axes, n.tolist())
    # A criterion that blows up runs off the top, rather than flatten the others.
    best_at_each_n = scaled.where(scaled > 0).min("criterion")
    draw.log_y(axes, scaled.where(scaled < 30 * best_at_each_n.max()))
    axes.set_ylabel("n × mean excess error")
    draw.legend_below(figure, axes)
    return figure


def claim(evidence: xr.Dataset) -> Figure:
    """What one verdict rests on, from `mcsel.open_evidence`: bands against n, beside the claimed slope or level."""
    evidence = with_dimensions(evidence, "n", "series")
    about, n = evidence.attrs, evidence.n.values
    figure, (axes,) = draw.panels(1, f"{about['title']}: {outcome(about)}".replace(": outside", ":\noutside"))
    for name, colour, marker in zip(evidence.series.values, EVIDENCE, "os", strict=False):
        band = evidence.sel(series=name)
        middle = band.estimate.where(band.estimate > 0) if about["log"] else band.estimate
        draw.banded(axes, n, middle, band.lower, band.upper, name, colour, marker=marker, markersize=5)
    shown = [evidence.estimate.values.ravel(), evidence.upper.values.ravel()]
    reference: dict[str, Any] = {"color": REFERENCE, "linestyle": "--", "gid": "labelled"}
    if "slope" in about:
        upper = evidence.upper.isel(series=0)
        axes.plot(n, draw.drawable(upper), color=EVIDENCE[0], linestyle=":", label="its upper limit", gid="labelled")
        fitted = n[n >= about.get("fitted_from", 0)]
        # From the first n of the fit, if a selection keeps any.
        shown.append(upper.sel(n=fitted[:1]).values * (fitted / fitted[:1]) ** about["slope"])
        label = f"claimed slope {about['slope']:.3g}".replace("-", "−")
        axes.plot(fitted, draw.drawable(shown[-1]), label=label, **reference)
    if "level" in about:
        shown.append([about["level"]])
        axes.axhline(about["level"], label=f"judged against {about['level']:g}", **reference)
    draw.log_x(axes, n.tolist())
    if about["log"]:
        draw.log_y(axes, np.concatenate(shown))
    axes.set_ylabel(about["quantity"], parse_math=False)
    draw.legend_below(figure, axes, 3 if "slope" in about else 2)
    return figure


def criterion_surface(trace: xr.Dataset, choices: Mapping[str, tuple[int, float]] | None = None) -> Figure:
    """A criterion's score over (d, t), from an estimator's `trace_`, with any criteria's (d, t) marked on it.

    For a blend, it shows the left-out error of each kind of machine.
    """
    if "machine" in trace.coords:
        return _blend_scores(with_dimensions(trace, "t").isel(t=0))
    trace = with_dimensions(trace, "d", "t").transpose("d", "t", ...)
    choices, score, t, d = choices or {}, draw.drawable(trace.score), trace.t.values, trace.d.values
    scored_by = next(iter(choices), "the criterion")
    figure, (axes,) = draw.panels(1, f"The score of {scored_by}; darker is better, white has none")
    figure.set_size_inches(7.5, 4.4)
    low, high = np.nanquantile(score, [0, 0.75]) if np.isfinite(score).any() else (0, 1)
    image = axes.pcolormesh(range(len(t)), range(len(d)), score, cmap=_GREYS, vmin=low, vmax=high, shading="nearest")
    figure.colorbar(image, extend="max")
    for k, (label, (colour, marker, _)) in enumerate(criterion_styles(choices).items()):
        size, epoch = choices[label]
        if size not in d or epoch not in t:  # outside a selection
            continue
        spot = np.searchsorted(t, epoch), np.searchsorted(d, size) + 0.8 * (k + 0.5) / len(choices) - 0.4
        axes.plot(*spot, marker, color=colour, markeredgecolor="white", markersize=10, label=label, gid="labelled")
    epochs, sizes = range(len(t) - 1, -1, -(1 + len(t) // 9)), range(0, len(d), 1 + len(d) // 13)
    axes.set_xticks(epochs, [f"{t[k]:g}".replace("inf", "∞") for k in epochs])
    axes.set_yticks(sizes, [str(d[k]) for k in sizes])
    axes.set(xlabel="epoch t", ylabel="size d")
    axes.grid(False)
    if axes.lines:
        draw.legend_below(figure, axes, 7)
    return figure


def _blend_scores(trace: xr.Dataset) -> Figure:
    figure, (axes,) = draw.panels(1, "Left-out error of each kind of machine, with 95% limits")
    machines, weights, score, error = (
        np.atleast_1d(trace[name]) for name in ("machine", "weight", "score", "score_se")
    )
    axes.errorbar(
        score, range(len(score)), xerr=np.minimum(1.96 * error, [score, np.inf + score]), fmt="o", color=EVIDENCE[0]
    )
    shares = [
        "" if machine in ("constant", "blend") else f" ({weight:.0%})"
        for machine, weight in zip(machines, weights, strict=True)
    ]
    axes.set_yticks(range(len(score)), np.char.add(machines.astype(str), shares))
    axes.set(
        xlim=0,
        ylim=(len(score) - 0.5, -0.5),
        xlabel="estimated error on new rows",
        ylabel="machine (share of the blend)",
    )
    return figure

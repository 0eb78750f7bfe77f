"""The scores of the candidates for a user's own data."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from mcsel.analysis.selections import with_dimensions
from mcsel.base.errors import InputError
from mcsel.drawing import axes as draw
from mcsel.drawing.page import Page
from mcsel.drawing.style import EVIDENCE, criterion_styles

_GREYS = LinearSegmentedColormap.from_list("greys", ["0.35", "0.93"])


def criterion_surface(
    trace: xr.Dataset, choices: Mapping[str, tuple[int, float]] | None = None, *, width: float | None = None
) -> Figure:
    """A criterion's score over (d, t), from an estimator's `trace_`, with any criteria's (d, t) marked on it.

    For a blend, it shows the left-out error of each kind of machine.
    """
    if "score" not in trace:
        raise InputError("the dataset has no variable 'score'; give an estimator's `trace_`")
    if "machine" in trace.coords:
        return _blend_scores(with_dimensions(trace, "t").isel(t=0), width)
    trace = with_dimensions(trace, "d", "t").transpose("d", "t", ...)
    choices, score, t, d = choices or {}, draw.drawable(trace.score), trace.t.values, trace.d.values
    scored_by = next(iter(choices), "the criterion")
    figure, (axes,) = Page.of(1, f"The score of {scored_by}; darker is better, white has none", width or 7.5)
    low, high = np.nanquantile(score, [0, 0.75]) if np.isfinite(score).any() else (0, 1)
    image = axes.pcolormesh(range(len(t)), range(len(d)), score, cmap=_GREYS, vmin=low, vmax=high, shading="nearest")
    figure.colorbar(image, extend="max")
    for k, (label, (colour, marker, _)) in enumerate(criterion_styles(choices).items()):
        size, epoch = choices[label]
        if size not in d or epoch not in t:  # outside a selection
            continue
        spot = np.searchsorted(t, epoch), np.searchsorted(d, size) + 0.8 * (k + 0.5) / len(choices) - 0.4
        axes.plot(
            *spot,
            marker,
            color=colour,
            markeredgecolor=colour if marker in "+x1234" else "white",
            markersize=10,
            label=label,
            gid="labelled",
        )
    epochs, sizes = (
        range(len(t) - 1, -1, -(1 + len(t) // int(1.2 * (width or 7.5)))),
        range(0, len(d), 1 + len(d) // 13),
    )
    axes.set_xticks(epochs, [f"{t[k]:g}".replace("inf", "∞") for k in epochs])
    axes.set_yticks(sizes, [str(d[k]) for k in sizes])
    axes.set_xlabel("epoch t")
    axes.grid(False)
    return figure.finish("size d")


def _blend_scores(trace: xr.Dataset, width: float | None) -> Figure:
    figure, (axes,) = Page.of(1, "Left-out error of each kind of machine, with 95% limits", width)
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
    )
    return figure.finish("machine (share of the blend)")

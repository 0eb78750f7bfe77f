"""Verdicts, and what they rest on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcsel.analysis.selections import with_dimensions
from mcsel.base.errors import InputError
from mcsel.base.levels import name_levels
from mcsel.drawing import axes as draw
from mcsel.drawing.page import Page
from mcsel.drawing.style import EVIDENCE, REFERENCE
from mcsel.storage.reading import heading, outcome

_VERDICTS = {"holds": ("#009E73", "o"), "fails": ("#B2182B", "X"), "inconclusive": ("#B8A000", "s")}
MOST_NAMED = 60


def claim(evidence: xr.Dataset, *, width: float | None = None) -> Figure:
    """What one verdict rests on, from `mcsel.open_evidence`: bands against n, beside the claimed slope or level."""
    evidence = with_dimensions(evidence, "n", "series")
    about, n = evidence.attrs, evidence.n.values
    page, (axes,) = Page.of(1, f"{about['title']}: {outcome(about)}", width)
    for name, colour, marker in zip(evidence.series.values, EVIDENCE, "os", strict=False):
        band = evidence.sel(series=name)
        middle = band.estimate.where(band.estimate > 0) if about["log"] else band.estimate
        draw.banded(
            axes,
            n,
            middle,
            band.lower.clip(0 if about["log"] else -np.inf),
            band.upper,
            name,
            colour,
            marker=marker,
            markersize=5,
        )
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
    if "guide" in evidence:
        shown.append(evidence.guide.values.ravel())
        axes.plot(n, draw.drawable(shown[-1]), label=evidence.guide.long_name, **reference)
    if "level" in about:
        shown.append([about["level"]])
        axes.axhline(about["level"], label=f"judged against {about['level']:.2g}", **reference)
    draw.log_x(axes, n.tolist())
    if about["log"]:
        draw.log_y(axes, np.concatenate(shown))
    return page.finish(about["quantity"])


def verdict_grid(verdicts: Sequence[dict[str, Any]], *, width: float | None = None) -> Figure:
    """Claims by condition, from `mcsel.read_verdicts`. A claim that no condition measures is left out."""
    if not (measured := [verdict for verdict in verdicts if verdict["observed"]]):
        raise InputError("no claim was measured in any of these conditions")
    rows = {name: k for k, name in enumerate(dict.fromkeys(name_levels(each["factors"]) for each in verdicts))}
    columns = {name: k for k, name in enumerate(dict.fromkeys(map(heading, measured)))}
    page, (axes,) = Page.of(1, "Verdicts in each condition", width)
    for name, (colour, marker) in _VERDICTS.items():
        for is_outside in (False, True):
            alike = [each for each in measured if (each["observed"], each["verdict"] != name) == (name, is_outside)]
            if alike:
                spots = (
                    [columns[heading(each)] for each in alike],
                    [rows[name_levels(each["factors"])] for each in alike],
                )
                look: dict[str, Any] = {"color": colour, "markerfacecolor": "none" if is_outside else colour}
                axes.plot(*spots, marker, label=outcome(alike[0]), gid="labelled", **look)
    step = -(-len(rows) // MOST_NAMED)
    axes.set_xticks(range(len(columns)), columns, rotation=60, ha="right", rotation_mode="anchor", parse_math=False)
    axes.set_yticks(range(0, len(rows), step), list(rows)[::step], parse_math=False)
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    page.set_figheight(1 + 0.06 * max(map(len, columns)) + 0.2 * min(len(rows), MOST_NAMED))
    return page.finish()

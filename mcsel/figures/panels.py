"""What each panel of a figure shows, and its name."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from mcsel.analysis.selections import conditions_of, evenly_spaced, require_values, with_dimensions
from mcsel.base.arrays import Floats
from mcsel.base.digits import name_sizes
from mcsel.base.errors import InputError
from mcsel.base.levels import name_levels
from mcsel.drawing import axes as draw
from mcsel.drawing.page import Page


class Panel(NamedTuple):
    names: dict[str, str]  # such as {"n": "n = 400"}
    summary: xr.Dataset

    def at(self, **values: Any) -> "Panel":
        names = {dim: _name(self.summary, dim, value) for dim, value in values.items()}
        return Panel(self.names | names, self.summary.sel(values))


def _name(summary: xr.Dataset, dim: str, value: Any) -> str:
    if dim == "d":
        return size_name(summary, value)
    if dim == "delta":
        return f"δ = {value:.3g}" if value else ""
    return str(value) if dim == "criterion" else f"{dim} = {value:,.10g}".replace("inf", "∞")


def size_name(summary: xr.Dataset, d: int) -> str:
    width = summary.attrs.get("widths", {}).get(str(d))
    return name_sizes([d], [d], width and [width])


def by_condition(summary: xr.Dataset, *dims: str) -> list[Panel]:
    """Each has these dimensions, even where one value was selected. Curves over t get a panel for a few decays."""
    conditions = conditions_of(with_dimensions(summary, *dims))
    panels = [Panel({"levels": name_levels(levels)}, one) for levels, one in conditions]
    if "t" in dims and "decay" not in dims and "decay" in summary.dims:
        count = 1 if panels[1:] else 3  # With room for only one, it is the smallest.
        panels = [each.at(decay=decay) for each in panels for decay in evenly_spaced(each.summary.decay[::-1], count)]
    if not panels:
        raise InputError("the selection holds no results: its conditions do not have those values of δ, d or t")
    return panels


def fact(summary: xr.Dataset, name: str) -> Any:
    if name not in summary.attrs:
        raise InputError(f"the summary has no variable '{name}'")
    return summary.attrs[name]


def sample_sizes(conditions: list[Panel], n: int | Sequence[int] | None) -> list[int]:
    """Those asked for; or else a few, or the largest if several conditions are compared."""
    summary = conditions[0].summary
    return ([] if n is None else require_values(summary, "n", n)) or evenly_spaced(
        summary.n, 1 if conditions[1:] else 3
    )


def titles(subject: str, panels: Sequence[Panel]) -> tuple[str, list[str]]:
    """The figure's, which names what all its panels share, and each panel's."""
    shared = [key for key in panels[0].names if len({panel.names[key] for panel in panels}) == 1]
    own = [", ".join(name for key, name in panel.names.items() if name and key not in shared) for panel in panels]
    where = ", ".join(filter(None, (panels[0].names[key] for key in shared)))
    return f"{subject}: {where}" if where else subject, own


def epoch_x(axes: Axes, t: Floats) -> Floats:
    """The axis ends at inf, whether or not a selection does."""
    return draw.epoch_x(axes, np.union1d(t, np.inf))[: len(t)]


def page_of(
    subject: str, panels: Sequence[Panel], width: float | None, columns: int = 3, **sharing: Any
) -> tuple[Page, list[tuple[Axes, xr.Dataset]]]:
    title, own = titles(subject, panels)
    page, grid = Page.of(len(panels), title, width, columns, **sharing)
    for axes, name in zip(grid, own, strict=True):
        axes.set_title(name)
    return page, [(axes, panel.summary) for axes, panel in zip(grid, panels, strict=True)]

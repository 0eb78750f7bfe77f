"""The numbers behind a report's interactive charts."""

from typing import Any

import numpy as np
import xarray as xr

from mcsel.analysis.selections import conditions_of
from mcsel.drawing.style import criterion_styles, error_styles

# Keeps a report under 10 MB. A larger grid is thinned evenly, and the page says so.
MOST_CELLS = 20_000


def _listed(values: Any, digits: int) -> Any:
    """Nested lists, with None for what is not finite."""
    flat = [float(f"{value:.{digits}g}") if np.isfinite(value) else None for value in np.ravel(values).tolist()]
    return np.array(flat, object).reshape(np.shape(values)).tolist()


def _thinned(summary: xr.Dataset, most: int) -> xr.Dataset:
    lengths = {dim: summary.sizes[dim] for dim in ("n", "delta", "d", "t")}
    while np.prod(list(lengths.values())) > most:
        longest = max(lengths, key=lambda dim: lengths[dim])
        lengths[longest] = lengths[longest] * 3 // 4
    kept = {dim: np.linspace(0, summary.sizes[dim] - 1, length).round().astype(int) for dim, length in lengths.items()}
    return summary.isel(kept)


def explorer_data(summary: xr.Dataset) -> list[dict[str, Any]]:
    """For each condition. They share the page's room, and more estimates of the error leave room for fewer cells."""
    errors = list(error_styles(summary.data_vars))
    facts = ["optimal_error", "choice_frequency", "d_opt", "least_error", "hidden_units"]
    needed = summary[[*errors, *(f"{name}_se" for name in errors), *(name for name in facts if name in summary)]]
    conditions = [one for _, one in conditions_of(needed)]
    return [_of_condition(one, max(16, 3 * MOST_CELLS // (len(errors) * len(conditions)))) for one in conditions]


def _of_condition(summary: xr.Dataset, most_cells: int) -> dict[str, Any]:
    if "decay" in summary.dims:
        summary = summary.assign(choice_frequency=summary.choice_frequency.sum("decay")).isel(decay=0)
    shown, least = _thinned(summary, most_cells), summary.attrs["least_error"]
    styles, widths = criterion_styles(summary.criterion.values), summary.attrs.get("widths")

    def on_grid(name: str) -> np.ndarray:
        """Some estimates exist only at the end of training."""
        values = shown.variables[name].values
        return values if values.ndim == 4 else np.where(np.isinf(shown.t.values), values[..., None], np.nan)

    errors = [
        {"name": name, "label": label, "colour": colour}
        | {"mean": _listed(on_grid(name) - least, 9), "se": _listed(on_grid(f"{name}_se"), 3)}
        for name, (label, colour, _) in error_styles(shown.data_vars).items()
    ]
    criteria = []
    for label, frequency in zip(summary.criterion.values, shown.choice_frequency.values, strict=True):
        flat = frequency.reshape(*frequency.shape[:2], -1)
        commonest = np.argsort(-flat, kind="stable")[..., :5]
        shares = _listed(np.take_along_axis(flat, commonest, -1), 4)
        colour, _, symbol = styles[label]
        criteria.append(
            {"label": label, "colour": colour, "symbol": symbol, "cells": commonest.tolist(), "shares": shares}
        )
    return {
        "n": shown.n.values.tolist(),
        "delta": shown.delta.values.tolist(),
        "d": [f"{d} (width {widths[str(d)]})" if widths else str(d) for d in shown.d.values],
        "t": [f"{t:.0f}" if np.isfinite(t) else "∞" for t in shown.t.values],
        "bestSize": int(np.abs(shown.d.values - summary.d_opt.values[-1, -1]).argmin()),
        "replicates": summary.attrs["replicates"],
        "thinned": shown.sizes != summary.sizes,
        "errors": errors,
        "criteria": criteria,
    }

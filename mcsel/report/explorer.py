"""The numbers behind a report's interactive charts. Every array leads with (n, delta, decay)."""

import math
from typing import Any

import numpy as np
import xarray as xr

from mcsel.analysis.selections import conditions_of
from mcsel.base.arrays import Floats, first_minimum, nonfinite_to_inf
from mcsel.drawing.style import criterion_styles, error_styles

# Over all the conditions and errors. It keeps a report under 10 MB; a larger grid is thinned, and the page says so.
MOST_VALUES = 60_000
AXES = ("n", "delta", "decay", "d", "t")


def _listed(values: Any, digits: int) -> Any:
    """Nested lists, with None for what is not finite."""
    flat = [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in np.ravel(values).tolist()]
    return np.array(flat, object).reshape(np.shape(values)).tolist()


def explorer_data(summary: xr.Dataset) -> list[dict[str, Any]]:
    """For each condition."""
    errors = list(error_styles(summary.data_vars))
    facts = ["optimal_error", "choice_frequency", "status_count", "least_error", "hidden_units"]
    needed = summary[[*errors, *(f"{name}_se" for name in errors), *(name for name in facts if name in summary)]]
    conditions = [one for _, one in conditions_of(needed.sel(condition="no_limit"))]
    return [_Grid(one, max(16, MOST_VALUES // (len(errors) * len(conditions)))).data() for one in conditions]


class _Grid:
    """One condition's, with evenly spaced places kept along each axis."""

    def __init__(self, summary: xr.Dataset, most_cells: int) -> None:
        self.summary = summary
        self.axes = {dim: summary.variables[dim].values if dim in summary.dims else np.zeros(1) for dim in AXES}
        lengths = {dim: len(values) for dim, values in self.axes.items()}
        while math.prod(lengths.values()) > most_cells:
            longest = max(lengths, key=lengths.__getitem__)
            lengths[longest] = lengths[longest] * 3 // 4
        self.kept = {
            dim: np.linspace(len(self.axes[dim]) - 1, 0, lengths[dim]).round().astype(int)[::-1] for dim in AXES
        }
        widths = summary.attrs.get("widths")
        self.sizes = [f"{d} (width {widths[str(d)]})" if widths else str(d) for d in self.axes["d"]]
        self.epochs = [f"{t:.0f}" if np.isfinite(t) else "∞" for t in self.axes["t"]]

    def whole(self, name: str) -> Floats:
        """With every size and epoch. Some estimates exist only at the end of training."""
        variable = self.summary.variables[name]
        values = (
            variable.values
            if "t" in variable.dims
            else np.where(np.isinf(self.axes["t"]), variable.values[..., None], np.nan)
        )
        values = values if "decay" in variable.dims else values[..., None, :, :]
        return values.take(self.kept["n"], -5).take(self.kept["delta"], -4).take(self.kept["decay"], -3)

    def thinned(self, name: str) -> Floats:
        return self.whole(name).take(self.kept["d"], -2).take(self.kept["t"], -1)

    def best(self) -> tuple[Any, Any]:
        """The best cell, and the best at each size shown. They are found among all, and marked at the nearest."""
        mean, error = (
            self.whole("generalization_error") - self.summary.attrs["least_error"],
            self.whole("generalization_error_se"),
        )
        ranked, shown = nonfinite_to_inf(mean), (_listed(mean, 9), _listed(error, 3))
        nearest = {
            dim: np.abs(np.subtract.outer(range(len(self.axes[dim])), self.kept[dim])).argmin(1).tolist()
            for dim in "dt"
        }
        epochs, overall = first_minimum(ranked), np.empty(mean.shape[:3], object)
        at_size = np.empty((*overall.shape, len(self.kept["d"])), object)
        for n, delta, decay in np.ndindex(overall.shape):
            cells = [
                {"d": self.sizes[d], "t": self.epochs[t], "row": nearest["d"][d], "column": nearest["t"][t]}
                | {"mean": shown[0][n][delta][decay][d][t], "se": shown[1][n][delta][decay][d][t]}
                for d, t in enumerate(epochs[n, delta, decay])
            ]
            overall[n, delta, decay] = cells[first_minimum(ranked[n, delta, decay].min(-1))]
            at_size[n, delta, decay] = [cells[d] for d in self.kept["d"]]
        return overall.tolist(), at_size.tolist()

    def data(self) -> dict[str, Any]:
        summary, criteria = self.summary, []
        errors = [
            {"name": name, "label": label, "colour": colour}
            | {
                "mean": _listed(self.thinned(name) - summary.attrs["least_error"], 9),
                "se": _listed(self.thinned(f"{name}_se"), 3),
            }
            for name, (label, colour, _) in error_styles(summary.data_vars).items()
        ]
        styles = criterion_styles(summary.variables["criterion"].values)
        for (label, (colour, _, symbol)), frequency in zip(
            styles.items(), self.thinned("choice_frequency"), strict=True
        ):
            flat = frequency.reshape(*frequency.shape[:3], -1)
            commonest = np.argsort(-flat, kind="stable")[..., :5]
            shares = _listed(np.take_along_axis(flat, commonest, -1), 4)
            criteria.append(
                {"label": label, "colour": colour, "symbol": symbol, "cells": commonest.tolist(), "shares": shares}
            )
        best, best_at_size = self.best()
        return {
            "n": [f"{n:,}" for n in self.axes["n"][self.kept["n"]]],
            **{dim: [f"{value:.3g}" for value in self.axes[dim][self.kept[dim]]] for dim in ("delta", "decay")},
            "d": [self.sizes[k] for k in self.kept["d"]],
            "t": [self.epochs[k] for k in self.kept["t"]],
            "listsDecays": "decay" in summary.dims,
            "best": best,
            "bestAtSize": best_at_size,
            "noLimit": self.thinned("status_count")[..., -1].tolist(),
            "replicates": summary.attrs["replicates"],
            "thinned": any(len(self.kept[dim]) < len(self.axes[dim]) for dim in AXES),
            "errors": errors,
            "criteria": criteria,
        }

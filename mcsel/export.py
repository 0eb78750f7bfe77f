"""A summary as tables for papers and spreadsheets."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsel.analysis.selections import require_variables, with_dimensions
from mcsel.base.digits import with_error
from mcsel.base.errors import InputError

KEYS = ["n", "delta", "criterion", "rival", "d", "t", "quantile", "condition"]
# Mostly zeros, and as large as all the rest together.
BULKY = ("choice_frequency", "status_frequency")
# A spreadsheet runs neither a plain number nor a lone sign, as in the classes −1 and +1, or − and +.
_HARMLESS = re.compile(r"[-+]((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?)?", re.ASCII)


def tidy(summary: xr.Dataset, quantities: Iterable[str] | None = None) -> pd.DataFrame:
    """One row for each estimate: its `quantity`, its coordinates, the `estimate` and its `standard_error`."""
    if quantities is None:
        quantities = [str(name) for name in summary.data_vars if f"{name}_se" in summary and name not in BULKY]
    quantities = [quantities] if isinstance(quantities, str) else list(quantities)
    if not quantities:
        raise InputError("there is no quantity to list; select each estimate together with its `_se`")
    require_variables(summary, quantities)
    frame = pd.concat([_estimates(summary, name) for name in quantities], ignore_index=True)
    frame = frame[["quantity", *(key for key in KEYS if key in frame), "estimate", "standard_error"]]
    return frame.astype({key: "Int64" for key in ("n", "d") if key in frame})


def _estimates(summary: xr.Dataset, name: str) -> pd.DataFrame:
    pair = xr.Dataset({"estimate": summary[name], "standard_error": summary[f"{name}_se"]})
    # Selecting d = 3 puts that label on every variable, even one over all sizes. The store's chunks name the true ones.
    stored = summary[name].encoding.get("preferred_chunks", pair.coords)
    pair = pair.drop_vars([key for key in pair.coords if key not in stored and not pair[key].dims])
    return pair.expand_dims(quantity=[name]).to_dataframe().reset_index().dropna(subset="estimate")


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    runs = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) and not _HARMLESS.fullmatch(value)
    return f"'{value}" if runs else value


def to_csv(frame: pd.DataFrame) -> str:
    texts = {name: column.map(as_cell) for name, column in frame.items() if not pd.api.types.is_numeric_dtype(column)}
    return frame.assign(**texts).rename(columns=as_cell).to_csv(index=False, lineterminator="\n")


def league_table(summary: xr.Dataset) -> pd.DataFrame:
    """The criteria at each n and δ, best first, each figure as text with its standard error.

    In a selection of the summary, "best" is the best of the selected criteria.
    """
    require_variables(summary, ["excess_error", "difference"])
    summary = with_dimensions(summary, "n", "delta", "criterion")
    rows = []
    for n in summary.n.values:
        for delta in summary.delta.values:
            setting = summary.sel(n=n, delta=delta)
            ranked = setting.isel(criterion=np.argsort(setting.excess_error.values, kind="stable"))
            columns = _league_columns(ranked)
            for k, label in enumerate(ranked.criterion.values):
                cells = {title: texts[k] for title, texts in columns.items()}
                rows.append({"n": int(n), "δ": f"{delta:.3g}", "criterion": str(label), **cells})
    table = pd.DataFrame(rows)
    return table if summary.delta.any() else table.drop(columns="δ")


def _league_columns(ranked: xr.Dataset) -> dict[str, list[str]]:
    def figures(source: xr.Dataset, name: str) -> list[str]:
        return list(map(with_error, source[name].values, source[f"{name}_se"].values))

    best, *others = ranked.criterion.values
    pairs = with_dimensions(ranked[["difference", "difference_se"]], "rival")
    if others and best not in pairs.rival.values:
        raise InputError(f"the best criterion, '{best}', is not among the selected rivals; leave `rival` unselected")
    gaps = figures(pairs.sel(rival=best), "difference")[1:] if others else []
    columns = {"excess error": figures(ranked, "excess_error"), "behind the best": ["best", *gaps]}
    if "regret_se" in ranked:
        columns["regret"] = figures(ranked, "regret")
    if "excess_quantile_se" in ranked and 0.5 in ranked.coords.get("quantile", ()):
        median = with_dimensions(ranked[["excess_quantile", "excess_quantile_se"]], "quantile").sel(quantile=0.5)
        columns["median excess error"] = figures(median, "excess_quantile")
    extras = {"0-1 error": "chosen_zero_one_error", "test estimate": "test_estimate"}
    return columns | {title: figures(ranked, name) for title, name in extras.items() if f"{name}_se" in ranked}


def league_markdown(summary: xr.Dataset) -> str:
    def escaped(cell: Any) -> str:
        return re.sub(r"([\\`*\[\]<>|&$~#!]|\b_|_\b)", r"\\\1", " ".join(str(cell).split()))

    table = league_table(summary)
    rows = [map(escaped, table.columns), ["---"] * table.shape[1], *(map(escaped, row) for row in table.to_numpy())]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


_TEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "δ": r"$\delta$",
}


def league_latex(summary: xr.Dataset) -> str:
    """A `tabular` that needs no package."""

    def text(cell: Any) -> str:
        return " ".join(str(cell).split()).translate(str.maketrans(_TEX))

    def figure(cell: str) -> str:
        formula = re.sub(r"e([-+]?\d+)", r" \\times 10^{\1}", cell).replace("±", r"\pm").replace("inf", r"\infty")
        return cell if cell in ("best", "n/a") else f"${formula}$"

    table = league_table(summary)
    label_columns = table.columns.tolist().index("criterion") + 1
    layout = "r" * (label_columns - 1) + "l" + "r" * (table.shape[1] - label_columns)
    rows = [[*map(text, row[:label_columns]), *map(figure, row[label_columns:])] for row in table.to_numpy()]
    header, *body = (" & ".join(cells) + r" \\" for cells in [list(map(text, table.columns)), *rows])
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"

"""A summary as tables for papers and spreadsheets."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcsel.digits import with_error

KEYS = ["n", "delta", "criterion", "rival", "d", "t", "quantile", "condition"]
# Mostly zeros, and as large as all the rest together.
BULKY = ("choice_frequency", "status_frequency")


def tidy(summary: xr.Dataset, quantities: Iterable[str] | None = None) -> pd.DataFrame:
    """One row for each estimate: its `quantity`, its coordinates, the `estimate` and its `standard_error`."""
    if quantities is None:
        quantities = [str(name) for name in summary.data_vars if f"{name}_se" in summary and name not in BULKY]
    frames = []
    for name in quantities:
        pair = xr.Dataset({"estimate": summary[name], "standard_error": summary[f"{name}_se"]})
        frames.append(pair.to_dataframe().reset_index().dropna(subset="estimate").assign(quantity=name))
    frame = pd.concat(frames, ignore_index=True)
    frame = frame[["quantity", *(key for key in KEYS if key in frame), "estimate", "standard_error"]]
    return frame.astype({key: "Int64" for key in ("n", "d") if key in frame})


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def to_csv(frame: pd.DataFrame) -> str:
    texts = {name: column.map(as_cell) for name, column in frame.items() if not pd.api.types.is_numeric_dtype(column)}
    return frame.assign(**texts).rename(columns=as_cell).to_csv(index=False, lineterminator="\n")


def league_table(summary: xr.Dataset) -> pd.DataFrame:
    """The criteria at each n and δ, best first, each figure as text with its standard error."""
    rows = []
    for n in summary.n.values:
        for delta in summary.delta.values:
            own = summary.sel(n=n, delta=delta)
            order = np.argsort(own.excess_error.values, kind="stable")
            columns = {
                "excess error": (own.excess_error, own.excess_error_se),
                "behind the best": (own.difference[:, order[0]], own.difference_se[:, order[0]]),
                "regret": (own.regret, own.regret_se),
                "median excess error": tuple(
                    own[name].sel(quantile=0.5) for name in ("excess_quantile", "excess_quantile_se")
                ),
            }
            for title, name in (("0-1 error", "chosen_zero_one_error"), ("test estimate", "test_estimate")):
                if name in own:
                    columns[title] = (own[name], own[f"{name}_se"])
            arrays = {title: (mean.values, error.values) for title, (mean, error) in columns.items()}
            for k in order:
                cells = {title: with_error(mean[k], error[k]) for title, (mean, error) in arrays.items()}
                cells |= {"behind the best": "best"} if k == order[0] else {}
                rows.append({"n": int(n), "δ": f"{delta:.3g}", "criterion": str(own.criterion.values[k]), **cells})
    table = pd.DataFrame(rows)
    return table if summary.delta.any() else table.drop(columns="δ")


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
    labels = table.columns.tolist().index("criterion") + 1
    header = " & ".join(map(text, table.columns))
    rows = (" & ".join([*map(text, row[:labels]), *map(figure, row[labels:])]) + " \\\\\n" for row in table.to_numpy())
    layout = "r" * (labels - 1) + "l" + "r" * (table.shape[1] - labels)
    return (
        f"\\begin{{tabular}}{{{layout}}}\n\\hline\n{header} \\\\\n\\hline\n{''.join(rows)}\\hline\n\\end{{tabular}}\n"
    )

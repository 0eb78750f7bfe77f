"""A summary as tables for papers and spreadsheets."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from mcsel.analysis.league import League
from mcsel.analysis.selections import factors_of, require_variables
from mcsel.base.errors import InputError
from mcsel.drawing.leagues import LeagueTables
from mcsel.drawing.tables import Cell, Column, Table, latex, markdown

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
    frame = frame[
        ["quantity", *(key for key in (*factors_of(summary), *KEYS) if key in frame), "estimate", "standard_error"]
    ]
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


def league_table(
    summary: xr.Dataset, show: str | None = None, across: str | Sequence[str] | None = None
) -> pd.DataFrame:
    """The league as text, each figure with its standard error. `attrs` holds its `caption` and its `notes`.

    By default it is long: every figure, and a row for each criterion in each setting, best first. Given `show` or
    `across` it is wide, as in `league_markdown`. In a selection, "best" is the best of the selected criteria.
    """
    tables, is_wide = LeagueTables(League(summary)), bool(show or across)
    table = tables.wide(show or "excess_error", _listed(across)) if is_wide else tables.long()
    frame = pd.DataFrame(table.rows, columns=table.keys)
    for column in table.columns:
        texts = [_standing_alone(column, cell, with_marks=is_wide) for cell in column.cells]
        frame[": ".join(filter(None, [column.group, column.heading]))] = texts
    if not is_wide:
        frame["notes"] = [cell.marks if cell else "" for cell in table.columns[0].cells]
        frame.loc[~frame.duplicated(table.keys[:-1]), "behind the best"] = "best"
    frame = frame.astype({"n": int}) if "n" in table.keys else frame
    frame.attrs.update(caption=table.caption, notes=table.notes)
    return frame


def _standing_alone(column: Column, cell: Cell | None, *, with_marks: bool) -> str:
    if cell is None:
        return ""
    value, error, power = column.digits(cell)
    pair = (f"{value} ± {error}" if error else value).replace("−", "-").replace("∞", "inf")
    text = (f"({pair})e{power}" if error else f"{pair}e{power}") if power and value[-1].isdigit() else pair
    return f"{text} {cell.marks}" if with_marks and cell.marks else text


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _tables(
    summary: xr.Dataset, show: str | Sequence[str] | None, across: str | Sequence[str] | None, caption: str | bool
) -> list[Table]:
    league = LeagueTables(League(summary))
    tables = [
        league.long() if name == "all" else league.wide(name, _listed(across)) for name in _listed(show) or league.usual
    ]
    return [replace(table, caption=caption) for table in tables] if isinstance(caption, str) else tables


def league_markdown(
    summary: xr.Dataset,
    show: str | Sequence[str] | None = None,
    across: str | Sequence[str] | None = None,
    caption: str | bool = True,
) -> str:
    """Wide tables, with criteria as rows, a caption, and marks for the winner, its ties and any unequal footing.

    Args:
        show: a table for each of `excess_error`, `median`, `behind`, `regret`, `sizes`, `right_size` and a factor's
            effect such as `sd_effect`; or `all` for the long form. By default the mean excess error and the sizes,
            with the median too if a mean is wild.
        across: what the columns are: `n`, `delta`, a factor or a list of these. By default the first factor, or n.
        caption: your own text, or False for none.
    """
    tables = _tables(summary, show, across, caption or "")
    return "\n".join(markdown(table).lstrip() for table in tables)


def league_latex(
    summary: xr.Dataset,
    show: str | Sequence[str] | None = None,
    across: str | Sequence[str] | None = None,
    caption: str | bool = True,
) -> str:
    """The tables of `league_markdown`, split to fit a page. They need no package.

    With `caption=False` each is one bare `tabular`, for a `table` of your own.
    """
    return "\n".join(latex(table, floating=bool(caption)) for table in _tables(summary, show, across, caption))

"""From a table's cells to inputs and a target: columns found by name, categories encoded, incomplete rows left out."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import pandas as pd

from mcsel.arrays import Booleans, Floats
from mcsel.errors import InputError, suggest
from mcsel.tables.numbers import holds_numbers, parse_numbers, shows_decimal_comma, without_missing

ROW_LABELS = {"", "id", "index", "name", "names", "row", "rowname", "rownames", "row.names", "row_names", "unnamed: 0"}
MOST_CATEGORIES = 50
FEWEST_ROWS = 10

# For each column in use, its categories, or None for numbers. The first category has no input of its own.
Encoding = dict[str, list[str] | None]


@dataclass(frozen=True)
class Design:
    x: Floats
    target: pd.Series  # numbers, or text
    encoding: Encoding
    rows_left_out: int = 0
    columns_left_out: dict[str, str] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)  # of a text target's values, as first written
    decimal_comma: bool = False  # in the columns that are used

    @property
    def inputs(self) -> list[str]:
        return [
            name if level is None else f"{name}={level}"
            for name, levels in self.encoding.items()
            for level in ([None] if levels is None else levels[1:])
        ]

    def remarks(self) -> list[str]:
        rows = [f"{self.rows_left_out} row(s) with a missing value left out"] if self.rows_left_out else []
        return rows + [f"column '{name}' left out: {why}" for name, why in self.columns_left_out.items()]


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def find_column(source: str, cells: pd.DataFrame, name: str) -> pd.Series:
    names = [str(column) for column in cells.columns]
    found = [k for k, own in enumerate(names) if own == name] or [
        k for k, own in enumerate(names) if fold(own) == fold(name)
    ]
    if not found:
        hint = suggest(name, names)
        listing = f" The columns are: {', '.join(names)}." if hint.startswith("Did") else ""
        raise InputError(f"{source}: has no column '{name}'. {hint}{listing}")
    if len(found) > 1:
        raise InputError(f"{source}: has {len(found)} columns named '{name}'; rename all but one")
    return cells.iloc[:, found[0]]


def build_design(source: str, cells: pd.DataFrame, target: str, features: Sequence[str] | None = None) -> Design:
    """Without `features`, every column is used but the target, row labels and constants."""
    outcome = find_column(source, cells, target)
    left_out: dict[str, str] = {}
    if features is None:
        others = (cells.iloc[:, k] for k, name in enumerate(cells.columns) if name != outcome.name)
        reasons = [(str(column.name), _why_unusable(column)) for column in others]
        left_out = {name: why for name, why in reasons if why}
        features = [name for name, why in reasons if not why]
    columns = [find_column(source, cells, name) for name in features]
    names = [column.name for column in (outcome, *columns)]
    for name in set(names):
        if names.count(name) > 1:
            raise InputError(f"{source}: column '{name}' is named twice among the target and the features")

    used = [outcome, *columns]
    numeric = [holds_numbers(column) for column in used]
    values = _values(source, used, numeric, shows_decimal_comma(cells))
    complete = values.dropna()
    if len(complete) < FEWEST_ROWS:
        worst = values.isna().sum()
        cause = f"; column '{worst.idxmax()}' lacks {worst.max()} values" if worst.max() else ""
        raise InputError(f"{source}: has {len(complete)} complete row(s), and at least {FEWEST_ROWS} are needed{cause}")
    if complete.iloc[:, 0].nunique() == 1:
        raise InputError(
            f"{source}: the target '{outcome.name}' is the same in every row, so there is nothing to learn"
        )

    encoding: Encoding = {}
    for name, column in complete.iloc[:, 1:].items():
        if column.nunique() == 1:
            left_out[str(name)] = "constant"
        elif column.dtype == float:
            encoding[str(name)] = None
        elif column.nunique() > MOST_CATEGORIES:
            raise InputError(
                f"{source}: column '{name}' has {column.nunique()} categories; the limit is {MOST_CATEGORIES}"
            )
        else:
            encoding[str(name)] = sorted(column.unique())
    if not encoding:
        raise InputError(f"{source}: has no column to learn '{outcome.name}' from")
    spellings = {} if complete.iloc[:, 0].dtype == float else {fold(cell): cell for cell in outcome.unique()[::-1]}
    x, incomplete = _encode(complete, encoding), len(cells) - len(complete)
    decimal_comma = any(map(shows_decimal_comma, compress(used, numeric)))
    return Design(x, complete.iloc[:, 0], encoding, incomplete, left_out, spellings, decimal_comma)


def encode_like(source: str, cells: pd.DataFrame, encoding: Encoding, decimal_comma: bool) -> tuple[Floats, Booleans]:
    """Another table's complete rows in a known encoding, and which rows those are.

    `decimal_comma` is the first table's. This one may be too short to show whether its 1.500 is thousands.
    """
    columns = [find_column(source, cells, name).rename(name) for name in encoding]
    numeric = [levels is None for levels in encoding.values()]
    values = _values(source, columns, numeric, decimal_comma or shows_decimal_comma(cells))
    for name, levels in encoding.items():
        new = values[name].dropna()
        if levels and len(new := new[~new.isin(levels)]):
            raise InputError(
                f"{source}, line {new.index[0]}, column '{name}': '{new.iloc[0]}' is none of {', '.join(levels)}"
            )
    return _encode(values.dropna(), encoding), values.notna().all(axis=1).to_numpy()


def rows_equal_to(target: pd.Series, value: str) -> Booleans:
    """Where a target column holds the number or the text `value`."""
    return (target == (pd.to_numeric(value, errors="coerce") if target.dtype == float else fold(value))).to_numpy()


def _why_unusable(column: pd.Series) -> str | None:
    present = without_missing(column)
    distinct = present.nunique()
    if distinct <= 1:
        return "empty" if not distinct else "constant" if len(present) == len(column) else "constant where not missing"
    if fold(str(column.name)) in ROW_LABELS and 2 * distinct > len(present):
        return "row labels"
    if not holds_numbers(column) and (distinct > MOST_CATEGORIES or 2 * distinct > len(present)):
        return f"text with {distinct} different values"
    return None


def _values(source: str, columns: list[pd.Series], numeric: list[bool], commas_elsewhere: bool) -> pd.DataFrame:
    numbers = parse_numbers(source, compress(columns, numeric), commas_elsewhere)
    values = {
        column.name: numbers[str(column.name)] if chosen else without_missing(column).map(fold)
        for column, chosen in zip(columns, numeric, strict=True)
    }
    return pd.DataFrame(values, columns[0].index)


def _encode(values: pd.DataFrame, encoding: Encoding) -> Floats:
    return np.column_stack(
        [
            values[name].to_numpy(float) if levels is None else values[name].to_numpy(object)[:, None] == levels[1:]
            for name, levels in encoding.items()
        ]
    ).astype(float)

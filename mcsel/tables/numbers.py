"""Text cells as numbers, in whichever spelling a table uses."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from mcsel.errors import InputError

MISSING = {"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>"}
# Among numbers these are missing too; among words they may be a category.
DASHES = {".", "-", "–", "—"}
_GROUPING = " '’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
# What a reader would take for a quantity, with or without a sign, a currency or a unit.
QUANTITY = re.compile(r"([a-z]{1,2}\$|[a-z]{3} )?[-+−(<>~'$€£¥₹\s]*([.,]?\d|inf(inity)?$)", re.IGNORECASE)


def _spelling(decimal: str, other: str) -> re.Pattern[str]:
    whole = rf"(\d*|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+)"
    return re.compile(rf"[-+−]?(?=[{decimal}]?\d){whole}([{decimal}]\d*)?([eE][-+−]?\d+)?", re.ASCII)


SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_ONLY_DECIMAL_COMMA = re.compile(r"[-+−]?[\d.]*\d,(\d\d?|\d{4,})|[-+−]?0,\d+")


def without_missing(column: pd.Series, marks: set[str] = MISSING) -> pd.Series:
    return column[~column.isin([cell for cell in column.unique() if cell.casefold() in marks])]


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column is meant as numbers. A fifth of its values is enough: the rest are then typing errors."""
    values = without_missing(column, MISSING | DASHES).unique()
    values = values[:: max(1, len(values) // 1000)]
    return 5 * sum(bool(QUANTITY.match(cell)) for cell in values) >= len(values) > 0


def shows_decimal_comma(table: pd.DataFrame | pd.Series) -> bool:
    return any(_ONLY_DECIMAL_COMMA.fullmatch(cell) for cell in table.head(1000).to_numpy().flat if "," in cell)


def parse_numbers(source: str, columns: Iterable[pd.Series], commas_elsewhere: bool) -> dict[str, pd.Series]:
    """Columns as numbers, without their missing cells. One decimal mark must serve them all."""
    present = {str(column.name): without_missing(column, MISSING | DASHES) for column in columns}
    mark = "."
    if any("," in "".join(cells) for cells in present.values()):
        mark = _decimal_mark(source, present)
    elif (doubtful := next(filter(None, map(_dotted_thousands, present.values())), None)) and (
        commas_elsewhere or any(map(_runs_into_thousands, present.values()))
    ):
        raise InputError(f"{source}, {doubtful} may hold a decimal point or thousands; write thousands with no mark")
    return {name: _parse(source, cells, mark) for name, cells in present.items()}


def _runs_into_thousands(cells: pd.Series) -> bool:
    """Whether a column holds both 990 and 1.010, and no other kind of decimal."""
    return bool(_dotted_thousands(cells)) and any(re.fullmatch(r"\d{3}", cell) for cell in cells.head(1000))


def _dotted_thousands(cells: pd.Series) -> str | None:
    """The place of a cell such as 1.500, if every point in the column could be a thousands mark."""
    dotted = cells.head(1000)[["." in cell for cell in cells.head(1000)]]
    if len(dotted) and all(SPELLINGS[","].fullmatch(cell) for cell in dotted):
        return f"line {dotted.index[0]}, column '{cells.name}': '{dotted.iloc[0]}'"
    return None


def _decimal_mark(source: str, present: dict[str, pd.Series]) -> str:
    evidence: dict[str, str] = {}
    doubtful = ""
    for name, cells in present.items():
        for line, cell in cells.drop_duplicates().items():
            marks = [mark for mark, spelling in SPELLINGS.items() if spelling.fullmatch(cell)]
            place = f"line {line}, column '{name}': '{cell}'"
            if len(marks) == 1:
                evidence.setdefault(marks[0], place)
            elif marks and "," in cell:
                doubtful = doubtful or place
    if len(evidence) == 2:
        raise InputError(f"{source}, {evidence[',']} has a decimal comma, but {evidence['.']} a point; use one")
    if not evidence and doubtful:
        raise InputError(f"{source}, {doubtful} may hold a decimal comma or thousands; write it without the comma")
    return next(iter(evidence), ".")


def _parse(source: str, cells: pd.Series, mark: str) -> pd.Series:
    joined = "\n".join(cells)
    if mark == "," or re.search(r"[^-+.\deE\n]", joined, re.ASCII):
        _refuse(source, cells[[not SPELLINGS[mark].fullmatch(cell) for cell in cells]])
        plain = dict.fromkeys(_GROUPING + ".,", "") | {mark: ".", "−": "-"}
        joined = joined.translate(str.maketrans(plain))
    try:
        values = np.array(joined.split("\n") if len(cells) else [], float).reshape(len(cells))
    except ValueError:
        _refuse(source, cells[[not SPELLINGS[mark].fullmatch(cell) for cell in cells]])
        raise
    _refuse(source, cells[~np.isfinite(values)])
    return pd.Series(values, cells.index)


def _refuse(source: str, wrong: pd.Series) -> None:
    if len(wrong):
        raise InputError(
            f"{source}, line {wrong.index[0]}, column '{wrong.name}': {wrong.iloc[0][:60]!r} is not a finite number. "
            "Correct it, or leave the column out by naming the features"
        )

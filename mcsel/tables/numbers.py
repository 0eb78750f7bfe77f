"""Cells as numbers, in whichever spelling a table uses. Numbers that a file stores as such are never guessed at."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from mcsel.base.errors import InputError
from mcsel.tables.missing import AMONG_NUMBERS, without

_SAY_WHICH = "give the decimal mark as `decimal`: '.' or ','"
_GROUPING = " '’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
# What a reader would take for a quantity, with or without a sign, a currency or a unit.
QUANTITY = re.compile(r"([a-z]{1,2}\$|[a-z]{3} )?[-+−(<>~'$€£¥₹\s]*([.,]?\d|inf(inity)?$)", re.IGNORECASE)


def _spelling(decimal: str, other: str) -> re.Pattern[str]:
    whole = rf"(\d*|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+)"
    return re.compile(rf"[-+−]?(?=[{decimal}]?\d){whole}([{decimal}]\d*)?([eE][-+−]?\d+)?", re.ASCII)


SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_ONLY_DECIMAL_COMMA = re.compile(r"[-+−]?[\d.]*\d,(\d\d?|\d{4,})|[-+−]?0,\d+")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = [
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2024-01-31
    r"\d\d?[-/.] ?\d\d?[-/.] ?(\d\d){1,2}",  # 31.01.2024, 1/31/24
    r"\d{4}[-/]\d\d|\d\d?[-/](19|20)\d\d|\d{4}[- ]?[QW]\d\d?",  # a month, a quarter or a week
    r"\d\d?\.?[-/ ][^\W\d]{3,9}\.?[-/ ]\d{4}",  # 31. Januar 2024, in any language
    rf"\d\d?(st|nd|rd|th)?[-/ ]?{_MONTH}[-/, ]*\d{{0,4}}",  # 31-Jan-24
    rf"([a-z]{{3}},? )?{_MONTH} \d+(st|nd|rd|th)?(,? \d{{4}})?",  # Jan 31, 2024
]
_TIME = r"\d\d?:\d\d[\d:.]* ?([ap]m)? ?(Z|UTC|GMT)? ?([-+][\d:]+)?"
_DATE = re.compile(rf"({'|'.join(_DAYS)})(,?[ T]{_TIME})?|{_TIME}", re.IGNORECASE)


def _sample(column: pd.Series) -> list[str]:
    values = without(column, AMONG_NUMBERS).unique()
    return [str(cell) for cell in values[:: max(1, len(values) // 1000)]]


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column is meant as numbers. A fifth of its values is enough: the rest are then typing errors."""
    values = _sample(column)
    return 5 * sum(bool(QUANTITY.match(cell)) for cell in values) >= len(values) > 0


def holds_dates(column: pd.Series) -> bool:
    """Whether most of the column is dates or times of day."""
    values = _sample(column.head(1000))
    return 2 * sum(bool(_DATE.fullmatch(cell)) for cell in values) > len(values)


def shows_decimal_comma(table: pd.DataFrame | pd.Series) -> bool:
    cells = table.head(1000).to_numpy().flat
    return any(_ONLY_DECIMAL_COMMA.fullmatch(cell) for cell in cells if isinstance(cell, str) and "," in cell)


def parse_numbers(
    source: str, columns: Iterable[pd.Series], decimal: str | None, commas_elsewhere: bool
) -> dict[str, pd.Series]:
    """Columns as numbers, without their missing cells. One decimal mark must serve all that are written as text."""
    present = {str(column.name): without(column, AMONG_NUMBERS) for column in columns}
    written = {name: _written(cells) for name, cells in present.items()}
    mark = decimal or _guess_mark(source, written, commas_elsewhere)
    numbers = {}
    for name, cells in present.items():
        numbers[name] = _parse(source, written[name], mark)
        if len(written[name]) < len(cells):
            stored = cells.drop(written[name].index).astype(float)
            numbers[name] = pd.concat([numbers[name], stored]).reindex(cells.index)
        _refuse(source, cells[~np.isfinite(numbers[name])], mark)
    return numbers


def _written(cells: pd.Series) -> pd.Series:
    """The cells that are text."""
    return cells if pd.api.types.infer_dtype(cells) == "string" else cells[[isinstance(cell, str) for cell in cells]]


def _guess_mark(source: str, written: dict[str, pd.Series], commas_elsewhere: bool) -> str:
    if any("," in "".join(cells.tolist()) for cells in written.values()):
        return _decimal_mark(source, written)
    doubtful = next(filter(None, map(_dotted_thousands, written.values())), None)
    if doubtful and (commas_elsewhere or any(map(_runs_into_thousands, written.values()))):
        raise InputError(f"{source}, {doubtful} may hold a decimal point or thousands; {_SAY_WHICH}")
    return "."


def _runs_into_thousands(cells: pd.Series) -> bool:
    """Whether a column holds both 990 and 1.010, and no other kind of decimal."""
    return bool(_dotted_thousands(cells)) and any(re.fullmatch(r"\d{3}", cell) for cell in cells.head(1000))


def _dotted_thousands(cells: pd.Series) -> str | None:
    """The place of a cell such as 1.500, if every point in the column could be a thousands mark."""
    dotted = cells.head(1000)[["." in cell for cell in cells.head(1000)]]
    if len(dotted) and all(SPELLINGS[","].fullmatch(cell) for cell in dotted):
        return f"line {dotted.index[0]}, column '{cells.name}': '{dotted.iloc[0]}'"
    return None


def _decimal_mark(source: str, written: dict[str, pd.Series]) -> str:
    evidence: dict[str, str] = {}
    doubtful = ""
    for name, cells in written.items():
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
        raise InputError(f"{source}, {doubtful} may hold a decimal comma or thousands; {_SAY_WHICH}")
    return next(iter(evidence), ".")


def _parse(source: str, cells: pd.Series, mark: str) -> pd.Series:
    joined = "\n".join(cells.tolist())
    if mark == "," or re.search(r"[^-+.\deE\n]", joined, re.ASCII):
        _refuse(source, cells[[not SPELLINGS[mark].fullmatch(cell) for cell in cells]], mark)
        plain = dict.fromkeys(_GROUPING + ".,", "") | {mark: ".", "−": "-"}
        joined = joined.translate(str.maketrans(plain))
    try:
        values = np.array(joined.split("\n") if len(cells) else [], float).reshape(len(cells))
    except ValueError:
        _refuse(source, cells[[not SPELLINGS[mark].fullmatch(cell) for cell in cells]], mark)
        raise
    return pd.Series(values, cells.index)


def _refuse(source: str, wrong: pd.Series, mark: str) -> None:
    if len(wrong):
        raise InputError(
            f"{source}, line {wrong.index[0]}, column '{wrong.name}': {str(wrong.iloc[0])[:60]!r} is not a finite "
            f"number{' with a decimal comma' if mark == ',' else ''}. "
            "Correct it, or leave the column out by naming the features"
        )

"""A text file cut into rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from bs4 import UnicodeDammit

from mcsel.base.errors import InputError
from mcsel.tables.dialect import Dialect
from mcsel.tables.header import LOOK_AHEAD, NUMBER_LIKE, find_header, looks_like_header, usual_width

# In the order that breaks ties; a space stands for any run of blanks.
SEPARATORS = "\t;,| "

Row = tuple[int, list[Any]]  # the line on which it starts, and its cells


class _OpenQuote(csv.Error):
    def __init__(self, line: int) -> None:
        super().__init__(f"line {line}: a quote opens here and swallows the next rows; close it")


class _Fit(NamedTuple):
    """How well a separator cuts the first rows. The greatest is the best."""

    convincing: bool = False
    headed: bool = False
    share_of_numbers: float = 0.0


def text_rows(path: Path, dialect: Dialect) -> list[Row]:
    data = path.read_bytes()
    if dialect.encoding:
        text = data.decode(dialect.encoding).removeprefix("\N{BYTE ORDER MARK}")
    else:
        text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    start = text[: 2**20]
    if "\0" in start[:4096]:
        raise InputError(f"{path}: is not a text file, or needs its `encoding` named, such as utf-16-le")
    return list(_split(text, dialect.separator or _separator(start)))


def _separator(text: str) -> str:
    fits = {separator: _fit(text, separator) for separator in SEPARATORS}
    best = max(fits, key=lambda separator: fits[separator])
    one_name = not set(text.lstrip().partition("\n")[0]) & set(SEPARATORS[:-1])
    # With no header that splits, there is one column, and a comma in it is a decimal mark.
    return "\t" if one_name and not (fits[best].convincing or fits[best].headed) else best


def _fit(text: str, separator: str) -> _Fit:
    rows: list[list[str]] = []
    # A faulty quote is reported once the separator is known.
    with suppress(csv.Error):
        rows.extend(cells for _, cells in islice(_split(text, separator), LOOK_AHEAD))
    width = usual_width(rows)
    if width < 2:
        return _Fit()
    even = [cell for cells in rows if len(cells) == width for cell in cells]
    numbers = sum(bool(NUMBER_LIKE.fullmatch(cell)) and not cell.endswith(",") for cell in even)
    # A decimal comma cuts numbers evenly too, but never the header.
    headed = any(looks_like_header(cells) for cells in rows[:20] if len(cells) in (width - 1, width))
    share = numbers / (len(rows) * width)
    if separator == " ":
        # Spaces also stand inside cells, as in `House 7`, so they never convince. Words of uneven count are one column.
        return _Fit(False, headed and (numbers > 0 or all(len(cells) == width for cells in rows)), share)
    # Text with no numbers, under a shorter first row, is no table under a title.
    return _Fit((numbers > 0 or len(rows[0]) == width) and _convinces(rows, width), headed, share)


def _convinces(rows: list[list[str]], width: int) -> bool:
    """Whether the rows have a header, with no sign that blanks separate columns as well."""
    found = find_header(rows, width)
    if found is None:
        return False
    header_at, names = found
    # With blanks and tabs mixed, the true header is cut finer than the rows, or `x y` stands over `1 2`.
    too_wide = any(any(cells[width:]) for cells in rows[:header_at])
    pairs = ((name.split(), cell.split()) for name, cell in zip(names, rows[-1], strict=False))
    uncut = any(len(words) == len(parts) > 1 and all(map(NUMBER_LIKE.fullmatch, parts)) for words, parts in pairs)
    return not too_wide and not (uncut and len(" ".join(names).split()) == len(" ".join(rows[-1]).split()))


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(text: str, separator: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader, lines_read = _reader(lines, separator), 0
    try:
        for fields in reader:
            if reader.line_num > lines_read + 1 and _swallows_rows(lines[lines_read : reader.line_num], separator):
                raise _OpenQuote(lines_read + 1)
            cells = [field.strip() for field in fields]
            if any(cells):
                yield lines_read + 1, cells
            lines_read = reader.line_num
    except csv.Error as error:
        # In a long file, an open quote ends at the reader's limit on the length of a cell.
        raise _OpenQuote(lines_read + 1) if reader.line_num > lines_read + 1 else error from None


def _swallows_rows(lines: list[str], separator: str) -> bool:
    """Whether a row spans these lines because of a stray quote, and not because a cell holds a line break."""
    unpadded = lines if separator == " " else [re.sub('" +', '"', line) for line in lines]
    try:
        list(_reader(unpadded, separator, strict=True))
    except csv.Error:
        return True
    # Two stray quotes close each other. Then the lines have equally many fields, and a column of numbers runs through.
    rows = [[cell.strip(' "\n') for cell in line.split(separator)] for line in lines if line.strip()]
    even = len(set(map(len, rows))) == 1
    return even and any(all(map(NUMBER_LIKE.fullmatch, column)) for column in zip(*rows, strict=True))

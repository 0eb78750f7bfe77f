"""A file's cells as text, under their header, indexed by the line they stand on."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import charset_normalizer
import pandas as pd

from mcsel.errors import InputError

MOST_BYTES = 2**29
MOST_COLUMNS = 2_000
# In the order that breaks ties; a space stands for any run of blanks.
SEPARATORS = "\t;,| "
LOOK_AHEAD = 200
NUMBER_LIKE = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")

Row = tuple[int, list[str]]


def read_cells(path: Path) -> pd.DataFrame:
    try:
        _check_size(path, path.stat().st_size)
        match path.suffix.lower():
            case ".parquet" | ".pq":
                frame = pd.read_parquet(path)
                frame = frame.reset_index(drop=not any(frame.index.names))
                return _as_text(frame).rename(columns=str).set_axis(range(1, len(frame) + 1))
            case ".xlsx" | ".xlsm":
                return _under_header(path, _sheet_rows(path))
            case ".xls" | ".ods":
                raise InputError(f"{path}: save it as .xlsx or .csv first")
        return _under_header(path, _text_rows(path))
    except InputError:
        raise
    except ImportError:
        raise InputError(f"{path}: reading this format needs mcsel's `tables` extra, or save it as .csv") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (ValueError, KeyError, SyntaxError, BadZipFile, csv.Error) as error:
        raise InputError(f"{path}: cannot be read as a table ({error})") from None


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path}: holds {size / 2**20:,.0f} MiB, and the limit is {MOST_BYTES // 2**20} MiB")


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).where(frame.notna(), "").map(lambda cell: str(cell).strip())


def _sheet_rows(path: Path) -> list[Row]:
    with ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, keep_default_na=False)
    filled = {name: sheet for name, sheet in sheets.items() if sheet.shape[0] > 2 and sheet.shape[1] > 1}
    filled = filled or dict(list(sheets.items())[:1])
    if len(filled) > 1:
        raise InputError(f"{path}: has tables on several sheets ({', '.join(filled)}); save the one you mean alone")
    rows = (cells for sheet in filled.values() for cells in _as_text(sheet).to_numpy().tolist())
    return [(line, cells) for line, cells in enumerate(rows, 1) if any(cells)]


def _text_rows(path: Path) -> list[Row]:
    decoded = charset_normalizer.from_path(path).best()
    if decoded is None:
        raise InputError(f"{path}: is not a text file")
    text = str(decoded)
    fits = {separator: _fit(text[: 2**20], separator) for separator in SEPARATORS}
    separator = max(fits, key=lambda own: fits[own])
    # With no header that splits, there is one column, and a comma in it is a decimal mark.
    separator = separator if fits[separator][0] or not _is_one_name(text) else "\t"
    rows = list(_split(text, separator))
    width = _usual_width([cells for _, cells in rows[:LOOK_AHEAD]])
    for line, cells in rows:
        for cell in cells if "\n" in "".join(cells) else ():
            if "\n" in cell and cell.count(separator) >= max(1, width - 1):
                first = line - sum(own.count("\n") for own in cells)
                raise InputError(f"{path}, line {first}: a quote opens here and swallows the next rows; close it")
    return rows


def _is_one_name(text: str) -> bool:
    return not set(text[:4096].lstrip().partition("\n")[0]) & set(SEPARATORS[:-1])


def _split(text: str, separator: str) -> Iterator[Row]:
    lines = io.StringIO(text.replace("\t", " ") if separator == " " else text, newline=None)
    reader = csv.reader(
        map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )
    for fields in reader:
        cells = [field.strip() for field in fields]
        if any(cells):
            yield reader.line_num, cells


def _fit(text: str, separator: str) -> tuple[bool, float]:
    """Whether a separator cuts the first rows evenly, and what share of the cells it leaves as numbers."""
    try:
        rows = [cells for _, cells in islice(_split(text, separator), LOOK_AHEAD)]
    except csv.Error:
        return False, 0.0
    width = _usual_width(rows)
    even = [cells for cells in rows if len(cells) == width]
    if width < 2:
        return False, 0.0
    numbers = sum(bool(NUMBER_LIKE.fullmatch(cell)) for cells in even for cell in cells)
    # A decimal comma cuts numbers evenly too, but never the header.
    headed = any(_is_header(cells) for cells in rows[:20] if len(cells) in (width - 1, width))
    return headed, numbers / (len(rows) * width)


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def _is_header(cells: list[str]) -> bool:
    named = [cell for cell in cells if cell]
    return len(named) > 1 and sum(not NUMBER_LIKE.fullmatch(cell) for cell in named) * 2 > len(named)


def _under_header(path: Path, rows: list[Row]) -> pd.DataFrame:
    if len(rows) < 2:
        raise InputError(f"{path}: holds no table; it needs a header and rows under it")
    top = [cells for _, cells in rows[:LOOK_AHEAD]]
    width = _usual_width(top)
    if width > MOST_COLUMNS:
        raise InputError(f"{path}: has {width:,} columns, and the limit is {MOST_COLUMNS:,}")
    at, header = _find_header(path, top, width)
    body = rows[at + 1 :]
    for line, cells in body:
        if len(cells) != width:
            if len(cells) < width or any(cells[width:]):
                raise InputError(f"{path}, line {line}: has {len(cells)} fields, where the other rows have {width}")
            del cells[width:]
    frame = pd.DataFrame([cells for _, cells in body], [line for line, _ in body], header, dtype=object)
    return frame.loc[:, [bool(name) or frame.iloc[:, k].ne("").any() for k, name in enumerate(header)]]


def _find_header(path: Path, top: list[list[str]], width: int) -> tuple[int, list[str]]:
    """The first row that names every column in use; titles above it name fewer. Row labels may go unnamed."""
    full = [cells for cells in top if len(cells) == width]
    used = [k for k in range(width) if any(cells[k] for cells in full[len(full) // 2 :])]
    for at, cells in enumerate(top[:-1]):
        short = len(cells) == width - 1 and len(top[at + 1]) == width and not _is_header(top[at + 1])
        names = ["", *cells] if short and _counts_rows(top[at + 1 :]) else [*cells, *[""] * (width - len(cells))]
        if all(names[k] for k in used[1:] or used) and not any(names[width:]):
            if any(not NUMBER_LIKE.fullmatch(name) for name in names if name) and not _is_data(names, top[at + 1 :]):
                return at, names[:width]
            break
    raise InputError(
        f"{path}: no header names all its {width} columns. Put the names in one row above the data; "
        "if commas both separate fields and mark decimals, save it with semicolons"
    )


def _counts_rows(rows: list[list[str]]) -> bool:
    """Whether the rows start with the labels that R writes under no name: distinct texts, or 1, 2, 3 and so on."""
    labels = [cells[0] for cells in rows]
    texts = len(set(labels)) == len(labels) and not any(map(NUMBER_LIKE.fullmatch, labels))
    return any(cells[-1] for cells in rows) and (
        texts or any(labels == [str(k + first) for k in range(len(rows))] for first in (0, 1))
    )


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has numbers wherever the next one does."""
    numbers = [bool(NUMBER_LIKE.fullmatch(cell)) for cell in cells]
    pairs = zip(numbers, below[0], strict=False)
    return any(numbers) and all(own for own, under in pairs if NUMBER_LIKE.fullmatch(under))

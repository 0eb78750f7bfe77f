"""A file's cells under their header, indexed by the line they stand on."""

import csv
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import pandas as pd

from mcsel.base.errors import InputError
from mcsel.tables.delimited import Row, text_rows
from mcsel.tables.dialect import DecimalMark, Dialect
from mcsel.tables.header import LOOK_AHEAD, find_header, usual_width

MOST_BYTES = 2**29
MOST_COLUMNS = 5_000


class Cells(NamedTuple):
    """Each cell is text, or a number if the file stores it as one. An empty cell is the empty text."""

    frame: pd.DataFrame
    decimal: DecimalMark | None = None  # of the numbers written as text, if the user gave it
    missing_is_known: bool = False  # whether the file or the user has said what is missing, so that `NA` is a word


def read_cells(path: Path, dialect: Dialect | None = None) -> Cells:
    dialect, is_parquet = dialect or Dialect(), path.suffix.lower() in (".parquet", ".pq")
    try:
        _check_size(path, path.stat().st_size)
        frame = _parquet(path) if is_parquet else _under_header(path, _rows(path, dialect))
    except InputError:
        raise
    except ImportError:
        raise InputError(f"{path}: reading this format needs mcsel's `tables` extra, or save it as .csv") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except UnicodeError as error:
        raise InputError(f"{path}: is not in the encoding {dialect.encoding} ({error})") from None
    except csv.Error as error:
        raise InputError(f"{path}, {error}") from None
    except (ValueError, KeyError, SyntaxError, BadZipFile) as error:
        raise InputError(f"{path}: cannot be read as a table ({error})") from None
    if dialect.missing:
        as_numbers = pd.to_numeric(pd.Series(dialect.missing), errors="coerce").dropna()
        frame = frame.mask(frame.isin([*dialect.missing, *as_numbers]), "")
    return Cells(frame, dialect.decimal, is_parquet or bool(dialect.missing))


def typed_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame's numbers as they are, and all else as text."""

    def cell(value: Any) -> Any:
        return value if isinstance(value, Real | Decimal) and not isinstance(value, bool) else str(value).strip()

    cells = frame.astype(object).where(frame.notna(), "").to_numpy(copy=True)
    for k, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iuf":
            cells[:, k] = [cell(value) for value in cells[:, k]]
    return pd.DataFrame(cells, range(1, len(frame) + 1), frame.columns.map(str), dtype=object)


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path}: holds {size / 2**20:,.0f} MiB, and the limit is {MOST_BYTES // 2**20} MiB")


def _parquet(path: Path) -> pd.DataFrame:
    frame = pd.read_parquet(path)
    return typed_cells(frame.reset_index(drop=not any(frame.index.names)))


def _rows(path: Path, dialect: Dialect) -> list[Row]:
    if path.suffix.lower() in (".xls", ".ods"):
        raise InputError(f"{path}: save it as .xlsx or .csv first")
    return _sheet_rows(path) if path.suffix.lower() in (".xlsx", ".xlsm") else text_rows(path, dialect)


def _sheet_rows(path: Path) -> list[Row]:
    with ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    with pd.ExcelFile(path, engine="openpyxl") as workbook:
        visible = [sheet.title for sheet in workbook.book.worksheets if sheet.sheet_state == "visible"]
        sheets = pd.read_excel(workbook, visible, header=None, dtype=object, keep_default_na=False)
    filled = [name for name, sheet in sheets.items() if sheet.shape[0] > 2 and sheet.shape[1] > 1]
    if len(filled) > 1:
        raise InputError(f"{path}: has tables on several sheets ({', '.join(filled)}); hide all but the one you mean")
    chosen = filled or [name for name, sheet in sheets.items() if len(sheet) > 1][:1]
    rows = (cells for name in chosen for cells in typed_cells(sheets[name]).to_numpy().tolist())
    return [(line, cells) for line, cells in enumerate(rows, 1) if any(cell != "" for cell in cells)]


def _under_header(path: Path, rows: list[Row]) -> pd.DataFrame:
    if len(rows) < 2:
        raise InputError(f"{path}: holds no table; it needs a header and rows under it")
    top = [list(map(str, cells)) for _, cells in rows[:LOOK_AHEAD]]
    width = usual_width(top)
    if width > MOST_COLUMNS:
        raise InputError(f"{path}: has {width:,} columns, and the limit is {MOST_COLUMNS:,}")
    if (found := find_header(top, width)) is None:
        raise InputError(
            f"{path}: no header names all its {width} columns. Put the names in one row above the data, or give the "
            "`separator`; if commas both separate fields and mark decimals, save it with semicolons"
        )
    header_at, header = found
    body = rows[header_at + 1 :]
    for line, cells in body:
        if len(cells) != width:
            if len(cells) < width or any(cells[width:]):
                raise InputError(f"{path}, line {line}: has {len(cells)} fields, where the other rows have {width}")
            del cells[width:]
    frame = pd.DataFrame([cells for _, cells in body], [line for line, _ in body], header, dtype=object)
    return frame.loc[:, [bool(name) or frame.iloc[:, k].ne("").any() for k, name in enumerate(header)]]

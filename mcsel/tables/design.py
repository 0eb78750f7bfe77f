"""From a table's cells to inputs and a target: columns found by name, and categories encoded."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcsel.base.arrays import Booleans, Floats
from mcsel.base.errors import InputError, suggest
from mcsel.tables.cells import Cells
from mcsel.tables.missing import BLANKS, WORDS, marks_in, missing_words, without
from mcsel.tables.numbers import holds_dates, holds_numbers, parse_numbers, shows_decimal_comma

ROW_LABELS = {"", "id", "index", "name", "names", "row", "rowname", "rownames", "row.names", "row_names", "unnamed: 0"}
# Names such as house_no, PatientID and "serial number".
NUMBERING = re.compile(r"(?i:(^|[\W_])(id|no|nr|num|number)\.?$)|[a-z](Id|ID|No|Nr|Number)$|#$")
RUNNING_NUMBER = "a running number; name it among the features to use it"
# Whole numbers that leave none out count the rows, if there are this many, and they are no measure such as time.
FEWEST_COUNTED, YEARS = 20, range(1500, 2200)
MEASURE = re.compile(
    r"(?i)(^|[\W_])(x|t|time|trend|second|minute|hour|day|week|month|quarter|year|period|age)s?($|[\W_])"
)
MOST_CATEGORIES = 50
FEWEST_ROWS = 10
_MARKS = BLANKS | WORDS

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
    notes: list[str] = field(default_factory=list)  # on how doubtful cells were read
    groups: np.ndarray | None = None  # each row's label in the column that groups them

    @property
    def inputs(self) -> list[str]:
        names = []
        for name, levels in self.encoding.items():
            names += [name] if levels is None else [f"{name}={level}" for level in levels[1:]]
        return names

    @property
    def positions(self) -> dict[str, range]:
        """For each column in use, where its inputs lie in x."""
        widths = [1 if levels is None else len(levels) - 1 for levels in self.encoding.values()]
        ends = zip(self.encoding, np.cumsum(widths), widths, strict=True)
        return {name: range(end - width, end) for name, end, width in ends}

    def remarks(self) -> list[str]:
        rows = [f"{self.rows_left_out} row(s) with a missing value left out"] if self.rows_left_out else []
        return rows + [f"column '{name}' left out: {why}" for name, why in self.columns_left_out.items()] + self.notes


class _Column(NamedTuple):
    cells: pd.Series
    numeric: bool
    missing: set[str]  # the marks that mean so, if it is text


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def find_column(source: str, frame: pd.DataFrame, name: str) -> int:
    names = [str(column) for column in frame.columns]
    exact = [k for k, written in enumerate(names) if written == name]
    found = exact or [k for k, written in enumerate(names) if fold(written) == fold(name)]
    if not found:
        hint = suggest(name, names)
        listing = f" The columns are: {', '.join(names)}." if hint.startswith("Did") else ""
        raise InputError(f"{source}: has no column '{name}'. {hint}{listing}")
    if len(found) > 1:
        raise InputError(f"{source}: has {len(found)} columns named '{name}'; rename all but one")
    return found[0]


def build_design(
    source: str,
    cells: Cells,
    target: str,
    features: Sequence[str] | None = None,
    *,
    group: str | None = None,
    keep_gaps: bool = False,
) -> Design:
    """Without `features`, every column is used but the target, the group, row labels, dates and constants.

    With `keep_gaps`, a missing input is NaN, and only a row with no target is left out.
    """
    frame = cells.frame
    target_at = find_column(source, frame, target)
    columns, outcome = _columns(cells, target_at), frame.iloc[:, target_at]
    grouping = None if group is None else columns[find_column(source, frame, group)]
    if grouping is columns[target_at]:
        raise InputError(f"{source}: column '{outcome.name}' is named both as the target and as the group")
    left_out: dict[str, str] = {}
    if features is None:
        others = (column for column in columns if column.cells.name != outcome.name and column is not grouping)
        reasons = [(str(column.cells.name), _why_unusable(column)) for column in others]
        features = [name for name, why in reasons if not why]
        # With nothing else to learn from, a running number is meant as an input, such as time.
        features = features or [name for name, why in reasons if why == RUNNING_NUMBER]
        left_out = {name: why for name, why in reasons if why and name not in features}
    used = [columns[target_at], *(columns[find_column(source, frame, name)] for name in features)]
    names = [column.cells.name for column in used]
    for column in used:
        if names.count(name := column.cells.name) > 1:
            raise InputError(f"{source}: column '{name}' is named twice among the target and the features")
        if column.numeric and holds_dates(column.cells):
            raise InputError(f"{source}: column '{name}' holds dates or times; turn them into numbers to use it")

    values = _values(source, used, cells.decimal, shows_decimal_comma(frame))
    needed = values.iloc[:, :1] if keep_gaps else values
    complete = values[needed.notna().all(axis=1)]
    if len(complete) < FEWEST_ROWS:
        gaps = needed.isna().sum()
        cause = f"; column '{gaps.idxmax()}' lacks {gaps.max()} values" if gaps.max() else ""
        raise InputError(f"{source}: has {len(complete)} complete row(s), and at least {FEWEST_ROWS} are needed{cause}")
    if complete.iloc[:, 0].nunique() == 1:
        raise InputError(
            f"{source}: the target '{outcome.name}' is the same in every row, so there is nothing to learn"
        )

    encoding: Encoding = {}
    for name, entries in complete.iloc[:, 1:].items():
        if entries.nunique() <= 1:
            left_out[str(name)] = "constant"
        elif entries.dtype == float:
            encoding[str(name)] = None
        elif entries.nunique() > MOST_CATEGORIES:
            raise InputError(
                f"{source}: column '{name}' has {entries.nunique()} categories; the limit is {MOST_CATEGORIES}"
            )
        else:
            encoding[str(name)] = sorted(entries.dropna().unique())
    if not encoding:
        raise InputError(f"{source}: has no column to learn '{outcome.name}' from")
    spellings = {} if used[0].numeric else {fold(cell): cell for cell in map(str, outcome.unique()[::-1])}
    x, incomplete = _encode(complete, encoding), len(frame) - len(complete)
    shown = any(shows_decimal_comma(column.cells) for column in used if column.numeric)
    decimal_comma = cells.decimal == "," if cells.decimal else shown
    notes = [] if cells.missing_is_known else [note for column in used for note in _doubts(column)]
    labels = (
        None if grouping is None else _values(source, [grouping._replace(numeric=False, missing=BLANKS)], None, False)
    )
    groups = None if labels is None else labels.loc[complete.index].to_numpy(object)[:, 0]
    return Design(x, complete.iloc[:, 0], encoding, incomplete, left_out, spellings, decimal_comma, notes, groups)


def encode_like(source: str, cells: Cells, encoding: Encoding, decimal_comma: bool) -> tuple[Floats, pd.Series]:
    """Another table in a known encoding, with NaN for what cannot be used, and by line what that is.

    `decimal_comma` is the first table's. This one may be too short to show whether its 1.500 is thousands.
    """
    frame = cells.frame
    columns = [
        _Column(frame.iloc[:, find_column(source, frame, name)].rename(name), not levels, _MARKS - set(levels or ()))
        for name, levels in encoding.items()
    ]
    values = _values(source, columns, cells.decimal, decimal_comma or shows_decimal_comma(frame))
    faults = pd.Series("a missing value", frame.index, object).where(values.isna().any(axis=1))
    for column, (name, levels) in zip(columns, encoding.items(), strict=True):
        if levels:
            unseen = column.cells[values[name].notna() & ~values[name].isin(levels)]
            faults[unseen.index] = [f"the unseen category {str(cell)[:60]!r} in column '{name}'" for cell in unseen]
    return _encode(values, encoding), faults.dropna()


def rows_equal_to(target: pd.Series, value: str) -> Booleans:
    """Where a target column holds the number or the text `value`."""
    return (target == (pd.to_numeric(value, errors="coerce") if target.dtype == float else fold(value))).to_numpy()


def _columns(cells: Cells, target_at: int) -> list[_Column]:
    columns = [_Column(column, holds_numbers(column), _MARKS) for _, column in cells.frame.items()]
    numbers = [column.cells for column in columns if column.numeric]
    for k, column in enumerate(columns):
        if not column.numeric:
            words = set() if cells.missing_is_known else missing_words(column.cells, numbers, k == target_at)
            columns[k] = column._replace(missing=BLANKS | words)
    return columns


def _doubts(column: _Column) -> list[str]:
    """How each word such as `NA` was read among text, and how to have it read the other way."""
    notes = []
    for word in [] if column.numeric else marks_in(column.cells, WORDS):
        if word.casefold() in column.missing:
            reading = "missing; to keep it as a category, give `missing` as ''"
        else:
            reading = f"a category; to count it as missing, give `missing` as {word}"
        notes.append(f"'{word}' in column '{column.cells.name}' is read as {reading}")
    return notes


def _why_unusable(column: _Column) -> str | None:
    present = without(column.cells, column.missing)
    distinct = present.nunique()
    if distinct == 0:
        return "empty"
    if distinct == 1:
        return "constant" if len(present) == len(column.cells) else "constant where not missing"
    if fold(str(present.name)) in ROW_LABELS and 2 * distinct > len(present):
        return "row labels"
    if column.numeric or distinct > MOST_CATEGORIES or 2 * distinct > len(present):
        if holds_dates(present):
            return "dates or times"
        if column.numeric:
            return RUNNING_NUMBER if distinct == len(present) >= FEWEST_ROWS and _is_running_number(present) else None
        return f"text with {distinct} different values"
    return None


def _is_running_number(cells: pd.Series) -> bool:
    """For values that are all different: whole numbers that are named as labels, or that count the rows."""
    numbers = pd.to_numeric(cells, errors="coerce")
    if not (numbers % 1 == 0).all():
        return False
    name, are_years = str(cells.name).strip(), numbers.min() in YEARS and numbers.max() in YEARS
    if MEASURE.search(name) or (are_years and not NUMBERING.search(name)):
        return False
    is_dense = np.ptp(numbers) < 1.1 * len(numbers) and len(numbers) >= FEWEST_COUNTED
    return bool(NUMBERING.search(name) or (is_dense and (numbers.is_monotonic_increasing or numbers.min() in (0, 1))))


def _values(source: str, columns: list[_Column], decimal: str | None, commas_elsewhere: bool) -> pd.DataFrame:
    numbers = parse_numbers(source, (column.cells for column in columns if column.numeric), decimal, commas_elsewhere)
    values = {
        cells.name: numbers[str(cells.name)] if numeric else without(cells, missing).map(lambda cell: fold(str(cell)))
        for cells, numeric, missing in columns
    }
    return pd.DataFrame(values, columns[0].cells.index)


def _encode(values: pd.DataFrame, encoding: Encoding) -> Floats:
    columns = []
    for name, levels in encoding.items():
        if levels is None:
            columns.append(values[name].to_numpy(float))
        else:
            position = pd.Index(levels).get_indexer(values[name])[:, None]
            columns.append(np.where(position < 0, np.nan, position == np.arange(1, len(levels))))
    return np.column_stack(columns)

"""Which cells stand for a missing value."""

import re

import pandas as pd

BLANKS = {"", "?", "#n/a", "<na>"}
# Among numbers these are missing too; among text they may be a category.
WORDS = {"na", "n/a", "nan", "null"}
DASHES = {".", "-", "–", "—"}
AMONG_NUMBERS = BLANKS | WORDS | DASHES
# The share of a column that makes a word a category, where nothing else decides.
COMMON = 0.05
_CODE = re.compile(r"(?!TRUE$|FALSE$|YES$)[A-Z]{2,5}")


def marks_in(column: pd.Series, marks: set[str]) -> list[str]:
    """The column's spellings of these marks."""
    return [cell for cell in column.unique() if isinstance(cell, str) and cell.casefold() in marks]


def without(column: pd.Series, marks: set[str]) -> pd.Series:
    found = marks_in(column, marks)
    return column[~column.isin(found)] if found else column


def missing_words(column: pd.Series, numbers: list[pd.Series], is_target: bool) -> set[str]:
    """The words such as `NA` that mean a missing value in a text column, beside the table's columns of numbers.

    `NA` among codes such as `EU` is a category. So is a word that is common in an input, unless it also marks gaps
    among the numbers: if it did mean missing, it makes a sound input and saves many rows. A wrong class does not.
    """
    words = marks_in(column, WORDS)
    others = without(column, BLANKS | WORDS).unique() if words else []
    among_codes = len(others) > 0 and all(_CODE.fullmatch(str(cell)) for cell in others)

    def is_category(word: str) -> bool:
        if word == "NA" and among_codes:
            return True
        common = column.eq(word).mean() >= COMMON
        return len(others) > 0 and common and not is_target and not any(cells.eq(word).any() for cells in numbers)

    return WORDS - {word.casefold() for word in words if is_category(word)}

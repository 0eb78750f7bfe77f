"""Tables of estimates, and how they are set in Markdown and LaTeX."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from mcsel.base.digits import superscript

# What fits on a page of an article.
MOST_CHARACTERS, MOST_ROWS = 74, 36
MOST_DIGITS = 7


class Cell(NamedTuple):
    value: float
    error: float
    marks: str = ""
    is_best: bool = False
    is_wild: bool = False  # It has no say in its column's format.


class Digits(NamedTuple):
    value: str
    error: str  # empty if every replicate agreed
    power: int  # of ten, by which both are multiplied


@dataclass(frozen=True)
class Column:
    """Its cells share one power of ten and one number of decimals."""

    group: str
    heading: str
    cells: list[Cell | None]
    power: int = 0
    decimals: int = 0

    @classmethod
    def formatted(cls, group: str, heading: str, cells: list[Cell | None]) -> "Column":
        finite = [cell for cell in cells if cell and math.isfinite(cell.value)]
        usual = [cell for cell in finite if not cell.is_wild] or finite
        largest = max((abs(cell.value) for cell in usual), default=0)
        first_digit = math.floor(math.log10(largest)) if largest else 0
        errors = [cell.error for cell in usual if _is_uncertain(cell) and max(map(abs, cell[:2])) > 1e-5 * largest]
        last_digit = math.floor(math.log10(min(errors) / 3)) if errors else first_digit - 2
        last_digit = max(last_digit, first_digit + 1 - MOST_DIGITS)
        # Small numbers are scaled so that the least of them has no zeros after the point.
        power = 0 if last_digit >= -3 and last_digit <= 0 and first_digit <= 4 else min(first_digit, last_digit + 2)
        return cls(group, heading, cells, power, max(0, power - last_digit))

    def digits(self, cell: Cell) -> Digits:
        """A wild value that would overflow the column takes a power of its own."""
        if not math.isfinite(cell.value):
            return Digits("n/a" if math.isnan(cell.value) else "∞", "", self.power)
        power, decimals = self.power, self.decimals
        if cell.is_wild and abs(cell.value) >= 10.0 ** (power + 5):
            power, decimals = math.floor(math.log10(abs(cell.value))), 1
        value, error = (f"{round(number / 10.0**power, decimals) + 0.0:.{decimals}f}" for number in cell[:2])
        return Digits(
            value.replace("-", "−"), error.replace("inf", "∞") if _is_uncertain(cell, math.inf) else "", power
        )

    @property
    def title(self) -> str:
        return self.heading + (f" (×10{superscript(self.power)})" if self.power else "")

    @property
    def characters(self) -> int:
        return 1 + max(len(self.heading), *(len(self.text(cell)) + len(cell.marks) for cell in self.cells if cell))

    def text(self, cell: Cell | None) -> str:
        """In the units of its title, and without its marks."""
        if cell is None:
            return ""
        value, error, power = self.digits(cell)
        pair = f"{value} ± {error}" if error else value
        return pair if power == self.power else f"({pair})×10{superscript(power - self.power)}"


def _is_uncertain(cell: Cell, at_most: float = 1e300) -> bool:
    """An error at the level of rounding means that every replicate agreed."""
    return 1e-9 * abs(cell.value) < cell.error <= at_most


@dataclass(frozen=True)
class Table:
    caption: str
    keys: list[str]  # the headings of the rows' labels
    rows: list[tuple[str, ...]]
    columns: list[Column]
    notes: dict[str, str] = field(default_factory=dict)  # by mark

    def labels(self) -> Iterator[tuple[bool, list[str]]]:
        """For each row, whether it begins a group, and its labels, which name a group only in its first row."""
        for above, row in zip([None, *self.rows], self.rows, strict=False):
            begins = above is None or above[:-1] != row[:-1]
            yield begins, [*(row[:-1] if begins else [""] * (len(row) - 1)), row[-1]]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The headings that span several columns, with their widths; none if no column has one."""
        spans = [(group, len(list(columns))) for group, columns in groupby(column.group for column in self.columns)]
        return spans if any(group for group, _ in spans) else []

    def pages(self, characters: int = MOST_CHARACTERS, most_rows: int = MOST_ROWS) -> list["Table"]:
        """Parts that each fit on a page. Groups of rows, and of columns, stay whole."""
        heights = [len(list(rows)) for _, rows in groupby(row[:-1] for row in self.rows)]
        ends = list(accumulate([width for _, width in self.groups] or [1] * len(self.columns), initial=0))
        widths = [sum(column.characters for column in self.columns[first:last]) for first, last in pairwise(ends)]
        labels = sum(max(map(len, texts)) + 1 for texts in zip(self.keys, *self.rows, strict=True))
        by_column = [slice(ends[part.start], ends[part.stop]) for part in _packed(widths, characters - labels)]
        by_row = [slice(sum(heights[: part.start]), sum(heights[: part.stop])) for part in _packed(heights, most_rows)]
        pages = list[Table]()
        for across in by_column:
            for down in by_row:
                columns = [replace(column, cells=column.cells[down]) for column in self.columns[across]]
                used = {mark for column in columns for cell in column.cells if cell for mark in cell.marks}
                notes = {mark: note for mark, note in self.notes.items() if not mark or mark in used}
                caption = "Continued." if pages else self.caption
                pages.append(replace(self, caption=caption, rows=self.rows[down], columns=columns, notes=notes))
        return pages


def _packed(lengths: Sequence[int], most: int) -> list[slice]:
    """Runs of neighbours whose lengths add up to at most this, or that are alone."""
    edges = [0]
    for k in range(1, len(lengths)):
        if sum(lengths[edges[-1] : k + 1]) > most:
            edges.append(k)
    return list(map(slice, edges, [*edges[1:], len(lengths)]))


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&$~#!]|\b_|_\b)", r"\\\1", " ".join(text.split()))

    def shown(column: Column, cell: Cell | None) -> str:
        text = f"**{column.text(cell)}**" if cell and cell.is_best else column.text(cell)
        return text + (f"<sup>{escaped(cell.marks)}</sup>" if cell and cell.marks else "")

    titles = [": ".join(filter(None, [column.group, column.title])) for column in table.columns]
    rows = [list(map(escaped, [*table.keys, *titles])), ["---"] * len(table.keys) + ["--:"] * len(titles)]
    for k, (_, labels) in enumerate(table.labels()):
        rows.append([*map(escaped, labels), *(shown(column, column.cells[k]) for column in table.columns)])
    notes = [f"<sup>{escaped(mark)}</sup> " * bool(mark) + escaped(note) for mark, note in table.notes.items()]
    return "\n\n".join([escaped(table.caption), "\n".join(f"| {' | '.join(row)} |" for row in rows), *notes]) + "\n"


_TEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as part of the line break before it.
    "[": "{[}",
    "*": "{*}",
}
_SYMBOLS = {"±": r"\pm", "×": r"\times", "−": "-", "∞": r"\infty", "≤": r"\leq", "≥": r"\geq", "√": r"\surd", "′": "'"}
_GREEK = {chr(code): unicodedata.name(chr(code)).split()[-1].lower() for code in range(ord("α"), ord("ω") + 1)}
_SYMBOLS |= {letter: "\\" + name.replace("lamda", "lambda") for letter, name in _GREEK.items()} | {"ο": "o"}
_SYMBOLS |= {letter: _SYMBOLS[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΦΨΩ"}
_TO_TEX = str.maketrans(_TEX | {symbol: f"${command}$" for symbol, command in _SYMBOLS.items()})
_RAISED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"


def _tex(text: str) -> str:
    plain = " ".join(text.split()).translate(_TO_TEX)
    lowered = str.maketrans(_RAISED, "-0123456789")
    return re.sub(f"[{_RAISED}]+", lambda power: f"$^{{{power[0].translate(lowered)}}}$", plain)


def latex(table: Table, *, floating: bool = True) -> str:
    """It needs no package. Unless `floating`, it is one bare `tabular`, whose last rows are the notes."""
    if not floating:
        notes = [
            rf"\multicolumn{{{len(table.keys) + 2 * len(table.columns)}}}{{p{{0.9\linewidth}}}}{{{note}}} \\"
            for note in _notes(table)
        ]
        return _tabular(table, notes)
    parts = []
    for page in table.pages():
        footnotes = "".join(f"{note}\\par\n" for note in _notes(page))
        parts.append(
            f"\\begin{{table}}[htbp]\n\\centering\\footnotesize\\setlength{{\\tabcolsep}}{{3pt}}"
            "\\renewcommand{\\arraystretch}{1.15}\n"
            f"\\caption{{{_tex(page.caption)}}}\\smallskip\n{_tabular(page, [])}"
            f"\\par\\smallskip\\raggedright\n{footnotes}\\end{{table}}\n"
        )
    # LaTeX holds back only so many floats.
    return "".join(part + "\\clearpage\n" * (k % 8 == 7) for k, part in enumerate(parts))


def _notes(table: Table) -> list[str]:
    return [f"$^{{\\mathrm{{{mark}}}}}$ " * bool(mark) + _tex(note) for mark, note in table.notes.items()]


def _tabular(table: Table, footer: list[str]) -> str:
    """Each column of numbers is followed by one for their marks, so that the digits line up."""

    def shown(column: Column, cell: Cell | None) -> str:
        text = _tex(column.text(cell)).replace(r" $\pm$ ", r"\,$\pm$\,")
        marks = f"$^{{\\mathrm{{{cell.marks}}}}}$" if cell and cell.marks else ""
        return (f"\\textbf{{{text}}}" if cell and cell.is_best else text) + f" & {marks}"

    def spanning(texts: list[tuple[str, int]], labels: list[str]) -> str:
        return (
            " & ".join([*labels, *(rf"\multicolumn{{{2 * width}}}{{c}}{{{_tex(text)}}}" for text, width in texts)])
            + r" \\"
        )

    blank = [""] * len(table.keys)
    lines = [rf"\begin{{tabular}}{{{'l' * len(table.keys)}{'r@{}l' * len(table.columns)}}}", r"\hline"]
    lines += [spanning(table.groups, blank)] if table.groups else []
    lines.append(spanning([(column.heading, 1) for column in table.columns], list(map(_tex, table.keys))))
    if any(column.power for column in table.columns):
        lines.append(
            spanning([(f"×10{superscript(column.power)}" * bool(column.power), 1) for column in table.columns], blank)
        )
    for k, (begins, labels) in enumerate(table.labels()):
        lines += [r"\hline"] * begins
        lines.append(
            " & ".join([*map(_tex, labels), *(shown(column, column.cells[k]) for column in table.columns)]) + r" \\"
        )
    return "\n".join([*lines, r"\hline", *footer, r"\end{tabular}"]) + "\n"

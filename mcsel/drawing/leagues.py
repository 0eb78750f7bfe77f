"""A league as a table: long, with a row for each criterion in each setting, or wide, with settings side by side."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from string import ascii_lowercase
from typing import Any

from mcsel.analysis.league import CAVEATS, League, Standings
from mcsel.base.errors import InputError, suggest
from mcsel.base.levels import level_text
from mcsel.drawing.tables import Cell, Column, Table

HEADINGS = {
    "excess_error": "excess error",
    "behind": "behind the best",
    "regret": "regret",
    "median": "median excess error",
    "too_small": "too small (%)",
    "right_size": "right size (%)",
    "too_large": "too large (%)",
    "chosen_zero_one_error": "0-1 error",
    "test_estimate": "test estimate",
}
SIZES = ["too_small", "right_size", "too_large"]
RANKED = ("excess_error", "median", "right_size")
_EXCESS = "the true error of each criterion's choice, less the least possible"
CAPTIONS = {
    "excess_error": f"Mean excess error: {_EXCESS}.",
    "median": f"Median excess error: {_EXCESS}.",
    "behind": "Mean true error of each criterion's choice, less that of the best criterion on the same samples.",
    "regret": "Mean regret of each criterion's choice.",
    "sizes": "The percentage of samples in which each criterion chooses too small, the right, or too large a size.",
    "right_size": "The percentage of samples in which each criterion chooses the right size.",
}
UNKNOWN_RULES = "Unequal candidates are not marked, since this summary or selection does not record them."
BEST, TIE = "*", "="


def _key_name(key: str) -> str:
    return "δ" if key == "delta" else key


def _key_text(key: str, value: Any) -> str:
    return (
        (f"{value:.3g}" if value else "none") if key == "delta" else f"{value:,}" if key == "n" else level_text(value)
    )


def _named(standings: Standings, keys: Sequence[str]) -> str:
    return ", ".join(f"{_key_name(key)} = {_key_text(key, standings.keys[key])}" for key in keys)


class LeagueTables:
    def __init__(self, league: League, settings: list[Standings] | None = None) -> None:
        self.league, self.settings = league, settings or list(league)
        if not self.settings:
            raise InputError("the selection holds no results: its conditions do not have that δ")
        has_starts = any(standings.keys["delta"] for standings in self.settings)
        self.keys = [key for key in league.keys if key != "delta" or has_starts]
        self.headings = HEADINGS | {f"{factor}_effect": f"effect of {factor}" for factor in league.factors}
        self.available = [name for name in self.headings if name in self.settings[0].figures]
        met = [
            name for name in CAVEATS if any(name in each.caveats and each.caveats[name].any() for each in self.settings)
        ]
        self.marks = dict(zip(met, ascii_lowercase, strict=False))

    @property
    def usual(self) -> list[str]:
        """What is shown unless the user says."""
        needs_median = "wild" in self.marks and "median" in self.available
        return ["excess_error", *["median"] * needs_median, *["sizes"] * ("right_size" in self.available)]

    def only(self, settings: list[Standings]) -> "LeagueTables":
        return LeagueTables(self.league, settings)

    @cached_property
    def at_largest_n(self) -> list[Standings]:
        """For each condition, at its largest δ."""
        return list({_named(each, self.league.factors): each for each in self.settings}.values())

    def where(self, standings: Standings) -> str:
        return _named(standings, [key for key in self.league.keys if key != "delta" or standings.keys[key]])

    def marks_of(self, standings: Standings, k: int) -> str:
        cell = self._cells(standings, "excess_error", True)[k]
        return cell.marks if cell else ""

    def of_one_setting(self) -> Table:
        """The long table of its only setting, which the caption names."""
        table = self.long([name for name in HEADINGS if name != "regret"])
        caption = f"At {self.where(self.settings[0])}. {table.caption}"
        return replace(table, caption=caption, keys=table.keys[-1:], rows=[row[-1:] for row in table.rows])

    def long(self, figures: Sequence[str] | None = None) -> Table:
        """Best first in each setting."""
        figures = [name for name in figures or HEADINGS if name in self.available]
        places = [(standings, k) for standings in self.settings for k in standings.order]
        rows = [(*(_key_text(key, each.keys[key]) for key in self.keys), self.league.criteria[k]) for each, k in places]
        cells = {name: [self._cells(each, name, name == figures[0]) for each in self.settings] for name in figures}
        columns = [
            self._column(
                "",
                name,
                [
                    by_criterion[k]
                    for each, by_criterion in zip(self.settings, cells[name], strict=True)
                    for k in each.order
                ],
            )
            for name in figures
        ]
        caption = f"The criteria on the same samples, best first. The excess error is {_EXCESS}."
        return self._table(caption, self.keys, rows, columns, figures)

    def wide(self, show: str, across: Sequence[str] | None = None) -> Table:
        """By default the columns are the first factor that varies, or else n."""
        figures = SIZES if show == "sizes" else [show]
        if not set(figures) <= set(self.available):
            choices = [*self.available, *["sizes"] * ("right_size" in self.available)]
            raise InputError(f"show: this summary or selection has no '{show}'. {suggest(show, choices)}")
        varying = [key for key in self.keys if len({each.keys[key] for each in self.settings}) > 1]
        across = list(across or [next((key for key in varying if key != "delta"), "n")])
        if unknown := [key for key in across if key not in self.league.keys]:
            raise InputError(
                f"across: '{unknown[0]}' is neither n, delta nor a factor. {suggest(unknown[0], self.keys)}"
            )
        down = [key for key in varying if key not in across]
        # Where δ only follows from the condition, it would split rows that belong together.
        if "delta" in down and len({_named(each, self.league.keys[:-1]) for each in self.settings}) == len(
            self.settings
        ):
            down.remove("delta")
        at = {
            (tuple(_key_text(key, each.keys[key]) for key in down), _named(each, across)): each
            for each in self.settings
        }
        groups, headings = (list(dict.fromkeys(part)) for part in zip(*at, strict=True))
        absent: list[Cell | None] = [None] * len(self.league.criteria)
        columns = []
        for heading in headings:
            for name in figures:
                noted = name == figures[len(figures) // 2]
                cells = [
                    self._cells(at[group, heading], name, noted) if (group, heading) in at else absent
                    for group in groups
                ]
                column = self._column(heading, name, [cell for part in cells for cell in part])
                columns.append(
                    replace(column, heading=column.heading.removesuffix(" (%)"))
                    if len(figures) > 1
                    else replace(column, group="", heading=heading)
                )
        rows = [(*group, criterion) for group in groups for criterion in self.league.criteria]
        caption = CAPTIONS.get(show, f"The {self.headings.get(show)} of each criterion's choice.")
        if show.endswith("_effect"):
            caption = f"Mean excess error less that at the first level of {show.removesuffix('_effect')}, in pairs."
            caption += " Where that level has other values of δ, its largest is used." * ("delta" in self.keys)
        if fixed := _named(self.settings[0], [key for key in self.keys if key not in (*varying, *across)]):
            caption += f" Throughout, {fixed}."
        return self._table(caption, down, rows, columns, figures)

    def _cells(self, standings: Standings, figure: str, with_caveats: bool) -> list[Cell | None]:
        values, errors = standings.figures[figure]
        is_ranked = figure in RANKED and len(values) > 1
        places, cells = standings.places(figure) if is_ranked else [""] * len(values), list[Cell | None]()
        is_mean = figure in ("excess_error", "behind", "regret") or figure.endswith("_effect")
        for k, place in enumerate(places):
            caveats = [
                name
                for name in self.marks
                if standings.caveats[name][k]
                and (is_mean or name != "wild")
                and (figure in ("excess_error", "median") or name != "own_baseline")
            ]
            marks = {"best": BEST, "tie": TIE}.get(place, "") + "".join(
                self.marks[name] for name in caveats if with_caveats
            )
            cells.append(Cell(float(values[k]), float(errors[k]), marks, place == "best", "wild" in caveats))
        return cells

    def _column(self, group: str, figure: str, cells: list[Cell | None]) -> Column:
        if figure in SIZES:
            return Column(group, self.headings[figure], cells, decimals=int(self.league.replicates > 200))
        return Column.formatted(group, self.headings[figure], cells)

    def _table(
        self, caption: str, keys: list[str], rows: list[tuple[str, ...]], columns: list[Column], figures: list[str]
    ) -> Table:
        used = {mark for column in columns for cell in column.cells if cell for mark in cell.marks}
        notes = {
            BEST: "The best.",
            TIE: "Tied: not surely behind the best, at the 95% level for all the comparisons together.",
        }
        notes |= {mark: CAVEATS[name] for name, mark in self.marks.items()}
        notes = {mark: note for mark, note in notes.items() if mark in used}
        general = [] if self.league.knows_the_rules else [UNKNOWN_RULES]
        if "regret" in figures:
            general.append(
                "A regret is measured from the best fixed candidate among those that the criterion searches, so the "
                "regrets of criteria with different letters have different baselines, and cannot be compared."
            )
        if set(figures) & set(SIZES):
            general.append("The right size is the smallest with the least possible true error.")
            if not all(standings.has_true_size for standings in self.settings):
                general.append("No size is known to be exactly true here, so a smaller one may well predict better.")
        samples = f"{self.league.replicates:,} sample{'s' * (self.league.replicates > 1)}"
        caption += f" Each figure is from {samples}, and ± is one standard error."
        notes |= {"": " ".join(general)} if general else {}
        return Table(caption, [*map(_key_name, keys), "criterion"], rows, columns, notes)

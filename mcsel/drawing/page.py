"""A figure of panels, whose words are fitted to its width, and whose fonts a journal accepts."""

import math
import textwrap
from numbers import Real
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcsel.base.errors import InputError

MOST_PANELS = 64
# The mean width of a character, as a share of the font's size; a little generous.
CHARACTER = 0.6


class Page(Figure):
    """Call `finish` when its panels are drawn."""

    _title: Any
    _shape: tuple[int, int]
    _words: dict[Any, str] | None = None

    @classmethod
    def of(
        cls, count: int, title: str, width: float | None, columns: int = 3, **sharing: Any
    ) -> tuple["Page", list[Axes]]:
        if width is not None and not (isinstance(width, Real) and 2 <= width <= 100):
            raise InputError(f"width: should be from 2 to 100 inches, not {width!r}")
        if not 0 < count <= MOST_PANELS:
            raise InputError(
                f"the figure would have {count} panels, and can have 1 to {MOST_PANELS}; select other levels"
            )
        room = columns if width is None else max(1, int(width / (1.6 if count > 3 else 2)))
        rows = math.ceil(count / min(count, columns, room))
        columns = math.ceil(count / rows)
        width = width or max(5.6, 3.4 * columns + 0.6)
        page = cls(
            figsize=(
                width,
                min(3.2, max(1.4, (0.6 if rows == 1 or columns > 1 else 0.45) * width / columns)) * rows + 0.9,
            ),
            layout="constrained",
        )
        grid = list(page.subplots(rows, columns, squeeze=False, **sharing).flat)
        for unused in grid[count:]:
            unused.remove()
        for axes in grid:
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(color="0.92")
            axes.set_axisbelow(True)
        page._title, page._shape = page.suptitle(title, parse_math=False), (rows, columns)
        return page, grid[:count]

    def finish(self, y_label: str = "", *, legend: bool = True) -> "Page":
        """The legend has each line that was labelled, in any panel."""
        panels = [axes for axes in self.axes if axes.get_label() != "<colorbar>"]
        lines = [line for axes in panels for line in axes.lines if legend and line.get_gid() == "labelled"]
        self._lines = {str(line.get_label()): line for line in lines}
        self._y_label = (self.supylabel if self._shape[0] > 1 else panels[0].set_ylabel)(y_label, parse_math=False)
        self._words = {text: text.get_text() for text in (self._title, self._y_label, *(axes.title for axes in panels))}
        self._fit()
        rows = math.ceil(len(self._lines) / self._legend_columns())
        self.set_figheight(self.get_figheight() + 0.18 * (max(0, rows - 1) + self._title.get_text().count("\n")))
        return self

    def set_size_inches(self, *size: Any, **options: Any) -> None:
        before = self.get_size_inches()
        super().set_size_inches(*size, **options)
        if self._words and (self.get_size_inches() != before).any():  # Saving sets it again, unchanged.
            self._fit()

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):  # TrueType, in place of Type 3.
            super().savefig(*arguments, **options)

    @property
    def _points(self) -> float:
        panel = self.get_figwidth() / self._shape[1]
        return 10 if self.get_figwidth() > 5 and panel > 2.5 else 8 if panel > 2 else 7 if panel > 1.3 else 6

    def _characters(self, inches: float) -> int:
        return max(6, int(72 * inches / (CHARACTER * self._points)))

    def _legend_columns(self) -> int:
        longest = max(map(len, self._lines), default=0)
        return max(1, min(len(self._lines), self._characters(self.get_figwidth()) // (longest + 5)))

    def _fit(self) -> None:
        (width, height), columns, points = self.get_size_inches(), self._shape[1], self._points
        legend_height = 0.17 * math.ceil(len(self._lines) / self._legend_columns())
        rooms = {self._title: width, self._y_label: max(1, height - 0.8 - legend_height)}
        for text, words in (self._words or {}).items():
            room = self._characters(rooms.get(text, (width - 0.3) / columns - 0.3))
            text.set(text=textwrap.fill(words, room), fontsize=points, parse_math=False)
        for axes in self.axes:
            axes.tick_params(labelsize=points - 1)
            for label in (axes.xaxis.label, axes.yaxis.label):
                label.set_fontsize(points)
        for old in list(self.legends):
            old.remove()
        if self._lines:
            labels = [textwrap.fill(label, self._characters(width) - 5).replace("$", r"\$") for label in self._lines]
            spacing: dict[str, Any] = {"columnspacing": 1, "handletextpad": 0.4, "handlelength": 1.8, "borderpad": 0.1}
            place: dict[str, Any] = {"loc": "outside lower center", "ncols": self._legend_columns()}
            self.legend(list(self._lines.values()), labels, frameon=False, fontsize=points - 1, **place, **spacing)

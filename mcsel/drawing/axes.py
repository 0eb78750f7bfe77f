"""Drawing that all figures share. Labels are plain text throughout: TeX is slow, and would reinterpret users' names."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullFormatter, NullLocator

from mcsel.base.arrays import Floats
from mcsel.base.digits import superscript

# Beyond this an error has simply blown up, and matplotlib's own arithmetic would overflow.
LARGEST = 1e100


def panels(count: int, title: str, columns: int = 3, **sharing: Any) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(5.6, 3.5 * columns + 0.6), 2.9 * rows + 1), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for unused in grid[count:]:
        unused.remove()
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
    figure.suptitle(title, parse_math=False, fontsize=11)
    return figure, grid[:count]


def legend_below(figure: Figure, axes: Axes, columns: int = 3) -> None:
    lines = [line for line in axes.lines if line.get_gid() == "labelled"]
    labels = [str(line.get_label()).replace("$", r"\$") for line in lines]
    figure.legend(lines, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)


def drawable(values: Any) -> Floats:
    values = np.asarray(values, float)
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def banded(axes: Axes, x: Any, middle: Any, lower: Any, upper: Any, label: str, colour: Any, **style: Any) -> None:
    bars = style.pop("bars", len(x) == 1)  # Many wide bands would hide each other.
    style = {"marker": "o", "markersize": 3.5, "linewidth": 1.4, **style}
    axes.plot(x, drawable(middle), color=colour, label=label, gid="labelled" if label else None, **style)
    if bars:
        axes.vlines(x, drawable(lower), drawable(upper), color=colour, alpha=0.35, linewidth=3)
    else:
        axes.fill_between(x, drawable(lower), drawable(upper), color=colour, alpha=0.2, linewidth=0)


def with_errors(axes: Axes, x: Any, mean: Any, error: Any, label: str, colour: Any, **style: Any) -> None:
    mean, half_width = drawable(mean), 1.96 * drawable(error)
    banded(axes, x, mean, mean - half_width, mean + half_width, label, colour, **style)


def _tick(value: float, _: Any = None) -> str:
    power = math.floor(math.log10(abs(value)) + 1e-9) if value else 0
    text = f"{value:g}"
    if abs(power) > 3:
        leading = f"{value / 10.0**power:g}"
        text = {"1": "", "-1": "-"}.get(leading, f"{leading}×") + f"10{superscript(power)}"
    return text.replace("-", "−")


def log_y(axes: Axes, shown: Any) -> None:
    """A log scale that spans the positive values in `shown`; bands that reach zero run off its foot."""
    values = drawable(shown)
    values = values[values > 0]
    low, high = (values.min() / 2, values.max() * 2) if values.size else (0.1, 10)
    axes.set_ylim(low, high)
    axes.set_yscale("log", nonpositive="clip")
    if high < 100 * low:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    axes.yaxis.set_minor_locator(NullLocator())


def signed_log_y(axes: Axes, linear_within: float) -> None:
    """For differences of either sign. If they span too much for a linear scale, it is logarithmic away from zero."""
    low, high = axes.dataLim.intervaly
    if 0 < 30 * linear_within < high < LARGEST:
        first = math.floor(math.log10(2 * linear_within))
        axes.set_yscale("symlog", linthresh=10.0**first)
        step = 1 + (math.floor(math.log10(high)) - first) // 6
        powers = 10.0 ** np.arange(first, math.log10(high) + 0.1, step)
        axes.yaxis.set_major_locator(FixedLocator([*-powers[powers < -1.2 * low], 0, *powers]))
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.axhline(0, color="0.7", linewidth=0.8, zorder=1)


def log_x(axes: Axes, values: Sequence[int], label: str = "sample size n") -> None:
    axes.set_xscale("log")
    shown = list(values)[:: math.ceil(len(values) / 6)]
    axes.set_xticks(shown, [f"{value:,}" for value in shown], fontsize=9)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel(label)


def size_x(axes: Axes, d: Sequence[int], widths: Mapping[str, int] | None) -> None:
    if d[-1] > 20 * d[0] and len(d) > 8:
        log_x(axes, d, "size d")
    else:
        axes.set_xticks(list(d)[:: math.ceil(len(d) / 12)])
        axes.set_xlabel("size d")
    if widths:
        axes.set_xticks(ticks := axes.get_xticks(), [f"{size:.0f}\n({widths[f'{size:.0f}']})" for size in ticks])
        axes.set_xlabel("size d (width)")


def epoch_x(axes: Axes, t: Floats) -> Floats:
    """Where to draw each epoch: on a log scale, with 0 to its left and inf to its right."""
    last = math.log10(max(1, t[:-1].max(initial=1)))
    gap = max(0.4, last / 7)
    powers = range(0, math.floor(last) + 1, 2 if last > 4 else 1) if len(t) > 2 else range(0)
    axes.set_xticks([-gap, *powers, last + 1.5 * gap], ["0", *(_tick(10**power) for power in powers), "∞"], fontsize=9)
    axes.set_xlabel("epoch t")
    return np.where(t == 0, -gap, np.where(np.isinf(t), last + 1.5 * gap, np.log10(np.clip(t, 1, 1e300))))

"""Drawing that all figures share. Labels are plain text throughout: TeX is slow, and would reinterpret users' names."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullFormatter, NullLocator

from mcsel.base.arrays import Floats
from mcsel.base.digits import superscript
from mcsel.base.levels import Level, level_text

# Beyond this an error has simply blown up, and matplotlib's own arithmetic would overflow.
LARGEST = 1e100
ANY_SIGN, NOT_NEGATIVE, SHARE = (-np.inf, np.inf), (0.0, np.inf), (0.0, 1.0)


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


def with_errors(
    axes: Axes, x: Any, mean: Any, error: Any, label: str, colour: Any, within: tuple[float, float], **style: Any
) -> None:
    """The band stays `within` the values that the quantity can take."""
    mean, half_width = drawable(mean), 1.96 * drawable(error)
    banded(
        axes, x, mean, np.clip(mean - half_width, *within), np.clip(mean + half_width, *within), label, colour, **style
    )


def _is_narrow(axes: Axes) -> bool:
    place: Any = axes.get_subplotspec()
    return axes.figure.bbox.width / axes.figure.dpi / place.get_geometry()[1] < 2.6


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
    low, high = (values.min() / 1.4, values.max() * 1.4) if values.size else (0.1, 10)
    axes.set_ylim(low, high)
    axes.set_yscale("log", nonpositive="clip")
    if high < 100 * low:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 5, 7)))
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    axes.yaxis.set_minor_locator(NullLocator())


def signed_log_y(axes: Axes, linear_within: float, ceiling: float = np.inf) -> None:
    """For differences of either sign. If they span too much for a linear scale, it is logarithmic away from zero."""
    low, high = axes.dataLim.intervaly
    is_cut, high = 0 < ceiling < high, min(high, ceiling or np.inf)
    if 0 < 30 * linear_within < high < LARGEST:
        first = math.floor(math.log10(2 * linear_within))
        axes.set_yscale("symlog", linthresh=10.0**first)
        step = 1 + (math.floor(math.log10(high)) - first) // 6
        powers = 10.0 ** np.arange(first, math.log10(high) + 0.1, step)
        axes.yaxis.set_major_locator(FixedLocator([*-powers[powers < -1.2 * low], 0, *powers]))
    if is_cut:
        axes.set_ylim(1.5 * min(low, 0), high)
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.axhline(0, color="0.7", linewidth=0.8, zorder=1)


def log_x(axes: Axes, values: Sequence[float], label: str = "sample size n") -> None:
    axes.set_xscale("log")
    shown = list(values)[:: math.ceil(len(values) / (3 if _is_narrow(axes) else 6))]
    axes.set_xticks(shown, [f"{value:,.10g}" for value in shown])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel(label)


def factor_x(axes: Axes, factor: str, levels: list[Level]) -> Floats:
    """Where to draw each level: numbers on their own scale, and any other levels evenly."""
    if isinstance(levels[0], str | bool):
        long = sum(len(level_text(level)) + 2 for level in levels) > (20 if _is_narrow(axes) else 36)
        tilt: dict[str, Any] = {"rotation": 40, "ha": "right"} if long else {}
        axes.set_xticks(range(len(levels)), list(map(level_text, levels)), parse_math=False, **tilt)
        axes.set(xlim=(-0.4, len(levels) - 0.6), xlabel=factor)
        return np.arange(float(len(levels)))
    numbers = np.array(levels, float)
    if 0 < 10 * numbers[0] <= numbers[-1]:
        log_x(axes, numbers.tolist(), factor)
    axes.set_xlabel(factor)
    return numbers


def size_x(axes: Axes, d: Sequence[int], widths: Mapping[str, int] | None) -> None:
    if d[-1] > 20 * d[0] and len(d) > 8:
        log_x(axes, d, "size d")
    else:
        ticks, least_gap = [d[0]], (d[-1] - d[0]) / (5 if _is_narrow(axes) else 11)
        for size in d[1:]:
            ticks += [size] * (size - ticks[-1] >= least_gap)
        axes.set_xticks(ticks)
        axes.set_xlabel("size d")
    if widths:
        axes.set_xticks(shown := axes.get_xticks(), [f"{size:.0f}\n({widths[f'{size:.0f}']})" for size in shown])
        axes.set_xlabel("size d (width)")


def epoch_x(axes: Axes, t: Floats) -> Floats:
    """Where to draw each epoch: on a log scale, with 0 to its left and inf to its right."""
    last = math.log10(max(1, t[:-1].max(initial=1)))
    gap = max(0.4, last / 7)
    powers = (
        range(0, math.floor(last) + 1, 2 if last > (2 if _is_narrow(axes) else 4) else 1) if len(t) > 2 else range(0)
    )
    axes.set_xticks([-gap, *powers, last + 1.5 * gap], ["0", *(_tick(10**power) for power in powers), "∞"])
    axes.set_xlabel("epoch t")
    return np.where(t == 0, -gap, np.where(np.isinf(t), last + 1.5 * gap, np.log10(np.clip(t, 1, 1e300))))

"""Numbers written with only the digits that their uncertainty supports."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def superscript(power: int) -> str:
    return str(power).translate(_SUPERSCRIPTS)


def rounded(values: Iterable[float], error: float) -> tuple[list[str], int]:
    """The values down to the error's first digit (second, if it starts with 1 or 2), and a shared power of ten."""
    values = list(values)
    # An error at the level of rounding means that every replicate agreed.
    if not (all(map(math.isfinite, values)) and 1e-9 * max(map(abs, values)) < error < math.inf):
        return [f"{value:.3g}" for value in values], 0
    last_digit = math.floor(math.log10(error / 3))
    first_digit = math.floor(math.log10(max(error, *map(abs, values))))
    power = 0 if -3 <= first_digit <= 4 and last_digit <= 1 else first_digit
    decimals = min(max(0, power - last_digit), 14)
    return [f"{round(value / 10.0**power, min(power - last_digit, 14)) + 0.0:.{decimals}f}" for value in values], power


def with_error(value: float, error: float) -> str:
    """Such as 0.124 ± 0.005, or (7 ± 3)e-7."""
    if not math.isfinite(value):
        return "n/a" if math.isnan(value) else "inf"
    if error <= 1e-9 * abs(value) or max(abs(value), error) == 0:  # Every replicate agreed, to rounding.
        return f"{value:.3g}"
    (shown, spread), power = rounded((value, error), error)
    return f"({shown} ± {spread})e{power}" if power else f"{shown} ± {spread}"


def with_limits(figures: Iterable[Any], *, percent: bool = False) -> str:
    """An estimate and its 95% limits, such as 26.5% (24.5% to 28.4%)."""
    value, lower, upper = (float(figure) * (100 if percent else 1) for figure in figures)
    texts, power = rounded((value, lower, upper), (upper - lower) / 4)
    suffix = (f"e{power}" if power else "") + ("%" if percent else "")
    middle, low, high = (text + suffix for text in texts)
    return middle if low == high else f"{middle} ({low} to {high})"


def name_sizes(sizes: Iterable[int], d: Sequence[int], widths: Sequence[int] | None) -> str:
    """Such as "d = 3", or for networks with these widths at these d, "d = 9, 13 (widths 2, 3)"."""
    sizes = list(sizes)
    listed = f"d = {', '.join(map(str, sizes))}"
    if not widths:
        return listed
    units = ", ".join(str(widths[d.index(size)]) for size in sizes)
    return f"{listed} ({'widths' if len(sizes) > 1 else 'width'} {units})"

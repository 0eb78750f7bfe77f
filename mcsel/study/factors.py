"""The `vary` section of a study file: factors, whose levels are values of the file's other settings."""

import math
import re
from collections import Counter
from typing import Any, NamedTuple

from mcsel.base.errors import suggest
from mcsel.base.levels import Level, level_text
from mcsel.base.settings import as_number, spelt_out_range
from mcsel.base.variables import is_reserved

SECTIONS = ("problem", "machine", "loss", "training")
LONGEST_LABEL = 40
Path = tuple[str | int, ...]


class Factor(NamedTuple):
    levels: list[Level]
    settings: dict[Path, list[Any]]  # a value for each level
    keys: dict[Path, str]  # as they were written


def read_factor(name: str, section: Any) -> Factor:
    """Raises ValueError. Numbers are put in ascending order, and other levels keep theirs."""
    if not re.fullmatch(r"[^\W\d_]\w{0,63}", name):
        raise ValueError("a factor's name should be a letter followed by letters, digits or underscores")
    if is_reserved(name):
        raise ValueError(f"the results already use the name '{name.lower()}'; give the factor another")
    if not isinstance(section, dict) or not section.keys() - {"labels"}:
        raise ValueError("should give a setting and its levels, such as {problem.noise.sd: [0.1, 0.5]}")
    lists = {key: _listed(key, values) for key, values in section.items()}
    if len(set(map(len, lists.values()))) > 1:
        lengths = ", ".join(f"{key} has {len(values)}" for key, values in lists.items())
        raise ValueError(f"its lists move together, so they should be equally long, but {lengths}")
    labels = lists.pop("labels", None)
    levels = _as_levels(labels or [_label(values) for values in zip(*lists.values(), strict=True)])
    text, count = Counter(map(level_text, levels)).most_common(1)[0]
    if count > 1:
        raise ValueError(f"the level {text} is listed twice")
    order = list(range(len(levels)))
    if not isinstance(levels[0], str):
        order.sort(key=lambda k: float(levels[k]))
    settings = {_path(key): [values[k] for k in order] for key, values in lists.items()}
    return Factor([levels[k] for k in order], settings, {_path(key): key for key in lists})


def _listed(key: str, values: Any) -> list[Any]:
    if isinstance(values, dict) and "from" not in values:
        raise ValueError(f"{key} should list its levels; name a setting within it as {key}.{next(iter(values), 'x')}")
    values = spelt_out_range(values)
    if values == [] or values is None:
        raise ValueError(f"{key} is empty; list at least one level")
    return values if isinstance(values, list) else [values]


def _path(key: str) -> Path:
    section, *within = (step.strip() for step in re.sub(r"\[(\d+)\]", r".\1", key).split("."))
    if section in ("n", "criteria"):
        raise ValueError(f"{section} is a dimension of the results already; list its values at the top of the file")
    if section not in SECTIONS:
        raise ValueError(
            f"'{key}' is no setting of the problem, machine, loss or training. {suggest(section, SECTIONS)}"
        )
    return section, *(int(step) if step.isdecimal() else step for step in within)


def _label(values: tuple[Any, ...]) -> Any:
    """For a level that was given none: its one value, or else its values as they would be typed."""
    if len(values) == 1 and not isinstance(values[0], dict | list):
        return values[0]
    if len(text := ", ".join(map(_as_typed, values))) > LONGEST_LABEL:
        raise ValueError("its levels are too long to serve as their own names; add `labels`, with a name for each")
    return text


def _as_typed(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(_as_typed(item) if key == "kind" else f"{key}={_as_typed(item)}" for key, item in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(_as_typed, value))}]"
    return "none" if value is None else level_text(value)


def _as_levels(labels: list[Any]) -> list[Level]:
    """All truth values, all numbers, or else all text."""
    if any(isinstance(label, dict | list) for label in labels):
        raise ValueError("each of its `labels` should be a word or a number")
    if all(isinstance(label, bool) for label in labels):
        return labels
    try:
        numbers = [float(as_number(label)) for label in labels]
    except (TypeError, ValueError, OverflowError):
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        return [_as_typed(label) for label in labels]
    are_whole = all(number.is_integer() and abs(number) < 10**12 for number in numbers)
    return [int(number) if are_whole else number for number in numbers]


def with_setting(section: Any, path: Path, value: Any) -> Any:
    """A copy, which shares what is unchanged. Raises ValueError."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        if not isinstance(section, list) or step >= len(section):
            raise ValueError(f"the file has no list there with an entry {step}; entries are counted from 0")
        return [*section[:step], with_setting(section[step], rest, value), *section[step + 1 :]]
    section = {"kind": section} if isinstance(section, str) else {} if section is None else section
    if not isinstance(section, dict):
        raise ValueError(f"the file has a value there, and no section that could hold '{step}'")
    return section | {step: with_setting(section.get(step), rest, value)}

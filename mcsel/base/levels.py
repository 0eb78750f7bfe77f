"""The levels of a study's factors. A condition is one level of each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcsel.base.errors import InputError

Level = bool | int | float | str
Levels = dict[str, Level]


def level_text(level: Any) -> str:
    """Levels with the same text are the same level."""
    level = level.item() if isinstance(level, np.generic) else level
    if isinstance(level, bool):
        return str(level).lower()
    return f"{level:.12g}" if isinstance(level, float) else str(level)


def name_levels(levels: Mapping[str, Any]) -> str:
    """Such as "sd = 0.1, target = sine"."""
    return ", ".join(f"{factor} = {level_text(level)}" for factor, level in levels.items())


def identity_of(levels: Mapping[str, Any]) -> frozenset[tuple[str, str]]:
    return frozenset((factor, level_text(level)) for factor, level in levels.items())


def in_condition(levels: Levels, message: object) -> str:
    return f"in the condition {name_levels(levels)}: {message}" if levels else str(message)


def as_coordinate(levels: Sequence[Level]) -> np.ndarray:
    return np.array(levels, object if isinstance(levels[0], str) else None)


def position_of(wanted: Mapping[str, Any], conditions: Sequence[Levels]) -> int:
    """Of the one condition that has these levels."""
    if unknown := [factor for factor in wanted if factor not in conditions[0]]:
        raise InputError(f"{unknown[0]}: the study has no such factor; it has {', '.join(conditions[0]) or 'none'}")
    for factor in conditions[0]:
        listed = list(dict.fromkeys(level_text(levels[factor]) for levels in conditions))
        if level_text(wanted[factor]) not in listed if factor in wanted else len(listed) > 1:
            raise InputError(f"{factor}: give one of its levels, which are {', '.join(listed)}")
    return next(k for k, levels in enumerate(conditions) if identity_of(wanted) <= identity_of(levels))


def shared_or_named(by_condition: Sequence[tuple[Levels, Sequence[str]]]) -> list[str]:
    """Each remark once, with the conditions that it is about, unless that is all of them."""
    about: dict[str, list[Levels]] = {}
    for levels, remarks in by_condition:
        for remark in remarks:
            about.setdefault(remark, []).append(levels)
    lines = []
    for remark, (first, *others) in about.items():
        more = f" and {len(others)} more" if others else ""
        is_shared = 1 + len(others) == len(by_condition)
        lines.append(remark if is_shared else f"in the condition {name_levels(first)}{more}: {remark}")
    return lines

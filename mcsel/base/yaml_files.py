"""Reading a study, or any other YAML that users write."""

import re
import warnings
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning

from mcsel.base.errors import InputError
from mcsel.base.validation import Place, validated

MOST_BYTES = 2**18
MOST_DEPTH = 16
MOST_VALUES = 50_000
COUNTS = {"replicates", "epochs", "n", "keep_theta", "points"}


class _Collection(NamedTuple):
    anchor: Any
    values_before: int
    scalars: list[Any]


def load_yaml(kind: Any, path: Path) -> Any:
    """The file as an instance of `kind`."""
    settings, line_of = read_yaml(path)
    return validated(kind, settings, str(path), line_of, path.parent)


def read_yaml(path: Path) -> tuple[Any, Callable[[Place], int | None]]:
    """Its contents, and the line of each place. It is YAML 1.2, in which 1e-3 is a number; keys may be in any case."""
    try:
        with path.open("rb") as file:
            source = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(source) > MOST_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MOST_BYTES // 1024} KiB")
    try:
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            _check_structure(path, source)
            data = YAML(typ="safe", pure=True).load(source)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        problem = (error.problem or "").replace("found character '\\t'", "found a tab (indent with spaces)")
        raise InputError(f"{path}, line {mark.line + 1}: not valid YAML: {problem}") from None
    except InputError:
        raise
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{path}: not valid YAML in UTF-8: {str(error).splitlines()[0]}") from None
    return _fold_keys(path, data), lambda place: _line(source, place)


def _check_structure(path: Path, source: bytes) -> None:
    """Refuse deep nesting, aliases that multiply and doubtful commas, before anything is built."""
    values = 0
    expands_to: dict[str, int] = {}
    open_collections: list[_Collection] = []
    for event in YAML(typ="safe", pure=True).parse(source):
        if isinstance(event, events.CollectionStartEvent):
            open_collections.append(_Collection(event.anchor, values, []))
            if event.anchor:
                expands_to[event.anchor] = MOST_VALUES  # Until it is closed, an alias to it is a cycle.
        elif isinstance(event, events.CollectionEndEvent):
            closed = open_collections.pop()
            expands_to[closed.anchor] = values - closed.values_before
            _check_commas(path, closed.scalars)
        elif isinstance(event, events.AliasEvent):
            values += expands_to.get(event.anchor, 0)
        elif isinstance(event, events.ScalarEvent) and open_collections:
            _check_point(path, open_collections[-2:], event)
            open_collections[-1].scalars.append(event)
        values += 1
        if len(open_collections) > MOST_DEPTH or values > MOST_VALUES:
            raise InputError(
                f"{path}, line {event.start_mark.line + 1}: "
                f"passes the limit of {MOST_DEPTH} levels of nesting or {MOST_VALUES:,} values"
            )


def _check_point(path: Path, sections: list[_Collection], scalar: Any) -> None:
    """To YAML, a count written as 2.000 is 2. Its key is the last scalar of this section or of the one above."""
    keys = {section.scalars[-1].value.lower() for section in sections if section.scalars}
    if keys & COUNTS and re.fullmatch(r"\d{1,3}\.\d{3}", scalar.value):
        raise InputError(
            f"{path}, line {scalar.start_mark.line + 1}: is '{scalar.value}' a decimal or thousands? Use no mark"
        )


def _check_commas(path: Path, scalars: list[Any]) -> None:
    """In [0,5, 0,8] or [256, 1,024] YAML sees more numbers than the writer meant."""
    tight = [(left, right) for left, right in pairwise(scalars) if right.start_mark.index == left.end_mark.index + 1]
    spaced = any(right.start_mark.index > left.end_mark.index + 1 for left, right in pairwise(scalars))
    doubtful = [(left, right) for left, right in tight if left.value.lstrip("-").isdigit() and right.value.isdigit()]
    padded = any(len(right.value) > 1 and right.value.startswith("0") for _, right in doubtful)
    # A long list may be typed in tight groups, but then some decimal touches a comma too.
    grouped = any("." in left.value + right.value for left, right in tight)
    if padded or (doubtful and spaced and not grouped):
        left, right = doubtful[0]
        raise InputError(
            f"{path}, line {left.start_mark.line + 1}: is '{left.value},{right.value}' one number or two? "
            "Write decimals with a point, thousands with no mark, and a space after each comma"
        )


def _fold_keys(path: Path, data: Any) -> Any:
    if isinstance(data, list):
        return [_fold_keys(path, item) for item in data]
    if not isinstance(data, dict):
        return data
    folded = {str(key).lower(): _fold_keys(path, value) for key, value in data.items()}
    if len(folded) < len(data):
        raise InputError(f"{path}: of the keys {', '.join(map(str, data))}, two differ only in letter case")
    if isinstance(folded.get("vary"), dict):  # The names of factors are the user's own.
        given = next(value for key, value in data.items() if str(key).lower() == "vary")
        folded["vary"] = dict(zip(map(str, given), folded["vary"].values(), strict=True))
    return folded


def _line(source: bytes, place: Place) -> int | None:
    """The line of the deepest part of `place` that the file has."""
    node, line = YAML(typ="safe", pure=True).compose(source), None
    for step in place:
        if isinstance(node, nodes.MappingNode):
            found = [pair for pair in node.value if str(pair[0].value).lower() == str(step).lower()]
        else:
            items = node.value if isinstance(node, nodes.SequenceNode) else []
            found = [(item, item) for position, item in enumerate(items) if position == step]
        if not found:
            break
        key, node = found[0]
        line = key.start_mark.line + 1
    return line

"""Pydantic's findings, reworded as one message that names the place and the remedy."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from mcsel.base.errors import InputError, suggest
from mcsel.base.settings import Part

Place = Sequence[str | int]
MOST_SHOWN = 5

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def validated(
    kind: Any, value: Any, source: str, line_of: Callable[[Place], int | None] | None = None, folder: Path | None = None
) -> Any:
    """`value` as an instance of `kind`. `source` and `line_of` say where it was written; paths start at `folder`."""
    try:
        return _adapter(kind).validate_python(value, context=folder)
    except ValidationError as error:
        faults = error.errors()
    # A misspelt key is also reported as the right one missing; say it once.
    misspelt = {fault["loc"][:-1] for fault in faults if fault["type"] == "extra_forbidden"}
    messages: dict[tuple[str | int, ...], str] = {}
    for fault in faults:
        if fault["type"] == "missing" and fault["loc"][:-1] in misspelt:
            continue
        place, allowed_keys = _locate(kind, fault["loc"])
        line = line_of(place) if line_of else None
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
        parts = [f"{source}, line {line}" if line else source, path, _explain(fault, allowed_keys)]
        messages.setdefault(tuple(place), ": ".join(filter(None, parts)))
    shown = list(messages.values())[:MOST_SHOWN]
    if len(messages) > MOST_SHOWN:
        shown.append(f"and {len(messages) - MOST_SHOWN} more")
    raise InputError("\n".join(shown))


def _models(kind: Any) -> Iterator[type[BaseModel]]:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        kinds: list[type[BaseModel]] = list(kind.kinds()) if issubclass(kind, Part) else []
        yield from kinds or [kind]
    for argument in get_args(kind):
        yield from _models(argument)


def _locate(kind: Any, steps: Place) -> tuple[Place, list[str]]:
    """The keys as the user wrote them, without pydantic's union tags, and the keys allowed beside the last."""
    place: list[str | int] = []
    models, allowed = list(_models(kind)), []
    tagged = not isinstance(kind, type)
    for step in steps:
        named = [model for model in models if issubclass(model, Part) and model.model_fields["kind"].default == step]
        if isinstance(step, int):
            place.append(step)
        elif step.startswith("[") and step.endswith("]"):  # It tags one of the forms that a setting may take.
            continue
        elif tagged and named:
            models, tagged = list(named), False
        elif models:
            place.append(step)
            allowed = [field.alias or name for name, field in models[0].model_fields.items()]
            field = models[0].model_fields.get(step)
            models, tagged = list(_models(field.annotation)) if field else [], True
    return place, allowed


def _explain(fault: ErrorDetails, allowed: list[str]) -> str:
    given, context = fault["input"], fault.get("ctx", {})
    match fault["type"]:
        case "extra_forbidden" | "invalid_key":
            return f"unknown key. {suggest(fault['loc'][-1], allowed)}"
        case "missing":
            return "is missing"
        case "too_short":
            return "is empty; list at least one value"
        case "union_tag_invalid":
            choices = [tag.strip(" '") for tag in context["expected_tags"].split(",")]
            return f"'{context['tag']}' is unknown. {suggest(context['tag'], choices)}"
        case "union_tag_not_found" if isinstance(given, dict):
            return f"needs the key {context['discriminator']}; it has {', '.join(map(str, given)) or 'none'}"
        case "value_error":
            return str(context["error"])
        case "model_type" | "model_attributes_type" | "union_tag_not_found":
            expected = "should be a section of `key: value` pairs"
        case _:
            expected = fault["msg"].removeprefix("Input ").split(", unable")[0].split(", got")[0]
    return f"{expected}, not {'empty' if given is None else repr(given)[:60]}"

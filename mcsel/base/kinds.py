"""Sections of a study file that may be any built-in kind, or a class of the user's."""

from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any

import pydantic

from mcsel.base.settings import Part, fold_case
from mcsel.base.user_code import find_class
from mcsel.base.validation import validated


@dataclass(frozen=True)
class AnyKind:
    """Annotates a section that may be any kind of `base`: `name`, `{kind: name}` or a user's `{class: ...}`."""

    base: type[Part]

    def __get_pydantic_core_schema__(self, source: Any, handler: pydantic.GetCoreSchemaHandler) -> Any:
        kinds = reduce(or_, self.base.kinds())
        reading = pydantic.Field(discriminator="kind"), pydantic.WrapValidator(self._validate)
        return handler.generate_schema(Annotated[kinds, *reading, pydantic.PlainSerializer(_dump)])

    def _validate(self, value: Any, built_in: Any, info: pydantic.ValidationInfo) -> Any:
        if isinstance(value, self.base):
            return value
        value = {"kind": value} if isinstance(value, str) else value
        if isinstance(value, dict) and "class" in value:
            return self._users_class(value, info.context or Path())
        if isinstance(value, dict) and "kind" in value:
            value = {**value, "kind": fold_case(value["kind"])}
        return built_in(value)

    def _users_class(self, section: dict[str, Any], folder: Path) -> Part:
        if self.base.public_name is None:
            raise ValueError("class: this section takes only the built-in kinds, not a class of your own")
        settings = dict(section)
        reference, stored = str(settings.pop("class")), settings.pop("code", None)
        kind, reference, code = find_class(reference, folder, stored and Path(stored))
        if not issubclass(kind, self.base):
            raise ValueError(f"class: {kind.__name__} should be a subclass of mcsel.{self.base.public_name}")
        if missing := sorted(kind.__abstractmethods__):
            raise ValueError(f"class: {kind.__name__} should define {', '.join(missing)}")
        part = validated(kind, settings, kind.__name__, folder=folder)
        part._origin = {"class": reference, "code": code}
        return part


def _dump(part: Part, info: pydantic.SerializationInfo) -> Any:
    return part._origin | part.model_dump(mode=info.mode)

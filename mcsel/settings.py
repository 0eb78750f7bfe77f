"""Building blocks for the parts of a study file."""

from itertools import pairwise
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

Item = TypeVar("Item")


class Settings(BaseModel):
    """One section of a study file: immutable, finite, and with no keys but its own."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


def _refuse_truth_values(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | range) else [value]


def _ascending(values: list[Any]) -> list[Any]:
    ordered = sorted(values)
    for value, following in pairwise(ordered):
        if value == following:
            raise ValueError(f"{value} is listed twice")
    return ordered


Number = Annotated[float, BeforeValidator(_refuse_truth_values)]
Whole = Annotated[int, BeforeValidator(_refuse_truth_values)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Count = Annotated[Whole, Field(ge=1)]
# A single value stands for a list of one.
Several = Annotated[list[Item], Field(min_length=1, max_length=10_000), BeforeValidator(_as_list)]
Grid = Annotated[Several[Item], AfterValidator(_ascending)]


def named_by(key: str) -> BeforeValidator:
    """Let a bare name such as `square` stand for `{key: square}`, in any letter case."""

    def expand(value: Any) -> Any:
        if isinstance(value, str):
            value = {key: value}
        if isinstance(value, dict) and isinstance(value.get(key), str):
            return {**value, key: value[key].strip().lower()}
        return value

    return BeforeValidator(expand)

"""Building blocks for the sections of a study file."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationInfo

Item = TypeVar("Item")
MOST_LISTED = 10_000


class Settings(BaseModel):
    """One section of a study file: immutable, finite, and with no keys but its own."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
        serialize_by_alias=True,
    )


class Part(Settings):
    """A section that comes in kinds. Defining a subclass with its own `kind` is all it takes to add one."""

    kind: str = ""
    # The class in `mcsel` that a user's own must extend; None where only the built-in kinds work.
    public_name: ClassVar[str | None] = None
    # For a user's class that a study file names: how to find it again, and its code.
    _origin: dict[str, Any] = PrivateAttr(default_factory=dict)

    def model_post_init(self, _: Any) -> None:
        self.__dict__["kind"] = self.kind or type(self).__name__

    @classmethod
    def kinds(cls) -> Iterator[type["Part"]]:
        for child in cls.__subclasses__():
            if "kind" in child.__annotations__ and child.__module__.startswith("mcsel."):
                yield child
            yield from child.kinds()


def fold_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def as_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    if not isinstance(value, str):
        return value
    text = value.replace("−", "-").replace(" / ", "/")
    try:
        return float(Fraction(text) if "/" in text else text)
    except (ValueError, ZeroDivisionError):
        hint = "; write a point for decimals, and a list as [a, b]" if "," in value else ""
        raise ValueError(f"should be a number, not {value[:60]!r}{hint}") from None


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | range) else [value]


def spelt_out_range(value: Any) -> Any:
    """`{from: 1, to: 9, step: 2}`, or `{from: 1, to: 64, times: 2}`, as a list."""
    if not isinstance(value, dict):
        return value
    if not {"from", "to"} <= value.keys() or value.keys() - {"from", "to"} not in (set(), {"step"}, {"times"}):
        raise ValueError(
            "should be a list, or a range such as {from: 1, to: 9, step: 2} or {from: 1, to: 64, times: 2}"
        )
    try:  # In fractions, so that steps of 0.1 land on tenths.
        given = {"step": Fraction(0 if "times" in value else 1), "times": Fraction(1)}
        given |= {key: Fraction(str(number).replace(" ", "")) for key, number in value.items()}
    except (ValueError, ZeroDivisionError):
        raise ValueError("a range's `from`, `to`, `step` and `times` should be numbers") from None
    values, following = list[float](), given["from"]
    if given["to"] < following or following * given["times"] + given["step"] <= following or given["times"] < 1:
        raise ValueError("a range should rise from `from` to `to`, by a `step` above 0 or `times` above 1")
    while following <= given["to"] and len(values) <= MOST_LISTED:
        values.append(int(following) if following.denominator == 1 else float(following))
        following = (following * given["times"] + given["step"]).limit_denominator(10**15)
    if len(values) > MOST_LISTED:
        raise ValueError(f"the range has more than the limit of {MOST_LISTED:,} values")
    return values


def _ascending(values: list[Any]) -> list[Any]:
    ordered = sorted(values)
    for value, following in pairwise(ordered):
        if value == following:
            raise ValueError(f"{value} is listed twice")
    return ordered


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _beside_source(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or Path()) / path.expanduser()).absolute()


AnyCase = BeforeValidator(fold_case)
Number = Annotated[float, BeforeValidator(as_number)]
Whole = Annotated[int, BeforeValidator(as_number)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(as_number)]
NonNegative = Annotated[float, Field(ge=0), BeforeValidator(as_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(as_number)]
Probability = Annotated[float, Field(gt=0, lt=1), BeforeValidator(as_number)]
Text = Annotated[str, BeforeValidator(_as_text)]
# Relative to the folder of the file in which it is written.
Location = Annotated[Path, AfterValidator(_beside_source)]
# A single value stands for a list of one.
Several = Annotated[list[Item], Field(min_length=1, max_length=MOST_LISTED), BeforeValidator(_as_list)]
Grid = Annotated[Several[Item], BeforeValidator(spelt_out_range), AfterValidator(_ascending)]

"""A fitted model with its scaling, and its file: plain JSON, so that loading one runs no code."""

import math
from abc import abstractmethod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, TypeAdapter, ValidationError, model_validator
from scipy.special import softmax

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.base.settings import Count, NonNegative, Probability, Settings
from mcsel.base.validation import validated
from mcsel.models.machines import Machine
from mcsel.selection.blend.bases import AnyBasis, Matrix, Vector
from mcsel.selection.examples import with_first_class
from mcsel.selection.scaling import Scaling
from mcsel.study.families import Family, LinearFamily, NetworkFamily, PolynomialFamily
from mcsel.tables.dialect import Dialect

if TYPE_CHECKING:
    import pandas as pd

MachineKind = Literal["network", "linear", "polynomial"]
MOST_BYTES = 2**28


def family_of(kind: MachineKind, sizes: Any, labelled: bool) -> Family:
    """A network's sizes are its hidden units; the others' are d."""
    output: Any = "logistic" if labelled else "linear"
    if kind == "network":
        return NetworkFamily(hidden=sizes, output=output)
    return (LinearFamily if kind == "linear" else PolynomialFamily)(d=sizes, output=output)


class Model(Scaling):
    classes: Annotated[tuple[str, ...], Field(min_length=2)] | None
    target: str = "y"
    encoding: dict[str, list[str] | None] | None = None  # of the table that it was fitted to
    decimal_comma: bool = False  # in that table
    misses: list[NonNegative] = []  # noqa: RUF012 (the sizes of its left-out residuals, ascending and evenly thinned)

    @model_validator(mode="after")
    def _reads_its_table(self) -> Self:
        encoded = sum(1 if levels is None else len(levels) - 1 for levels in (self.encoding or {}).values())
        if encoded not in (0, len(self.x_centre)):
            raise ValueError("its lengths do not match its table")
        return self

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.classes and len(self.classes) > 2 else 1

    @abstractmethod
    def scores_of(self, scaled: Floats) -> Floats:
        """Over (example, output)."""

    def score(self, x: ArrayLike) -> Floats:
        """For x (n, m): the scaled target, the log-odds of the second of two classes, or a logit for each of more."""
        scores = self.scores_of(self.scaled(x))
        return scores[:, 0] if self.outputs == 1 else scores

    def probabilities(self, x: ArrayLike) -> Floats:
        """Over (example, class)."""
        return softmax(with_first_class(self.scores_of(self.scaled(x))), axis=1)

    def predict(self, x: ArrayLike) -> Floats:
        """The target in its own units; or the probability of the second of two classes, or of each of more."""
        if not self.classes:
            return self.y_centre + self.y_scale * self.score(x)
        return self.probabilities(x)[:, 1] if self.outputs == 1 else self.probabilities(x)

    def half_width(self, level: float) -> float:
        """Of an interval about a prediction that holds a new target with this probability."""
        level, count = validated(Probability, level, "interval"), len(self.misses)
        if self.classes:
            raise InputError("a prediction interval is for a number; a classifier gives probabilities instead")
        if not count:
            raise InputError(
                "a prediction interval needs the default criterion, whose left-out residuals it is made from"
            )
        # A new residual is as likely to fall in any of the count + 1 gaps between the old ones.
        if (rank := math.ceil(level * (count + 1) - 1e-9)) > count:
            raise InputError(f"interval: {count} left-out residuals support a level of at most {count}/{count + 1}")
        return self.misses[rank - 1]

    def predict_interval(self, x: ArrayLike, level: float = 0.9) -> Floats:
        """The lower and upper limits, as (example, 2)."""
        return self.half_width(level) * np.array([-1, 1]) + self.predict(x)[:, None]

    def predict_table(self, path: str | PathLike[str], interval: float | None = None, **dialect: Any) -> "pd.DataFrame":
        """A row for each of the table's, by its line. It may be told `encoding`, `separator`, `decimal` or `missing`.

        An unseen category counts as a missing value, and `attrs["remarks"]` says which rows have either.
        """
        import pandas as pd

        from mcsel.tables.cells import read_cells
        from mcsel.tables.design import encode_like

        if self.encoding is None:
            raise InputError("this model was fitted to arrays, and knows no column names")
        half_width = None if interval is None else self.half_width(interval)
        cells = read_cells(Path(path), validated(Dialect, dialect, "options"))
        x, faults = encode_like(str(path), cells, self.encoding, self.decimal_comma)
        columns: dict[str, Any] = {}
        if self.classes:
            chances = self.probabilities(x)
            columns[f"predicted_{self.target}"] = np.array(self.classes)[chances.argmax(1)]
            named = [*zip(self.classes, chances.T, strict=True)][-self.outputs :]
            columns |= {f"probability_{name}": values for name, values in named}
        else:
            columns[f"predicted_{self.target}"] = values = self.predict(x)
            if half_width is not None:
                columns |= {"lower": values - half_width, "upper": values + half_width}
        table = pd.DataFrame(columns, cells.frame.index).rename_axis("line").reset_index()
        table.attrs["remarks"] = [
            f"{len(rows)} row(s) with {fault} are predicted without it; the first is on line {rows.index[0]}"
            for fault, rows in faults.groupby(faults, sort=False)
        ]
        return table


class OneMachine(Model):
    format: Literal[1] = 1
    machine: MachineKind
    size: Count
    theta: list[float]

    @model_validator(mode="after")
    def _fits_its_machine(self) -> Self:
        if len(self.theta) != self._machine().d or self.outputs > 1:
            raise ValueError("its lengths do not match its machine")
        return self

    def _family(self) -> Family:
        return family_of(self.machine, [self.size], self.classes is not None)

    def _machine(self) -> Machine:
        return self._family().machines(self.width)[0]

    def scores_of(self, scaled: Floats) -> Floats:
        return self._machine().score(self.theta, self._family().prepare(scaled))[:, None]


class Member(Settings):
    basis: AnyBasis
    coefficients: Matrix  # (feature, output), with the member's weight in them


class Blend(Model):
    format: Literal[2] = 2
    members: list[Member]
    intercept: Vector

    @model_validator(mode="after")
    def _fits_its_members(self) -> Self:
        inputs = self.varying(np.zeros((1, self.width))).shape[1]
        shapes = [(member.coefficients.shape, member.basis.count(inputs)) for member in self.members]
        if len(self.intercept) != self.outputs or any(shape != (count, self.outputs) for shape, count in shapes):
            raise ValueError("its lengths do not match its machines")
        return self

    def scores_of(self, scaled: Floats) -> Floats:
        inputs, scores = self.varying(scaled), np.tile(self.intercept, (len(scaled), 1))
        for member in self.members:
            scores += member.basis.scores(inputs, member.coefficients)
        return scores


def load_model(path: str | PathLike[str]) -> Model:
    """A model that `mcsel select --model` wrote."""
    either: TypeAdapter[Model] = TypeAdapter(Annotated[OneMachine | Blend, Field(discriminator="format")])
    try:
        with Path(path).open("rb") as file:
            return either.validate_json(file.read(MOST_BYTES))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = " ".join([*map(str, fault["loc"][1:]), fault["msg"]])
        raise InputError(f"{path}: is not a model of this mcsel ({cause})") from None

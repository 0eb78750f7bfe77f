"""A fitted machine with its scaling, and its file: plain JSON, so that loading one runs no code."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError, model_validator

from mcsel.base.arrays import Floats, finite_array
from mcsel.base.errors import InputError
from mcsel.base.settings import Count, Positive, Settings
from mcsel.base.validation import validated
from mcsel.models.machines import Machine
from mcsel.models.outputs import OUTPUTS
from mcsel.study.families import Family, LinearFamily, NetworkFamily, PolynomialFamily
from mcsel.tables.dialect import Dialect

if TYPE_CHECKING:
    import pandas as pd

MachineKind = Literal["network", "linear", "polynomial"]
MOST_BYTES = 2**24


def family_of(kind: MachineKind, sizes: Any, labelled: bool) -> Family:
    """A network's sizes are its hidden units; the others' are d."""
    output: Any = "logistic" if labelled else "linear"
    if kind == "network":
        return NetworkFamily(hidden=sizes, output=output)
    return (LinearFamily if kind == "linear" else PolynomialFamily)(d=sizes, output=output)


class Model(Settings):
    format: Literal[1] = 1
    machine: MachineKind
    size: Count
    theta: list[float]
    x_centre: list[float]
    x_scale: list[Positive]
    y_centre: float
    y_scale: Positive
    classes: tuple[str, str] | None  # of a classifier, which gives the second's probability
    target: str = "y"
    encoding: dict[str, list[str] | None] | None = None  # of the table that it was fitted to
    decimal_comma: bool = False  # in that table

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        inputs = len(self.x_centre)
        encoded = sum(1 if levels is None else len(levels) - 1 for levels in (self.encoding or {}).values())
        if len(self.x_scale) != inputs or encoded not in (0, inputs) or len(self.theta) != self._machine().d:
            raise ValueError("its lengths do not match its machine")
        return self

    def _family(self) -> Family:
        return family_of(self.machine, [self.size], self.classes is not None)

    def _machine(self) -> Machine:
        return self._family().machines(len(self.x_centre))[0]

    def score(self, x: ArrayLike) -> Floats:
        """The machine's score for x (n, m): for a classifier, the log-odds."""
        x = finite_array("x", x)
        if x.ndim != 2 or x.shape[1] != len(self.x_centre):
            raise InputError(f"x: should have shape (n, {len(self.x_centre)}), not {x.shape}")
        return self._machine().score(self.theta, self._family().prepare((x - self.x_centre) / self.x_scale))

    def predict(self, x: ArrayLike) -> Floats:
        """The target in its own units; for a classifier, the probability of the second class."""
        return self.y_centre + self.y_scale * OUTPUTS[self._machine().output].terms(self.score(x))[0]

    def predict_table(self, path: str | PathLike[str], **dialect: Any) -> "pd.DataFrame":
        """A row for each of the table's, by its line. It may be told `encoding`, `separator`, `decimal` or `missing`.

        A row with a missing input or an unseen category has no prediction, and `attrs["remarks"]` says why.
        """
        import pandas as pd

        from mcsel.tables.cells import read_cells
        from mcsel.tables.design import encode_like

        if self.encoding is None:
            raise InputError("this model was fitted to arrays, and knows no column names")
        cells = read_cells(Path(path), validated(Dialect, dialect, "options"))
        x, faults = encode_like(str(path), cells, self.encoding, self.decimal_comma)
        lines = cells.frame.index
        values = pd.Series(self.predict(x) if len(x) else [], lines.drop(faults.index), float)
        columns = {f"predicted_{self.target}": values}
        if self.classes:
            chosen = pd.Series(np.array(self.classes)[(values > 0.5).to_numpy(int)], values.index)
            columns = {f"predicted_{self.target}": chosen, f"probability_{self.classes[1]}": values}
        table = pd.DataFrame(columns, lines).rename_axis("line").reset_index()
        table.attrs["remarks"] = [
            f"{len(rows)} row(s) with {fault} have no prediction; the first is on line {rows.index[0]}"
            for fault, rows in faults.groupby(faults, sort=False)
        ]
        return table


def load_model(path: str | PathLike[str]) -> Model:
    """A model that `mcsel select --model` wrote."""
    try:
        with Path(path).open("rb") as file:
            return Model.model_validate_json(file.read(MOST_BYTES))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = " ".join([*map(str, fault["loc"]), fault["msg"]])
        raise InputError(f"{path}: is not a model of this mcsel ({cause})") from None

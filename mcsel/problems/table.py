"""A real table as the population: D_n is drawn from its rows, and the true error is the mean over all of them."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from mcsel.arrays import Floats
from mcsel.errors import InputError
from mcsel.problems.base import Demand, Population, Problem
from mcsel.settings import AnyCase, Location, Several, Text

if TYPE_CHECKING:
    from mcsel.tables.design import Design


class Table(Problem):
    """The rows of a table, drawn with replacement."""

    kind: Literal["table"] = "table"
    path: Location | None = None
    """A text, xlsx or Parquet table, relative to the study file."""
    dataset: Annotated[Literal["diabetes", "breast_cancer", "iris", "wine"], AnyCase] | None = None
    """Instead of `path`, a data set that scikit-learn ships."""
    target: Text | None = None
    """The column to predict. A shipped data set has its own, named `target`."""
    features: Several[Text] | None = None
    """The input columns, in the order in which a linear machine adds them; by default all that are usable."""
    positive: Text | None = None
    """Makes it a classification: rows whose target is this value have label 1, and the others 0."""
    scale: Annotated[Literal["standard", "range", "none"], AnyCase] | None = None
    """`standard` gives the inputs and a numeric target mean 0 and variance 1; `range` maps them to [−1, 1].
    The default is `range` for a polynomial machine, and otherwise `standard`."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.dataset is None):
            raise ValueError("needs either `path` or `dataset`")
        if self.path and self.target is None:
            raise ValueError("needs `target`, the column to predict")
        return self

    @cached_property
    def _design(self) -> "Design":
        from mcsel.tables.cells import read_cells
        from mcsel.tables.design import build_design

        if self.path:
            cells = read_cells(self.path)
        else:
            from sklearn import datasets

            cells = getattr(datasets, f"load_{self.dataset}")(as_frame=True).frame.map(str)
        return build_design(str(self.path or self.dataset), cells, self.target or "target", self.features)

    @cached_property
    def _rows(self) -> tuple[Floats, Floats]:
        from mcsel.tables.design import rows_equal_to

        x, target = self._scaled(self._design.x), self._design.target
        values = ", ".join(map(str, target.unique()[:8]))
        place = f"{self.path or self.dataset}: the target '{target.name}'"
        if self.positive is None:
            if target.dtype != float:
                raise InputError(f"{place} holds text ({values}); name the class to predict as `positive`")
            return x, self._scaled(target.to_numpy(float))
        labels = rows_equal_to(target, self.positive)
        if not labels.any():
            raise InputError(f"{place} is never '{self.positive}', the value of `positive`; it holds {values}")
        return x, labels.astype(float)

    def _scaled(self, values: Floats) -> Floats:
        if self.scale == "range":
            return np.clip(2 * (values - values.min(0)) / np.ptp(values, axis=0) - 1, -1, 1)
        return values if self.scale == "none" else (values - values.mean(0)) / values.std(0)

    @property
    def width(self) -> int:
        return self._rows[0].shape[1]

    @property
    def labelled(self) -> bool:
        return self.positive is not None

    def suited_to(self, machine_kind: str) -> Self:
        return self.model_copy(
            update={"scale": self.scale or ("range" if machine_kind == "polynomial" else "standard")}
        )

    def remarks(self) -> list[str]:
        design = self._design
        return [f"{len(design.x):,} rows; inputs {', '.join(design.inputs)}; scale {self.scale}", *design.remarks()]

    def draw(self, rng: "np.random.Generator", n: int) -> tuple[Floats, Floats]:
        x, y = self._rows
        rows = rng.integers(len(y), size=n)
        return x[rows], y[rows]

    def population(self, demand: Demand) -> Population:
        x, y = self._rows
        return Population(x, y, np.full(len(y), 1 / len(y)))

"""A real table as the population: D_n is drawn from its rows, and the true error is the mean over all of them."""

from functools import cached_property, lru_cache
from os import stat_result
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from mcsel.base.arrays import Floats, Integers, centre_and_scale
from mcsel.base.errors import InputError
from mcsel.base.settings import AnyCase, Location, Several, Text
from mcsel.models.machines import Machine
from mcsel.problems.base import MOST_CLASSES, Population, Problem, RuleNeeds
from mcsel.tables.dialect import DecimalMark, Dialect, Separator, TextEncoding

if TYPE_CHECKING:
    from mcsel.tables.design import Design

# A numeric target with more values than this is never taken for class codes.
MOST_CODES = 10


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
    all_classes: bool = False
    """Instead of `positive`, makes each value of the target a class, numbered from 0 in sorted order."""
    scale: Annotated[Literal["standard", "range", "none"], AnyCase] | None = None
    """`standard` gives the inputs and a numeric target mean 0 and variance 1; `range` maps them to [−1, 1].
    The default is `range` for a polynomial machine, and otherwise `standard`."""
    encoding: TextEncoding | None = None
    """Of a text file. By default its byte-order mark decides, then UTF-8 is tried, then cp1252."""
    separator: Separator | None = None
    """Between a text file's fields: one character, `tab` or `space`. By default it is worked out."""
    decimal: DecimalMark | None = None
    """The decimal mark of numbers that are written as text. By default it is worked out."""
    missing: Several[Text] | None = None
    """What marks a missing value, such as `NA` or `-999`; any other word is then a category."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.dataset is None):
            raise ValueError("needs either `path` or `dataset`")
        if self.path and self.target is None:
            raise ValueError("needs `target`, the column to predict")
        if self.all_classes and self.positive is not None:
            raise ValueError("give `positive` or `all_classes`, not both")
        if self.dataset and (given := self._dialect.model_dump(exclude_none=True)):
            raise ValueError(f"`{next(iter(given))}` describes a file, so it goes with `path`, not `dataset`")
        return self

    @property
    def _dialect(self) -> Dialect:
        return Dialect(encoding=self.encoding, separator=self.separator, decimal=self.decimal, missing=self.missing)

    @cached_property
    def _design(self) -> "Design":
        version = (about.st_mtime_ns, about.st_ctime_ns, about.st_size) if (about := self._file_status()) else None
        reading = self._dialect.model_dump_json()
        features = tuple(self.features) if self.features else None
        return _read(self.path, version, self.dataset, reading, self.target or "target", features)

    def _file_status(self) -> stat_result | None:
        return self.path.stat() if self.path and self.path.is_file() else None

    @cached_property
    def rows(self) -> tuple[Floats, Floats]:
        from mcsel.tables.design import rows_equal_to

        x, target = self._scaled(self._design.x), self._design.target
        values = ", ".join(map(str, target.unique()[:8]))
        place = f"{self.path or self.dataset}: the target '{target.name}'"
        if self.all_classes:
            return x, np.searchsorted(self._class_names, target.to_numpy()).astype(float)
        if self.positive is None:
            if target.dtype != float:
                raise InputError(f"{place} holds text ({values}); name a class as `positive`, or set `all_classes`")
            return x, self._scaled(target.to_numpy(float))
        labels = rows_equal_to(target, self.positive)
        if not labels.any():
            raise InputError(f"{place} is never '{self.positive}', the value of `positive`; it holds {values}")
        return x, labels.astype(float)

    def class_code_advice(self) -> str | None:
        """What to say of a target that would be regressed on, though it has two values or counts up from −1, 0 or 1."""
        if self.labelled or (target := self._design.target).dtype != float:
            return None
        codes = np.unique(target)
        counts_up = codes[0] in (-1, 0, 1) and len(codes) <= MOST_CODES and (np.diff(codes) == 1).all()
        if len(codes) > 2 and not counts_up:
            return None
        return (
            f"the target '{target.name}' looks like class codes ({', '.join(f'{code:.15g}' for code in codes)}). "
            f"To tell one class from the rest, name it in the problem, as in `positive: {codes[-1]:.15g}`; "
            "to tell them all apart, set `all_classes: true`"
        )

    def _scaled(self, values: Floats) -> Floats:
        if self.scale == "none":
            return values
        centre, scale = centre_and_scale(values, unit_range=self.scale == "range")
        scaled = (values - centre) / scale
        return scaled.clip(-1, 1) if self.scale == "range" else scaled

    @property
    def width(self) -> int:
        return self.rows[0].shape[1]

    @property
    def labelled(self) -> bool:
        return self.positive is not None or self.all_classes

    @cached_property
    def _class_names(self) -> np.ndarray:
        target = self._design.target
        if not 2 <= len(names := np.unique(target.to_numpy())) <= min(MOST_CLASSES, len(target) // 2):
            raise InputError(
                f"all_classes: the target '{target.name}' has {len(names):,} value(s) in {len(target):,} rows, "
                f"but needs from 2 to {MOST_CLASSES:,}, with two rows to each on average"
            )
        return names

    @property
    def classes(self) -> int:
        return len(self._class_names) if self.all_classes else super().classes

    def suited_to(self, machines: type[Machine] | None, needs: RuleNeeds) -> Self:
        usual = "range" if machines and machines.polynomial else "standard"
        suited = self.model_copy(update={"scale": self.scale or usual})
        vars(suited).pop("rows", None)  # They may have been scaled already, the other way.
        return suited

    def remarks(self) -> list[str]:
        design, advice = self._design, self.class_code_advice()
        inputs = f"{len(design.x):,} rows; inputs {', '.join(design.inputs)}; scale {self.scale}"
        return [inputs, *design.remarks(), *([f"this is a regression, but {advice}"] if advice else [])]

    def draw(self, rng: "np.random.Generator", n: int) -> tuple[Floats, Floats]:
        (x, y), drawn = self.rows, self.draw_rows(rng, n)
        return x[drawn], y[drawn]

    def draw_rows(self, rng: "np.random.Generator", n: int) -> Integers:
        return rng.integers(len(self.rows[1]), size=n)

    def population(self, needs: RuleNeeds) -> Population:
        x, y = self.rows
        return Population(x, y, np.full(len(y), 1 / len(y)))

    def has_exact_moments(self, needs: RuleNeeds) -> bool:
        return True


def repeated_table(problem: Problem, n: int) -> Table | None:
    """The problem, if a sample of n must repeat its rows, and so is best held as their positions."""
    return problem if type(problem) is Table and len(problem.rows[1]) < n else None


@lru_cache(maxsize=4)
def _read(
    path: Path | None, version: object, dataset: str | None, dialect: str, target: str, features: tuple[str, ...] | None
) -> "Design":
    """Once for all the conditions of a study, and again for each new `version` of the file."""
    from mcsel.tables.cells import Cells, read_cells, typed_cells
    from mcsel.tables.design import build_design

    if path:
        cells = read_cells(path, Dialect.model_validate_json(dialect))
    else:
        from sklearn import datasets

        cells = Cells(typed_cells(getattr(datasets, f"load_{dataset}")(as_frame=True).frame))
    return build_design(str(path or dataset), cells, target, list(features) if features else None)

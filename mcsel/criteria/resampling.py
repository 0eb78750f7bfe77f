"""Criteria that hold examples out."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mcsel.base.arrays import Floats
from mcsel.base.settings import Count, Number, Probability
from mcsel.criteria.base import Candidates, Criterion
from mcsel.training.measurements import Folds, Split


class Holdout(Criterion):
    """The error on examples that were kept out of training."""

    kind: Literal["holdout"] = "holdout"
    meaning = "error on held-out examples"
    validation: Probability = 0.25
    """The share of D_n that chooses."""
    test: Annotated[Number, Field(ge=0, lt=1)] = 0.0
    """A further share, which only estimates the chosen machine's error: the lecture note's three-way split."""
    refit: bool | None = None
    """Whether the choice is trained again on all of D_n. By default it is, unless there is a test share."""

    over_time = True
    estimates_error = True

    @model_validator(mode="after")
    def _leaves_a_training_set(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("`validation` and `test` together leave nothing to train on")
        if self.refit and self.test:
            raise ValueError("a refit would train on the test examples; set `refit: false` or `test: 0`")
        return self

    @property
    def measurement(self) -> Split:
        return Split(self.validation, self.test)

    @property
    def outcome(self) -> str:
        return self.measurement.prefix if self.test or self.refit is False else ""

    def score(self, candidates: Candidates) -> Floats:
        return candidates[f"{self.measurement.prefix}validation_error"]


class CrossValidation(Criterion):
    """The k-fold error, with the choice trained on all of D_n."""

    kind: Literal["cv"] = "cv"
    meaning = "k-fold cross-validation"
    folds: Annotated[Count, Field(ge=2, le=1000)] = 5
    """k."""

    over_time = True
    estimates_error = True

    @property
    def measurement(self) -> Folds:
        return Folds(self.folds)

    def score(self, candidates: Candidates) -> Floats:
        return candidates[f"{self.measurement.prefix}cv_error"]

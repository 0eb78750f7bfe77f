"""scikit-learn estimators that choose their own complexity, with no rows held out."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mcsel.base.arrays import Floats
from mcsel.base.validation import validated
from mcsel.selection.choice import USUAL_CHECKPOINTS, Options
from mcsel.selection.choosing import choose, criterion_for

_NUMBERS_OR_GAPS: dict[str, Any] = {"dtype": float, "ensure_all_finite": "allow-nan"}


class _CriterionEstimator(BaseEstimator):
    """By default it blends linear, kernel and network machines by their left-out predictions. With a `criterion`, or
    with `sizes`, `epochs`, `checkpoints` or `rate`, it chooses one size and epoch of one machine instead.

    Args:
        machine: "linear", "kernel" or "network" limits the blend to that kind and a linear machine. One machine is a
            "network" (the default), "linear" or a "polynomial" of one input.
        sizes: a network's numbers of hidden units, by default 3, 6 and 12; or the other machines' d.
        criterion: "blend"; or a name such as "o_loo", "bic" or "cv", a mapping as in a study file, or a `Criterion`.
        epochs: the last finite checkpoint; by default 6 for each row, from 400 to 3,000. A regression network
            with 100 rows for each parameter gets 1,000 instead, and then Newton's method as t = inf.
        checkpoints: about how many log-spaced epochs are candidates.
        rate: the step size on the scaled data; by default a stable one.
        random_state: seeds the start, and the order of rows in any split.

    Attributes:
        estimated_error_: the estimated mean squared error or log loss on new rows; None if the criterion gives none.
        estimated_error_se_: a blend's standard error for that; None for one machine.
        size_, d_, t_: the choice, as one of `sizes`, as a number of parameters, and its epoch (inf for the limit).
            For a blend: its networks' hidden units or 0, all the parameters that were fitted, and inf.
        trace_: a Dataset over (d, t). For a blend it has each kind of `machine`'s left-out `score`, how far that is
            `behind` the blend's, and its `weight`. For one machine it has `theta`, `empirical_error`, `status`, the
            criterion's `score`, and the curves that it is made from.
        rate_: the step size used; None for a blend.
        model_: the fitted model with its scaling.
    """

    def __init__(
        self,
        machine: str | None = None,
        sizes: Sequence[int] | None = None,
        criterion: Any = None,
        *,
        epochs: int | None = None,
        checkpoints: int = USUAL_CHECKPOINTS,
        rate: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.machine, self.sizes, self.criterion = machine, sizes, criterion
        self.epochs, self.checkpoints, self.rate, self.random_state = epochs, checkpoints, rate, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, x: Floats, y: Floats, classes: tuple[str, ...] | None, **of_rows: Any) -> Self:
        settings = {name: getattr(self, name) for name in Options.model_fields}
        settings["sizes"] = None if self.sizes is None else np.ravel(self.sizes).tolist()
        options = validated(Options, settings, type(self).__name__)
        criterion = criterion_for(self.criterion, options, "criterion")
        seed = check_random_state(self.random_state).randint(2**31)
        found = choose(x, y, classes, options, [criterion] if criterion else [], seed, **of_rows)
        self.size_, self.d_, self.t_, self.estimated_error_, self.model_, self.estimated_error_se_ = found.choices[0]
        self.trace_, self.rate_ = found.trace, found.rate
        return self

    def _inputs(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "model_")
        return validate_data(self, X, reset=False, **_NUMBERS_OR_GAPS)


class CriterionRegressor(RegressorMixin, _CriterionEstimator):
    __doc__ = f"Least-squares regression that holds no data out.\n\n    {_CriterionEstimator.__doc__}"

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """X may hold NaN. Rows with the same label in `groups`, such as one subject's, are left out together."""
        x, target = validate_data(self, X, y, y_numeric=True, **_NUMBERS_OR_GAPS)
        return self._fit(x, target.astype(float), None, weight=sample_weight, groups=groups)

    def predict(self, X: ArrayLike) -> Floats:
        x = self._inputs(X)
        return self.model_.predict(x)

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> Floats:
        """Lower and upper limits (n, 2) that hold this share of new targets, from a blend's left-out residuals."""
        x = self._inputs(X)
        return self.model_.predict_interval(x, level)


class CriterionClassifier(ClassifierMixin, _CriterionEstimator):
    __doc__ = (
        f"A classifier that is judged by the log loss, and holds no data out.\n\n    {_CriterionEstimator.__doc__}"
    )

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """X may hold NaN. Rows with the same label in `groups`, such as one subject's, are left out together."""
        x, target = validate_data(self, X, y, **_NUMBERS_OR_GAPS)
        check_classification_targets(target)
        self.classes_, labels = np.unique(target, return_inverse=True)
        return self._fit(x, labels.astype(float), tuple(map(str, self.classes_)), weight=sample_weight, groups=groups)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log-odds of the second of two classes, or a logit for each of more."""
        x = self._inputs(X)
        return self.model_.score(x)

    def predict_proba(self, X: ArrayLike) -> Floats:
        x = self._inputs(X)
        return self.model_.probabilities(x)

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

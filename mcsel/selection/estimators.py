"""scikit-learn estimators that choose their own size and stopping time."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.base.validation import validated
from mcsel.criteria import AnyCriterion
from mcsel.selection.search import Options, search


class _CriterionEstimator(BaseEstimator):
    """Args:
        machine: "network", "linear" or "polynomial" (of one input).
        sizes: a network's numbers of hidden units, by default 3, 6 and 12; or the other machines' d.
        criterion: a name such as "o_loo", "o", "bic" or "cv", a mapping as in a study file, or a `Criterion`.
        epochs: the last finite checkpoint; by default 6 for each row, from 400 to 3,000. A regression network
            with 100 rows for each parameter gets 1,000 instead, and then Newton's method as t = inf.
        checkpoints: about how many log-spaced epochs are candidates.
        rate: the step size on the scaled data; by default a stable one.
        random_state: seeds the start, and the order of rows in any split.

    Attributes:
        size_, d_, t_: the choice, as one of `sizes`, as a number of parameters, and its epoch (inf for the limit).
        estimated_error_: the criterion's estimate of the true error, or None if its score is not one.
        trace_: a Dataset over (d, t): `theta`, `empirical_error`, `status`, the criterion's `score`, and the
            curves that it is made from.
        rate_: the step size used.
        model_: the chosen machine with its scaling.
    """

    def __init__(
        self,
        machine: str = "network",
        sizes: Sequence[int] | None = None,
        criterion: Any = "o_loo",
        *,
        epochs: int | None = None,
        checkpoints: int = Options().checkpoints,
        rate: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.machine, self.sizes, self.criterion = machine, sizes, criterion
        self.epochs, self.checkpoints, self.rate, self.random_state = epochs, checkpoints, rate, random_state

    def _search(self, x: Floats, y: Floats, classes: tuple[str, str] | None) -> Self:
        settings = {name: getattr(self, name) for name in Options.model_fields}
        settings["sizes"] = None if self.sizes is None else np.ravel(self.sizes).tolist()
        options = validated(Options, settings, type(self).__name__)
        criterion = validated(AnyCriterion, self.criterion, "criterion")
        found = search(x, y, classes, options, [criterion], check_random_state(self.random_state).randint(2**31))
        self.size_, self.d_, self.t_, self.estimated_error_, self.model_ = found.choices[0]
        self.trace_, self.rate_ = found.trace, found.rate
        return self

    def _inputs(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "model_")
        return validate_data(self, X, dtype=float, reset=False)


class CriterionRegressor(RegressorMixin, _CriterionEstimator):
    __doc__ = f"Least-squares regression that by default holds no data out.\n\n    {_CriterionEstimator.__doc__}"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, target = validate_data(self, X, y, dtype=float, y_numeric=True)
        return self._search(x, target.astype(float), None)

    def predict(self, X: ArrayLike) -> Floats:
        x = self._inputs(X)
        return self.model_.predict(x)


class CriterionClassifier(ClassifierMixin, _CriterionEstimator):
    __doc__ = f"A classifier of two classes, trained on the log loss.\n\n    {_CriterionEstimator.__doc__}"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, target = validate_data(self, X, y, dtype=float)
        check_classification_targets(target)
        classes, labels = np.unique(target, return_inverse=True)
        if len(classes) != 2:
            # scikit-learn's checks look for the first sentence.
            raise InputError(f"Only binary classification is supported. The target has {len(classes)} class(es).")
        self.classes_ = classes
        return self._search(x, labels.astype(float), (str(classes[0]), str(classes[1])))

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log-odds of the second class."""
        x = self._inputs(X)
        return self.model_.score(x)

    def predict_proba(self, X: ArrayLike) -> Floats:
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: ArrayLike) -> np.ndarray:
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

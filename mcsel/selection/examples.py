"""A user's rows as examples to learn from: checked, with copies merged, and shuffled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit, logsumexp, softmax

from mcsel.base.arrays import Floats, Integers, finite_array
from mcsel.base.errors import InputError
from mcsel.selection.twins import merge_copies, near_twins

FEWEST_ROWS, FEWEST_GROUPS = 5, 3
MOST_VALUES, MOST_CLASSES = 10**8, 200


@dataclass(frozen=True)
class Examples:
    x: Floats
    y: Floats  # a number, or the position of a class
    weight: Floats  # they add up to the number of equal examples that would be worth as much (Kish's)
    group: Integers | None  # examples that are left out together have the same number
    classes: int  # 0 in a regression
    copies: int = 0  # rows that were merged with an identical one

    def __len__(self) -> int:
        return len(self.y)

    def head(self, count: int) -> Self:
        group = None if self.group is None else self.group[:count]
        return replace(self, x=self.x[:count], y=self.y[:count], weight=self.weight[:count], group=group)

    @cached_property
    def targets(self) -> Floats:
        """Over (example, output): y itself, or with more than two classes an indicator for each."""
        return self.y[:, None] if self.classes <= 2 else 1.0 * (self.y[:, None] == np.arange(self.classes))

    @cached_property
    def mean_target(self) -> Floats:
        """A class's share is kept off 0 and 1, as if half an example of each kind had been seen."""
        total, extra = self.weight @ self.targets, 0.5 * bool(self.classes)
        return (total + extra) / (self.weight.sum() + 2 * extra)

    @property
    def usual_scores(self) -> Floats:
        """Those that give each class its share."""
        return logit(self.mean_target) if self.classes == 2 else np.log(self.mean_target)

    @cached_property
    def groups(self) -> list[Integers] | None:
        """For each size of group, the examples' positions as (group, member)."""
        if self.group is None:
            return None
        sizes = np.bincount(self.group)[self.group]
        order = np.lexsort((self.group, sizes))
        return [order[sizes[order] == size].reshape(-1, size) for size in np.unique(sizes)]

    @cached_property
    def mean_group_size(self) -> float:
        """The weight of the group that an example belongs to, on average."""
        return (
            1.0 if self.group is None else float((np.bincount(self.group, self.weight) ** 2).sum() / self.weight.sum())
        )

    def losses(self, scores: Floats) -> Floats:
        """The squared error or the log loss of each example, for scores (example, output)."""
        if not self.classes:
            return (scores[:, 0] - self.y) ** 2
        logits = with_first_class(scores)
        return logsumexp(logits, 1) - logits[np.arange(len(self)), self.y.astype(int)]

    def mean_with_error(self, values: Floats) -> tuple[float, float]:
        """A weighted mean and its standard error, by a jackknife over the examples or the groups."""
        mean, shares = float(np.average(values, weights=self.weight)), self.weight / self.weight.sum()
        parts = shares * (values - mean)
        if self.group is not None:
            parts, shares = np.bincount(self.group, parts), np.bincount(self.group, shares)
        moves = parts / np.maximum(1 - shares, 1e-12)
        return mean, float(np.sqrt(moves @ moves * (len(moves) - 1) / len(moves)))


def with_first_class(scores: Floats) -> Floats:
    """A logit for every class. Two classes have only one score, the log-odds of the second."""
    return np.c_[np.zeros(len(scores)), scores] if scores.shape[1] == 1 else scores


def chances(scores: Floats) -> Floats:
    """The probability of each score's class."""
    return softmax(with_first_class(scores), axis=1)[:, -scores.shape[1] :]


def gather(
    x: Floats,
    y: Floats,
    classes: int,
    rng: np.random.Generator,
    weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    twins: Literal["kept", "merged", "grouped"] = "grouped",
) -> Examples:
    """x may hold NaN. The examples are in a random order, in which each group stays together.

    Unless `twins` are kept, copies are merged. If they are grouped, so are near twins in a table with no groups of its
    own, and the order does not depend on that of the rows.
    """
    if x.size > MOST_VALUES:
        raise InputError(f"the table has {x.size:,} values, and the limit is {MOST_VALUES:,}")
    if classes > MOST_CLASSES:
        raise InputError(f"the target has {classes:,} classes, and the limit is {MOST_CLASSES}; is it a number?")
    weights = _weights(weight, len(y))
    rows = np.column_stack([_group_numbers(groups, len(y)), y, np.where(np.isnan(x), np.inf, x)])[weights > 0]
    weights, given = weights[weights > 0], len(rows)
    if twins != "kept":
        rows, weights = merge_copies(rows, weights, sort=twins == "grouped")
    if twins == "grouped" and groups is None and (groups := near_twins(rows[:, 2:])) is not None:
        rows[:, 0] = groups
    group = np.unique(rows[:, 0], return_inverse=True)[1]
    if len(rows) < FEWEST_ROWS:
        raise InputError(f"{len(rows)} sample(s) are too few; at least {FEWEST_ROWS} rows are needed")
    if groups is not None and group.max() + 1 < FEWEST_GROUPS:
        raise InputError(f"{group.max() + 1} group(s) are too few to leave out; at least {FEWEST_GROUPS} are needed")
    if rows[:, 1].min() == rows[:, 1].max():
        raise InputError(
            f"the target {'has only one class' if classes else 'is constant'}, so there is nothing to learn"
        )

    order = rng.permutation(len(rows))
    if groups is not None:
        order = order[np.argsort(rng.permutation(group.max() + 1)[group[order]], kind="stable")]
    inputs, weights = rows[order, 2:], weights[order] / weights.max()
    inputs[np.isinf(inputs)] = np.nan
    numbers = None if groups is None else group[order]
    return Examples(
        inputs, rows[order, 1], weights * weights.sum() / (weights @ weights), numbers, classes, given - len(rows)
    )


def _weights(weight: ArrayLike | None, rows: int) -> Floats:
    if weight is None:
        return np.ones(rows)
    weights = finite_array("sample_weight", np.asarray(weight))
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight: should have one value for each of the {rows} rows, not shape {weights.shape}")
    if weights.min() < 0 or not weights.any():
        raise InputError("sample_weight: none should be negative, and not all of the weights should be zero")
    return np.broadcast_to(weights, rows)


def _group_numbers(groups: ArrayLike | None, rows: int) -> Integers:
    if groups is None:
        return np.zeros(rows, int)
    labels = np.asarray(groups, object)
    if labels.shape != (rows,):
        raise InputError(f"groups: should have one label for each of the {rows} rows, not shape {labels.shape}")
    numbers = pd.factorize(labels, sort=True)[0]
    return np.where(numbers < 0, rows + np.arange(rows), numbers)  # A row with no label is a group by itself.

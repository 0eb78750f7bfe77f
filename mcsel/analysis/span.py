"""A run of stored replicates at one n, with each criterion's choices in it."""

from functools import cached_property
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats, Integers, first_minimum
from mcsel.base.variables import variable
from mcsel.criteria.base import Candidates, Criterion
from mcsel.criteria.effective import CriterionO
from mcsel.storage.stored_study import StoredStudy


class _Visible(dict[str, Any]):
    """The curves that need no knowledge of P. Any other that a criterion asks for is refused."""

    def __missing__(self, name: str) -> Any:
        raise KeyError(f"a criterion cannot read '{name}'; it has {', '.join(self)}")


class Span:
    """Indexing by name gives a stored variable over (replicate, delta, d, t), for the sizes trained at this n."""

    def __init__(self, stored: StoredStudy, n: int, replicates: range) -> None:
        self.study, self.store, self.n, self.replicates = stored.study, stored.trace, n, replicates
        self.d, self.t = self.study.d[: self.study.sizes_at(n)], self.study.t
        self._read: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            self._read[name] = self.store.read(self.n, self.replicates, [name])[name][:, :, : len(self.d)]
        return self._read[name]

    def controlled(self, values: Floats, control: str, sign: int = 1) -> Floats:
        """Plus a control, at the sizes where training stays near θ*. Elsewhere it would only add noise."""
        if control not in self.store.plan.variables or not (self.study.local_start or self.study.is_convex):
            return values
        regular = np.array([optimum.broken is None for optimum in self.store.plan.optima[: len(self.d)]])
        return values + sign * np.where(regular[:, None], self[control], 0)

    @cached_property
    def candidates(self) -> Candidates:
        names = [name for name in self.store.plan.variables if not variable(name).needs_population]
        return Candidates(self.n, self.d, self.t, self.study.loss, _Visible({name: self[name] for name in names}))

    @cached_property
    def choices(self) -> tuple[Integers, Integers]:
        """Positions on d and on t, over (replicate, delta, criterion)."""
        sizes, times = zip(*(criterion.choose(self.candidates) for criterion in self.study.criteria), strict=True)
        return np.stack(sizes, axis=-1), np.stack(times, axis=-1)

    @cached_property
    def chosen_cells(self) -> Integers:
        return self.choices[0] * len(self.t) + self.choices[1]

    @cached_property
    def stopping_times(self) -> Integers:
        """Where Criterion O stops each size, over (replicate, delta, d)."""
        return first_minimum(CriterionO().surface(self.candidates))

    def at(self, cells: Integers, name: str) -> Floats:
        """A variable at one cell for each criterion, of the machines that the criterion chooses among."""

        def pick(criterion: Criterion, cell: Integers) -> Floats:
            if criterion.outcome + name not in self.store.plan.variables:
                return np.zeros(cell.shape)
            values = self[criterion.outcome + name]
            return np.take_along_axis(values.reshape(*cell.shape, -1), cell[..., None], -1)[..., 0]

        return np.stack([pick(criterion, cells[..., k]) for k, criterion in enumerate(self.study.criteria)], axis=-1)

    @cached_property
    def chosen_error(self) -> Floats:
        return self.at(self.chosen_cells, "true_error")

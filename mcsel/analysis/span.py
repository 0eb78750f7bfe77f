"""A run of stored replicates at one n, with each criterion's choices in it."""

from functools import cached_property
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats, Integers, first_minimum
from mcsel.base.variables import plain_names, variable
from mcsel.criteria.base import Candidates, Criterion
from mcsel.criteria.effective import CriterionO
from mcsel.storage.stored_study import StoredCondition


class _Visible(dict[str, Any]):
    """The curves that need no knowledge of P. Any other that a criterion asks for is refused."""

    def __missing__(self, name: str) -> Any:
        if stored := next((stored for stored, plain in plain_names(self).items() if plain == name), None):
            return self[stored]
        raise KeyError(f"a criterion cannot read '{name}'; it has {', '.join(self)}")


class Span:
    """Indexing by name gives a stored variable over (replicate, delta, d, t), for the sizes trained at this n."""

    def __init__(self, stored: StoredCondition, n: int, replicates: range) -> None:
        self.study, self.plan, self.n, self.replicates = stored.study, stored.plan, n, replicates
        self.sizes = self.study.trained_at(n)
        self.d, self.t = self.study.d[self.sizes], self.study.t
        self.optima = [self.plan.optima[size] for size in self.sizes]
        self._trace, self._read = stored.trace, dict[str, Any]()

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            values = self._trace.read(self.n, self.replicates, [name])[name]
            self._read[name] = values if len(self.sizes) == values.shape[2] else values[:, :, self.sizes]
        return self._read[name]

    def controlled(self, values: Floats, control: str, sign: int = 1) -> Floats:
        """Plus a control, at the sizes where training stays near θ*. Elsewhere it would only add noise."""
        if control not in self.plan.variables or not (self.study.local_start or self.study.is_convex):
            return values
        stays_near = np.array([optimum.broken is None for optimum in self.optima]) & (self.d <= self.n / 4)
        return values + sign * np.where(stays_near[:, None], self[control], 0)

    @cached_property
    def candidates(self) -> Candidates:
        names = [name for name in self.plan.variables if not variable(name).needs_population]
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
            stored = name if name == "status" else criterion.outcome + name
            if stored not in self.plan.variables:
                return np.zeros(cell.shape)
            values = self[stored]
            return np.take_along_axis(values.reshape(*cell.shape, -1), cell[..., None], -1)[..., 0]

        return np.stack([pick(criterion, cells[..., k]) for k, criterion in enumerate(self.study.criteria)], axis=-1)

    @cached_property
    def chosen_error(self) -> Floats:
        return self.at(self.chosen_cells, "true_error")

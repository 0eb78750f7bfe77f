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
    """Indexing by name gives a variable over (replicate, delta, [decay,] d, t), for the sizes trained at this n."""

    def __init__(self, stored: StoredCondition, n: int, replicates: range) -> None:
        self.study, self.plan, self.n, self.replicates = stored.study, stored.plan, n, replicates
        self.sizes = self.study.trained_at(n)
        self.d, self.t = self.study.d[self.sizes], self.study.t
        self.optima = [self.plan.optima[size] for size in self.sizes if self.plan.optima]
        self._trace, self._read = stored.trace, dict[str, Any]()

    def __getitem__(self, name: str) -> Any:
        if name not in self._read:
            values = self._trace.read(self.n, self.replicates, [name])[name]
            is_whole = len(self.sizes) == len(self.study.d)
            self._read[name] = values if is_whole else values.take(self.sizes, 3 if self.study.decay else 2)
        return self._read[name]

    def controlled(self, values: Floats, control: str, sign: int = 1) -> Floats:
        """Plus a control, at the sizes where training stays near θ*. Elsewhere it would only add noise."""
        if control not in self.plan.variables or not (self.study.local_start or self.study.is_convex):
            return values
        stays_near = np.array([optimum.broken is None for optimum in self.optima]) & (self.d <= self.n / 4)
        return values + sign * np.where(stays_near[:, None], self[control], 0)

    @property
    def optimism_control(self) -> Floats:
        """For E − E_n. The one about θ* is the sharper, but only if training stays near there."""
        stays_near = "control" in self.plan.variables and (self.study.local_start or self.study.is_convex)
        return self["path_control" if "path_control" in self.plan.variables and not stays_near else "control"]

    @cached_property
    def candidates(self) -> Candidates:
        names = [name for name in self.plan.variables if not variable(name).needs_population]
        return Candidates(
            self.n,
            self.d,
            self.t,
            self.study.loss,
            _Visible({name: self[name] for name in names}),
            len(self.study.decay),
        )

    @cached_property
    def chosen_cells(self) -> Integers:
        """Over (replicate, delta, criterion), as positions on the flattened ([decay,] d, t)."""
        return np.stack([criterion.chosen_cell(self.candidates) for criterion in self.study.criteria], axis=-1)

    @cached_property
    def choices(self) -> tuple[Integers, ...]:
        """The same, as positions on the decays, on d and on t."""
        return np.unravel_index(self.chosen_cells, (len(self.study.decays), len(self.d), len(self.t)))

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

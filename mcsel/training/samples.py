"""The samples D_n of some replicates, in the forms that train fastest."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mcsel.base.arrays import Floats, Integers
from mcsel.models.machines import Machine
from mcsel.models.points import Points, to_tiles
from mcsel.training.condensing import can_condense, condensed
from mcsel.training.engines import Engine
from mcsel.training.schedule import JAX_GROUP

Members = Integers | slice
Batches = Iterator[tuple[Members, Points]]

# Numbers in the encoded samples that are trained together: few enough to stay in cache, enough to amortise NumPy.
BATCH_VALUES = 2**20
MOST_TOGETHER = 1024


class Samples:
    """x (replicate, n, m) and y (replicate, n). Neither may be changed."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self._x, self._y, (self.replicates, self.n), self.width = x, y, y.shape, x.shape[-1]

    def arrays(self, members: Members = slice(None), examples: Members = slice(None)) -> tuple[Floats, Floats]:
        return self._x[members][:, examples], self._y[members][:, examples]

    def part(self, members: Members = slice(None), examples: Members = slice(None)) -> "Samples":
        return Samples(*self.arrays(members, examples))

    def whole(self, engine: Engine, members: Integers | None = None) -> Batches:
        """Groups of replicates with a point for each example, for this machine and the smaller ones of its family."""
        for group in self._groups(engine.machine, self.n, members):
            yield group, engine.machine.points(*self.arrays(group))

    def merged(self, machine: Machine, members: Members) -> Points:
        """Any mean over these points is that over the examples."""
        return machine.points(*self.arrays(members))

    def for_means(self, engine: Engine) -> Batches:
        return self.whole(engine)

    def for_training(self, engine: Engine) -> Batches:
        """As few points as give this engine's error and its derivatives, on the whole sample at once."""
        if not (engine.is_quadratic and can_condense(engine.machine, self.n)):
            yield from self.for_means(engine)
            return
        if engine.machine not in self._condensed:
            self._condensed[engine.machine] = list(self._condense(engine.machine))
        is_left = np.ones(self.replicates, bool)
        for members, points in self._condensed[engine.machine]:
            is_left[members] = False
            yield members, points
        yield from self.whole(engine, np.flatnonzero(is_left))

    @cached_property
    def _condensed(self) -> dict[Machine, list[tuple[Members, Points]]]:
        """Each decay needs them for training, and again for the controls."""
        return {}

    def _condense(self, machine: Machine) -> Batches:
        everyone = np.arange(self.replicates)
        for group in groups(everyone, self.n + 9 * machine.d**2):
            x, y = self.arrays(group)
            is_accurate, points = condensed(machine, x[..., 0], y)
            if is_accurate.any():
                members = _as_slice(everyone[group][is_accurate])
                yield members, points if is_accurate.all() else points.take(is_accurate)

    def _groups(self, machine: Machine, points: int, members: Integers | None = None) -> Iterator[Members]:
        members = np.arange(self.replicates) if members is None else members
        values = max(points, machine.d) * max(self.width, machine.d)
        # The JAX engine has groups of its own, which should be full.
        return groups(members, values, JAX_GROUP if machine.traced else 1)


class Resamples(Samples):
    """The `rows` (replicate, n) of a table x (row, m), y (row,). A row that is drawn often is worked on once."""

    def __init__(self, x: Floats, y: Floats, rows: Integers) -> None:
        self._x, self._y, self._rows, (self.replicates, self.n), self.width = x, y, rows, rows.shape, x.shape[-1]

    def arrays(self, members: Members = slice(None), examples: Members = slice(None)) -> tuple[Floats, Floats]:
        rows = self._rows[members][:, examples]
        return self._x.take(rows, 0), self._y.take(rows)

    def part(self, members: Members = slice(None), examples: Members = slice(None)) -> Samples:
        return Resamples(self._x, self._y, self._rows[members][:, examples])

    @cached_property
    def _shares(self) -> Floats:
        return np.array([np.bincount(rows, minlength=len(self._y)) for rows in self._rows]) / self.n

    def merged(self, machine: Machine, members: Members) -> Points:
        if len(self._y) >= self.n:
            return super().merged(machine, members)
        shares = self._shares[members]
        # A row that was not drawn has no weight, but could still overflow. One that was drawn takes its place.
        rows = np.where(shares > 0, np.arange(len(self._y)), self._rows[members, :1])
        points = machine.points(self._x.take(rows, 0), self._y.take(rows))
        return Points(points.x, points.y, to_tiles(shares, machine.most_per_tile, weights=True), self.n)

    def for_means(self, engine: Engine) -> Batches:
        for group in self._groups(engine.machine, min(self.n, len(self._y))):
            yield group, self.merged(engine.machine, group)

    def for_training(self, engine: Engine) -> Batches:
        # Condensing reads every example, but then leaves a polynomial with fewer points than most tables have rows.
        return self.for_means(engine) if 8 * len(self._y) < self.n else super().for_training(engine)


def _as_slice(members: Integers) -> Members:
    """Where they are consecutive, so that indexing copies nothing."""
    return slice(members[0], members[-1] + 1) if members[-1] - members[0] < len(members) else members


def groups(members: Integers, values_each: int, unit: int = 1) -> Iterator[Members]:
    unit = unit if values_each <= BATCH_VALUES else 1
    together = min(unit * max(1, BATCH_VALUES // (unit * values_each)), MOST_TOGETHER)
    return (_as_slice(members[first : first + together]) for first in range(0, len(members), together))

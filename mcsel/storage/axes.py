"""The axes along which conditions may differ. A study's stores lie over their union."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel


class Axes(BaseModel):
    delta: list[float]
    d: list[int]
    epochs: list[float]  # the finite checkpoints

    @classmethod
    def union(cls, several: Iterable["Axes"]) -> Self:
        listed = list(several)
        return cls(**{name: sorted({x for axes in listed for x in getattr(axes, name)}) for name in cls.model_fields})

    @cached_property
    def coordinates(self) -> dict[str, np.ndarray]:
        values = {"delta": self.delta, "d": self.d, "t": [*self.epochs, np.inf], "parameter": range(self.d[-1])}
        return {dim: np.array(listed) for dim, listed in values.items()}

    def moved(self, values: np.ndarray, dims: Sequence[str], onto: "Axes", fill: float) -> np.ndarray:
        """An array over these axes, laid over the other ones. What those add is filled, and what they lack is lost."""
        for axis, dim in enumerate(dims):
            if dim in self.coordinates and not np.array_equal(old := self.coordinates[dim], onto.coordinates[dim]):
                _, source, target = np.intersect1d(old, onto.coordinates[dim], return_indices=True)
                shape = (*values.shape[:axis], len(onto.coordinates[dim]), *values.shape[axis + 1 :])
                kept, values = values.take(source, axis), np.full(shape, fill, values.dtype)
                values[(slice(None),) * axis + (target,)] = kept
        return values

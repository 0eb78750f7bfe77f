"""The axes along which conditions may differ. A study's stores lie over their union."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel, Field


class Axes(BaseModel):
    delta: list[float]
    d: list[int]
    epochs: list[float]  # the finite checkpoints
    has_limit: bool = True
    decay: list[float] = Field(default_factory=list)  # empty where it is no dimension

    @classmethod
    def union(cls, several: Iterable["Axes"]) -> Self:
        listed = list(several)
        joined = {
            name: sorted({x for axes in listed for x in getattr(axes, name)})
            for name in ("delta", "d", "epochs", "decay")
        }
        return cls(**joined, has_limit=listed[0].has_limit)

    @cached_property
    def coordinates(self) -> dict[str, np.ndarray]:
        t = self.epochs + [np.inf] * self.has_limit
        values = {"delta": self.delta, "decay": self.decay, "d": self.d, "t": t, "parameter": range(self.d[-1])}
        return {dim: np.array(listed) for dim, listed in values.items() if listed}

    def has_axes_of(self, other: "Axes") -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in Axes.model_fields)

    def moved(self, values: np.ndarray, dims: Sequence[str], onto: "Axes", fill: float) -> np.ndarray:
        """An array over these axes, laid over the other ones. What those add is filled, and what they lack is lost."""
        for axis, dim in enumerate(dims):
            if dim in self.coordinates and not np.array_equal(old := self.coordinates[dim], onto.coordinates[dim]):
                _, source, target = np.intersect1d(old, onto.coordinates[dim], return_indices=True)
                shape = (*values.shape[:axis], len(onto.coordinates[dim]), *values.shape[axis + 1 :])
                kept, values = values.take(source, axis), np.full(shape, fill, values.dtype)
                values[(slice(None),) * axis + (target,)] = kept
        return values

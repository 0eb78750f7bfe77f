"""Means and their standard errors, accumulated in constant memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mcsel.base.arrays import Booleans, Floats, nonfinite_to_inf

# Replicate r belongs to batch r mod BATCHES. Resampling batches stands in for resampling replicates.
BATCHES = 64
RESAMPLES = 400


@dataclass(frozen=True)
class Tally:
    count: Floats  # (batch,)
    mean: Floats  # (batch, ...)
    scatter: Floats  # (batch, ...): the sum of squares about the batch's mean

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, values: Floats, batches: int, first: int = 0) -> Self:
        """`values` leads with replicates, from the one numbered `first` on."""
        rounds, rest = divmod(len(values), batches)
        last = np.zeros((batches, *values.shape[1:]))
        last[:rest] = values[len(values) - rest :]
        tally = cls((np.arange(batches) < rest).astype(float), last, np.zeros_like(last))
        if rounds:
            whole = values[: rounds * batches].reshape(rounds, *last.shape)
            mean = whole.mean(0)
            full = cls(np.full(batches, float(rounds)), mean, ((whole - mean) ** 2).sum(0))
            tally = full + tally if rest else full
        parts = (tally.count, tally.mean, tally.scatter)
        return cls(*(np.roll(part, first, axis=0) for part in parts)) if first % batches else tally

    @np.errstate(all="ignore")
    def __add__(self, other: Self) -> Self:
        count = self.count + other.count
        share = self._broadcast(other.count / np.maximum(count, 1))
        mean = self.mean + np.where(share > 0, share * (other.mean - self.mean), 0)
        return type(self)(count, mean, self.scatter + other.scatter + self.separation(other) ** 2)

    def separation(self, other: Self) -> Floats:
        """The gap between two tallies' means, scaled so that its square is what joining them adds to the scatter."""
        weight = self._broadcast(self.count * other.count / np.maximum(self.count + other.count, 1))
        return np.where(weight > 0, np.sqrt(weight) * (other.mean - self.mean), 0)

    def _broadcast(self, per_batch: Floats) -> Floats:
        return per_batch.reshape(-1, *[1] * (self.mean.ndim - 1))

    @property
    def replicates(self) -> int:
        return int(self.count.sum())

    @np.errstate(all="ignore")
    def pooled(self, draws: Floats | None = None) -> tuple[Floats, Floats]:
        """The mean and its standard error; with `draws` (resample, batch), of each resample of the batches.

        One replicate that overflowed makes both infinite. A single replicate has an infinite standard error.
        """
        count = self._broadcast(self.count)
        centre = (count * self.mean).sum(0) / self.count.sum()
        offset = np.where(count > 0, self.mean - centre, 0)
        squares = self.scatter + count * offset * offset
        shift: Floats | float
        if draws is None:
            total, shift, scatter = self.count.sum(), 0.0, squares.sum(0)
        else:
            total = self._broadcast(draws @ self.count)
            shift = np.tensordot(draws, count * offset, 1) / total
            scatter = np.maximum(np.tensordot(draws, squares, 1) - total * shift * shift, 0)
        return nonfinite_to_inf(centre + shift), nonfinite_to_inf(np.sqrt(scatter / (total * (total - 1))))


def resamples(is_filled: Booleans, rng: np.random.Generator) -> list[Floats]:
    """How many times each batch is drawn, for a few resamples at a time."""
    return np.split(rng.multinomial(is_filled.sum(), is_filled / is_filled.sum(), RESAMPLES).astype(float), 8)

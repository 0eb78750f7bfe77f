"""A choice set against every fixed candidate at once, so that its regret needs only one pass over the replicates.

The best fixed candidate is known only when all have been seen. Tallying the choice's covariance with each candidate
gives the paired difference from whichever that turns out to be.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mcsel.analysis.tally import BATCHES, Tally
from mcsel.base.arrays import Floats, Integers, nonfinite_to_inf

# A fixed candidate is picked on the replicates outside a fold, and scored on those within it.
FOLDS = 8


@dataclass(frozen=True)
class Contest:
    chosen: Tally  # true errors over (batch, ..., chooser, 1)
    fixed: Tally  # over (batch, ..., 1, candidate)
    cross: Floats  # (batch, ..., chooser, candidate): the sum of products about the batch's means

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, chosen: Floats, fixed: Floats, first: int) -> Self:
        """For true errors (replicate, ..., chooser) and (replicate, ..., candidate), from replicate `first` on."""
        chosen, fixed = chosen[..., None], fixed[..., None, :]
        tallies = Tally.of(chosen, BATCHES, first), Tally.of(fixed, BATCHES, first)
        left, right = (_by_batch(values, tally, first) for values, tally in zip((chosen, fixed), tallies, strict=True))
        cross = np.einsum("rb...k,rb...c->b...kc", left[..., 0], right[..., 0, :])
        return cls(*tallies, cross)

    @np.errstate(all="ignore")
    def __add__(self, other: Self) -> Self:
        between = self.chosen.separation(other.chosen) * self.fixed.separation(other.fixed)
        return type(self)(self.chosen + other.chosen, self.fixed + other.fixed, self.cross + other.cross + between)

    @np.errstate(all="ignore")
    def regret(self, best_of: Callable[[Floats], Integers]) -> Tally:
        """Over (..., chooser). `best_of` takes errors (fold, ..., candidate) to a pick (fold, ..., chooser)."""
        count = self.fixed.count
        sums = (self.fixed.mean[..., 0, :].T * count).T
        others = [sums[np.arange(BATCHES) % FOLDS != fold].sum(0) for fold in range(FOLDS)]
        picks = best_of(nonfinite_to_inf(np.array(others)))[np.arange(BATCHES) % FOLDS, ..., None]
        mean, scatter, cross = (
            np.take_along_axis(values, picks, -1) for values in (self.fixed.mean, self.fixed.scatter, self.cross)
        )
        apart = self.chosen.scatter + scatter
        paired = np.where(apart - 2 * cross <= 1e-12 * apart, 0, apart - 2 * cross)  # Less than that is rounding.
        return Tally(count, (self.chosen.mean - mean)[..., 0], paired[..., 0])


def _by_batch(values: Floats, tally: Tally, first: int) -> Floats:
    """Less their batches' means, over (round, batch, ...), with 0 where a round has no replicate for a batch."""
    begin, end = first % BATCHES, first % BATCHES + len(values)
    dealt = np.empty((-(-end // BATCHES), *tally.mean.shape))
    in_turn = dealt.reshape(-1, *values.shape[1:])
    in_turn[begin:end], in_turn[:begin], in_turn[end:] = values, 0, 0
    dealt -= tally.mean
    in_turn[:begin] = in_turn[end:] = 0
    return dealt

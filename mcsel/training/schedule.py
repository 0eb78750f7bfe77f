"""How a run is trained, and what it returns."""

from typing import Any, Literal, NamedTuple

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.models.optimisers import Descent, Optimiser

# Arrays by the names in `mcsel.base.variables`.
Curves = dict[str, Any]
USUAL_PROBES = 4
# The most parameters of a machine whose Hessian is formed.
LARGEST_HESSIAN = 2048
# The replicates that the JAX engine runs side by side.
JAX_GROUP = 16


class Schedule(NamedTuple):
    optimiser: Optimiser
    t: Floats  # the ascending checkpoints; the last may be inf, the limit of training
    newton_steps: int = 200  # of the search for that limit
    batch: int | None = None  # the examples in a minibatch; by default all
    probes: int | Literal["all"] = USUAL_PROBES  # for the path complexity, where that is wanted

    def steps_per_epoch(self, n: int) -> int:
        return -(-n // self.batch) if self.batch else 1

    def steps(self, n: int) -> Floats:
        """The optimiser's steps up to each checkpoint."""
        return self.t * self.steps_per_epoch(n)

    @property
    def has_limit(self) -> bool:
        return bool(np.isinf(self.t[-1]))

    @property
    def epochs(self) -> Floats:
        """The finite checkpoints."""
        return self.t[np.isfinite(self.t)]


ONLY_LIMIT = Schedule(Descent(rate=1.0), np.array([np.inf]))


class Route(NamedTuple):
    """The iterates from one start each."""

    epochs: Floats
    theta: Floats  # (replicate, epoch, d)

    def at(self, epochs: Floats) -> Floats:
        return np.take(self.theta, np.searchsorted(self.epochs, epochs), axis=1)


def checkpoints(epochs: int, count: int) -> Floats:
    """0, about `count` log-spaced epochs up to `epochs`, and inf."""
    return np.unique(np.r_[0, np.geomspace(epochs, 1, count).round() if epochs else [], np.inf])

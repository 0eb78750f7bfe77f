"""What training returns."""

from typing import NamedTuple

import numpy as np

from mcsel.base.arrays import Floats, Integers


class Curves(NamedTuple):
    """Arrays over (replicate, start, t); `theta` has a last axis of d parameters."""

    theta: Floats
    empirical_error: Floats
    complexity: Floats
    status: Integers


class Route(NamedTuple):
    """Descent from one start each, recorded at more epochs than were asked for."""

    epochs: Floats
    theta: Floats  # (replicate, epoch, d)

    def at(self, epochs: Floats) -> Floats:
        return np.take(self.theta, np.searchsorted(self.epochs, epochs), axis=1)

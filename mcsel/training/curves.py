"""What training returns."""

from typing import NamedTuple

from mcsel.arrays import Floats, Integers


class Curves(NamedTuple):
    """Arrays over (replicate, start, t); `theta` has a last axis of d parameters."""

    theta: Floats
    empirical_error: Floats
    complexity: Floats
    status: Integers

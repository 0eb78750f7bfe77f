"""What happened at a checkpoint."""

from enum import IntEnum
from typing import Self

from mcsel.base.arrays import Booleans, Integers


class Status(IntEnum):
    """The codes in `status`; each has a `meaning`."""

    meaning: str

    OK = 0, "Nothing to note."
    NEGATIVE_CURVATURE = 1, "The Hessian has a negative eigenvalue, so the complexity grows without bound in t."
    SINGULAR = 2, "At t = inf the minimiser is not unique; the complexity leaves out the flat directions."
    NO_LIMIT = 3, "No minimiser was found for t = inf, as when the weights grow without end. θ is the last iterate."
    UNSTABLE = 4, "The rate is too high for the largest curvature, so training overshoots. Lower the rate."
    DIVERGED = 5, "The error overflowed, or rose further above its start than a stable rate allows. Lower the rate."
    NOT_TRAINED = 6, "This is no candidate at this n, or in this condition. Its values are NaN."

    def __new__(cls, code: int, meaning: str = "") -> Self:
        status = int.__new__(cls, code)
        status._value_, status.meaning = code, meaning
        return status


def failed(status: Integers) -> Booleans:
    """Where the complexity is unsound. This shows in D_n alone, so criteria can pass such candidates over."""
    return status >= int(Status.NO_LIMIT)  # NumPy would widen the whole array to compare it with an enum.

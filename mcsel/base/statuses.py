"""What happened at a checkpoint."""

from enum import IntEnum

from mcsel.base.arrays import Booleans, Integers


class Status(IntEnum):
    """The codes in `status`; each has a `meaning`."""

    OK = 0
    NEGATIVE_CURVATURE = 1
    SINGULAR = 2
    NO_LIMIT = 3
    UNSTABLE = 4
    DIVERGED = 5
    NOT_TRAINED = 6

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Status.OK: "Nothing to note.",
    Status.NEGATIVE_CURVATURE: "The Hessian has a negative eigenvalue, so C grows without bound in t.",
    Status.SINGULAR: "At t = inf the minimiser is not unique; C leaves out the flat directions.",
    Status.NO_LIMIT: "No minimiser was found for t = inf, as when weights grow without end; θ is the last iterate.",
    Status.UNSTABLE: "The rate times the largest curvature exceeds 2, so descent overshoots. Lower the rate.",
    Status.DIVERGED: "The empirical error rose above its starting value, or overflowed. Lower the rate.",
    Status.NOT_TRAINED: "Sizes grow with n, and this one is too large for this n. Its values are NaN.",
}


def failed(status: Integers) -> Booleans:
    """Where C does not estimate what it should. This shows in D_n alone, so criteria can pass such candidates over."""
    return status >= Status.NO_LIMIT.value  # NumPy would widen the whole array to compare it with an enum.

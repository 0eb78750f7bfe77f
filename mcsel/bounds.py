"""How far a classifier's true error can exceed its empirical error, with probability at least 1 − η."""

import math
from bisect import bisect_left
from collections.abc import Callable

from mcsel.base.errors import InputError


def finite_class_bound(n: int, classifiers: int, eta: float = 0.05) -> float:
    """√((ln 2N + ln(1/η)) / 2n), for all N classifiers at once. Their minimiser is within twice this of the best."""
    _check(eta, n=n, classifiers=classifiers)
    return math.sqrt((math.log(2 * classifiers) - math.log(eta)) / (2 * n))


def vc_bound(n: int, dimension: int, eta: float = 0.05) -> float:
    """√((h (ln(2n/h) + 1) + ln(4/η)) / n), for a whole class of VC dimension h. It is infinite for n < h."""
    _check(eta, n=n, dimension=dimension)
    if n < dimension:
        return math.inf
    return math.sqrt((dimension * (math.log(2 * n / dimension) + 1) + math.log(4 / eta)) / n)


def finite_class_sample_size(margin: float, classifiers: int, eta: float = 0.05) -> int:
    """The least n at which `finite_class_bound` is at most `margin`."""
    return _least_n(lambda n: finite_class_bound(n, classifiers, eta), margin)


def vc_sample_size(margin: float, dimension: int, eta: float = 0.05) -> int:
    """The least n at which `vc_bound` is at most `margin`."""
    return _least_n(lambda n: vc_bound(n, dimension, eta), margin)


def _least_n(bound: Callable[[int], float], margin: float) -> int:
    sizes = range(1, 2**62)
    if not margin >= bound(sizes[-1]):
        raise InputError(f"margin: should be at least {bound(sizes[-1]):.1g}, not {margin}")
    return sizes[bisect_left(sizes, True, key=lambda n: bound(n) <= margin)]


def _check(eta: float, **counts: int) -> None:
    if not 0 < eta < 1:
        raise InputError(f"eta: should lie between 0 and 1, not {eta}")
    for name, count in counts.items():
        if not count >= 1:
            raise InputError(f"{name}: should be at least 1, not {count}")

"""How the inputs x of a generated problem are distributed."""

import math
from abc import abstractmethod
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from mcsel.base.arrays import Floats
from mcsel.base.kinds import AnyKind
from mcsel.base.settings import Number, Part, Several


class Inputs(Part):
    bounded: ClassVar[bool]
    # Quadrature nodes on each axis, by the number of inputs. A product rule over more inputs would be too large.
    usual_nodes: ClassVar[dict[int, int]]

    @abstractmethod
    def draw(self, rng: "np.random.Generator", n: int, width: int) -> Floats: ...

    @abstractmethod
    def rule(self, nodes: int, width: int, breaks: list[float], degree: int) -> tuple[Floats, Floats]:
        """A product rule's points and weights, for a signal with these `breaks` along its first input."""

    @abstractmethod
    def spread_evenly(self, points: int, width: int) -> Floats:
        """Fixed Sobol points."""

    @abstractmethod
    def variance_of(self, slopes: Floats) -> float:
        """The variance of slopes · x."""

    @abstractmethod
    def even_moment(self, power: int) -> float:
        """The mean of the first input to this even power."""


class UniformInputs(Inputs):
    """Independent, and uniform on [−1, 1]."""

    kind: Literal["uniform"] = "uniform"
    bounded = True
    usual_nodes = {1: 128, 2: 64, 3: 32}  # noqa: RUF012

    def draw(self, rng: "np.random.Generator", n: int, width: int) -> Floats:
        return rng.uniform(-1, 1, (n, width))

    def rule(self, nodes: int, width: int, breaks: list[float], degree: int) -> tuple[Floats, Floats]:
        return _gauss_on_cube(nodes, width, breaks)

    def spread_evenly(self, points: int, width: int) -> Floats:
        return _sobol_on_cube(points, width)

    def variance_of(self, slopes: Floats) -> float:
        return float(slopes @ slopes) / 3

    def even_moment(self, power: int) -> float:
        return 1 / (power + 1)


class GaussianInputs(Inputs):
    """Normal, with mean 0. By default they are independent, with variance 1."""

    kind: Literal["gaussian"] = "gaussian"
    correlation: Annotated[Number, Field(gt=-1, lt=1)] = 0.0
    """Inputs i and k have this correlation to the power |i − k|."""
    covariance: Several[Several[Number]] | None = None
    """Instead, their covariance matrix, row by row."""

    bounded = False
    usual_nodes = {1: 256, 2: 96}  # noqa: RUF012

    @model_validator(mode="after")
    def _is_a_covariance(self) -> Self:
        if self.covariance is None:
            return self
        if self.correlation:
            raise ValueError("give `correlation` or `covariance`, not both")
        if {len(row) for row in self.covariance} != {len(self.covariance)}:
            raise ValueError(f"covariance has {len(self.covariance)} row(s), so each row needs that many numbers")
        matrix = np.array(self.covariance)
        if not np.allclose(matrix, matrix.T, rtol=1e-12, atol=0):
            raise ValueError("covariance is not symmetric")
        try:
            np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            raise ValueError("covariance is not positive definite") from None
        return self

    @cached_property
    def _rows(self) -> "_Rows":
        """The covariance, in a form that can key a cache."""
        return tuple(map(tuple, self.covariance)) if self.covariance else None

    def _correlated(self, z: Floats) -> Floats:
        """Independent standard normal inputs, given this covariance. The first input is only scaled."""
        return z @ self._root(z.shape[1]).T if self.correlation or self.covariance else z

    def _root(self, width: int) -> Floats:
        return _cholesky(self.correlation, self._rows, width)

    def draw(self, rng: "np.random.Generator", n: int, width: int) -> Floats:
        return self._correlated(rng.standard_normal((n, width)))

    def rule(self, nodes: int, width: int, breaks: list[float], degree: int) -> tuple[Floats, Floats]:
        # Ω has four times the machine's degree, and z to that power times the density peaks at 2√degree.
        reach = 8.5 + 2 * math.sqrt(degree)
        places = [place / (reach * self._root(width)[0, 0]) for place in breaks]
        z, weight = _gauss_on_cube(nodes, width, [place for place in places if abs(place) < 1])
        weight *= np.exp(-np.square(reach * z).sum(1) / 2)
        return self._correlated(reach * z), weight / weight.sum()

    def spread_evenly(self, points: int, width: int) -> Floats:
        return _normal_sobol(self.correlation, self._rows, points, width)

    def with_exact_covariance(self, width: int, refine: int) -> Floats:
        """Equally likely points whose mean and covariance are exact, and whose higher moments are roughly right."""
        z = np.random.default_rng(0).standard_normal((refine * max(256, 2 * width), width))
        white = np.linalg.qr(z).Q * math.sqrt(len(z))
        return self._correlated(np.r_[white, -white])

    def variance_of(self, slopes: Floats) -> float:
        return float(np.square(slopes @ self._root(len(slopes))).sum())

    def even_moment(self, power: int) -> float:
        variance = self.covariance[0][0] if self.covariance else 1
        return math.prod(range(1, power, 2)) * variance ** (power / 2)


AnyInputs = Annotated[Inputs, AnyKind(Inputs)]
_Rows = tuple[tuple[float, ...], ...] | None


@lru_cache(maxsize=8)
def _cholesky(correlation: float, covariance: _Rows, width: int) -> Floats:
    if covariance:
        return np.linalg.cholesky(np.array(covariance, float))
    lag = np.subtract.outer(np.arange(width), np.arange(width))
    # Each input is the one before times the correlation, plus fresh noise.
    return np.tril(correlation ** np.abs(lag)) * np.r_[1, np.full(width - 1, math.sqrt(1 - correlation**2))]


def _gauss_on_cube(nodes: int, width: int, breaks: list[float]) -> tuple[Floats, Floats]:
    places, weights = zip(_gauss(nodes, breaks), *[_gauss(nodes, [])] * (width - 1), strict=True)
    x, weight = (np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, width) for axes in (places, weights))
    return x, weight.prod(axis=1)


def _gauss(count: int, breaks: list[float]) -> tuple[Floats, Floats]:
    nodes, weight = _legendre_roots(count)
    pieces = list(pairwise([-1.0, *breaks, 1.0]))
    x = np.concatenate([(low + high) / 2 + (high - low) / 2 * nodes for low, high in pieces])
    return x, np.concatenate([(high - low) / 2 * weight / weight.sum() for low, high in pieces])


@cache
def _legendre_roots(count: int) -> tuple[Floats, Floats]:
    from scipy.special import roots_legendre

    return roots_legendre(count)


@lru_cache(maxsize=8)
def _sobol_on_cube(points: int, width: int) -> Floats:
    from scipy.stats import qmc

    return 2 * qmc.Sobol(width, rng=0).random_base2((points - 1).bit_length())[:points] - 1


@lru_cache(maxsize=8)
def _normal_sobol(correlation: float, covariance: _Rows, points: int, width: int) -> Floats:
    from scipy.special import ndtri

    # The points are multiples of 2^−30, and may be 0. The middles of those cells never are.
    return ndtri((_sobol_on_cube(points, width) + 1) / 2 + 2.0**-31) @ _cholesky(correlation, covariance, width).T

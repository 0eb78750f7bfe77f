"""The features of each kind of machine in a blend. A member's scores are its features times its coefficients."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator

from mcsel.base.arrays import Floats, finite_array
from mcsel.base.settings import Count, NonNegative, Settings
from mcsel.models.networks import Network

# In standard deviations.
FAR = 3


def _array(dimensions: int) -> Any:
    def validate(values: Any) -> Floats:
        if (array := finite_array("an array", values)).ndim != dimensions:
            raise ValueError(f"should have {dimensions} dimension(s)")
        return array

    return PlainValidator(validate)


Vector = Annotated[Any, _array(1), PlainSerializer(np.ndarray.tolist)]
Matrix = Annotated[Any, _array(2), PlainSerializer(np.ndarray.tolist)]


def tempered(x: Floats) -> Floats:
    """Scaled inputs whose far values are drawn in, so that a few of them cannot set a curved machine's scales."""
    if not (far := np.abs(x) > FAR).any():
        return x
    x = x.copy()
    x[far] = np.sign(x[far]) * (FAR + np.arcsinh(np.abs(x[far]) - FAR))
    return x


class Basis(Settings):
    machine: str

    @abstractmethod
    def features(self, x: Floats) -> Floats:
        """Over (example, feature), for scaled inputs."""

    @abstractmethod
    def count(self, inputs: int) -> int | None:
        """How many features it makes of this many inputs; None if it cannot read them."""

    @property
    def parameters(self) -> int:
        """How many were fitted within it, rather than as coefficients."""
        return 0

    def scores(self, x: Floats, coefficients: Floats) -> Floats:
        """A piece at a time, so that memory does not grow with the examples."""
        return np.concatenate([self.features(piece) @ coefficients for piece in np.array_split(x, 1 + len(x) // 4096)])


class LinearBasis(Basis):
    machine: Literal["linear"] = "linear"
    is_tempered: bool = False

    def features(self, x: Floats) -> Floats:
        return tempered(x) if self.is_tempered else x

    def count(self, inputs: int) -> int:
        return inputs


class NetworkBasis(Basis):
    """The scores of several networks of one width."""

    machine: Literal["network"] = "network"
    hidden: Count
    theta: Matrix

    def features(self, x: Floats) -> Floats:
        network, x = Network(x.shape[1], self.hidden, "linear"), tempered(x)
        return np.column_stack([network.score(theta, x) for theta in self.theta])

    def count(self, inputs: int) -> int | None:
        return len(self.theta) if self.theta.shape[1] == Network(inputs, self.hidden).d else None

    @property
    def parameters(self) -> int:
        return self.theta.size


class KernelShape(Settings):
    """What is fixed of a kernel before any data is seen."""

    derivatives: Literal[0, 1, 2]  # that its functions have: Matérn's ν is this plus ½
    ranked: bool  # whether it reads each input's rank, which evens out skew
    waves: Annotated[int, Field(ge=0, le=64)]  # cosines of each input's rank, for an effect of that input alone
    # What it expects: that inputs act together, or each alone with few that matter, or together and all alike.
    expects: Literal["joint", "additive", "alike"] = "joint"

    def correlation(self, squared_distance: Floats) -> tuple[Floats, Floats]:
        """Matérn's, and its derivative in the squared distance."""
        r = np.sqrt((2 * self.derivatives + 1) * squared_distance)
        fall = np.exp(-r)
        if self.derivatives == 0:
            return fall, fall / np.where(r > 1e-6, -2 * r, -np.inf)
        once = (1 + r) * fall
        return (once, -1.5 * fall) if self.derivatives == 1 else (once + r * r / 3 * fall, -5 / 6 * once)

    def encode(self, x: Floats, reference: Floats) -> tuple[Floats, Floats]:
        """Places (example, input), and each input's own effects (example, input, effect). Ranks are in `reference`."""
        ranks = np.zeros_like(x)
        for k in range(x.shape[1]) if self.ranked or self.waves else ():
            values, counts = np.unique(reference[:, k], return_counts=True)
            ranks[:, k] = np.interp(x[:, k], values, (np.cumsum(counts) - counts / 2) / len(reference))
        places = 12**0.5 * (ranks - 0.5) if self.ranked else tempered(x)
        # With amplitudes that fall as 1/j, the cosines make a Brownian motion in the rank.
        j = np.arange(1, self.waves + 1)
        return places, np.concatenate([places[..., None], np.cos(np.pi * j * ranks[..., None]) / j], axis=2)


class KernelBasis(Basis):
    """An example's covariance with each landmark: a Matérn kernel over all inputs, plus each input's own effects."""

    machine: Literal["kernel"] = "kernel"
    shape: KernelShape
    landmarks: Matrix
    relevance: Vector  # of each input: one over its squared length scale
    own_variance: Vector  # of each input's own effects
    variance: NonNegative  # of the Matérn part

    def count(self, inputs: int) -> int | None:
        scales = self.relevance, self.own_variance
        fits = all(len(each) == inputs == self.landmarks.shape[1] and each.min() >= 0 for each in scales)
        return len(self.landmarks) if fits else None

    def _encoded(self, x: Floats) -> tuple[Floats, Floats]:
        return weighted(*self.shape.encode(x, self.landmarks), self.relevance, self.own_variance)

    def mean_variance(self, x: Floats) -> float:
        return self.variance + float((self._encoded(x)[1] ** 2).sum(1).mean())

    def features(self, x: Floats) -> Floats:
        (places, effects), (their_places, their_effects) = self._encoded(x), self._encoded(self.landmarks)
        covariance = effects @ their_effects.T
        together = max(1, 2**15 // len(self.landmarks))  # So that the steps of the correlation stay in the cache.
        for rows in (slice(first, first + together) for first in range(0, len(x), together)):
            covariance[rows] += self.variance * self.shape.correlation(squared_distances(places[rows], their_places))[0]
        return covariance


def weighted(places: Floats, effects: Floats, relevance: Floats, own_variance: Floats) -> tuple[Floats, Floats]:
    """Such that a kernel needs only the places' distances, and the effects' inner products."""
    return places * np.sqrt(relevance), (effects * np.sqrt(own_variance)[:, None]).reshape(len(places), -1)


def squared_distances(places: Floats, others: Floats) -> Floats:
    """By one product. Distances that are only its rounding are zero, since a root would magnify them."""
    lengths = np.vecdot(places, places)[:, None] + np.vecdot(others, others)
    return np.maximum(lengths * (1 - 1e-14) - 2 * places @ others.T, 0)


AnyBasis = Annotated[LinearBasis | NetworkBasis | KernelBasis, Field(discriminator="machine")]

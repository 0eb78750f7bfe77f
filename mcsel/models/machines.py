"""Learning machines f(x, θ) = ψ(score). Each supplies kernels for its score and the score's derivatives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mcsel.base.arrays import Floats, dense
from mcsel.base.errors import InputError, suggest
from mcsel.models.outputs import OUTPUTS, OutputName, log_softmax
from mcsel.models.points import MOST_PER_TILE, Points, aligned, columns_as_rows, to_tiles


class Machine(ABC):
    d: int
    output: OutputName

    most_per_tile: ClassVar[int] = MOST_PER_TILE
    # Whether the score is θ times the first d rows of the encoded x.
    linear_score: ClassVar[bool] = False
    # Whether those rows are polynomials of one input, of degree under d, and so are meant for x within [−1, 1].
    polynomial: ClassVar[bool] = False
    # Whether `traced` also takes the θ that a twin run follows, and is then smooth between the two.
    has_twins: ClassVar[bool] = False
    # Above 2, it has a score for each class, and `output` plays no part.
    classes: int = 0

    def __post_init__(self) -> None:
        if self.output not in OUTPUTS:
            raise InputError(f"output: {self.output!r} is unknown. {suggest(self.output, OUTPUTS)}")
        for name, value in vars(self).items():
            is_count = isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1
            if name in ("d", "inputs", "hidden", "layers") and not is_count:
                raise InputError(f"{name}: should be a whole number of at least 1, not {value!r}")
        if not isinstance(self.classes, Integral) or self.classes < 0:
            raise InputError(f"classes: should be a whole number, not {self.classes!r}")

    @property
    def traced(self) -> Callable[[Any, Any], Any] | None:
        """For a machine of the JAX engine: from θ and the encoded rows (row, example) to scores ([class,] example)."""
        return None

    @property
    def is_smooth(self) -> bool:
        """Whether it has two continuous derivatives in θ."""
        return True

    @abstractmethod
    def check_inputs(self, columns: int) -> None:
        """Refuse an x with this many columns unless the machine can read it."""

    @abstractmethod
    def encode(self, x: Floats) -> Floats:
        """Turn x (replicate, n, m) into the rows that the kernels read: (replicate, tile, row, example).

        A smaller machine of the same family reads a larger one's rows too.
        """

    @property
    @abstractmethod
    def kernels(self) -> Any:
        """Its compiled `forward`, `forward_twin`, `backward`, `jacobian` and `gram`."""

    def workspace(self, examples: int) -> Floats:
        """The array in which its kernels keep what they need, for a tile of this many examples."""
        return np.empty((0, examples))

    @property
    def is_linear(self) -> bool:
        """Whether f itself is linear in θ."""
        return self.linear_score and self.output == "linear"

    def points(self, x: Floats, y: Floats, weight: Floats | None = None) -> Points:
        n = y.shape[-1]
        shares = np.full(n, 1 / n) if weight is None else weight
        most = self.most_per_tile
        return Points(self.encode(x), to_tiles(y, most), to_tiles(shares[None], most, weights=True), n)

    def start_spread(self) -> Floats:
        """Each parameter's standard deviation in a random start that gives a score of about unit size."""
        return np.full(self.d, self.d**-0.5)

    def fits_in(self, other: "Machine") -> bool:
        """Whether `other` is this machine or a larger one of its family."""
        return type(self) is type(other) and self.d <= other.d

    def widened(self, theta: Floats, noise: Floats) -> Floats:
        """A θ for this machine that computes what a smaller one of its family computes with `theta`."""
        return np.r_[theta, np.zeros(self.d - len(theta))]

    def score(self, theta: ArrayLike, x: ArrayLike) -> Floats:
        """The score, before the output function, for x of shape (n, m); with more than two classes, one for each."""
        theta, x = np.array(theta, float), np.asarray(x, float)
        if theta.shape != (self.d,) or x.ndim != 2:
            raise InputError(f"{self} takes theta of shape ({self.d},) and x (n, m), not {theta.shape} and {x.shape}")
        self.check_inputs(x.shape[1])
        scores = self.scores_of(theta, self.encode(x[None])[0])
        return scores.reshape(-1, *scores.shape[2:])[: len(x)]

    def scores_of(self, theta: Floats, tiles: Floats) -> Floats:
        """The scores (tile, example[, class]) of one replicate's encoded x."""
        from mcsel.kernels.scores import scores

        return scores(self.kernels.forward, tiles, self.workspace(tiles.shape[-1]), dense(theta))

    def jacobian_of(self, theta: Floats, tiles: Floats) -> Floats:
        """The gradients in θ of those scores, as (example, parameter)."""
        from mcsel.kernels.scores import jacobian

        kernels, work = self.kernels, self.workspace(tiles.shape[-1])
        rows = np.empty((len(tiles), tiles.shape[-1], self.d))
        for tile in range(len(tiles)):  # Turning them all at once would take twice the memory.
            rows[tile] = jacobian(kernels.forward, kernels.jacobian, tiles[tile], work, dense(theta)).T
        return rows.reshape(-1, self.d)

    def __call__(self, theta: ArrayLike, x: ArrayLike) -> Floats:
        """f(x, θ) for x of shape (n, m); with more than two classes, their probabilities."""
        score = self.score(theta, x)
        return np.exp(log_softmax(score.T).T) if self.classes > 2 else OUTPUTS[self.output].terms(score)[0]


@dataclass(frozen=True)
class Linear(Machine):
    """θ times the first d columns of x, as they are."""

    d: int
    output: OutputName = "linear"

    linear_score = True

    @property
    def kernels(self) -> Any:
        from mcsel.kernels import linear

        return linear

    def check_inputs(self, columns: int) -> None:
        if columns < self.d:
            raise InputError(f"{self} reads {self.d} columns of x, which has only {columns}")

    def encode(self, x: Floats) -> Floats:
        return columns_as_rows(x[..., : self.d])


@dataclass(frozen=True)
class Polynomial(Linear):
    """The first d Legendre polynomials of one input, scaled to be orthonormal for x uniform on [−1, 1]."""

    polynomial = True

    def check_inputs(self, columns: int) -> None:
        if columns != 1:
            raise InputError(f"{self} reads one column of x, which has {columns}")

    def encode(self, x: Floats) -> Floats:
        from mcsel.kernels.legendre import legendre

        inputs = to_tiles(x[..., 0])
        replicates, tiles, size = inputs.shape
        rows = aligned((replicates, tiles, self.d, size))
        legendre(inputs.reshape(-1, size), rows.reshape(-1, self.d, size))
        return rows

"""The `machine` section of a study: a nested family of machines."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from mcsel.base.arrays import Floats, Integers
from mcsel.base.errors import InputError
from mcsel.base.kinds import AnyKind
from mcsel.base.settings import Count, Grid, Part, Positive, Settings, Whole
from mcsel.models.losses import Loss
from mcsel.models.machines import Linear, Machine, Polynomial
from mcsel.models.networks import ActivationName, Multinomial, Network
from mcsel.models.outputs import OutputName
from mcsel.problems.base import Problem
from mcsel.training.schedule import LARGEST_HESSIAN, Schedule

if TYPE_CHECKING:  # Checking a study file needs no kernels.
    from mcsel.training.learners import Learner

MOST_PARAMETERS = 200_000  # where no Hessian is formed
Size = Annotated[Count, Field(le=LARGEST_HESSIAN)]


class Growth(Settings):
    """At each n, train only the sizes with d ≤ factor · n^power and d < n."""

    power: Annotated[Positive, Field(le=1)]
    """The exponent, such as 1/3."""
    factor: Positive = 1.0
    """The constant."""

    def largest(self, n: int) -> int:
        return min(math.floor(self.factor * n**self.power + 1e-9), n - 1)


class NestedModels(Part):
    """Classes of functions, each of which holds the one before."""

    grow: Growth | None = None
    """Lets the sizes grow with n."""

    _classes: int = PrivateAttr(0)

    public_name = "Family"
    smooth: ClassVar[bool] = True

    @abstractmethod
    def sizes(self, inputs: int) -> list[int]:
        """The number of parameters of each machine, ascending."""

    @abstractmethod
    def learner(self, inputs: int, loss: Loss, schedule: Schedule | None) -> "Learner": ...

    @property
    def grows(self) -> bool:
        """Whether the sizes that are trained depend on n."""
        return self.grow is not None

    @property
    def is_linear_in_x(self) -> bool:
        return False

    def for_sample_sizes(self, n: list[int]) -> Self:
        """The family as a study with these n has it."""
        return self

    def for_classes(self, classes: int) -> Self:
        """The family for targets of this many classes. Up to two need only one output."""
        family = self.model_copy()
        family._classes = classes if classes > 2 else 0
        return family

    def trained_at(self, n: int, d: Integers) -> Integers:
        """The positions of the sizes that are trained at this n; there is always one."""
        return np.arange(max(1, (d <= self.grow.largest(n)).sum()) if self.grow else len(d))

    def machine_class(self, problem: Problem) -> type[Machine] | None:
        """It says what the machines can do, and so sets defaults. An exact search has none."""
        return None

    def prepare(self, x: Floats) -> Floats:
        """A problem's x as these machines take it."""
        return x


class Family(NestedModels):
    """Machines that train by descent. Subclasses give `machines`, in order of growing d."""

    # Saying so saves building a machine, for which a table would have to be read.
    builds: ClassVar[type[Machine] | None] = None

    @abstractmethod
    def machines(self, inputs: int) -> list[Machine]: ...

    def sizes(self, inputs: int) -> list[int]:
        return [machine.d for machine in self.machines(inputs)]

    def learner(self, inputs: int, loss: Loss, schedule: Schedule | None) -> "Learner":
        from mcsel.training.engines import engine_for
        from mcsel.training.learners import Iterative

        assert schedule
        return Iterative([engine_for(machine, loss) for machine in self.machines(inputs)], schedule)

    def machine_class(self, problem: Problem) -> type[Machine]:
        return self.builds or type(self.machines(problem.width)[-1])


class LinearInTheta(Family):
    d: Grid[Size] | None = None
    """The sizes."""
    d_over_n: Grid[Annotated[Positive, Field(le=LARGEST_HESSIAN)]] | None = None
    """Instead of `d`, the sizes as multiples of n, which may pass 1. Each is rounded, and is at least 1."""
    output: OutputName = "linear"
    """The output function."""

    _sample_sizes: list[int] = PrivateAttr(default_factory=list)

    @model_validator(mode="after")
    def _has_sizes(self) -> Self:
        if (self.d is None) == (self.d_over_n is None):
            raise ValueError("needs its sizes, as either `d` or `d_over_n`")
        if self.d_over_n and self.grow:
            raise ValueError("`grow` limits the sizes in `d`, and `d_over_n` follows n already; remove one")
        return self

    @property
    def grows(self) -> bool:
        return bool(self.grow or self.d_over_n)

    def for_sample_sizes(self, n: list[int]) -> Self:
        family = self.model_copy()
        family._sample_sizes = n if self.d_over_n else []
        return family

    def _in_proportion_to(self, n: int) -> set[int]:
        return {max(1, math.floor(ratio * n + 0.5 + 1e-9)) for ratio in self.d_over_n or ()}

    @property
    def _d(self) -> list[int]:
        return self.d or sorted(set().union(*map(self._in_proportion_to, self._sample_sizes)))

    def trained_at(self, n: int, d: Integers) -> Integers:
        return np.searchsorted(d, sorted(self._in_proportion_to(n))) if self.d_over_n else super().trained_at(n, d)


class PolynomialFamily(LinearInTheta):
    """The first d orthonormal Legendre polynomials of one input."""

    kind: Literal["polynomial"] = "polynomial"
    builds = Polynomial

    def machines(self, inputs: int) -> list[Machine]:
        if inputs != 1:
            raise InputError(f"machine: a polynomial reads one input, but the problem has {inputs}")
        return [Polynomial(d, self.output) for d in self._d]


class LinearFamily(LinearInTheta):
    """A constant and the first d − 1 inputs. With `kl` on class labels it is logistic regression.

    With more than two classes, each class has those coefficients, so the results' d is that many times as large.
    """

    kind: Literal["linear"] = "linear"
    intercept: bool = True
    """With `false` there is no constant, and size d has the first d inputs."""
    builds = Linear

    @property
    def is_linear_in_x(self) -> bool:
        return self.output == "linear"

    def machines(self, inputs: int) -> list[Machine]:
        if self._d[-1] > inputs + self.intercept:
            setting, constant = "d" if self.d else "d_over_n times n", "a constant and " * self.intercept
            raise InputError(f"machine.{setting}: {self._d[-1]} is more than {constant}the problem's {inputs} input(s)")
        if self._classes and self.grows:
            raise InputError("machine: with more than two classes, list the linear machine's columns as `d` alone")
        return [Multinomial(d, self._classes) if self._classes else Linear(d, self.output) for d in self._d]

    def prepare(self, x: Floats) -> Floats:
        return np.concatenate([np.ones_like(x[..., :1]), x], axis=-1) if self.intercept else x


class NetworkFamily(Family):
    """By default the paper's network, with one layer of tanh units: d = (inputs + 2) · hidden + 1."""

    kind: Literal["network"] = "network"
    builds = Network
    hidden: Grid[Annotated[Count, Field(le=MOST_PARAMETERS)]]
    """The numbers of hidden units in each layer."""
    layers: Annotated[Count, Field(le=32)] = 1
    """The number of hidden layers. More than one needs the `jax` extra, as do more than two classes."""
    activation: ActivationName = "tanh"
    """Of the hidden units: `tanh`, `softplus` or `relu`."""
    output: OutputName = "tanh"
    """The output function."""

    def machines(self, inputs: int) -> list[Machine]:
        return [
            Network(inputs, hidden, self.output, self.layers, self.activation, self._classes) for hidden in self.hidden
        ]


class IntervalsFamily(NestedModels):
    """Labels on [−1, 1] with a limit on their switches, fitted exactly. d is the VC dimension, switches + 1."""

    kind: Literal["intervals"] = "intervals"
    switches: Grid[Annotated[Whole, Field(ge=0, lt=LARGEST_HESSIAN)]]
    """The limits."""
    grid: Annotated[Count, Field(ge=2, le=2**16)] | None = None
    """Allow switches only between this many equal cells, which makes each class finite."""

    smooth = False

    def sizes(self, inputs: int) -> list[int]:
        return [limit + 1 for limit in self.switches]

    def classifiers(self, d: int) -> int:
        """How many the class of size d holds, on the grid."""
        return 2 * sum(math.comb((self.grid or 1) - 1, used) for used in range(d))

    def learner(self, inputs: int, loss: Loss, schedule: Schedule | None) -> "Learner":
        from mcsel.training.intervals import Intervals
        from mcsel.training.learners import ExactSearch

        return ExactSearch(Intervals(np.array(self.switches, np.int64), self.grid))


AnyFamily = Annotated[NestedModels, AnyKind(NestedModels)]

"""The `machine` section of a study: a nested family of machines."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.base.kinds import AnyKind
from mcsel.base.settings import Count, Grid, Part, Positive, Settings, Whole
from mcsel.models.losses import Loss
from mcsel.models.machines import Linear, Machine, Network, Polynomial
from mcsel.models.outputs import OutputName
from mcsel.problems.base import Problem
from mcsel.training.schedule import Schedule

if TYPE_CHECKING:  # Checking a study file needs no kernels.
    from mcsel.training.learners import Learner

MOST_PARAMETERS = 2048
Size = Annotated[Count, Field(le=MOST_PARAMETERS)]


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

    public_name = "Family"
    smooth: ClassVar[bool] = True

    @abstractmethod
    def sizes(self, inputs: int) -> list[int]:
        """The number of parameters of each machine, ascending."""

    @abstractmethod
    def learner(self, inputs: int, loss: Loss, schedule: Schedule | None) -> "Learner": ...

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


class _LinearInTheta(Family):
    d: Grid[Size]
    """The sizes."""
    output: OutputName = "linear"
    """The output function."""


class PolynomialFamily(_LinearInTheta):
    """The first d orthonormal Legendre polynomials of one input."""

    kind: Literal["polynomial"] = "polynomial"
    builds = Polynomial

    def machines(self, inputs: int) -> list[Machine]:
        if inputs != 1:
            raise InputError(f"machine: a polynomial reads one input, but the problem has {inputs}")
        return [Polynomial(d, self.output) for d in self.d]


class LinearFamily(_LinearInTheta):
    """A constant and the first d − 1 inputs. With `kl` on class labels it is logistic regression."""

    kind: Literal["linear"] = "linear"
    builds = Linear

    def machines(self, inputs: int) -> list[Machine]:
        if self.d[-1] > inputs + 1:
            raise InputError(f"machine.d: {self.d[-1]} is more than a constant and the problem's {inputs} input(s)")
        return [Linear(d, self.output) for d in self.d]

    def prepare(self, x: Floats) -> Floats:
        return np.concatenate([np.ones_like(x[..., :1]), x], axis=-1)


class NetworkFamily(Family):
    """The paper's network, with one layer of tanh units: d = (inputs + 2) · hidden + 1."""

    kind: Literal["network"] = "network"
    builds = Network
    hidden: Grid[Size]
    """The numbers of hidden units."""
    output: OutputName = "tanh"
    """The output function."""

    def machines(self, inputs: int) -> list[Machine]:
        return [Network(inputs, hidden, self.output) for hidden in self.hidden]


class IntervalsFamily(NestedModels):
    """Labels on [−1, 1] with a limit on their switches, fitted exactly. d is the VC dimension, switches + 1."""

    kind: Literal["intervals"] = "intervals"
    switches: Grid[Annotated[Whole, Field(ge=0, lt=MOST_PARAMETERS)]]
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

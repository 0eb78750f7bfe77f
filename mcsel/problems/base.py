"""What every problem offers."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.base.settings import Part
from mcsel.models.losses import Loss
from mcsel.models.machines import Machine

MOST_CLASSES = 1000


class Population(NamedTuple):
    """Points over which a weighted mean is the expectation under P."""

    x: Floats
    y: Floats
    weight: Floats


class RuleNeeds(NamedTuple):
    """What a quadrature rule has to resolve."""

    degree: int = 0  # of the largest polynomial machine
    quadratic: bool = False  # whether the loss is
    refine: int = 1  # multiplies the nodes along every axis, to check the rule
    least_squares: bool = False  # whether the loss is quadratic, and the machines are linear in x itself


class Problem(Part):
    public_name = "Problem"
    # Whether no finite machine contains the truth, however close rounding lets one seem.
    beyond_machines: ClassVar[bool] = False

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of columns of x."""

    @abstractmethod
    def draw(self, rng: "np.random.Generator", n: int) -> tuple[Floats, Floats]:
        """D_n, as x (n, m) and y (n,)."""

    @abstractmethod
    def population(self, needs: RuleNeeds) -> Population:
        """Its weighted mean loss must be the expected loss, for every θ of the study's machines."""

    def has_exact_moments(self, needs: RuleNeeds) -> bool:
        """Whether that population is also exact for products of the loss's derivatives, which sharpen the controls."""
        return False

    @property
    def labelled(self) -> bool:
        """Whether y is a class label, counted from 0."""
        return False

    @property
    def classes(self) -> int:
        """0 for real-valued targets."""
        return 2 * self.labelled

    @property
    def bounded(self) -> bool:
        """The paper's assumption A4."""
        return True

    @property
    def noise_variance(self) -> float | None:
        """σ², where y is a function of x plus noise that is independent of x."""
        return None

    @property
    def teacher(self) -> tuple[Machine, Floats] | None:
        """The machine and θ that made the targets, if one did."""
        return None

    def floor(self, loss: Loss, needs: RuleNeeds) -> float | None:
        """The least true error of any function at all, where it is known."""
        return None

    def suited_to(self, machines: type[Machine] | None, needs: RuleNeeds) -> Self:
        """The problem with the defaults filled in that depend on the class of machine; None is an exact search."""
        return self

    def remarks(self) -> list[str]:
        """What the user should know of how the problem was set up."""
        return []

"""Losses q(y, f), each with its first two derivatives in f."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from mcsel.outputs import Triple
from mcsel.settings import Settings, named_by


class Loss(Settings):
    kind: str

    # A quadratic loss trains a linear machine in closed form, and two nodes integrate its noise exactly.
    quadratic: ClassVar[bool] = False

    @staticmethod
    @abstractmethod
    def terms(y: Any, f: Any, setting: float) -> Triple:
        """q, q′ and q″. Written in plain arithmetic, so that it serves NumPy arrays and compiled loops alike."""

    @property
    def setting(self) -> float:
        """The number that `terms` receives."""
        return 0.0


class Square(Loss):
    """(y − f)²."""

    kind: Literal["square"] = "square"
    quadratic: ClassVar[bool] = True

    @staticmethod
    def terms(y: Any, f: Any, setting: float) -> Triple:
        miss = f - y
        return miss * miss, 2.0 * miss, 2.0


AnyLoss = Annotated[Square, Field(discriminator="kind"), named_by("kind")]

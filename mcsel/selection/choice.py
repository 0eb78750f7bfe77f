"""What the estimators and `mcsel select` are told, and what they get back."""

from typing import Annotated, Literal, NamedTuple

import xarray as xr
from pydantic import Field

from mcsel.base.settings import AnyCase, Count, Grid, Positive, Settings
from mcsel.selection.model import MachineKind, Model
from mcsel.study.families import Size

USUAL_CHECKPOINTS = 14


class Options(Settings):
    machine: Annotated[MachineKind | Literal["kernel"] | None, AnyCase] = None
    sizes: Grid[Size] | None = None
    epochs: Annotated[Count, Field(le=10**9)] | None = None
    checkpoints: Annotated[Count, Field(le=1000)] = USUAL_CHECKPOINTS
    rate: Positive | None = None

    @property
    def about_descent(self) -> list[str]:
        """The settings that were given, and that have a meaning only for one machine trained by descent."""
        given = [name for name in ("sizes", "epochs", "rate") if getattr(self, name)]
        given += ["checkpoints"] * (self.checkpoints != USUAL_CHECKPOINTS)
        return given + ["the polynomial machine"] * (self.machine == "polynomial")


class Choice(NamedTuple):
    size: int  # as in `Options.sizes`; for a blend, the hidden units of its networks, or 0
    d: int
    t: float
    estimated_error: float | None  # the criterion's own score where that estimates the true error
    model: Model
    standard_error: float | None = None


class Search(NamedTuple):
    trace: xr.Dataset  # errors are in the target's units
    choices: list[Choice]
    rate: float | None
    copies: int  # rows that were merged with an identical one

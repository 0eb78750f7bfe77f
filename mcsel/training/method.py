"""How to train, as a study file and `mcsel.trace` both say it."""

from typing import Annotated, Any, Literal

from pydantic import (
    Discriminator,
    Field,
    Tag,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
)

from mcsel.base.arrays import Floats
from mcsel.base.settings import AnyCase, Count, Grid, NonNegative, Positive, Settings
from mcsel.models.optimisers import AnyOptimiser, Descent, Optimiser
from mcsel.training.schedule import USUAL_PROBES, Schedule


def _one_or_several(value: Any) -> str:
    return "[several]" if isinstance(value, list | tuple | dict) else "[one]"


def _count_or_all(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(f"should be a whole number from 1 to 10,000, or `all`, not {value!r}") from None


class Method(Settings):
    rate: Positive
    """The step size ε. For descent it must stay under 2 over the largest curvature."""
    optimiser: AnyOptimiser = Descent()
    """How θ moves in one step: by default `descent`."""
    batch: Count | None = None
    """The examples in a minibatch; by default all. They are shuffled in each epoch, and the last batch may be short."""
    decay: Annotated[
        Annotated[NonNegative, Tag("[one]")] | Annotated[Grid[NonNegative], Field(max_length=256), Tag("[several]")],
        Discriminator(_one_or_several),
    ] = 0.0
    """Training minimises the error plus decay · |θ|² / 2. A list makes it a dimension, which the criteria search."""
    probes: Annotated[
        Annotated[Count, Field(le=10_000)] | Literal["all"] | None, AnyCase, WrapValidator(_count_or_all)
    ] = None
    """How many random probes estimate the path complexity, or `all` for the exact sum. `o_path` alone asks for 4."""

    @field_validator("optimiser", mode="before")
    @classmethod
    def _has_no_rate(cls, optimiser: Any) -> Any:
        if isinstance(optimiser, dict) and "rate" in optimiser:
            raise ValueError("`rate` goes beside the optimiser, not within it")
        return optimiser

    @property
    def lists_decays(self) -> bool:
        return isinstance(self.decay, list)

    @property
    def decays(self) -> list[float]:
        return self.decay if isinstance(self.decay, list) else [self.decay]

    @property
    def rated_optimiser(self) -> Optimiser:
        return self.optimiser.model_copy(update={"rate": self.rate})

    def schedule(self, t: Floats) -> Schedule:
        return Schedule(self.rated_optimiser, t, batch=self.batch, probes=self.probes or USUAL_PROBES)

    def too_large_a_batch(self, n: int) -> str | None:
        return f"{self.batch:,} is more than the n = {n:,} examples" if self.batch and self.batch > n else None

    def cannot_leave_out(self, n: int, classes: int) -> str | None:
        if self.optimiser.can_leave_out and (self.batch or n) >= n and classes <= 2:
            return None
        return "leave-one-out is estimated only for descent on the whole sample, with at most two classes; try o_path"

"""The small sections of a study file: `training` with its `start`, `claims` and `until`."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mcsel.base.kinds import AnyKind
from mcsel.base.settings import AnyCase, Count, Grid, NonNegative, Part, Positive, Probability, Settings, Whole
from mcsel.training.method import Method

# With fewer, a standard error is itself too uncertain to judge by.
FEWEST_REPLICATES = 50


class Start(Part):
    """Where training begins."""


class DrawnStart(Start):
    direction: Annotated[Literal["replicate", "fixed"], AnyCase] = "replicate"
    """Whether its random part is drawn for each replicate, or once for the study."""


class LocalStart(DrawnStart):
    """θ_0 = θ* + radius · n^−δ · u for a random unit vector u: the setting of Theorem 1."""

    kind: Literal["local"] = "local"
    delta: Grid[Annotated[Positive, Field(le=0.5)]] = [0.5]  # noqa: RUF012
    """The values of δ, each in (0, ½]."""
    radius: NonNegative | None = None
    """The constant. By default, the start at δ = ½ adds the error that fitting four parameters does: for orthonormal
    inputs that is twice the noise's standard deviation. A stored study keeps the radius that it ran with."""


class RandomStart(DrawnStart):
    """Independent normal weights, scaled by each layer's fan-in. It knows nothing of θ*."""

    kind: Literal["random"] = "random"
    scale: NonNegative = 0.5
    """Multiplies the weights."""


class ZeroStart(Start):
    """θ_0 = 0, from which least squares ends at the fit of least norm."""

    kind: Literal["zero"] = "zero"


class Training(Method):
    """The limit of training, t = inf, is solved for as well, unless the study has `curvature: false`."""

    epochs: Annotated[Whole, Field(ge=0, le=10**9)]
    """The last finite checkpoint."""
    checkpoints: Annotated[Count, Field(le=1000)] = 24
    """About how many log-spaced epochs are recorded."""
    start: Annotated[Start, AnyKind(Start)] = LocalStart()
    """Where training begins: by default `local`."""


class ClaimSettings(Settings):
    """Constants that the claims leave open."""

    eta: Probability = 0.05
    """η in `vc_bound` and `finite_class_bound`."""
    radius: Positive | None = None
    """r in `lemma_1`. By default the distance that θ̂ should exceed in 2% of replicates at the largest n."""
    factor: Positive = 1.69
    """In `stopping_rivals_decay`. The default is the bound of Ali, Kolter and Tibshirani (2019) for least squares."""


class Until(Settings):
    """Doubles the replicates, from `replicates` on, until either of the goals that are given is met."""

    settled: bool | None = None
    """Stop once every verdict that more replicates could settle is settled. It is the goal if no other is given."""
    precision: Probability | None = None
    """Stop once every excess error has a standard error within this share of it."""
    most: Annotated[Count, Field(le=10**8)] = 50_000
    """Stop at this many replicates in any case."""

    @model_validator(mode="after")
    def _has_a_goal(self) -> Self:
        if not (self.wants_settled or self.precision):
            raise ValueError("has no goal; give `settled: true` or a `precision`")
        return self

    @property
    def wants_settled(self) -> bool:
        return self.precision is None if self.settled is None else self.settled

    @property
    def looks(self) -> int:
        """The most times that verdicts can be judged on the way, whatever the first number of replicates."""
        return 1 + max(0, math.ceil(math.log2(self.most / FEWEST_REPLICATES)))

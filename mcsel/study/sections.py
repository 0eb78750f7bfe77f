"""The small sections of a study file: `training` with its `start`, and `claims`."""

from typing import Annotated, Literal

from pydantic import Field

from mcsel.base.kinds import AnyKind
from mcsel.base.settings import AnyCase, Count, Grid, NonNegative, Part, Positive, Probability, Settings, Whole


class Start(Part):
    direction: Annotated[Literal["replicate", "fixed"], AnyCase] = "replicate"
    """Whether its random part is drawn for each replicate, or once for the study."""


class LocalStart(Start):
    """θ_0 = θ* + radius · n^−δ · u for a random unit vector u: the setting of Theorem 1."""

    kind: Literal["local"] = "local"
    delta: Grid[Annotated[Positive, Field(le=0.5)]] = [0.5]  # noqa: RUF012
    """The values of δ, each in (0, ½]."""
    radius: NonNegative = 1.0
    """The constant."""


class RandomStart(Start):
    """Independent normal weights, scaled by each layer's fan-in. It knows nothing of θ*."""

    kind: Literal["random"] = "random"
    scale: NonNegative = 0.5
    """Multiplies the weights."""


class Training(Settings):
    """Full-batch gradient descent. The limit of training, t = inf, is always solved for as well."""

    rate: Positive
    """The step size ε. It must stay under 2 over the largest curvature."""
    epochs: Annotated[Whole, Field(ge=0, le=10**9)]
    """The last finite checkpoint."""
    checkpoints: Annotated[Count, Field(le=1000)] = 24
    """About how many log-spaced epochs are recorded."""
    start: Annotated[Start, AnyKind(Start)] = LocalStart()
    """Where descent begins."""


class ClaimSettings(Settings):
    """Constants that the claims leave open."""

    eta: Probability = 0.05
    """η in `vc_bound` and `finite_class_bound`."""
    radius: Positive | None = None
    """r in `lemma_1`. By default the distance that θ̂ should exceed in 2% of replicates at the largest n."""

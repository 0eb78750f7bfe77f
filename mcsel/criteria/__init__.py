"""Rules that choose a size, and perhaps a stopping time, from D_n alone."""

from typing import Annotated

from mcsel.base.kinds import AnyKind
from mcsel.criteria import effective, least_squares, penalised, resampling  # noqa: F401 (defining a kind registers it)
from mcsel.criteria.base import Criterion

AnyCriterion = Annotated[Criterion, AnyKind(Criterion)]

"""What a claim returns, and the list of claims."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mcsel.analysis.claims.evidence import Evidence
from mcsel.analysis.intervals import Band
from mcsel.analysis.rates import Exponent
from mcsel.base.arrays import Floats
from mcsel.base.digits import with_limits

Observation = Literal["holds", "fails", "inconclusive"]


@dataclass(frozen=True)
class Chart:
    """What a verdict rests on, as bands over the study's n."""

    quantity: str
    series: dict[str, Band]
    slope: float | None = None  # the claimed exponent
    level: float | None = None  # the claimed value, or the margin
    guide: tuple[str, Floats] | None = None  # a named reference line over n, for a claim with neither of those
    log: bool = True
    fitted_from: int | None = None  # the first n that was judged


@dataclass(frozen=True)
class Finding:
    observed: Observation | None  # None if nothing was measured
    reason: str
    delta: float | None = None
    # Whether the study breaks an assumption of the claim, so that what was observed is no verdict on it.
    outside: bool = False
    exponent: Exponent | None = None
    chart: Chart | None = None
    # What an inconclusive finding lacks: about how many replicates, or else how large an n (inf if none will do).
    replicates_needed: int | None = None
    n_needed: float | None = None
    # Which criterion it is about, where the study lists several that the claim fits.
    subject: str | None = None

    @property
    def verdict(self) -> str:
        return "not_applicable" if self.outside or not self.observed else self.observed


class Claim(NamedTuple):
    name: str
    statement: str
    judge: Callable[[Evidence], Iterator[Finding]]
    title: str  # the claim in a few plain words
    assumes: str  # to follow "It assumes"
    example: str  # a study of the gallery that tests it
    # Whether it is judged at each δ, and so is not applicable at each.
    by_delta: bool = False
    # Whether it follows the same sizes from one n to the next.
    follows_sizes: bool = True
    # The paper and the lecture note assume training to the end, with no weight decay.
    of_the_paper: bool = True


CLAIMS: list[Claim] = []


def claim(
    title: str, *, assumes: str, example: str, **traits: bool
) -> Callable[[Callable[[Evidence], Iterator[Finding]]], None]:
    """Register a function as the claim of its name. Its docstring is the statement that readers see."""
    return lambda judge: CLAIMS.append(
        Claim(judge.__name__, " ".join((judge.__doc__ or "").split()), judge, title, assumes, example, **traits)
    )


def at_last_n(band: Band, *, percent: bool = False) -> str:
    return with_limits(band.at(-1), percent=percent)

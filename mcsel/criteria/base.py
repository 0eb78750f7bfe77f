"""What a criterion sees, and how its scores become a choice."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from mcsel.base.arrays import Booleans, Floats, Integers, first_minimum, nonfinite_to_inf
from mcsel.base.settings import AnyCase, Count, Part, Text
from mcsel.base.statuses import Status, failed
from mcsel.models.losses import Loss
from mcsel.training.measurements import Measurement


@dataclass(frozen=True)
class Candidates:
    """The curves of one or more training runs, over (..., d, t). Nothing in them comes from P."""

    n: int
    d: Integers
    t: Floats
    loss: Loss
    curves: Mapping[str, Any]
    decays: int = 0  # Where a study lists decays, the axis before d has this many.

    def __getitem__(self, name: str) -> Floats:
        return self.curves[name]

    @property
    def limit_error(self) -> Floats:
        """The empirical error at the end of training, over (..., d)."""
        return self["empirical_error"][..., -1]


class Criterion(Part):
    """Subclasses give `score`, and the least score wins. Ties go to the smaller d, then the earlier t."""

    label: Text | None = None
    """Its name in the results. By default its kind, followed by its settings if the kind is listed twice."""
    takes_no_limit: bool | None = None
    """Whether it may choose a fit that found no minimiser, as when classes are separable. By default a penalty on size
    may, since E_n is still near its infimum. An estimate of the error may not, since it is unsound there."""

    search: Annotated[Literal["all", "epochs", "decays"], AnyCase] = "all"
    """Where a study lists decays: `epochs` keeps to the smallest decay, and `decays` to the end of training."""

    public_name = "Criterion"
    # What a reader is told beside its name.
    meaning: ClassVar[str] = "the study's own criterion"
    # Whether it scores every (d, t), or only every d at the end of training.
    over_time: ClassVar[bool] = False
    # Whether its score is built from the effective complexity C.
    uses_complexity: ClassVar[bool] = False
    # Whether its score is itself an estimate of the true error.
    estimates_error: ClassVar[bool] = False
    # The name under which the summary reports its score as an estimate of the error at the end of training.
    reported_as: ClassVar[str | None] = None
    # Whether its score falls without bound as d nears n. On a user's own data it then searches only d ≤ n/2.
    breaks_down_near_n: ClassVar[bool] = False

    @abstractmethod
    def score(self, candidates: Candidates) -> Floats:
        """Over (..., d, t) if `over_time`, else over (..., d)."""

    def sizes(self, n: int, d: Integers) -> Booleans:
        """The sizes that it searches."""
        return np.ones(len(d), bool)

    def unsuited(self, loss: Loss, labelled: bool) -> str | None:
        """Why it has no meaning for this loss and kind of target, if so."""
        return None

    @property
    def measurement(self) -> Measurement | None:
        """What it needs from training beyond E_n and C."""
        return None

    @property
    def outcome(self) -> str:
        """The prefix of the variables that hold the true errors of the machines it chooses among."""
        return ""

    @property
    def may_take_no_limit(self) -> bool:
        return not self.estimates_error if self.takes_no_limit is None else self.takes_no_limit

    @property
    def stops_early(self) -> bool:
        return self.over_time and self.search != "decays"

    def searched(self, n: int, d: Integers, t: Floats, decays: int = 0) -> Booleans:
        """Over (d, t), or with `decays` over (decay, d, t)."""
        grid = self.sizes(n, d)[:, None] & (self.stops_early | (t == t[-1]))
        return grid & ((np.arange(decays) == 0) | (self.search != "epochs"))[:, None, None] if decays else grid

    @np.errstate(all="ignore")
    def surface(self, candidates: Candidates) -> Floats:
        """Scores over (..., d, t); infinite where it does not search, or training failed."""
        scores = nonfinite_to_inf(self.score(candidates))
        status = candidates.curves["status"]
        unusable = failed(status) & ((status != int(Status.NO_LIMIT)) | (not self.may_take_no_limit))
        eligible = self.searched(candidates.n, candidates.d, candidates.t, candidates.decays) & ~unusable
        return np.where(eligible, scores if self.over_time else scores[..., None], np.inf)

    def best_of(self, values: Floats, n: int, d: Integers, t: Floats, decays: int = 0) -> Integers:
        """Where `values` (..., [decay,] d, t) is least among the candidates it searches, on those axes flattened."""
        searched = self.searched(n, d, t, decays)
        cells = np.flatnonzero(searched)
        return cells[first_minimum(values.reshape(*values.shape[: -searched.ndim], -1)[..., cells])]

    def chosen_cell(self, candidates: Candidates) -> Integers:
        """Each run's choice, on the flattened axes; the first searched, if none has a score."""
        return self.best_of(self.surface(candidates), candidates.n, candidates.d, candidates.t, candidates.decays)

    def choose(self, candidates: Candidates) -> tuple[Integers, Integers]:
        """The positions of that choice on the d and t axes."""
        row, epoch = np.divmod(self.chosen_cell(candidates), len(candidates.t))
        return row % len(candidates.d), epoch


def modest_sizes(n: int, d: Integers, largest: int | None = None) -> Booleans:
    """The paper's J′, made definite: d ≤ n / (ln n · ln ln n), and always the smallest size."""
    limit = largest or (n / (math.log(n) * max(1, math.log(math.log(n)))) if n > 2 else 0)
    return (d <= limit) | (d == d[0])


class Restricted(Criterion):
    """A criterion that searches only J′."""

    max_size: Count | None = None
    """The largest d in J′; by default n / (ln n · ln ln n). The smallest size is always kept."""

    def sizes(self, n: int, d: Integers) -> Booleans:
        return modest_sizes(n, d, self.max_size)

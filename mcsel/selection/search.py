"""One training run for each size, and each criterion's choice among the checkpoints."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np
import xarray as xr
from pydantic import Field

from mcsel.base.arrays import Floats, centre_and_scale
from mcsel.base.errors import InputError
from mcsel.base.settings import AnyCase, Count, Grid, Positive, Settings
from mcsel.base.statuses import Status, failed
from mcsel.base.threads import one_blas_thread
from mcsel.base.variables import as_dataset
from mcsel.criteria.base import Candidates, Criterion
from mcsel.models.losses import BernoulliKL, Loss, Square
from mcsel.models.machines import Machine
from mcsel.models.optimisers import Descent
from mcsel.selection.defaults import stable_rate, usual_epochs, usual_sizes, usual_start
from mcsel.selection.model import MachineKind, Model, family_of
from mcsel.study.families import MOST_PARAMETERS, Size
from mcsel.training.engines import engine_for
from mcsel.training.learners import Iterative
from mcsel.training.leave_one_out import AMPLE_ROWS
from mcsel.training.measurements import train_and_measure
from mcsel.training.schedule import Curves, Schedule, checkpoints

FEWEST_ROWS = 5
MOST_VALUES = 10**8
# With AMPLE_ROWS rows for each parameter, a network overfits little, and descent would take far too long to fit it.
# A few of Newton's steps then follow a shorter descent, and where they end is a candidate. Not so for a
# classifier, whose weights would run off wherever the classes are nearly separable.
AMPLE_EPOCHS, AMPLE_NEWTON_STEPS = 1000, 60
MOST_HALVINGS = 7


class Options(Settings):
    machine: Annotated[MachineKind, AnyCase] = "network"
    sizes: Grid[Size] | None = None
    epochs: Annotated[Count, Field(le=10**9)] | None = None
    checkpoints: Annotated[Count, Field(le=1000)] = 14
    rate: Positive | None = None


class Choice(NamedTuple):
    size: int  # as in `Options.sizes`
    d: int
    t: float
    estimated_error: float | None  # the criterion's own score where that estimates the true error
    model: Model


class Search(NamedTuple):
    trace: xr.Dataset  # errors are in the target's units
    choices: list[Choice]
    rate: float


def search(
    x: Floats, y: Floats, classes: tuple[str, str] | None, options: Options, criteria: Sequence[Criterion], seed: int
) -> Search:
    """`y` holds 0 and 1 if there are `classes`. The trace's `score` is the first criterion's."""
    loss = BernoulliKL() if classes else Square()
    _check(x, y, loss, criteria)
    sizes = options.sizes or usual_sizes(options.machine, *x.shape)
    family = family_of(options.machine, sizes, bool(classes))
    machines = family.machines(x.shape[1])
    largest = machines[-1]
    if largest.d > MOST_PARAMETERS:
        raise InputError(f"the largest machine has {largest.d:,} parameters, and the limit is {MOST_PARAMETERS:,}")

    # Splits go by position, and a user's rows may be sorted.
    scaling, rng = _scaling(largest, x, y, bool(classes)), np.random.default_rng(seed)
    order = rng.permutation(len(y))
    inputs = family.prepare((x[order] - scaling["x_centre"]) / scaling["x_scale"])
    targets = (y[order] - scaling["y_centre"]) / scaling["y_scale"]
    usual_regression = not (largest.linear_score or classes or options.epochs)
    ample = usual_regression and criteria[0].measurement is not None and len(y) >= AMPLE_ROWS * largest.d
    with one_blas_thread(), np.errstate(all="ignore"):
        engines = [engine_for(machine, loss) for machine in machines]
        optimiser = Descent(options.rate or stable_rate(engines[-1], inputs))
        learner = Iterative(engines, _schedule(optimiser, options, criteria, largest, len(y), ample))
        schedule, curves = _train(learner, inputs, targets, usual_start(machines, rng), criteria, options)
    for name in curves:
        if name.endswith(("error", "complexity")):
            curves[name] = curves[name] * scaling["y_scale"] ** 2

    candidates = Candidates(len(y), np.array(learner.sizes), schedule.t, loss, curves)
    surfaces = [_surface(criterion, candidates, largest, ample) for criterion in criteria]
    if not np.isfinite(surfaces[0]).any():
        raise InputError(f"criterion {criteria[0].kind} can score none of the candidates; try o_loo or cv")
    fields = {"machine": options.machine, "classes": classes, **scaling}
    choices = [_choose(*pair, candidates, sizes, fields) for pair in zip(criteria, surfaces, strict=True)]
    coordinates = {"d": candidates.d, "t": schedule.t}
    trace = as_dataset(curves | {"score": surfaces[0]}, coordinates, without=("n", "delta", "replicate"))
    return Search(trace, choices, schedule.optimiser.rate)


def _schedule(
    optimiser: Descent, options: Options, criteria: Sequence[Criterion], largest: Machine, rows: int, ample: bool
) -> Schedule:
    if ample:
        return Schedule(optimiser, checkpoints(AMPLE_EPOCHS, options.checkpoints), AMPLE_NEWTON_STEPS)
    t = checkpoints(options.epochs or usual_epochs(rows), options.checkpoints)
    # A network's limit is costly, and is solved for only where a criterion needs it.
    with_limit = largest.linear_score or not all(criterion.over_time for criterion in criteria)
    return Schedule(optimiser, t if with_limit else t[:-1])


def _train(
    learner: Iterative, x: Floats, y: Floats, start: Floats, criteria: Sequence[Criterion], options: Options
) -> tuple[Schedule, Curves]:
    """The curves over (d, t), and the schedule that gave them. A default rate is halved while it diverges."""
    measurements = list(dict.fromkeys(criterion.measurement for criterion in criteria if criterion.measurement))
    wanted = ["empirical_zero_one"] if learner.engines[0].loss.needs_labels else []
    # Criteria with curves of their own need no C, whose Hessians cost more than the descent.
    if not all(criterion.measurement for criterion in criteria):
        wanted.append("complexity")
    for halvings in range(MOST_HALVINGS + 1):
        schedule = learner.schedule._replace(optimiser=Descent(learner.schedule.optimiser.rate / 2**halvings))
        trained = replace(learner, schedule=schedule)
        curves = train_and_measure(trained, x[None], y[None], start[None, None], wanted, measurements)
        if options.rate or (curves["status"] != Status.DIVERGED).all():
            break
    if failed(curves["status"][..., 1:]).all():
        raise InputError("training diverged at every size; lower the rate, or leave it to be chosen")
    return schedule, {name: values[0, 0] for name, values in curves.items()}


def _surface(criterion: Criterion, candidates: Candidates, largest: Machine, ample: bool) -> Floats:
    if ample and criterion.measurement:
        # It measures the θ that it is given, which need not be a minimiser as it must for C.
        status = np.where(candidates["status"] == Status.NO_LIMIT, Status.OK, candidates["status"])
        return criterion.surface(replace(candidates, curves={**candidates.curves, "status": status}))
    surface = criterion.surface(candidates)
    if criterion.over_time and not largest.linear_score:
        # It then chooses the same whether or not another criterion has asked for the network's limit.
        surface[:, np.isinf(candidates.t)] = np.inf
    return surface


def _choose(
    criterion: Criterion, surface: Floats, candidates: Candidates, sizes: list[int], model_fields: dict[str, Any]
) -> Choice:
    n, d, t = candidates.n, candidates.d, candidates.t
    size, epoch = divmod(int(criterion.best_of(surface, n, d, t)), len(t))
    theta, score = candidates[criterion.outcome + "theta"][size, epoch, : d[size]], float(surface[size, epoch])
    model = Model(size=sizes[size], theta=theta.tolist(), **model_fields)
    estimate = score if criterion.estimates_error and np.isfinite(score) else None
    return Choice(sizes[size], int(d[size]), float(t[epoch]), estimate, model)


def _check(x: Floats, y: Floats, loss: Loss, criteria: Sequence[Criterion]) -> None:
    if len(y) < FEWEST_ROWS:
        raise InputError(f"{len(y)} sample(s) are too few; at least {FEWEST_ROWS} rows are needed")
    if x.size > MOST_VALUES:
        raise InputError(f"the table has {x.size:,} values, and the limit is {MOST_VALUES:,}")
    if y.min() == y.max():
        raise InputError("the target is constant, so there is nothing to learn")
    for criterion in criteria:
        if why := criterion.unsuited(loss, loss.needs_labels):
            raise InputError(f"criterion {criterion.kind} does not apply: {why}")
        if criterion.measurement and not criterion.measurement.fits(len(y)):
            raise InputError(f"criterion {criterion.kind} cannot split {len(y)} rows that way")


def _scaling(machine: Machine, x: Floats, y: Floats, labelled: bool) -> dict[str, Any]:
    with np.errstate(over="ignore", invalid="ignore"):
        centre, scale = centre_and_scale(x, unit_range=machine.polynomial)
        y_centre, y_scale = (0.0, 1.0) if labelled else map(float, centre_and_scale(y, unit_range=False))
    if not (np.isfinite(scale).all() and 0 < y_scale < 1e150):
        raise InputError("some values are too large or too small to square; change their units")
    scale = np.where((np.ptp(x, axis=0) > 0) & (scale > 0), scale, 1)
    return {"x_centre": centre.tolist(), "x_scale": scale.tolist(), "y_centre": y_centre, "y_scale": y_scale}

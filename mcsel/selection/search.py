"""One training run for each size, and each criterion's choice among the checkpoints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np
import xarray as xr
from pydantic import Field

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.base.settings import AnyCase, Count, Grid, Positive, Settings
from mcsel.base.statuses import Status, failed
from mcsel.base.threads import one_blas_thread
from mcsel.base.variables import describe
from mcsel.criteria.base import Candidates, Criterion
from mcsel.models.losses import BernoulliKL, Loss, Square
from mcsel.selection.model import MachineKind, Model, family_of
from mcsel.study.definition import checkpoints
from mcsel.study.families import MOST_PARAMETERS, Family, Size
from mcsel.training.complexity import rose_above
from mcsel.training.learners import Descent, Measured
from mcsel.training.leave_one_out import AMPLE_ROWS
from mcsel.training.measurements import LeaveOneOut
from mcsel.training.objective import Objective
from mcsel.training.paths import NEWTON_STEPS

FEWEST_ROWS = 5
MOST_VALUES = 10**8
# Narrow networks trained long overfit in ways that leverage cannot see, so the widths start at 3, and the
# epochs grow with the rows.
USUAL_HIDDEN = (3, 6, 12)
EPOCHS_PER_ROW, FEWEST_EPOCHS, MOST_EPOCHS = 6, 400, 3000
# With AMPLE_ROWS rows for each parameter, a network overfits little, and descent would take far too long to fit it.
# A few of Newton's steps then follow a shorter descent, and where they end is a candidate. Not so for a
# classifier, whose weights would run off wherever the classes are nearly separable.
AMPLE_EPOCHS, AMPLE_NEWTON_STEPS = 1000, 60
# Default sizes stop here, since a checkpoint costs d³.
USUAL_PARAMETERS = 400
# Of the start, relative to fan-in. Small input weights with spread biases begin as varied, nearly linear units.
INPUT_SCALE, BIAS_SPREAD = 0.1, 0.7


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


@dataclass(frozen=True)
class Search:
    trace: xr.Dataset  # errors are in the target's units
    choices: list[Choice]
    rate: float


def search(
    x: Floats, y: Floats, classes: tuple[str, str] | None, options: Options, criteria: Sequence[Criterion], seed: int
) -> Search:
    """`y` holds 0 and 1 if there are `classes`. The trace's `score` is the first criterion's."""
    loss = BernoulliKL() if classes else Square()
    _check(x, y, loss, criteria)
    sizes = options.sizes or _usual_sizes(options.machine, *x.shape)
    family, scaling = family_of(options.machine, sizes, bool(classes)), _scaling(options.machine, x, y, bool(classes))
    machines = family.machines(x.shape[1])
    if machines[-1].d > MOST_PARAMETERS:
        raise InputError(f"the largest machine has {machines[-1].d:,} parameters, and the limit is {MOST_PARAMETERS:,}")

    # Splits go by position, and a user's rows may be sorted.
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(y))
    inputs = family.prepare((x[order] - scaling["x_centre"]) / scaling["x_scale"])[None]
    targets = ((y[order] - scaling["y_centre"]) / scaling["y_scale"])[None]
    start = np.zeros((1, 1, len(machines), machines[-1].d))
    if not family.linear_score:
        normal = rng.standard_normal(machines[-1].d)
        for own, machine in zip(start[0, 0], machines, strict=True):
            own[: machine.d] = _start_spread(machine) * normal[: machine.d]

    usual_regression = not (family.linear_score or classes or options.epochs)
    ample = usual_regression and criteria[0].measurement is not None and len(y) >= AMPLE_ROWS * machines[-1].d
    usual_epochs = AMPLE_EPOCHS if ample else min(max(EPOCHS_PER_ROW * len(y), FEWEST_EPOCHS), MOST_EPOCHS)
    t = checkpoints(options.epochs or usual_epochs, options.checkpoints)
    # A network's limit is costly, and is solved for only where a criterion needs it.
    with_limit = family.linear_score or ample or not all(criterion.over_time for criterion in criteria)
    objectives = [Objective(machine, loss) for machine in machines]
    with one_blas_thread(), np.errstate(all="ignore"):
        rate = options.rate or _stable_rate(family, objectives[-1], inputs)
        learner = Descent(objectives, rate, t if with_limit else t[:-1], AMPLE_NEWTON_STEPS if ample else NEWTON_STEPS)
        learner, curves = _train(learner, inputs, targets, start, criteria, retry=options.rate is None)
    curves = {name: values[0, 0] for name, values in curves.items()}
    for name in curves:
        if name.endswith(("error", "complexity")):
            curves[name] = curves[name] * scaling["y_scale"] ** 2

    if failed(curves["status"][:, 1:]).all():
        raise InputError("training diverged at every size; lower the rate, or leave it to be chosen")
    d = np.array(learner.sizes)
    candidates = Candidates(len(y), d, learner.t, loss, curves)
    surfaces, choices = [_surface(criterion, candidates, family, ample) for criterion in criteria], []
    for criterion, surface in zip(criteria, surfaces, strict=True):
        size, epoch = divmod(int(criterion.best_of(surface, len(y), d, learner.t)), len(learner.t))
        theta = curves[criterion.outcome + "theta"][size, epoch, : d[size]]
        if criterion is criteria[0] and not np.isfinite(surface[size, epoch]):
            raise InputError(f"criterion {criterion.kind} can score none of the candidates; try o_loo or cv")
        model = Model(machine=options.machine, size=sizes[size], theta=theta.tolist(), classes=classes, **scaling)
        estimate = (
            float(surface[size, epoch]) if criterion.estimates_error and np.isfinite(surface[size, epoch]) else None
        )
        choices.append(Choice(sizes[size], int(d[size]), float(learner.t[epoch]), estimate, model))
    variables = {
        name: (("d", "t", "parameter")[: own.ndim], own) for name, own in (curves | {"score": surfaces[0]}).items()
    }
    return Search(describe(xr.Dataset(variables, {"d": d, "t": learner.t})), choices, learner.rate)


def _surface(criterion: Criterion, candidates: Candidates, family: Family, ample: bool) -> Floats:
    if ample and criterion.measurement:
        # It measures the θ that it is given, which need not be a minimiser as it must for C.
        status = np.where(candidates["status"] == Status.NO_LIMIT, Status.OK, candidates["status"])
        return criterion.surface(replace(candidates, curves={**candidates.curves, "status": status}))
    # Otherwise a criterion over time chooses the same whether or not another has asked for a network's limit.
    surface = criterion.surface(candidates)
    return (
        np.where(np.isinf(candidates.t), np.inf, surface)
        if criterion.over_time and not family.linear_score
        else surface
    )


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


def _usual_sizes(kind: MachineKind, rows: int, inputs: int) -> list[int]:
    if kind == "network":
        return [hidden for hidden in USUAL_HIDDEN if (inputs + 2) * hidden < USUAL_PARAMETERS] or [1]
    if kind == "polynomial":
        return list(range(1, min(11, rows - 1) + 1))
    return np.unique(np.linspace(1, inputs + 1, min(inputs + 1, 32)).round()).astype(int).tolist()


def _scaling(kind: MachineKind, x: Floats, y: Floats, labelled: bool) -> dict[str, Any]:
    with np.errstate(over="ignore", invalid="ignore"):
        centre, scale = (
            ((x.min(0) + x.max(0)) / 2, np.ptp(x, axis=0) / 2) if kind == "polynomial" else (x.mean(0), x.std(0))
        )
        y_centre, y_scale = (0.0, 1.0) if labelled else (float(y.mean()), float(y.std()))
    if not (np.isfinite(scale).all() and 0 < y_scale < 1e150):
        raise InputError("some values are too large or too small to square; change their units")
    scale = np.where((np.ptp(x, axis=0) > 0) & (scale > 0), scale, 1)
    return {"x_centre": centre.tolist(), "x_scale": scale.tolist(), "y_centre": y_centre, "y_scale": y_scale}


def _start_spread(network: Any) -> Floats:
    spread = network.start_spread()
    units = spread[:-1].reshape(network.hidden, -1)
    units[:, :-2] *= INPUT_SCALE
    units[:, -2], spread[-1] = BIAS_SPREAD, 0
    return spread


def _stable_rate(family: Family, largest: Objective, x: Floats) -> float:
    """One over the largest curvature: exactly for a linear score, and as it is after training for a network."""
    machine, zeros = largest.machine, np.zeros(x.shape[:2])
    if family.linear_score:
        hessian = largest.moments(machine.points(x, zeros), np.zeros((1, machine.d))).hessian[0]
        return 1 / np.linalg.eigvalsh(hessian)[-1]
    bend = largest.loss.terms(0.0, 0.0, largest.loss.setting)[2]
    return 1 / (bend * (np.linalg.eigvalsh(x[0].T @ x[0] / x.shape[1])[-1] + 1 + machine.hidden / 4))  # type: ignore[attr-defined]


def _train(
    learner: Descent, x: Floats, y: Floats, start: Floats, criteria: Sequence[Criterion], *, retry: bool
) -> tuple[Descent, Measured]:
    measurements = list(dict.fromkeys(criterion.measurement for criterion in criteria))
    for _ in range(8 if retry else 1):
        if all(measurements):
            # Criteria with curves of their own need no C, whose Hessians cost more than the descent.
            leaving_out = LeaveOneOut() in measurements
            curves = learner.fit_leaving_out(x, y, start) if leaving_out else learner.fit(x, y, start, theta_only=True)
            error = curves["empirical_error"] = learner.error(x, y, curves["theta"])
            curves["status"][rose_above(error, error[..., 0])] = Status.DIVERGED
        else:
            curves = learner.fit(x, y, start)
        if not retry or (curves["status"] != Status.DIVERGED).all():
            break
        learner = replace(learner, rate=learner.rate / 2)
    if learner.objectives[0].loss.needs_labels:
        curves["empirical_zero_one"] = learner.zero_one_error(x, y, curves["theta"])
    for own in filter(None, measurements):
        if own.prefix + own.variables[0] in curves:
            continue
        curves |= {
            own.prefix + name: values for name, values in own.take(learner, x, y, start, curves["theta"]).items()
        }
    return learner, curves

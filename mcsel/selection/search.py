"""One training run for each size, and each criterion's choice among the checkpoints."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.base.statuses import Status, failed
from mcsel.base.threads import one_blas_thread
from mcsel.base.variables import as_dataset
from mcsel.criteria.base import Candidates, Criterion
from mcsel.models.losses import BernoulliKL, Loss, Square
from mcsel.models.machines import Machine
from mcsel.models.optimisers import Descent
from mcsel.selection.choice import Choice, Options, Search
from mcsel.selection.defaults import stable_rate, usual_epochs, usual_sizes, usual_start
from mcsel.selection.examples import gather
from mcsel.selection.model import MachineKind, OneMachine, family_of
from mcsel.selection.scaling import scaling_for
from mcsel.study.families import MOST_PARAMETERS
from mcsel.training.engines import engine_for
from mcsel.training.learners import Iterative
from mcsel.training.leave_one_out import AMPLE_ROWS
from mcsel.training.measurements import train_and_measure
from mcsel.training.samples import Samples
from mcsel.training.schedule import Curves, Schedule, checkpoints

# With AMPLE_ROWS rows for each parameter, a network overfits little, and descent would take far too long to fit it.
# A few of Newton's steps then follow a shorter descent, and where they end is a candidate. Not so for a
# classifier, whose weights would run off wherever the classes are nearly separable.
AMPLE_EPOCHS, AMPLE_NEWTON_STEPS = 1000, 60
MOST_HALVINGS = 7


def search(
    x: Floats, y: Floats, classes: tuple[str, ...] | None, options: Options, criteria: Sequence[Criterion], seed: int
) -> Search:
    """`y` holds 0 and 1 if there are `classes`. The trace's `score` is the first criterion's."""
    loss, rng = BernoulliKL() if classes else Square(), np.random.default_rng(seed)
    kind = cast(MachineKind, options.machine or "network")
    # Descent here takes no weights, so copies, which would flatter an estimate of the error, count once.
    examples = gather(x, y, len(classes or ()), rng, twins="merged" if criteria[0].estimates_error else "kept")
    _check(len(examples), loss, criteria)
    scaling = scaling_for(examples, polynomial=kind == "polynomial")
    sizes = options.sizes or usual_sizes(kind, len(examples), scaling.width)
    family = family_of(kind, sizes, bool(classes))
    machines = family.machines(scaling.width)
    largest = machines[-1]
    if largest.d > MOST_PARAMETERS:
        raise InputError(f"the largest machine has {largest.d:,} parameters, and the limit is {MOST_PARAMETERS:,}")

    inputs, y = family.prepare(scaling.scaled(examples.x)), (examples.y - scaling.y_centre) / scaling.y_scale
    usual_regression = not (largest.linear_score or classes or options.epochs)
    ample = usual_regression and criteria[0].measurement is not None and len(y) >= AMPLE_ROWS * largest.d
    with one_blas_thread(), np.errstate(all="ignore"):
        engines = [engine_for(machine, loss) for machine in machines]
        optimiser = Descent(rate=options.rate or stable_rate(engines[-1], inputs))
        learner = Iterative(engines, _schedule(optimiser, options, criteria, largest, len(y), ample))
        schedule, curves = _train(learner, inputs, y, usual_start(machines, rng), criteria, options)
    for name in curves:
        if name.endswith(("error", "complexity")):
            curves[name] = curves[name] * scaling.y_scale**2

    candidates = Candidates(len(y), np.array(learner.sizes), schedule.t, loss, curves)
    surfaces = [_surface(criterion, candidates, largest, ample) for criterion in criteria]
    if not np.isfinite(surfaces[0]).any():
        raise InputError(f"criterion {criteria[0].kind} can score none of the candidates; try o_loo or cv")
    fields = {"machine": kind, "classes": classes, **dict(scaling)}
    choices = [_choose(*pair, candidates, sizes, fields) for pair in zip(criteria, surfaces, strict=True)]
    coordinates = {"d": candidates.d, "t": schedule.t}
    trace = as_dataset(curves | {"score": surfaces[0]}, coordinates, without=("n", "delta", "replicate"))
    return Search(trace, choices, schedule.optimiser.rate, examples.copies)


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
        schedule = learner.schedule._replace(optimiser=Descent(rate=learner.schedule.optimiser.rate / 2**halvings))
        trained = replace(learner, schedule=schedule)
        curves = train_and_measure(trained, Samples(x[None], y[None]), start[None, None], wanted, measurements)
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
    if criterion.breaks_down_near_n:
        surface[(2 * candidates.d > candidates.n) & (candidates.d > candidates.d[0])] = np.inf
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
    model = OneMachine(size=sizes[size], theta=theta.tolist(), **model_fields)
    estimate = score if criterion.estimates_error and np.isfinite(score) else None
    return Choice(sizes[size], int(d[size]), float(t[epoch]), estimate, model)


def _check(rows: int, loss: Loss, criteria: Sequence[Criterion]) -> None:
    for criterion in criteria:
        if why := criterion.unsuited(loss, loss.needs_labels):
            raise InputError(f"criterion {criterion.kind} does not apply: {why}")
        if criterion.measurement and not criterion.measurement.fits(rows):
            raise InputError(f"criterion {criterion.kind} cannot split {rows} rows that way")

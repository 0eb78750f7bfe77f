"""θ*(d): the best machine of each size on the population, and whether the paper's assumptions hold there."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from mcsel.base.arrays import Floats
from mcsel.base.statuses import Status
from mcsel.models.machines import Machine
from mcsel.models.optimisers import Descent, Optimiser
from mcsel.models.points import Points
from mcsel.storage.plan import Optimum, as_good
from mcsel.training.closed_form import train_in_closed_form
from mcsel.training.complexity import spectrum
from mcsel.training.engines import Engine
from mcsel.training.schedule import Schedule

RANDOM_STARTS = 16
# A Hessian at a point found to rounding can be this far from singular and still be singular at θ* itself.
LEAST_CURVATURE = 1e-9


def solve_sizes(
    engines: Sequence[Engine],
    population: Points,
    teacher: tuple[Machine, Floats] | None,
    floor: float | None,
    optimiser: Optimiser,
) -> list[Optimum]:
    optima: list[Optimum] = []
    for engine in engines:
        machine = engine.machine
        if engine.is_quadratic:
            only_limit = Schedule(Descent(1.0), np.array([np.inf]))
            limit = train_in_closed_form(engine, population, np.zeros((1, 1, machine.d)), only_limit)
            theta, regular = limit["theta"].ravel(), limit["status"].item() == Status.OK
            optima.append(_describe(engine, population, theta, attained=True, unique=True, regular=regular))
            continue
        rng = np.random.default_rng(machine.d)
        known = [np.array(optima[-1].theta)] if optima else []
        if teacher and teacher[0].fits_in(machine):
            known.insert(0, teacher[1])
        hints = [machine.widened(theta, rng.standard_normal(machine.d)) for theta in known]
        optima.append(_search(engine, population, hints, floor, optimiser, rng))
    return optima


def _search(
    engine: Engine,
    population: Points,
    hints: list[Floats],
    floor: float | None,
    optimiser: Optimiser,
    rng: np.random.Generator,
) -> Optimum:
    machine = engine.machine
    for hint in hints:
        if floor is not None and as_good(engine.error(population, hint[None]), floor):
            return _describe(engine, population, hint, attained=True, unique=True)
    scales = np.geomspace(0.5, 4, RANDOM_STARTS)[:, None]
    starts = np.vstack([*hints, scales * machine.start_spread() * rng.standard_normal((RANDOM_STARTS, machine.d))])
    theta, found = engine.minimise(population, starts, iterations=300)
    error = engine.error(population, theta)
    best = np.flatnonzero(as_good(error, error.min()) & found)
    if not len(best):
        stand_in = _describe(
            engine, population, _stand_in(engine, population, starts, optimiser), attained=False, unique=True
        )
        return stand_in.model_copy(update={"error": float(error.min())})
    # Copies under a network's symmetries compute one function; two optima that differ break A2.
    scores = np.array([machine.scores_of(optimum, population.x[0]) for optimum in theta[best]])
    apart = ((scores - scores[0]) ** 2 * population.weight).sum((1, 2)).max()
    return _describe(engine, population, theta[best[0]], attained=True, unique=apart < 1e-8)


def _stand_in(engine: Engine, population: Points, starts: Floats, optimiser: Optimiser) -> Floats:
    """Where the weights run off to infinity: the best point on the way at which the study's rate is safely stable."""
    path = np.vstack([engine.minimise(population, starts, iterations)[0] for iterations in (4, 8, 12, 16, 24, 48)])
    moments = engine.moments(population, path)
    excess = np.maximum(optimiser.strain(spectrum(moments.hessian)[0][:, -1]), 0.5)
    return path[np.lexsort((moments.error, excess))[0]]


def _describe(
    engine: Engine,
    population: Points,
    theta: Floats,
    *,
    attained: bool,
    unique: bool,
    regular: bool | None = None,
) -> Optimum:
    error, _, hessian, outer = (moment[0] for moment in engine.moments(population, theta[None], outer=True))
    least, most = spectrum(hessian)[0][[0, -1]]
    broken: str | None
    if not attained:
        broken = "A2: the true error keeps falling as the weights grow"
    elif not (least > LEAST_CURVATURE * most if regular is None else regular):
        broken = "A3: the Hessian at θ* is singular"
    else:
        broken = None if unique else "A2: different functions share the least true error"
    return Optimum(theta=theta.tolist(), error=error, curvature=(least, most), far=_far(hessian, outer), broken=broken)


def _far(hessian: Floats, outer: Floats) -> float:
    """The 98% point of n |θ̂ − θ*|², as the scaled χ² with its first two moments under the sandwich covariance."""
    inverse = np.linalg.pinv(hessian, hermitian=True)
    covariance = inverse @ outer @ inverse
    total, squares = np.trace(covariance), (covariance**2).sum()
    return float(np.sqrt(squares / total * chdtri(total**2 / squares, 0.02))) if total > 0 < squares else 0.0

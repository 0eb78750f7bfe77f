"""Control variates, whose means are exactly zero, and which cancel the leading noise of the errors."""

import numpy as np

from mcsel.base.arrays import Floats, nonfinite_to_inf
from mcsel.models.points import Points
from mcsel.simulation.expansion import Deviations, Expansion
from mcsel.simulation.next_order import NextOrder
from mcsel.training.closed_form import descend_parabola
from mcsel.training.engines import Engine
from mcsel.training.learners import Iterative
from mcsel.training.samples import Samples
from mcsel.training.schedule import Curves, Schedule
from mcsel.training.true_error import TrueError


@np.errstate(all="ignore")
def controls(
    expansion: Expansion, next_order: NextOrder | None, sample: Points, start: Floats, *, exact_moments: bool
) -> Curves:
    """Over (replicate, start, t), for starts (replicate, start, d).

    With a, g and H the sample's deviations at θ*, training reaches θ* + u − Mg to first order. Here M = w(Φ, t), and
    u = (I − ΦM)(θ_0 − θ*) is what is left of the start. Each term has mean zero because u and M do not depend on
    the sample. Unless the population has `exact_moments`, the variance of g is taken from the sample, without bias.
    """
    deviations: Deviations = expansion.deviations(sample, with_outer=next_order is not None or not exact_moments)
    offset = ((start - expansion.theta_star)[:, :, None] @ expansion.axes)[:, :, 0]
    g, u, w = deviations.gradient[:, None, None], offset[:, :, None] * expansion.remaining, expansion.response
    variance = expansion.gradient_variance + (0 if exact_moments else deviations.spread[:, None, None])
    centred_square = g * g - variance / sample.n
    terms = u * (g + u @ deviations.hessian[:, None] / 2) - w * centred_square
    control = deviations.error[:, None, None] + terms.sum(-1)
    if next_order:
        control += next_order(deviations, offset, sample.n)
    # The true error above E(θ*) is ½ (u − Mg)′Φ(u − Mg).
    true_control = (expansion.curvature * w * (u * g - w * centred_square / 2)).sum(-1)
    if decay := expansion.engine.decay:  # The true error then has a slope where training settles, against the decay's.
        true_control -= decay * (w * g * (expansion.theta_star @ expansion.axes)).sum(-1)
    return {"control": nonfinite_to_inf(control), "true_control": nonfinite_to_inf(true_control)}


@np.errstate(all="ignore")
def path_control(
    learner: Iterative, truth: TrueError, samples: Samples, start: Floats, is_convex: bool, other: Floats | None
) -> Floats:
    """E_n − E along the path that the same optimiser takes on the population, with one step for each of the sample's.

    That path does not depend on D_n, so the mean is zero. It lies over (replicate, start, size, t). At finite epochs,
    an `other` path that does not depend on D_n either takes its place.
    """
    steps = learner.schedule.steps(samples.n)
    schedule = Schedule(learner.schedule.optimiser, steps)
    theta = np.full((*start.shape[:3], len(steps), learner.sizes[-1]), np.nan)
    true_error = np.empty(theta.shape[:-1])
    for size, engine in enumerate(learner.engines):
        d = engine.machine.d
        starts = start[:, :, size, :d]
        if other is None:
            # A start that every replicate shares is trained once.
            distinct, which = np.unique(starts.reshape(-1, d), axis=0, return_inverse=True)
            path = _on_population(engine, truth.points, distinct, schedule, is_convex)
        else:
            path = other[:, :, size, :, :d].reshape(-1, other.shape[3], d)
            which = np.arange(len(path))
            path = _with_limit(engine, truth.points, path, path[:, -1], is_convex) if schedule.has_limit else path
        theta[:, :, size, :, :d] = path[which].reshape(*starts.shape[:2], *path.shape[1:])
        true_error[:, :, size] = truth(engine, path)[which].reshape(*starts.shape[:2], -1)
    return np.nan_to_num(learner.error(samples, theta) - true_error, posinf=0, neginf=0)


def _on_population(engine: Engine, population: Points, start: Floats, schedule: Schedule, is_convex: bool) -> Floats:
    if engine.is_quadratic and schedule.optimiser.allows_closed_form:
        return descend_parabola(engine, population, start[:, None], schedule.optimiser, schedule.t).theta[:, 0]
    path = engine.iterate(population, start, schedule.optimiser, schedule.epochs)
    last = path[:, -1] if schedule.epochs.size else start
    return _with_limit(engine, population, path, last, is_convex) if schedule.has_limit else path


def _with_limit(engine: Engine, population: Points, path: Floats, last: Floats, is_convex: bool) -> Floats:
    """Any point will do. Only a convex problem's limit is sure to be near the sample's, and so worth finding."""
    return np.concatenate([path, (engine.minimise(population, last, 50)[0] if is_convex else last)[:, None]], axis=1)

"""Checks that any machine, loss, problem, noise, optimiser or criterion should pass."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.base.errors import InputError
from mcsel.criteria.base import Candidates, Criterion
from mcsel.models.array_machines import ArrayMachine
from mcsel.models.losses import CategoricalKL, Loss, Square
from mcsel.models.machines import Linear, Machine
from mcsel.models.optimisers import Descent, Optimiser
from mcsel.models.outputs import OUTPUTS
from mcsel.problems.base import Problem, RuleNeeds
from mcsel.problems.noise import AdditiveNoise, Noise
from mcsel.study.definition import rule_needs
from mcsel.study.families import Family, LinearFamily
from mcsel.training.engines import engine_for

STEP = 1e-5
EXAMPLES = 37
LARGEST_FITTED = 512


class _Fault(Exception):
    pass


def check_part(
    part: Any, *, inputs: int | None = None, machine: Family | None = None, loss: Loss | None = None, seed: int = 0
) -> None:
    """Check a machine, family, loss, problem, noise, optimiser or criterion, and raise `InputError` at its first fault.

    Derivatives are set against finite differences, shapes against the interface, and a second call against the
    first. `inputs` is the number of columns of x for a family or a noise. A noise's rule must be right for `loss`, by
    default the square. A problem's population must be right for that loss and for the family `machine`, by default
    a linear machine on all the inputs.
    """
    rng = np.random.default_rng(seed)
    try:
        match part:
            case Family():
                _family(part, inputs or 1, rng)
            case Machine():
                _machine(part, getattr(part, "inputs", None) or (part.d if type(part) is Linear else 1), rng)
            case Loss():
                _loss(part, rng)
            case Problem():
                _problem(part, machine or LinearFamily(d=[part.width + 1]), loss or Square(), seed)
            case Noise():
                _noise(part, inputs or 1, loss or Square(), seed)
            case Optimiser():
                _optimiser(part, rng)
            case Criterion():
                _criterion(part, rng)
            case _:
                raise _Fault("it is no instance of a machine, family, loss, problem, noise, optimiser or criterion")
    except InputError:
        raise
    except Exception as error:
        cause = error if isinstance(error, _Fault) else f"it raised {type(error).__name__}: {error}"
        raise InputError(f"{type(part).__name__}: {cause}") from error


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise _Fault(fault)


def _called(name: str, call: Callable[[], Any], shape: tuple[int, ...]) -> Floats:
    values = np.asarray(call(), float)
    _require(values.shape == shape, f"{name} has shape {values.shape}, where {shape} is needed")
    _require(not np.isnan(values).any(), f"{name} holds NaN")
    _require(np.array_equal(values, call()), f"{name} differs when it is asked for twice")
    return values


def _agree(name: str, given: Any, expected: Any, source: str = "finite differences") -> None:
    gap = np.abs(given - expected).max() / (np.abs(expected).max() + 1e-3)
    _require(gap < 1e-5, f"{name} differs from {source} by {gap:.2g} of its size")


def _differences(function: Callable[[Floats], Any], theta: Floats) -> Floats:
    steps = STEP * np.eye(len(theta))
    return np.stack([(function(theta + step) - function(theta - step)) / (2 * STEP) for step in steps], axis=-1)


def _family(family: Family, inputs: int, rng: np.random.Generator) -> None:
    machines, columns = family.machines(inputs), family.prepare(np.zeros((1, inputs))).shape[1]
    _require(machines and all(isinstance(each, Machine) for each in machines), "machines() should list machines")
    _require((np.diff([machine.d for machine in machines]) > 0).all(), "its machines should come in order of growing d")
    for machine in machines:
        _machine(machine, columns, rng)


def _machine(machine: Machine, columns: int, rng: np.random.Generator) -> None:
    machine.check_inputs(columns)
    d, theta = machine.d, machine.start_spread() * rng.standard_normal(machine.d)
    x, y = rng.uniform(-1, 1, (EXAMPLES, columns)), rng.uniform(-1, 1, EXAMPLES)
    if machine.traced:  # Autodiff gives its derivatives.
        _called("its score", lambda: machine.score(theta, x), (EXAMPLES, *[machine.classes] * (machine.classes > 2)))
        return
    if isinstance(machine, ArrayMachine):
        _called("value", lambda: machine.value(theta, x), (EXAMPLES,))
        jacobian = _called("jacobian", lambda: machine.jacobian(theta, x), (EXAMPLES, d))
        _agree("jacobian", jacobian, _differences(lambda at: machine.value(at, x), theta))
        curvature = _called("curvature", lambda: machine.curvature(theta, x, y), (d, d))
        _agree("curvature", curvature, _differences(lambda at: y @ machine.jacobian(at, x), theta))
    engine, sample = engine_for(machine, Square()), machine.points(x[None], y[None])
    _, gradient, hessian, _ = (moment[0] for moment in engine.moments(sample, theta[None]))
    _agree("the gradient", gradient, _differences(lambda at: np.mean((machine(at, x) - y) ** 2), theta))
    _agree("the Hessian", hessian, _differences(lambda at: engine.moments(sample, at[None]).gradient[0], theta))
    stepped = engine.iterate(sample, theta[None], Descent(rate=0.5), np.array([1]))[0, 0]
    _agree("a step of descent", stepped, theta - 0.5 * gradient, "the gradient")


def _optimiser(optimiser: Optimiser, rng: np.random.Generator) -> None:
    machine, theta, memory = Linear(2), rng.standard_normal(2), (np.zeros(2),) * 4
    engine = engine_for(machine, Square())
    sample = machine.points(rng.uniform(-1, 1, (1, EXAMPLES, 2)), rng.uniform(-1, 1, (1, EXAMPLES)))
    compiled = engine.iterate(sample, theta[None], optimiser, np.array([3]))[0, 0]
    for _ in range(3):
        theta, memory = optimiser.update(theta, engine.gradient(sample, theta[None])[0], memory, optimiser.settings)
    _agree("its compiled update", compiled, _called("update", lambda: theta, (2,)), "NumPy's")


def check_traceable(machine: Machine, loss: Loss, optimiser: Optimiser, columns: int) -> None:
    """The JAX engine runs the user's loss and optimiser on JAX's arrays, which NumPy's functions refuse."""
    sample = machine.points(np.zeros((1, 1, columns)), np.zeros((1, 1)))
    try:
        engine_for(machine, loss).iterate(sample, np.zeros((1, machine.d)), optimiser, np.array([1]))
    except Exception as error:
        raise InputError(
            f"JAX cannot trace the machine, loss or optimiser ({type(error).__name__}). Write them in plain arithmetic "
            "and mcsel.elementary, with no `if` on a value and no NumPy function"
        ) from error


def _loss(loss: Loss, rng: np.random.Generator) -> None:
    if loss.many_classes:
        return
    y = rng.integers(2, size=EXAMPLES).astype(float) if loss.needs_labels else rng.uniform(-1, 1, EXAMPLES)
    f = rng.uniform(-2, 2, EXAMPLES)

    def term(order: int, at: Floats) -> Floats:
        return np.broadcast_to(loss.terms(y, at, loss.setting)[order], y.shape)

    for order, name in enumerate(("q", "q′", "q″") if loss.smooth else ("q",)):
        given = _called(name, lambda: term(order, f), y.shape)  # noqa: B023 (called at once)
        if order:
            _agree(name, given, (term(order - 1, f + STEP) - term(order - 1, f - STEP)) / (2 * STEP))
    if loss.quadratic:
        floor, loss_curvature = loss.parabola
        _agree("q", term(0, f), floor + loss_curvature * (y - f) ** 2 / 2, "the parabola that `quadratic` promises")
    machine = Linear(1)
    compiled = engine_for(machine, loss).error(machine.points(f[None, :, None], y[None]), np.ones((1, 1)))
    _agree("the compiled loss", compiled, term(0, f).mean(), "NumPy's")


def _problem(problem: Problem, family: Family, loss: Loss, seed: int) -> None:
    if problem.classes > 2:
        family, loss = family.for_classes(problem.classes), CategoricalKL()
    machine, n = family.machines(problem.width)[-1], min(20_000, 2**23 // problem.width)
    if machine.d > LARGEST_FITTED:  # Finding its best fit would take long, so a smaller one stands in for it.
        machine = next((each for each in family.machines(problem.width)[::-1] if each.d <= LARGEST_FITTED), machine)
    needs = rule_needs(family, machine, loss)
    problem = problem.suited_to(type(machine), needs)
    x = _called("the drawn x", lambda: problem.draw(np.random.default_rng(seed), n)[0], (n, problem.width))
    y = _called("the drawn y", lambda: problem.draw(np.random.default_rng(seed), n)[1], (n,))
    _require(
        not np.array_equal(y, problem.draw(np.random.default_rng(seed + 1), n)[1]) or not y.std(),
        "draw ignores its rng",
    )
    points = len(problem.population(needs).y)
    px, py, weight = (
        _called(f"the population's {name}", lambda: problem.population(needs)[k], shape)  # noqa: B023 (called at once)
        for k, (name, shape) in enumerate({"x": (points, problem.width), "y": (points,), "weight": (points,)}.items())
    )
    _require(weight.min() >= 0 and abs(weight.sum() - 1) < 1e-9, "the population's weights are not probabilities")
    _require(
        not problem.labelled or np.isin(np.r_[y, py], range(problem.classes)).all(), "its labels do not count up from 0"
    )

    # Only the expected loss matters. It is compared at the best fit, and at fits about twice as bad as that one.
    engine, rng = engine_for(machine, loss), np.random.default_rng(seed)
    population = machine.points(family.prepare(px)[None], py[None], weight)
    spread = machine.start_spread()
    best = spread * rng.standard_normal((1, machine.d))
    best = (engine.minimise(population, best, 50)[0] if machine.d <= LARGEST_FITTED else best)[0]
    axes = np.unique(np.linspace(0, machine.d - 1, 8).astype(int))[:, None] == np.arange(machine.d)
    directions = np.r_[axes, [spread], spread * rng.standard_normal((8, machine.d))]
    least = engine.error(population, best[None])[0]
    slopes = [engine.gradient(population, best + step * directions) for step in (STEP, -STEP)]
    rise = np.abs(np.vecdot(slopes[0] - slopes[1], directions)) / (4 * STEP)
    room = float(loss.per_nat(np.array(least))) / 2 + 1e-12 * np.mean(y * y)
    steps = directions * np.sqrt(room / np.where(rise > 1e-12 * rise.max(), rise, rise.max() or 1))[:, None]
    drawn_x = machine.encode(family.prepare(x)[None])[0]
    for theta in (best, *(best + steps), *(best - steps)):
        scores = machine.scores_of(theta, drawn_x)
        losses = loss.of_scores(y, scores.reshape(-1, *scores.shape[2:])[:n].T, OUTPUTS[machine.output])
        exact = float(engine.error(population, theta[None])[0])
        _same_mean(f"the mean {loss.kind} loss of one fit", losses, exact, 1e-20 * float(np.mean(y * y)))


def _same_mean(name: str, drawn: Floats, exact: float, rounding: float = 0.0) -> None:
    """Within six standard errors, and the 1% that a coarse rule may miss."""
    allowed = 6 * drawn.std() / np.sqrt(len(drawn)) + 0.01 * abs(exact) + rounding
    _require(
        abs(drawn.mean() - exact) <= allowed, f"{name} is {drawn.mean():.4g} in its draws, but {exact:.4g} by its rule"
    )


def _noise(noise: Noise, inputs: int, loss: Loss, seed: int) -> None:
    """True errors are computed from the rule, so it must give the draws' expected loss, wherever x and the fit lie."""
    places, repeats = 64, 2000
    rng = np.random.default_rng(seed)
    x, signal = rng.uniform(-1, 1, (places, inputs)), rng.uniform(-1, 1, places)
    repeated = x.repeat(repeats, axis=0), signal.repeat(repeats)
    drawn = _called("draw", lambda: noise.draw(np.random.default_rng(seed), *repeated), (places * repeats,))
    drawn = drawn.reshape(places, repeats)
    values, chance = np.broadcast_arrays(*noise.rule(x, signal, RuleNeeds(quadratic=loss.quadratic)))
    _require(values.ndim == 2 and len(values) == places, f"rule has shape {values.shape}, not ({places}, nodes)")
    _require(chance.min() >= 0 and np.allclose(chance.sum(1), 1), "its rule's weights are not probabilities")
    centre = (values * chance).sum(1, keepdims=True)
    quantities: dict[str, Callable[[Floats], Floats]] = {
        "the mean of y about its rule's mean": lambda y: y - centre,
        "the variance of y": lambda y: (y - centre) ** 2,
        f"the expected {loss.kind} loss": lambda y: loss.terms(y, centre + 0 * y, loss.setting)[0],
    }
    for name, quantity in quantities.items():
        exact, rounding = (quantity(values) * chance).sum(1), abs(quantity(centre + 1e-14) - quantity(centre)).max()
        for part in (slice(None), np.abs(x[:, 0]) < 0.5, x[:, 0] > 0.5, signal > 0.5):
            _same_mean(name, quantity(drawn)[part].ravel(), exact[part].mean(), rounding)
    if isinstance(noise, AdditiveNoise):  # AIC's constant and the default `kl` rest on sd, whatever the loss.
        _same_mean("the variance of z", noise.draw_unit(rng, drawn.size) ** 2, 1.0)


def _criterion(criterion: Criterion, rng: np.random.Generator) -> None:
    d, t = np.array([1, 2, 4]), np.array([0, 1, 10, 100, np.inf])
    shape = (6, 2, len(d), len(t))
    names = ["empirical_error", "complexity", "empirical_zero_one"]
    if measurement := criterion.measurement:
        names += [measurement.prefix + name for name in measurement.variables if name != "theta"]
    curves: dict[str, Any] = {name: rng.uniform(0.1, 0.4, shape) for name in names} | {
        "status": np.zeros(shape, np.int8)
    }

    def scores(replicates: slice) -> Floats:
        return criterion.score(
            Candidates(100, d, t, Square(), {name: curve[replicates] for name, curve in curves.items()})
        )

    together = _called("score", lambda: scores(slice(None)), shape if criterion.over_time else shape[:-1])
    _require(np.allclose(together[:1], scores(slice(1))), "a replicate's score depends on the other replicates")
    _require(criterion.sizes(100, d).any(), "it searches no size")

"""`mcsel.trace`: the training code of a study, for the user's own arrays."""

from collections.abc import Sequence
from numbers import Real
from typing import Annotated, Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from pydantic import Field

from mcsel.base.arrays import Floats, finite_array, real_array
from mcsel.base.errors import InputError
from mcsel.base.settings import Whole
from mcsel.base.validation import validated
from mcsel.base.variables import as_dataset, describe
from mcsel.models.losses import AnyLoss, Loss, spell_out
from mcsel.models.machines import Machine
from mcsel.models.optimisers import Optimiser
from mcsel.training.engines import Engine, engine_for
from mcsel.training.learners import Iterative
from mcsel.training.measurements import LeaveOneOut, Probes, train_and_measure
from mcsel.training.method import Method
from mcsel.training.samples import Samples
from mcsel.training.true_error import TrueError

Seed = Annotated[Whole, Field(ge=0)]


def trace(
    machine: Machine,
    loss: str | dict[str, Any] | Loss,
    x: ArrayLike,
    y: ArrayLike,
    theta0: ArrayLike,
    *,
    rate: float,
    epochs: ArrayLike,
    population: tuple[ArrayLike, ArrayLike, ArrayLike] | None = None,
    loo: bool = False,
    optimiser: str | dict[str, Any] | Optimiser = "descent",
    batch: int | None = None,
    decay: float | Sequence[float] = 0.0,
    probes: int | str | None = None,
    curvature: bool = True,
    seed: int = 0,
) -> xr.Dataset:
    """Train `machine` by an optimiser, and measure it along the way.

    Args:
        machine: a `Network`, `Polynomial` or `Linear`.
        loss: its name, or a mapping as in a study file. `kl` is Bernoulli if every y is 0 or 1, else Gaussian.
        x: inputs, `(n, m)` or `(replicate, n, m)`.
        y: targets, `(n,)` or `(replicate, n)`.
        theta0: the start, `(d,)` or `(replicate, d)`.
        rate: the step size ε.
        epochs: ascending whole numbers at which to measure; the last may be `numpy.inf`, the limit of training.
        population: `(x, y, weight)` of the points over which the true error is the weighted mean loss.
        loo: whether to estimate the leave-one-out error too.
        optimiser: `descent`, `momentum` or `adam`, a mapping as in a study file, or an `Optimiser` of your own.
        batch: the examples in a minibatch; by default all. An epoch is then one pass over them, freshly shuffled.
        decay: training minimises the error plus decay · |θ|² / 2. A list adds the dimension `decay`.
        probes: how many random probes estimate the path complexity, or `"all"` for the exact sum.
        curvature: with False, no Hessian is formed, so there is no `complexity`, and `epochs` must be finite.
        seed: with each replicate's position, it fixes the minibatches and the probes.

    Returns:
        `theta`, `empirical_error`, `complexity`, `status`, with a population `true_error`, with `loo` `loo_error` and
        with `probes` `path_complexity`; over `t`, or over `replicate` and `t`. Adam's `complexity` is NaN until inf.
    """
    if not isinstance(machine, Machine):
        raise InputError(f"machine: should be a machine such as mcsel.Polynomial(d=3), not {machine!r}")
    if isinstance(rate, bool) or not isinstance(rate, Real) or not 0 < float(rate) < np.inf:
        raise InputError(f"rate: should be a positive number, not {rate!r}")
    t = _checked_epochs(epochs)
    x, y = _checked_examples(machine, x, y, "")
    engine = engine_for(machine, _checked_loss(loss, y, machine))
    given = {"optimiser": optimiser, "batch": batch, "decay": np.asarray(decay).tolist(), "probes": probes}
    method: Method = validated(Method, {"rate": float(rate)} | given, "")
    _check_method(method, machine, t, y.shape[-1], loo=loo, curvature=curvature)
    seed = validated(Seed, seed, "seed")
    start = finite_array("theta0", theta0)
    if start.shape not in {(machine.d,), (*y.shape[:-1], machine.d)}:
        raise InputError(f"theta0: {machine} on this x needs shape {(*y.shape[:-1], machine.d)}, not {start.shape}")
    truth = None if population is None else _checked_population(engine, population)

    batched = x.ndim == 3
    if not batched:
        x, y = x[None], y[None]
    start = np.broadcast_to(start, (len(y), machine.d))
    learner, wanted = Iterative([engine], method.schedule(t)), ["complexity"] * curvature
    measurements = [LeaveOneOut()] * loo + [Probes()] * (probes is not None)
    seeds = np.random.SeedSequence(seed).generate_state(len(y), np.uint64) if batch or probes else None
    samples, runs = Samples(x, y), []
    for value in method.decays:
        curves = train_and_measure(learner.for_run(value, seeds), samples, start[:, None, None], wanted, measurements)
        curves = {name: values[:, 0, 0] for name, values in curves.items()}
        if truth is not None:
            curves["true_error"] = truth(engine, curves["theta"])
        runs.append(as_dataset(curves, {"t": t}, without=("n", "delta", "d")))
    dataset = runs[0]
    if method.lists_decays:
        dataset = describe(xr.concat(runs, "decay").assign_coords(decay=method.decays)).transpose("replicate", ...)
    dataset.attrs.update(machine=repr(machine), loss=engine.loss.kind, rate=float(rate), engine=engine.name)
    return dataset if batched else dataset.isel(replicate=0)


def _check_method(method: Method, machine: Machine, t: Floats, n: int, *, loo: bool, curvature: bool) -> None:
    if fault := method.too_large_a_batch(n):
        raise InputError(f"batch: {fault}")
    if not curvature and (loo or np.isinf(t[-1])):
        raise InputError(f"curvature: {'`loo`' if loo else 't = inf'} needs the Hessian, so it cannot be False")
    if loo and (why := method.cannot_leave_out(n, machine.classes)):
        raise InputError(f"loo: {why}")


def _checked_loss(given: str | dict[str, Any] | Loss, y: Floats, machine: Machine) -> Loss:
    labelled = bool(np.isin(y.flat[:64], (0, 1)).all() and np.isin(y, (0, 1)).all())
    loss = validated(AnyLoss, spell_out(given, max(machine.classes, 2 * labelled)), "loss")
    if not loss.smooth:
        raise InputError(f"loss: {loss.kind} has no gradient to descend; smooth_01 is its smooth stand-in")
    if loss.many_classes != (machine.classes > 2):
        raise InputError("loss: a machine of more than two classes goes with `kl`, which is then kl_categorical")
    _check_labels(loss, machine, y, "y")
    return loss


def _check_labels(loss: Loss, machine: Machine, y: Floats, name: str) -> None:
    if loss.needs_labels and not (known := np.isin(y, range(count := max(2, machine.classes)))).all():
        labels = "0 and 1" if count == 2 else f"0 to {count - 1}"
        raise InputError(f"{name}: {loss.kind} needs the labels {labels}, but it holds {y[~known][0]:g}")


def _checked_epochs(epochs: ArrayLike) -> Floats:
    t = np.atleast_1d(real_array("epochs", epochs))
    if t.ndim > 1 or not ((t >= 0) & (t == np.floor(t))).all() or (t[1:] <= t[:-1]).any():
        raise InputError(f"epochs: should be ascending whole numbers from 0 up, the last of which may be inf, not {t}")
    if (t[np.isfinite(t)] > 2**53).any():
        raise InputError("epochs: at most 2**53 can be counted; use inf for the limit of training")
    return t


def _checked_examples(machine: Machine, x: ArrayLike, y: ArrayLike, owner: str) -> tuple[Floats, Floats]:
    x, y = finite_array(f"{owner}x", x), finite_array(f"{owner}y", y)
    if x.ndim not in (2, 3):
        raise InputError(
            f"{owner}x: should have shape (n, m) or (replicate, n, m), not {x.shape}; one input is x[:, None]"
        )
    if y.shape != x.shape[:-1]:
        raise InputError(f"{owner}y: should have shape {x.shape[:-1]} to match x of shape {x.shape}, not {y.shape}")
    try:
        machine.check_inputs(x.shape[-1])
    except InputError as error:
        raise InputError(f"{owner}x: {error}") from None
    return x, y


def _checked_population(engine: Engine, population: tuple[ArrayLike, ArrayLike, ArrayLike]) -> TrueError:
    if not isinstance(population, tuple | list) or len(population) != 3:
        raise InputError("population: should be the three arrays (x, y, weight)")
    x, y = _checked_examples(engine.machine, population[0], population[1], "population ")
    _check_labels(engine.loss, engine.machine, y, "population y")
    weight = finite_array("population weight", population[2])
    if x.ndim != 2 or weight.shape != y.shape:
        raise InputError(f"population: should have shapes (N, m), (N,), (N,), not {x.shape}, {y.shape}, {weight.shape}")
    if weight.min() < 0 or abs(weight.sum() - 1) > 1e-6:
        raise InputError(
            f"population weight: should be probabilities; the least is {weight.min():g}, and the sum {weight.sum():g}"
        )
    return TrueError(engine, x, y, weight)

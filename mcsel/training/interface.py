"""`mcsel.trace`: the training code of a study, for the user's own arrays."""

from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcsel.base.arrays import Floats, finite_array, real_array
from mcsel.base.errors import InputError
from mcsel.base.validation import validated
from mcsel.base.variables import as_dataset
from mcsel.models.losses import AnyLoss, Loss, spell_out
from mcsel.models.machines import Machine
from mcsel.models.optimisers import Descent
from mcsel.training.engines import Engine, engine_for
from mcsel.training.learners import Iterative
from mcsel.training.measurements import LeaveOneOut, train_and_measure
from mcsel.training.schedule import Schedule
from mcsel.training.true_error import TrueError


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
) -> xr.Dataset:
    """Train `machine` by full-batch gradient descent, and measure it along the way.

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

    Returns:
        `theta`, `empirical_error`, `complexity`, `status`, with a population `true_error` and with `loo`
        `loo_error`, over `t`, or over `replicate` and `t`.
    """
    if not isinstance(machine, Machine):
        raise InputError(f"machine: should be a machine such as mcsel.Polynomial(d=3), not {machine!r}")
    if isinstance(rate, bool) or not isinstance(rate, Real) or not 0 < float(rate) < np.inf:
        raise InputError(f"rate: should be a positive number, not {rate!r}")
    t = _checked_epochs(epochs)
    x, y = _checked_examples(machine, x, y, "")
    engine = engine_for(machine, _checked_loss(loss, y))
    start = finite_array("theta0", theta0)
    if start.shape not in {(machine.d,), (*y.shape[:-1], machine.d)}:
        raise InputError(f"theta0: {machine} on this x needs shape {(*y.shape[:-1], machine.d)}, not {start.shape}")
    truth = None if population is None else _checked_population(engine, population)

    batched = x.ndim == 3
    if not batched:
        x, y = x[None], y[None]
    start = np.broadcast_to(start, (len(y), machine.d))
    learner = Iterative([engine], Schedule(Descent(float(rate)), t))
    curves = train_and_measure(learner, x, y, start[:, None, None], ["complexity"], [LeaveOneOut()] if loo else [])
    curves = {name: values[:, 0, 0] for name, values in curves.items()}
    if truth is not None:
        curves["true_error"] = truth(engine, curves["theta"])
    dataset = as_dataset(curves, {"t": t}, without=("n", "delta", "d"))
    dataset.attrs.update(machine=repr(machine), loss=engine.loss.kind, rate=float(rate))
    return dataset if batched else dataset.isel(replicate=0)


def _checked_loss(given: str | dict[str, Any] | Loss, y: Floats) -> Loss:
    labelled = bool(np.isin(y.flat[:64], (0, 1)).all() and np.isin(y, (0, 1)).all())
    loss = validated(AnyLoss, spell_out(given, labelled), "loss")
    if not loss.smooth:
        raise InputError(f"loss: {loss.kind} has no gradient to descend; smooth_01 is its smooth stand-in")
    _check_labels(loss, y, "y")
    return loss


def _check_labels(loss: Loss, y: Floats, name: str) -> None:
    if loss.needs_labels and not (known := np.isin(y, (0, 1))).all():
        raise InputError(f"{name}: {loss.kind} needs the labels 0 and 1, but it holds {y[~known][0]:g}")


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
    _check_labels(engine.loss, y, "population y")
    weight = finite_array("population weight", population[2])
    if x.ndim != 2 or weight.shape != y.shape:
        raise InputError(f"population: should have shapes (N, m), (N,), (N,), not {x.shape}, {y.shape}, {weight.shape}")
    if weight.min() < 0 or abs(weight.sum() - 1) > 1e-6:
        raise InputError(
            f"population weight: should be probabilities; the least is {weight.min():g}, and the sum {weight.sum():g}"
        )
    return TrueError(engine, x, y, weight)

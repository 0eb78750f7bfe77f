"""`loo_error` beside refitting without each example, and what each form of it chooses for a network."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from typing import Any
from unittest.mock import patch

import numpy as np

import mcsel
from benchmarks.measuring import SEED, header, row
from mcsel.models.losses import BernoulliKL, Loss, Smooth01, Square
from mcsel.models.optimisers import Descent
from mcsel.training.engines import Engine, engine_for
from mcsel.training.schedule import checkpoints

SAMPLES, ROWS, EPOCHS = 20, 60, np.array([3, 30, 300, 1500])
rng = np.random.default_rng(SEED)


def draw(rows: int, columns: int, loss: Loss, signal: float = 1) -> tuple[Any, Any]:
    x = rng.standard_normal((SAMPLES, rows, columns))
    y = signal * (x[..., 0] - x[..., 1]) + rng.standard_normal((SAMPLES, rows))
    return x, 1.0 * (y > 0) if loss.needs_labels else y / 2


def refitted(engine: Engine, x: Any, y: Any, start: Any, rate: float, epochs: Any) -> Any:
    """For one sample. The n − 1 others at this rate descend as all n do with one weight set to 0."""
    n, machine = len(y), engine.machine
    others = np.array([np.delete(np.arange(n), j) for j in range(n)])
    theta = engine.iterate(
        machine.points(x[others], y[others]), np.tile(start, (n, 1)), Descent(rate=rate * (n - 1) / n), epochs
    )
    return engine.error(machine.points(x[:, None], y[:, None]), theta).mean(0)


def estimated(engine: Engine, x: Any, y: Any, start: Any, rate: float, epochs: Any) -> Any:
    return mcsel.trace(engine.machine, engine.loss, x, y, start, rate=rate, epochs=epochs, loo=True)


header(f"Mean estimate over mean refitted error, n = {ROWS}", "loss", "d", *(f"t = {t}" for t in EPOCHS))
for loss, sizes in ((Square(), (6, 60, 120)), (BernoulliKL(), (6, 15, 30, 120)), (Smooth01(), (6, 30))):
    for d in sizes:
        engine, (x, y), start = engine_for(mcsel.Linear(d), loss), draw(ROWS, d, loss), np.zeros(d)
        rate = (4 if loss.needs_labels else 0.5) / (1 + np.sqrt(d / ROWS)) ** 2
        truth = np.mean([refitted(engine, *sample, start, rate, EPOCHS) for sample in zip(x, y, strict=True)], 0)
        row(loss.kind, d, *estimated(engine, x, y, start, rate, EPOCHS).loo_error.values.mean(0) / truth)

header(
    "Three hidden units: true error of the chosen epoch over the best one's",
    *("loss", "n", "inputs", "signal", "one step", "carried", "the larger", "refitting"),
    *("last epoch's one step over refitting", "carried over refitting"),
)
t = checkpoints(400, 14)[:-1]
for loss in (Square(), BernoulliKL()):
    for n, inputs, signal in ((30, 4, 1), (80, 10, 1), (100, 50, 1), (50, 100, 0)):
        engine, (x, y) = engine_for(mcsel.Network(inputs, 3, "linear"), loss), draw(n + 2000, inputs, loss, signal)
        start = 0.3 * engine.machine.start_spread() * rng.standard_normal(engine.machine.d)
        rate = (4 if loss.needs_labels else 0.5) / ((1 + np.sqrt(inputs / n)) ** 2 + 2)
        forms = []
        for by_one_step in (True, False):
            with patch("mcsel.training.leave_one_out._by_one_step", return_value=by_one_step):
                curves = estimated(engine, x[:, :n], y[:, :n], start, rate, t)
            forms.append(curves.loo_error.values)
        samples = zip(x[:, :n], y[:, :n], strict=True)
        forms += [np.maximum(*forms), np.array([refitted(engine, *sample, start, rate, t) for sample in samples])]
        true = engine.error(engine.machine.points(x[:, n:], y[:, n:]), curves.theta.values)
        chosen = [true[np.arange(SAMPLES), form.argmin(1)].mean() / true.min(1).mean() for form in forms]
        row(loss.kind, n, inputs, signal, *chosen, *(np.median(form[:, -1] / forms[-1][:, -1]) for form in forms[:2]))

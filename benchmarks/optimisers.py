"""Each optimiser beside jitted JAX with optax, the JAX engine beside hand-written JAX, and a probe's cost. One core."""

import os

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Before JAX and BLAS count the cores.

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

import mcsel
from benchmarks.measuring import SEED, header, row, seconds

jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(SEED)
RATE, DECAY = 0.01, 0.001
OPTAX = {"descent": optax.sgd(RATE), "momentum": optax.sgd(RATE, momentum=0.9), "adam": optax.adam(RATE)}
ACTIVATIONS = {"tanh": jnp.tanh, "softplus": jax.nn.softplus, "relu": jax.nn.relu}


def network(machine: Any, theta: Any, active: Any) -> Any:
    """With the examples along the last axis."""
    for layer in range(machine.layers):
        fan_in = len(active)
        size = machine.hidden * (fan_in + 1 + (layer == machine.layers - 1))
        table, theta = theta[:size].reshape(machine.hidden, -1), theta[size:]
        active = ACTIVATIONS[machine.activation](table[:, :fan_in] @ active + table[:, fan_in, None])
    return table[:, -1] @ active + theta[0]


def by_optax(machine: Any, name: str, batch: int | None, epochs: Any) -> list[Any]:
    """θ and the training error at each checkpoint, with the replicates side by side, and in turn."""

    def replicate(x: Any, y: Any, theta0: Any, key: Any) -> Any:
        def risk(theta: Any, rows: Any = slice(None)) -> Any:
            return jnp.mean(jnp.square(y[rows] - network(machine, theta, x.T[:, rows])))

        def step(state: Any, rows: Any = slice(None)) -> Any:
            change, memory = OPTAX[name].update(jax.grad(risk)(state[0], rows) + DECAY * state[0], state[1])
            return (state[0] + change, memory), None

        def epoch(number: Any, state: Any) -> Any:
            if not batch:
                return step(state)[0]
            order = jax.random.permutation(jax.random.fold_in(key, number), len(y))
            return jax.lax.scan(step, state, order.reshape(-1, batch))[0]

        def advance(state: Any, bounds: Any) -> Any:
            state = jax.lax.fori_loop(*bounds, epoch, state)
            return state, (state[0], risk(state[0]))

        return jax.lax.scan(advance, (theta0, OPTAX[name].init(theta0)), (np.r_[0, epochs[:-1]], epochs))[1]

    return [jax.jit(jax.vmap(replicate)), jax.jit(lambda *task: jax.lax.map(lambda own: replicate(*own), task))]


def compare(machine: Any, name: str, n: int, batch: int | None, replicates: int, last: int) -> None:
    x, epochs = rng.uniform(-1, 1, (replicates, n, machine.inputs)), np.unique(np.geomspace(1, last, 12).astype(int))
    y = np.sin(2 * x[..., 0]) / 2 + rng.uniform(-0.3, 0.3, (replicates, n))
    task = x, y, machine.start_spread() * rng.standard_normal((replicates, machine.d))
    method = {"rate": RATE, "optimiser": name, "batch": batch, "decay": DECAY, "curvature": False}
    ours, theirs = partial(mcsel.trace, machine, "square", *task, epochs=epochs, **method), []
    arguments = jax.device_put((*task, jax.random.split(jax.random.key(0), replicates)))
    for form in by_optax(machine, name, batch, epochs):
        expected = form(*arguments)[1]
        if not batch:  # The shuffles differ, and late epochs amplify rounding.
            np.testing.assert_allclose(ours().empirical_error[:, :6], expected[:, :6], 1e-6)
        theirs.append(seconds(lambda: jax.block_until_ready(form(*arguments)), 2))  # noqa: B023 (called at once)
    plain, probed = seconds(ours, 3), seconds(partial(ours, probes=4), 2)
    shape = f"{machine.inputs} → {' → '.join([str(machine.hidden)] * machine.layers)} {machine.activation}"
    row(shape, name, n, batch or "all", 1e3 * plain, theirs[0] / plain, min(theirs) / plain, (probed / plain - 1) / 4)


def about(value: int) -> int:
    return max(1, round(value * rng.uniform(0.8, 1.25)))


if __name__ == "__main__":
    columns = "network", "optimiser", "n", "batch", "ms", "times jit(vmap)", "times the faster JAX", "runs for a probe"
    header("The compiled engine", *columns)
    for name, activation in zip(OPTAX, ACTIVATIONS, strict=True):
        compare(mcsel.Network(about(3), about(4), "linear"), name, 400, None, 32, 300)
        compare(mcsel.Network(about(8), about(16), "linear"), name, 512, 32, 16, 100)
        compare(mcsel.Network(about(4), about(8), "linear", 1, activation), name, 1000, None, 16, 200)
    header("The JAX engine", *columns)
    compare(mcsel.Network(about(2), about(4), "linear", 2), "descent", 200, None, 64, 200)
    compare(mcsel.Network(about(4), about(16), "linear", 2, "relu"), "adam", 512, 32, 32, 40)
    compare(mcsel.Network(about(8), about(64), "linear", 3, "relu"), "momentum", 512, None, 4, 50)

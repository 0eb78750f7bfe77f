"""The task of `mcsel.trace` in jitted float64 JAX, with every derivative from autodiff."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import mcsel

jax.config.update("jax_enable_x64", True)

LOSSES = {
    "square": lambda y, f: jnp.square(y - f),
    "kl_bernoulli": lambda y, f: jax.nn.softplus(f) - y * f,
    "smooth_01": lambda y, f: 1 - jnp.exp(-jnp.square(y - f)),
}


def _features(machine: Any, x: Any) -> Any:
    """Computed once for a sample, with the examples along the last axis."""
    if not isinstance(machine, mcsel.Polynomial):
        return x.T
    rows = [jnp.ones(len(x)), x[:, 0]]
    for degree in range(2, machine.d):
        rows.append(((2 * degree - 1) * x[:, 0] * rows[-1] - (degree - 1) * rows[-2]) / degree)
    return jnp.stack(rows[: machine.d]) * np.sqrt(2 * np.arange(machine.d) + 1)[:, None]


def _model(machine: Any) -> Callable[[Any, Any], Any]:
    def network(theta: Any, features: Any) -> Any:
        table = theta[:-1].reshape(machine.hidden, -1)
        score = table[:, -1] @ jnp.tanh(table[:, :-2] @ features + table[:, -2:-1]) + theta[-1]
        return jnp.tanh(score) if machine.output == "tanh" else score

    return network if isinstance(machine, mcsel.Network) else jnp.matmul


def forms(machine: Any, loss: str, rate: float, epochs: Any, population: Any, loo: bool) -> list[Callable[..., Any]]:
    """Functions of (x, y, theta0) that run the replicates side by side, and in turn."""
    f, q = _model(machine), LOSSES[loss]
    nodes = _features(machine, population[0])

    def response(matrix: Any, t: Any) -> tuple[Any, Any]:
        values, vectors = jnp.linalg.eigh(matrix)
        return -jnp.expm1(t * jnp.log1p(-rate * values)) / values, vectors

    def replicate(x: Any, y: Any, theta0: Any) -> Any:
        features, n = _features(machine, x), len(y)

        def risk(theta: Any) -> Any:
            return jnp.mean(q(y, f(theta, features)))

        def advance(theta: Any, bounds: Any) -> Any:
            theta = jax.lax.fori_loop(*bounds, lambda _, own: own - rate * jax.grad(risk)(own), theta)
            fitted = f(theta, features)
            rows = jax.vmap(jax.grad(lambda own, column: f(own, column[:, None])[0]), (None, 1))(theta, features)
            slope = jax.vmap(jax.grad(q, 1))(y, fitted)
            weights, vectors = response(jax.hessian(risk)(theta), bounds[1])
            curves = {
                "theta": theta,
                "empirical_error": risk(theta),
                "complexity": jnp.square(slope) @ jnp.square(rows @ vectors) @ weights / n**2,
                "true_error": population[2] @ q(population[1], f(theta, nodes)),
            }
            if loo:
                bend = jax.vmap(jax.grad(jax.grad(q, 1), 1))(y, fitted)
                weights, vectors = response(rows.T * bend @ rows / n, bounds[1])
                reach = jnp.square(rows @ vectors) @ weights / n
                curves["loo_error"] = jnp.mean(q(y, fitted + slope * reach / (1 - bend * reach)))
            return theta, curves

        return jax.lax.scan(advance, theta0, (np.r_[0, epochs[:-1]], epochs))[1]

    return [jax.jit(jax.vmap(replicate)), jax.jit(lambda *batch: jax.lax.map(lambda own: replicate(*own), batch))]

"""`mcsel.trace` beside JAX, both warm and on one core, on shapes drawn from the seed; and beside the core's limits."""

import os

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Before JAX and BLAS count the cores.

import tracemalloc
from functools import partial
from typing import Any

import jax
import numba
import numpy as np

import mcsel
from benchmarks import baseline
from benchmarks.measuring import SEED, header, row, seconds
from mcsel.elementary import tanh
from mcsel.kernels.lanes import WIDE
from mcsel.kernels.memory import load_wide, store
from mcsel.models.losses import Square
from mcsel.models.optimisers import Descent
from mcsel.models.points import aligned
from mcsel.training.complexity import spectrum
from mcsel.training.engines import engine_for

rng = np.random.default_rng(SEED)


def about(value: int) -> int:
    return max(1, round(value * rng.uniform(0.8, 1.25)))


def compare(
    machine: Any, n: int, examples: int, epochs: int = 1000, points: int = 32, loss: str = "square", loo: bool = False
) -> float:
    inputs = getattr(machine, "inputs", 1 if isinstance(machine, mcsel.Polynomial) else machine.d)

    def draw(*shape: int) -> tuple[Any, Any]:
        x = rng.uniform(-1, 1, (*shape, inputs))
        y = np.sin(2 * x[..., 0]) / 2 + rng.uniform(-0.3, 0.3, shape)
        return x, 1.0 * (y > 0) if loss == "kl_bernoulli" else y

    replicates, nodes = max(1, examples // n), 1024 if isinstance(machine, mcsel.Network) else 128
    t = np.unique(np.r_[0, np.geomspace(1, epochs, points).round()]).astype(int)
    task = *draw(replicates, n), 0.5 * machine.start_spread() * rng.standard_normal((replicates, machine.d))
    population = (*draw(nodes), np.full(nodes, 1 / nodes))

    def ours() -> Any:
        return mcsel.trace(machine, loss, *task, rate=0.02, epochs=t, population=population, loo=loo)

    got, theirs = ours(), []
    for form in baseline.forms(machine, loss, 0.02, t, population, loo)[replicates == 1 :]:
        compiled, arguments = form.lower(*task).compile(), jax.device_put(task)
        for name, expected in compiled(*arguments).items():
            # JAX is given the cheaper one-step form of leave-one-out, which is only near the carried one.
            np.testing.assert_allclose(got[name], expected, rtol=3e-2 if name == "loo_error" else 1e-5, atol=1e-10)
        theirs.append(seconds(lambda: jax.block_until_ready(compiled(*arguments))))  # noqa: B023 (called at once)
    spent = seconds(ours, 2)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    shape = f"{inputs} → {machine.hidden}" if isinstance(machine, mcsel.Network) else f"d = {machine.d}"
    label = f"{type(machine).__name__} {shape}" + f", {loss}" * (loss != "square") + ", loo" * loo
    row(label, n, replicates, f"{epochs}, {len(t)}", 1e3 * spent, peak, min(theirs) / spent)
    return min(theirs) / spent


def suite(title: str, cases: list[tuple[Any, ...]]) -> None:
    header(title, "machine", "n", "replicates", "epochs, checkpoints", "ms", "peak MB", "times JAX")
    ratios = [compare(*case) for case in cases]
    row("least, geometric mean", "", "", "", "", "", f"{min(ratios):.1f}, {np.exp(np.log(ratios).mean()):.1f}")


@numba.njit
def multiply_adds(x: Any, times: int) -> None:
    """Twelve registers' worth of separate sums, since each must wait for its own last result."""
    k, a, b, c = load_wide(x, 0), load_wide(x, 1), load_wide(x, 2), load_wide(x, 3)
    d, e, f = load_wide(x, 4), load_wide(x, 5), load_wide(x, 6)
    for _ in range(times):
        a, b, c, d, e, f = a * k + k, b * k + k, c * k + k, d * k + k, e * k + k, f * k + k
    store(x, 2 * WIDE, a + b + c + d + e + f)


@numba.njit(error_model="numpy")
def tanhs(x: Any, out: Any, times: int) -> None:
    for _ in range(times):
        for j in range(0, len(x), WIDE):
            store(out, j, tanh(load_wide(x, j)))


def limits() -> None:
    (x, out), machine = aligned((2, 256)), mcsel.Network(8, 8)
    x[:] = rng.uniform(-1, 1, 256)
    sample = machine.points(rng.uniform(-1, 1, (1, 1024, 8)), rng.uniform(-1, 1, (1, 1024)))
    engine, theta = engine_for(machine, Square()), 0.1 * rng.standard_normal((1, machine.d))
    peak = 6 * WIDE * 10**7 / seconds(lambda: multiply_adds(x.copy(), 10**7), 3)
    each_tanh = seconds(lambda: tanhs(x, out, 10**4), 3) / 256e4
    epoch = seconds(lambda: engine.iterate(sample, theta, Descent(rate=0.01), np.array([1000])), 3) / 1024e3
    moments = seconds(lambda: engine.moments(sample, theta.repeat(20, 0), outer=True), 3) / 20480
    header("The core's limits, for a network of 8 inputs and 8 units", "what", "measured")
    row("multiply-adds a second, billions", peak / 1e9)
    row("ns for a tanh; NumPy's", f"{1e9 * each_tanh:.2f}; {1e9 * seconds(lambda: np.tanh(x), 100) / 256:.1f}")
    row("descent, as a share of the limit", f"{(9 * each_tanh + 2 * machine.d / peak) / epoch:.0%}")
    # The fewest that would do: pairs of units times pairs of inputs, and then the output weights' columns.
    row("Φ and Ω, as a share of the limit", f"{2 * (36 * 45 + 9 * machine.d) / peak / moments:.0%}")
    matrices = engine.moments(sample, theta + 0.1 * rng.standard_normal((64, machine.d))).hessian
    for d in (9, machine.d):
        own = np.ascontiguousarray(matrices[:, :d, :d])
        ours, theirs = (1e6 * seconds(partial(solve, own), 3) / 64 for solve in (spectrum, np.linalg.eigh))
        row(f"µs for the eigenvectors of a {d} × {d} Hessian; LAPACK's", f"{ours:.3g}; {theirs:.3g}")


if __name__ == "__main__":
    Network, Polynomial, Linear = mcsel.Network, mcsel.Polynomial, mcsel.Linear
    suite(
        "Networks",
        [
            (Network(about(2), about(2)), 30, 3000),
            (Network(about(3), about(4)), about(1000), 8000),
            (Network(about(8), about(8)), about(2000), 4000, 1000, 4),
            (Network(about(8), 1), about(1000), 8000),
            (Network(about(8), about(6)), about(300), 3000),
            (Network(30, 64), about(500), 1, 300, 2),
            (Network(about(2), about(3)), 10**6, 1, 10, 2),
        ],
    )
    suite(
        "Linear machines",
        [
            (Polynomial(about(5)), 30, 30_000),
            (Polynomial(about(8)), about(500), 100_000),
            (Polynomial(about(20)), about(4000), 100_000, 1000, 100),
            (Polynomial(about(6)), 10**6, 1, 1000, 4),
            (Linear(about(8)), about(2000), 100_000),
            (Linear(30), about(20_000), 50_000),
        ],
    )
    suite(
        "Other losses, and leave-one-out",
        [
            (Network(about(3), about(4), "linear"), about(500), 6000, 1000, 32, "kl_bernoulli"),
            (Network(about(3), about(4)), about(500), 6000, 1000, 32, "smooth_01"),
            (Network(about(3), about(4)), about(500), 6000, 1000, 32, "square", True),
            (Linear(about(8), "logistic"), about(1000), 20_000, 1000, 32, "kl_bernoulli", True),
            (Polynomial(about(8)), about(1000), 20_000, 1000, 32, "smooth_01"),
            (Polynomial(about(8)), about(1000), 50_000, 1000, 32, "square", True),
        ],
    )
    limits()

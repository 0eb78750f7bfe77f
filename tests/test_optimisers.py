"""Optimisers, minibatches, decay and the path complexity, against optax, autodiff and plain loops."""

import runpy
from importlib.util import find_spec

import numpy as np
import pytest
from conftest import ROOT, needs
from sklearn.linear_model import LogisticRegression, Ridge

import mcsel
from mcsel.models.optimisers import Momentum
from mcsel.training.complexity import response
from mcsel.training.samples import Samples

with_jax = needs(find_spec("jax") and find_spec("optax"), "the jax extra, and optax")
EPOCHS = [0, 1, 4, 12]


def splitmix(seed, position):
    z = (int(seed) + (position + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def shuffled(seed, epoch, n):
    order, own = [], splitmix(seed, 2 * epoch)
    for j in range(n):
        order.append(j)
        k = (splitmix(own, j) >> 32) * (j + 1) >> 32
        order[j], order[k] = order[k], order[j]
    return np.array(order)


def batches_of(n, batch, epoch):
    seed = np.random.SeedSequence(0).generate_state(1, np.uint64)[0]
    return np.split(shuffled(seed, epoch, n), range(batch, n, batch)) if batch else [np.arange(n)]


def test_the_shuffles_are_splitmix64s_and_uniform():
    from mcsel.kernels.draws import orders, signs

    assert splitmix(1234567, 0) == 6457827717110365317  # The generator's published first value for this seed.
    drawn = orders(np.array([7], np.uint64), 3, 6000, 4)[0]
    np.testing.assert_array_equal(drawn[2], shuffled(7, 5, 4))
    counts = np.unique(drawn, axis=0, return_counts=True)[1]
    assert len(counts) == 24 and np.abs(counts - 250).max() < 4 * 250**0.5
    tilts = signs(np.arange(2, dtype=np.uint64), 0, 3, 10_000).reshape(6, -1)
    np.testing.assert_allclose(tilts @ tilts.T / 10_000, np.eye(6), atol=0.04)


@pytest.mark.parametrize(("n", "batch"), [(23, 5), (7, 1), (900, 400), (40, 40)])
def test_minibatches_match_a_plain_loop(n, batch, rng):
    x, y, theta = rng.normal(size=(n, 3)), rng.normal(size=n), rng.normal(size=3)
    got = mcsel.trace(
        mcsel.Linear(3), "square", x, y, theta, rate=0.01, epochs=EPOCHS, batch=batch, decay=0.3, optimiser="momentum"
    )
    path, velocity = [theta], 0
    for epoch in range(EPOCHS[-1]):
        for rows in batches_of(n, batch, epoch):
            velocity = 0.9 * velocity + 2 * x[rows].T @ (x[rows] @ theta - y[rows]) / len(rows) + 0.3 * theta
            theta = theta - 0.01 * velocity
        path.append(theta)
    np.testing.assert_allclose(got.theta, np.array(path)[EPOCHS], 1e-10)


def by_autodiff(machine, optimiser, batch, x, y, theta0, decay):
    """θ, and the path complexity from its definition."""
    import jax
    import jax.numpy as jnp
    import optax

    jax.config.update("jax_enable_x64", True)
    activation, outputs = getattr(jax.nn, machine.activation), max(1, machine.classes)
    method = {"descent": optax.sgd(0.05), "momentum": optax.sgd(0.05, 0.9), "adam": optax.adam(0.05, eps=1e-3)}[
        optimiser
    ]

    def losses(theta):
        active = x
        for layer in range(machine.layers):
            fan_in = active.shape[1]
            size = machine.hidden * (fan_in + 1 + outputs * (layer == machine.layers - 1))
            table, theta = theta[:size].reshape(machine.hidden, -1), theta[size:]
            active = activation(active @ table[:, :fan_in].T + table[:, fan_in])
        scores = active @ table[:, -outputs:] + theta
        return optax.softmax_cross_entropy_with_integer_labels(scores, y) if outputs > 1 else (y - scores[:, 0]) ** 2

    def path(weight):
        def step(carried, shares):
            gradient = jax.grad(lambda at: (shares * weight) @ losses(at))(carried[0])
            change, state = method.update(gradient + decay * carried[0], carried[1])
            return (carried[0] + change, state), carried[0] + change

        steps = [rows for epoch in range(EPOCHS[-1]) for rows in batches_of(len(y), batch, epoch)]
        shares = np.array([np.isin(range(len(y)), rows) / len(rows) for rows in steps])
        visited = jnp.r_[theta0[None], jax.lax.scan(step, (theta0, method.init(theta0)), shares)[1]]
        return visited[np.array(EPOCHS) * len(steps) // EPOCHS[-1]]

    theta, influence = path(jnp.ones(len(y))), jax.jacfwd(path)(jnp.ones(len(y)))
    gradients = jax.jit(jax.vmap(jax.jacfwd(losses)))(theta)
    centred = gradients - gradients.mean(1, keepdims=True)
    return (
        theta,
        -jnp.einsum("tjd,tdj->t", centred, influence) / (len(y) - 1),
        jax.jit(jax.hessian(lambda at: losses(at).mean()))(theta[-1]),
        gradients[-1],
    )


@with_jax
@pytest.mark.parametrize(
    ("layers", "activation", "classes", "optimiser", "batch"),
    [
        (1, "tanh", 0, "adam", 8),
        (1, "softplus", 0, "descent", None),
        (1, "relu", 0, "momentum", 6),
        (2, "relu", 0, "adam", 8),
        (3, "tanh", 3, "descent", None),
    ],
)
def test_training_and_its_complexities_match_optax_and_autodiff(layers, activation, classes, optimiser, batch, rng):
    machine, n = mcsel.Network(2, 3, "linear", layers, activation, classes), 21
    x, theta0 = rng.uniform(-1, 1, (n, 2)), rng.normal(size=machine.d) / 2
    y = rng.integers(classes, size=n) if classes else np.sin(2 * x[:, 0]) + rng.normal(0, 0.3, n)
    theta, path_complexity, hessian, gradients = by_autodiff(machine, optimiser, batch, x, y, theta0, 0.02)
    method = {"optimiser": {"kind": "adam", "epsilon": 1e-3} if optimiser == "adam" else optimiser, "batch": batch}
    got = mcsel.trace(
        machine,
        "kl" if classes else "square",
        x,
        y,
        theta0,
        rate=0.05,
        epochs=EPOCHS,
        decay=0.02,
        probes="all",
        **method,
    )
    assert got.engine == ("compiled" if layers == 1 else "jax")
    np.testing.assert_allclose(got.theta, theta, 1e-8, 1e-11)
    np.testing.assert_allclose(got.path_complexity, path_complexity, 1e-4, 1e-10)
    values, axes = np.linalg.eigh(hessian + 0.02 * np.eye(machine.d))
    weights, velocity = 0, 0
    for _ in range(EPOCHS[-1] * len(batches_of(n, batch, 0))):
        velocity = 0.9 * (optimiser == "momentum") * velocity + 1 - values * weights
        weights = weights + 0.05 * velocity
    expected = np.square((gradients + 0.02 * theta[-1]) @ axes).mean(0) @ weights / n
    np.testing.assert_allclose(got.complexity[-1], np.nan if optimiser == "adam" else expected, 1e-7)


@pytest.mark.parametrize("curvature", [-0.3, 0, 1e-9, 1, 37])
def test_momentums_response_is_its_recursion(curvature):
    weights, velocity, expected = 0, 0, [0]
    for _ in range(100):
        velocity = 0.9 * velocity + 1 - curvature * weights
        expected.append(weights := weights + 0.1 * velocity)
    t = np.array([0, 1, 2, 7, 100])
    np.testing.assert_allclose(
        response(Momentum(rate=0.1), np.array([[curvature]], float), t)[:, 0], np.take(expected, t), 1e-9
    )


class Stepwise(Momentum):
    allows_closed_form = False


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_the_closed_form_equals_the_steps_in_any_units(scale, rng):
    x, y, start = rng.uniform(-1, 1, (3, 90, 1)), scale * rng.normal(size=(3, 90)), scale * rng.normal(size=4)
    settings = {"rate": 0.05, "epochs": [*EPOCHS, np.inf], "decay": [0, 0.5], "probes": 3}
    closed, stepped = (
        mcsel.trace(mcsel.Polynomial(4), "square", x, y, start, optimiser=each(), **settings)
        for each in (Momentum, Stepwise)
    )
    assert closed.theta.dims == ("replicate", "decay", "t", "parameter")
    for name in closed.data_vars:
        np.testing.assert_allclose(closed[name], stepped[name], 1e-5, 1e-9 * scale**2 if name != "theta" else 0)


def test_random_probes_average_to_the_exact_sum_and_that_tends_to_the_limits(rng):
    x, y = rng.normal(size=(30, 4)), rng.normal(size=30)
    task = {"rate": 0.1, "epochs": [3, 3000, np.inf], "decay": 0.1}
    exact = mcsel.trace(mcsel.Linear(4), "square", x, y, np.ones(4), probes="all", **task).path_complexity
    many = mcsel.trace(
        mcsel.Linear(4), "square", np.tile(x, (2000, 1, 1)), np.tile(y, (2000, 1)), np.ones(4), probes=2, **task
    )
    drawn = many.path_complexity[:, :2]
    assert (np.abs(drawn.mean("replicate") - exact[:2]) < 4 * drawn.std("replicate") / 2000**0.5).all()
    assert exact[1] == pytest.approx(exact[2].item(), 1e-5)


@pytest.mark.parametrize(("n", "d"), [(40, 5), (12, 30)])
def test_with_decay_the_limit_is_ridge_and_leaving_out_is_refitting(n, d, rng):
    x, y = rng.normal(size=(n, d)), rng.normal(size=n)
    task = {"epochs": [20, np.inf], "decay": 0.4}
    got = mcsel.trace(mcsel.Linear(d), "square", x, y, np.zeros(d), rate=0.02, loo=True, **task)
    np.testing.assert_allclose(got.theta[-1], Ridge(0.2 * n, fit_intercept=False).fit(x, y).coef_)
    others = ~np.eye(n, dtype=bool)
    scaled = {"rate": 0.02 * (n - 1) / n, "epochs": task["epochs"], "decay": 0.4 * n / (n - 1)}
    refits = mcsel.trace(
        mcsel.Linear(d), "square", [x[rows] for rows in others], [y[rows] for rows in others], np.zeros(d), **scaled
    )
    np.testing.assert_allclose(got.loo_error, np.square(np.vecdot(refits.theta.values, x[:, None]).T - y).mean(1), 0.01)


@with_jax
def test_penalised_classifiers_end_where_scikit_learns_do(rng):
    from mcsel.models.networks import Multinomial

    x, y = rng.normal(size=(60, 3)), rng.integers(4, size=60)
    for machine, labels in ((Multinomial(3, 4), y), (mcsel.Linear(3), y % 2)):
        got = mcsel.trace(machine, "kl", x, labels, np.zeros(machine.d), rate=0.1, epochs=[np.inf], decay=0.05)
        peer = LogisticRegression(C=1 / (0.05 * 60), fit_intercept=False, tol=1e-12).fit(x, labels)
        np.testing.assert_allclose(got.theta[0], peer.coef_.T.ravel(), atol=1e-6)


@with_jax
@pytest.mark.parametrize("batch", [None, 7])
def test_a_replicates_bits_on_the_jax_engine_do_not_depend_on_its_neighbours(batch, rng):
    from mcsel.models.losses import Square
    from mcsel.training.engines import engine_for
    from mcsel.training.learners import Iterative
    from mcsel.training.method import Method

    machine = mcsel.Network(3, 3, "linear", 2, "softplus")
    x, y, start = rng.normal(size=(19, 30, 3)), rng.normal(size=(19, 30)), rng.normal(size=(19, 1, 1, machine.d))
    schedule = Method(rate=0.02, optimiser="momentum", batch=batch, probes=2).schedule(np.array([0, 9.0]))
    learner, seeds = Iterative([engine_for(machine, Square())], schedule), np.arange(19, dtype=np.uint64)

    def curves(rows):
        return learner.for_run(0, seeds[rows]).fit(
            Samples(x[rows], y[rows]), start[rows], ["complexity", "path_complexity"]
        )

    whole = curves(slice(None))
    for rows in (slice(15, 16), slice(3, 19), slice(18, None)):
        assert all(whole[name][rows].tobytes() == values.tobytes() for name, values in curves(rows).items())


@pytest.mark.parametrize(
    ("method", "diverges"),
    [
        ({"optimiser": "momentum", "rate": 1.8}, False),  # It rolls far above its start on the way.
        ({"optimiser": "momentum", "rate": 2}, True),
        ({"optimiser": "adam", "rate": 30}, False),
        ({"batch": 1, "rate": 0.4}, False),
        ({"batch": 1, "rate": 1.2}, True),
        ({"decay": 1, "rate": 0.1}, False),  # The error rises, but not with the penalty.
    ],
)
def test_a_rising_error_is_divergence_only_where_it_should_be(method, diverges, rng):
    y = 3 + rng.normal(size=8)
    got = mcsel.trace(
        mcsel.Linear(1, "linear"), "square", np.ones((8, 1)), y, [y.mean() + 0.01], epochs=range(300), **method
    )
    assert (got.empirical_error > got.empirical_error[0]).any()
    assert (got.status[-1] == mcsel.Status.DIVERGED) if diverges else not got.status.any()


@with_jax
def test_the_manuals_optimiser_is_optaxs(rng):
    import optax

    mine = runpy.run_path(ROOT / "docs/examples/optimiser.py")["RMSprop"](kept=0.9)
    mcsel.check_part(mine)
    x, y, theta = rng.normal(size=(20, 2)), rng.normal(size=20), np.ones(2)
    got = mcsel.trace(mcsel.Linear(2), "square", x, y, theta, rate=0.05, epochs=[9], optimiser=mine)
    state = (peer := optax.rmsprop(0.05, 0.9, 1e-8)).init(theta)
    for _ in range(9):
        change, state = peer.update(x.T @ (x @ theta - y) / 10, state)
        theta = theta + change
    np.testing.assert_allclose(got.theta[0], theta, 1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"batch": 9}, "batch: 9 is more than the n = 8"),
        ({"optimiser": {"kind": "momentum", "beta": 1}}, "optimiser.beta: should be less than 1"),
        ({"optimiser": {"kind": "adam", "rate": 1}}, "goes beside the optimiser"),
        ({"optimiser": "adamw"}, "Did you mean 'adam'"),
        ({"decay": -1}, "decay: should be greater than or equal to 0"),
        ({"probes": 0}, "probes: should be a whole number"),
        ({"optimiser": "adam", "loo": True}, "only for descent"),
        ({"curvature": False, "epochs": [np.inf]}, "needs the Hessian"),
    ],
)
def test_a_method_that_cannot_work_is_refused(settings, message):
    with pytest.raises(mcsel.InputError, match=message):
        mcsel.trace(
            mcsel.Linear(1), "square", np.ones((8, 1)), np.ones(8), [0], **{"rate": 0.1, "epochs": [1]} | settings
        )

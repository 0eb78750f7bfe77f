"""`loo_error` against refitting with each example's weight set to 0."""

import numpy as np
import pytest
from numpy.polynomial.legendre import legvander

import mcsel
from mcsel.models.losses import BernoulliKL, GaussianKL, Smooth01, Square
from mcsel.models.optimisers import Descent
from mcsel.models.outputs import OUTPUTS
from mcsel.training.engines import engine_for
from mcsel.training.learners import Iterative
from mcsel.training.samples import Samples
from mcsel.training.schedule import Schedule

EPOCHS = [1, 3, 6, 13, 77, 500]


def estimate(machine, loss, x, y, start, rate, epochs):
    return mcsel.trace(machine, loss, x, y, start, rate=rate, epochs=epochs, loo=True).loo_error.values


def refitted(x, y, start, rate, epochs, loss, output="linear"):
    """For a linear score: row j of θ is trained without example j."""
    (output, setting), n = loss.through(OUTPUTS[output]), len(y)
    theta, errors = np.tile(start, (n, 1)), []
    for _ in range(epochs[-1] + 1):
        f, slope, _ = output.terms(theta @ x.T)
        value, pull, _ = loss.terms(y, f, setting)
        errors.append(value.diagonal().mean())
        theta = theta - rate / n * (pull * slope * (1 - np.eye(n))) @ x
    return np.array(errors)[epochs]


def refitted_limit(x, y, start):
    residual = y - x @ start
    fits = [x[j] @ np.linalg.lstsq(np.delete(x, j, 0), np.delete(residual, j), 1e-13)[0] for j in range(len(y))]
    return np.mean((residual - fits) ** 2)


def largest(x):
    return np.linalg.norm(x, 2) ** 2 / len(x)


DESIGNS = {
    "tall": lambda x: x[:, :5],
    "square": lambda x: x[:, :24],
    "wide": lambda x: x,
    "repeated columns": lambda x: np.tile(x[:, :8], 4),
    "some repeated rows": lambda x: np.r_[x[:20], x[:4]],
    "a row of zeros": lambda x: np.r_[x[1:], 0 * x[:1]],
    "categories of one": lambda x: np.c_[x[:, :4], np.eye(24)[:, :3]],
    "an outlier": lambda x: np.r_[x[1:, :4], 1e6 * x[:1, :4]],
    "mixed units": lambda x: x * np.geomspace(1e-3, 1e3, 50),
    "small units": lambda x: 1e-9 * x,
    "correlated": lambda x: x[:, :1] + 1e-4 * x,
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", range(2))
def test_least_squares_from_any_start_at_any_stable_rate(design, seed):
    rng = np.random.default_rng(seed)
    x = DESIGNS[design](rng.normal(size=(24, 50)))
    machine, y, start = mcsel.Linear(x.shape[1]), 3 + rng.normal(size=24), rng.normal(size=x.shape[1]) / np.abs(x).max()
    for shrink in (0.1, 1, 1.5, 1.99, 2):
        rate = shrink / (2 * largest(x))
        ours = estimate(machine, "square", x, y, start, rate, [0, *EPOCHS, np.inf])
        np.testing.assert_allclose(ours[:-1], refitted(x, y, start, rate, [0, *EPOCHS], Square()), 0.03)
        np.testing.assert_allclose(ours[-1], refitted_limit(x, y, start), 1e-6)


@pytest.mark.parametrize("d", [4, 9, 14])
def test_polynomials_under_a_gaussian_likelihood(d, rng):
    x, y, start, loss = np.linspace(-1, 1, 9), rng.normal(size=9), rng.normal(size=d), GaussianKL(variance=4)
    design = legvander(x, d - 1) * np.sqrt(2 * np.arange(d) + 1)
    rate = 4 / largest(design)
    ours = estimate(mcsel.Polynomial(d), loss, x[:, None], y, start, rate, [*EPOCHS, np.inf])
    np.testing.assert_allclose(ours[:-1], refitted(design, y, start, rate, EPOCHS, loss), 0.03)
    np.testing.assert_allclose(ours[-1], (refitted_limit(design, y, start) / 4 + np.log(8 * np.pi)) / 2, 1e-6)


def test_an_unstable_rate_is_followed_until_it_blows_up_and_leaves_the_limit_exact(rng):
    x, y, start = rng.normal(size=(20, 30)), rng.normal(size=20), np.zeros(30)
    rate = 1.2 / largest(x)
    ours = estimate(mcsel.Linear(30), "square", x, y, start, rate, [3, 20, 400, np.inf])
    exact = [*refitted(x, y, start, rate, [3, 20], Square()), np.inf, refitted_limit(x, y, start)]
    np.testing.assert_allclose(ours, exact, 1e-8)


@pytest.mark.parametrize("x", [np.ones((1, 2)), np.zeros((3, 2)), np.eye(2)], ids=["one row", "zeros", "orthogonal"])
def test_examples_that_say_nothing_of_each_other_keep_their_first_error(x):
    ours = estimate(mcsel.Linear(2), "square", x, 1.0 + np.arange(len(x)), [0.3, 0.1], 0.1, [0, 2, 90, np.inf])
    np.testing.assert_allclose(ours, ours[0], 1e-9)


def test_long_descent_nears_the_limit(rng):
    x, y = rng.normal(size=(20, 40)), rng.normal(size=20)
    late, limit = estimate(mcsel.Linear(40), "square", x, y, np.zeros(40), 0.05, [10**9, np.inf])
    assert late == pytest.approx(limit, 0.02)


@pytest.mark.parametrize("d", [4, 40, 120])
@pytest.mark.parametrize(
    ("loss", "output"), [(BernoulliKL(), "logistic"), (BernoulliKL(), "tanh"), (Square(), "tanh")], ids=str
)
def test_other_losses_of_a_linear_score(loss, output, d, rng):
    x, start = rng.normal(size=(4, 60, d)), rng.normal(size=d) / d
    y = x[..., 0] + rng.normal(size=(4, 60))
    y, rate = 1.0 * (y > 0) if loss.needs_labels else np.tanh(y / 3), 0.5 / largest(x[0])
    exact = [refitted(*sample, start, rate, EPOCHS, loss, output) for sample in zip(x, y, strict=True)]
    ours = estimate(mcsel.Linear(d, output), loss, x, y, start, rate, EPOCHS)
    ratio = ours.mean(0) / np.mean(exact, 0)
    np.testing.assert_allclose(ratio[:-1], 1, 0.05)
    # Late, on classes that are only just separable, one example moves the others too far for a linear recursion.
    np.testing.assert_allclose(ratio[-1], 1, 0.15 if loss.needs_labels and d == 40 else 0.05)


def test_a_loss_that_is_not_convex(rng):
    x, y, start = rng.normal(size=(60, 20)), rng.normal(size=60) / 2, np.zeros(20)
    ours = estimate(mcsel.Linear(20), Smooth01(), x, y, start, 0.2, EPOCHS)
    np.testing.assert_allclose(ours, refitted(x, y, start, 0.2, EPOCHS, Smooth01()), 0.05)


@pytest.mark.parametrize("copies", [1, 2])
def test_the_limit_of_logistic_regression(copies, rng):
    x = np.tile(rng.normal(size=(80, 4)), copies)
    y, start = 1.0 * (x[:, 0] + 2 * rng.normal(size=80) > 0), np.zeros(4 * copies)
    ours = estimate(mcsel.Linear(4 * copies), "kl", x, y, start, 1, [np.inf])
    np.testing.assert_allclose(ours, refitted(x, y, start, 1, [500], BernoulliKL()), 0.005)


@pytest.mark.parametrize("case", ["separable", "wide", "one pure category", "network"])
def test_a_limit_that_cannot_be_trusted_loses(case, rng):
    x = rng.normal(size=(40, 60))
    y = 1.0 * (x[:, 0 if case == "separable" else 9] > 0)
    if case == "one pure category":
        x[:, 2] = y * (np.arange(40) < 12)
    machine = {"wide": mcsel.Linear(60), "network": mcsel.Network(1, 1)}.get(case, mcsel.Linear(3))
    x = x[:, :1] if case == "network" else x
    finite, limit = estimate(machine, "kl", x, y, rng.normal(size=machine.d) / 9, 0.5, [50, np.inf])
    assert np.isfinite(finite)
    assert limit == np.inf


@pytest.mark.parametrize("machine", ["linear", "network"])
def test_coin_flips_are_not_thought_predictable(machine, rng):
    fitted = mcsel.CriterionClassifier(machine, criterion="o_loo", random_state=0).fit(
        rng.normal(size=(50, 100)), rng.integers(2, size=50)
    )
    assert fitted.estimated_error_ > 0.5


FORMS = [
    (mcsel.Linear(3), Square()),
    (mcsel.Linear(3, "logistic"), BernoulliKL()),
    (mcsel.Network(3, 2), BernoulliKL()),
    (mcsel.Network(3, 2, "linear"), Square()),
]


@pytest.fixture(params=FORMS, ids=str)
def run(request, rng):
    """Several blocks of examples, and replicates of which only some oscillate."""
    machine, loss = request.param
    x = rng.normal(size=(5, 401, 3)) * np.linspace(0.5, 2, 5)[:, None, None]
    return machine, loss, x, 1.0 * (x[..., 0] > rng.normal(size=(5, 401))), rng.normal(size=(5, machine.d)) / 3, 0.2


def test_a_value_depends_on_neither_the_batch_nor_the_other_epochs(run):
    machine, loss, x, y, start, rate = run
    together = estimate(*run, [0, *EPOCHS, np.inf])
    for r in (0, 4):
        alone = estimate(machine, loss, x[r], y[r], start[r], rate, [0, *EPOCHS, np.inf])
        np.testing.assert_array_equal(alone, together[r])
    for place, epoch in enumerate(EPOCHS, 1):
        np.testing.assert_array_equal(estimate(*run, [epoch])[:, 0], together[:, place])


def test_studies_and_estimators_get_the_same_values_and_other_curves_keep_their_bits(run):
    machine, loss, x, y, start, rate = run
    t = np.array([0, 7, 50, np.inf])
    plain, curves = (mcsel.trace(machine, loss, x, y, start, rate=rate, epochs=t, loo=loo) for loo in (False, True))
    assert curves.drop_vars("loo_error").identical(plain)
    learner = Iterative([engine_for(machine, loss)], Schedule(Descent(rate=rate), t))
    without_complexity = learner.fit(Samples(x, y), start[:, None, None], ["loo_error"])
    for name in ("theta", "loo_error"):
        np.testing.assert_array_equal(without_complexity[name][:, 0, 0], curves[name])

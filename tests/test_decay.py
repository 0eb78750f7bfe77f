"""Training with weight decay, and leaving examples out at its minimum, beside other libraries and refitting."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import mcsel
from mcsel.models.losses import Square
from mcsel.selection.blend.bases import KernelBasis, KernelShape
from mcsel.selection.blend.candidate import least_squares, logistic
from mcsel.selection.blend.evidence import Evidence
from mcsel.selection.blend.kernel import ADDITIVE, ALIKE, ROUGH, SMOOTH, fit_kernel
from mcsel.selection.blend.linear import fit_linear
from mcsel.selection.blend.multinomial import multinomial
from mcsel.selection.examples import Examples, chances
from mcsel.training.decay import OfMachine, minimise, start_at
from mcsel.training.engines import engine_for

GROUPS = {"rows": None, "small groups": np.arange(60) // 3 % 17, "groups larger than d": np.arange(60) % 4}


def examples_of(rng, group=None, classes=0, inputs=4):
    x, weight = rng.normal(size=(60, inputs)).clip(-3, 3), rng.uniform(0.2, 2, 60)
    y = x[:, 0] - x[:, 1] + rng.normal(size=60)
    y = np.digitize(y, np.linspace(-2, 2, classes + 1)[1:-1]) * 1.0 if classes else y
    return Examples(x, y, weight / weight.mean(), group, classes)


def refitted(model, examples, **options):
    groups = np.arange(60) if examples.group is None else examples.group
    weights = {"sample_weight": examples.weight}
    return cross_val_predict(
        model, examples.x, examples.y, groups=groups, cv=LeaveOneGroupOut(), params=weights, **options
    )


@pytest.mark.parametrize("group", GROUPS.values(), ids=GROUPS)
@pytest.mark.parametrize("inputs", [4, 90])
def test_ridge_and_its_left_out_predictions_are_exact(group, inputs, rng):
    examples = examples_of(rng, group, inputs=inputs)
    (fit,) = least_squares(examples.x, examples, [3.0])
    np.testing.assert_allclose(fit.coefficients[:, 0], Ridge(3).fit(examples.x, examples.y, examples.weight).coef_)
    np.testing.assert_allclose(fit.left_out[:, 0], refitted(Ridge(3), examples), atol=1e-8)


@pytest.mark.parametrize("group", GROUPS.values(), ids=GROUPS)
def test_logistic_regression_follows_refitting(group, rng):
    examples, peer = examples_of(rng, group, classes=2), LogisticRegression(C=1 / 3, tol=1e-10)
    (fit,) = logistic(examples.x, examples, [3.0])
    np.testing.assert_allclose(fit.coefficients.T, peer.fit(examples.x, examples.y, examples.weight).coef_, atol=0.02)
    exact = refitted(peer, examples, method="decision_function")
    assert np.std(fit.left_out[:, 0] - exact) < 0.15 * np.std(peer.decision_function(examples.x) - exact)


@pytest.mark.parametrize("inputs", [4, 90])
def test_the_linear_machine_is_a_ridge_regression_that_no_decay_much_betters(inputs, rng):
    examples = examples_of(rng, inputs=inputs)
    ours = fit_linear(examples)
    slope = examples.x.T @ (examples.weight * (examples.y - ours.scores(examples.x)[:, 0]))
    decay = np.median(slope / ours.coefficients[:, 0])
    np.testing.assert_allclose(slope, decay * ours.coefficients[:, 0], atol=1e-8)
    errors = [
        examples.weight @ (refitted(Ridge(factor * decay), examples) - examples.y) ** 2 for factor in (1, 0.1, 10)
    ]
    assert errors[0] <= min(errors)


def test_a_network_ends_where_its_gradient_balances_the_decay(rng, monkeypatch):
    monkeypatch.setattr("mcsel.training.decay.LAST_GAIN", 1e-13)
    examples, machine = examples_of(rng), mcsel.Network(4, 3, "linear")
    sample = machine.points(examples.x[None], examples.y[None], examples.weight)
    surface, decay = OfMachine(engine_for(machine, Square()), sample), rng.uniform(1, 3, machine.d)
    theta = minimise(surface, decay, start_at(surface, rng.normal(size=machine.d)), 2000).theta

    def objective(theta):
        return examples.weight @ (machine(theta, examples.x) - examples.y) ** 2 + decay @ theta**2 / 2

    assert np.abs(approx_fprime(theta, objective, 1e-7)).max() < 1e-3 < np.abs(theta).max()
    by_differences = approx_fprime(theta, lambda theta: machine.score(theta, examples.x), 1e-7)
    np.testing.assert_allclose(machine.jacobian_of(theta, sample.x[0])[:60], by_differences, atol=1e-5)


@pytest.mark.parametrize("derivatives", [0, 1, 2])
def test_the_kernel_is_materns(derivatives, rng):
    x, relevance = rng.normal(size=(20, 3)), rng.uniform(0.1, 2, 3)
    shape = KernelShape(derivatives=derivatives, ranked=False, waves=0)
    basis = KernelBasis(shape=shape, landmarks=x[:8], relevance=relevance, own_variance=np.full(3, 0.5), variance=2)
    peer = 2 * Matern(relevance**-0.5, nu=derivatives + 0.5) + 0.5 * DotProduct(0)
    np.testing.assert_allclose(basis.features(x), peer(x, x[:8]), atol=1e-9)


def test_a_kernel_machine_is_the_gaussian_process_with_its_scales(rng):
    examples, fresh = examples_of(rng), rng.uniform(-3, 3, (30, 4))
    (ours,) = fit_kernel(examples, SMOOTH, scaled_on=60, landmarks=60)
    scales = Evidence(examples, SMOOTH, examples.x).best_scales()[0]
    own = np.sqrt(scales.own_variance)
    kernel = scales.variance * Matern(own / np.sqrt(scales.relevance), nu=2.5) + DotProduct(1e3)
    peer = GaussianProcessRegressor(kernel, alpha=scales.noise / examples.weight, optimizer=None)
    np.testing.assert_allclose(
        ours.scores(fresh)[:, 0], peer.fit(own * examples.x, examples.y).predict(own * fresh), atol=1e-4
    )


@pytest.mark.parametrize("shape", [SMOOTH, ROUGH, ADDITIVE, ALIKE], ids=["smooth", "rough", "additive", "alike"])
@pytest.mark.parametrize(("group", "classes", "inputs"), [(None, 0, 4), (GROUPS["small groups"], 3, 4), (None, 3, 250)])
def test_the_evidences_gradient_matches_finite_differences(shape, group, classes, inputs, rng):
    examples = examples_of(rng, group, classes, inputs)
    evidence = Evidence(examples, shape, examples.x)
    logs = evidence.usual + rng.normal(0, 0.5, len(evidence.usual))
    steps = 1e-4 * np.eye(len(logs))
    by_differences = [(evidence._at(logs + step).cost - evidence._at(logs - step).cost) / 2e-4 for step in steps]
    np.testing.assert_allclose(evidence._slopes(evidence._at(logs))[0], by_differences, atol=1e-4)


@pytest.mark.parametrize("group", GROUPS.values(), ids=GROUPS)
def test_multinomial_regression_follows_refitting(group, rng):
    examples, peer = examples_of(rng, group, classes=3), LogisticRegression(C=1 / 3, tol=1e-10)
    (fit,) = multinomial(examples.x, examples, [3.0])
    np.testing.assert_allclose(fit.coefficients.T, peer.fit(examples.x, examples.y, examples.weight).coef_, atol=0.02)
    exact = refitted(peer, examples, method="predict_proba")
    assert np.std(chances(fit.left_out) - exact) < 0.15 * np.std(peer.predict_proba(examples.x) - exact)

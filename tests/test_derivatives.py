"""Every machine with every loss, against formulas written again here and finite differences of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.special import eval_legendre, expit
from scipy.stats import bernoulli, norm

import mcsel
import mcsel.kernels.elementary
from mcsel import elementary

OUTPUTS = {"linear": lambda s: s, "tanh": np.tanh, "logistic": expit}
MACHINES = [
    *(mcsel.Network(3, 2, output) for output in OUTPUTS),
    mcsel.Network(1, 3),
    mcsel.Network(7, 1),
    mcsel.Network(11, 1, "linear"),
    mcsel.Network(2, 7, "linear"),
    mcsel.Polynomial(5),
    mcsel.Polynomial(3, "logistic"),
    mcsel.Linear(3),
    mcsel.Linear(2, "tanh"),
]
LOSSES = [
    {"kind": "square"},
    {"kind": "kl", "variance": 0.7},
    {"kind": "kl_bernoulli"},
    {"kind": "smooth_01", "alpha": 0.8},
]


def value(machine, theta, x):
    if isinstance(machine, mcsel.Network):
        units = theta[:-1].reshape(machine.hidden, -1)
        score = np.tanh(x @ units[:, :-2].T + units[:, -2]) @ units[:, -1] + theta[-1]
    elif isinstance(machine, mcsel.Polynomial):
        k = np.arange(machine.d)
        score = np.sqrt(2 * k + 1) * eval_legendre(k, x) @ theta
    else:
        score = x[:, : machine.d] @ theta
    return OUTPUTS[machine.output](score)


def losses(machine, loss, theta, x, y):
    f = value(machine, theta, x)
    match loss["kind"]:
        case "square":
            return (y - f) ** 2
        case "kl":
            return -norm.logpdf(y, f, loss["variance"] ** 0.5)
        case "smooth_01":
            return 1 - np.exp(-loss["alpha"] * (y - f) ** 2)
    return -bernoulli.logpmf(y, {"linear": expit(f), "tanh": (1 + f) / 2, "logistic": f}[machine.output])


def differences(function, theta, step=1e-4):
    return np.stack([(function(theta + h) - function(theta - h)) / (2 * step) for h in step * np.eye(len(theta))], -1)


def sample(rng, machine, loss, n):
    x = rng.uniform(-1, 1, (n, getattr(machine, "inputs", 1 if isinstance(machine, mcsel.Polynomial) else 4)))
    y = 0.5 * np.sin(2 * x[:, 0]) + rng.uniform(-0.4, 0.4, n)
    return x, 1.0 * (y > 0) if loss["kind"] == "kl_bernoulli" else y


@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss["kind"])
@pytest.mark.parametrize("machine", MACHINES, ids=repr)
def test_curves_match_finite_differences(machine, loss, rng):
    (x, y), (px, py) = sample(rng, machine, loss, 401), sample(rng, machine, loss, 45)
    theta, weight, rate, epochs = 0.5 * rng.standard_normal(machine.d), rng.dirichlet(np.ones(45)), 0.05, 6
    curves = mcsel.trace(machine, loss, x, y, theta, rate=rate, epochs=[0, epochs], population=(px, py, weight))

    def gradients(own):
        return differences(lambda at: losses(machine, loss, at, x, y), own)

    for _ in range(epochs):
        theta = theta - rate * gradients(theta).mean(0)
    hessian = differences(lambda own: gradients(own).mean(0), theta)
    # w(Φ, t) as a finite sum of powers, which needs no eigenvalues.
    response = rate * sum(np.linalg.matrix_power(np.eye(machine.d) - rate * hessian, k) for k in range(epochs))
    end = curves.sel(t=epochs)
    np.testing.assert_allclose(end.theta, theta, atol=1e-7)
    np.testing.assert_allclose(
        end.complexity, np.trace(response @ gradients(theta).T @ gradients(theta)) / 401**2, 1e-5
    )
    np.testing.assert_allclose(end.empirical_error, losses(machine, loss, end.theta.values, x, y).mean(), 1e-12)
    np.testing.assert_allclose(end.true_error, weight @ losses(machine, loss, end.theta.values, px, py), 1e-12)
    assert curves.complexity[0] == 0


def test_complexity_of_a_machine_too_large_for_the_lanes(rng):
    x, y = rng.normal(size=(400, 100)), 1.0 * (rng.random(400) < 0.5)
    end = mcsel.trace(mcsel.Linear(100, "logistic"), "kl", x, y, np.zeros(100), rate=0.1, epochs=[9]).isel(t=0)
    chance = expit(x @ end.theta.values)
    step, outer = np.eye(100) - 0.1 * x.T * (chance * (1 - chance)) @ x / 400, x.T * (chance - y) ** 2 @ x / 400
    response = 0.1 * sum(np.linalg.matrix_power(step, k) for k in range(9))
    np.testing.assert_allclose(end.complexity, np.trace(response @ outer) / 400, 1e-12)


def test_leverage_correction_of_a_network_matches_its_formula(rng):
    machine, loss, rate, epochs = mcsel.Network(2, 2, "linear"), LOSSES[0], 0.1, 40
    x, y = sample(rng, machine, loss, 50)
    end = mcsel.trace(machine, loss, x, y, rng.normal(size=9), rate=rate, epochs=[epochs], loo=True).isel(t=0)
    f, jacobian = value(machine, end.theta.values, x), differences(lambda own: value(machine, own, x), end.theta.values)
    step = np.eye(9) - rate * 2 * jacobian.T @ jacobian / 50
    s = np.diag(jacobian @ (rate * sum(np.linalg.matrix_power(step, k) for k in range(epochs))) @ jacobian.T) / 50
    np.testing.assert_allclose(end.loo_error, np.mean((y - f - 2 * (f - y) * s / (1 - 2 * s)) ** 2), 1e-6)


@njit
def compiled(x):
    return elementary.tanh(x), elementary.exp(x), elementary.softplus(x)


@given(st.one_of(st.floats(-700, 700), st.floats(-3, 3), st.floats(-1e-8, 1e-8)))
def test_compiled_functions_are_right_to_rounding(x):
    np.testing.assert_allclose(compiled(x)[0], np.tanh(x), rtol=1e-15, atol=1e-300)
    np.testing.assert_allclose(compiled(x)[1:], (np.exp(x), np.logaddexp(0, x)), rtol=1e-15 + 1.2e-16 * abs(x))


def test_compiled_functions_do_not_hide_divergence():
    assert np.isnan(compiled(np.nan)).all()
    assert compiled(np.inf)[0] == 1 == -compiled(-np.inf)[0]

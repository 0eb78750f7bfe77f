from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from conftest import assert_identical
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial.legendre import legvander
from scipy.optimize import least_squares
from scipy.stats import norm

import mcsel
from mcsel import Status
from mcsel.models.optimisers import Descent
from mcsel.training.complexity import response


def limit(machine, loss, x, y, start=None, **options):
    start = np.zeros(machine.d) if start is None else start
    return mcsel.trace(machine, loss, x, y, start, rate=0.01, epochs=[np.inf], **options).isel(t=0)


@given(st.floats(-0.5, 45), st.integers(0, 60))
def test_response_is_the_sum_of_its_geometric_series(curvature, t):
    exact = Fraction(0.05) * sum((1 - Fraction(0.05) * Fraction(curvature)) ** k for k in range(t))
    assert response(Descent(rate=0.05), np.array([[curvature]]), np.array([float(t)])).item() == pytest.approx(
        exact, 1e-11, 1e-14
    )


@given(st.floats(-1e-8, 1), st.integers(0, 10**10))
def test_response_keeps_its_digits_over_many_epochs(step, t):
    exact = -np.expm1(t * np.log1p(-step * 0.999)) / (step * 0.999) if abs(step) > 1e-200 else t
    assert response(Descent(rate=1.0), np.array([[step * 0.999]]), np.array([float(t)])).item() == pytest.approx(
        exact, 1e-13
    )


def test_true_error_is_the_weighted_mean_where_points_share_an_x(rng):
    machine, x = mcsel.Network(2, 2), rng.uniform(-1, 1, (30, 2))
    px = x.repeat(rng.integers(1, 5, 30), axis=0)
    py, weight = rng.normal(size=len(px)), rng.dirichlet(np.ones(len(px))) * (px[:, 0] < 0.5)
    population, loss = (px, py, weight / weight.sum()), {"kind": "kl", "variance": 0.3}
    end = mcsel.trace(machine, loss, x, x[:, 0], rng.normal(size=9), rate=0.1, epochs=[5], population=population)
    expected = -norm.logpdf(py, machine(end.theta[0], px), 0.3**0.5) @ population[2]
    np.testing.assert_allclose(end.true_error, expected, 1e-13)


def test_least_squares_limit_matches_the_sandwich_covariance(rng):
    x = np.c_[np.ones(200), rng.normal(size=(200, 3))]
    y = x @ [1, 2, 0, -1] + np.abs(x[:, 1]) * rng.normal(size=200)
    fit, end = sm.OLS(y, x).fit(cov_type="HC0"), limit(mcsel.Linear(4), "square", x, y)
    np.testing.assert_allclose(end.theta, fit.params, 1e-11)
    np.testing.assert_allclose(end.complexity, np.trace(2 * x.T @ x / 200 @ fit.cov_params()), 1e-11)


def test_logistic_limit_matches_statsmodels(rng):
    x = np.c_[np.ones(300), rng.normal(size=(300, 2)) * [1, 40]]
    y = 1.0 * (rng.logistic(size=300) < x @ [0.3, 1, 0.02])
    fit, end = sm.Logit(y, x).fit(disp=False, cov_type="HC0"), limit(mcsel.Linear(3, "logistic"), "kl", x, y)
    np.testing.assert_allclose(end.theta, fit.params, 1e-9)
    np.testing.assert_allclose(end.empirical_error, -fit.llf / 300, 1e-12)
    np.testing.assert_allclose(end.complexity, np.trace(-fit.model.hessian(fit.params) / 300 @ fit.cov_params()), 1e-8)


def test_network_limit_matches_scipy(rng):
    machine, teacher, x = (
        mcsel.Network(1, 2, "linear"),
        np.array([4, 2, 1, 3, -1, -1, 0.1]),
        rng.uniform(-1, 1, (400, 1)),
    )
    y = machine(teacher, x) + 0.05 * rng.normal(size=400)
    best = least_squares(lambda theta: machine(theta, x) - y, teacher, xtol=1e-15, ftol=1e-15, gtol=1e-15)
    end = limit(machine, "square", x, y, teacher)
    np.testing.assert_allclose(end.theta, best.x, atol=1e-6)
    assert end.status == Status.OK


def test_newton_leaves_a_saddle(rng):
    x = rng.uniform(-1, 1, (100, 1))
    y = np.tanh(2 * x[:, 0]) - np.tanh(2 * x[:, 0]).mean()
    assert limit(mcsel.Network(1, 1, "linear"), "square", x, y).empirical_error < 1e-20


def test_longley_gets_its_certified_digits():
    data = sm.datasets.longley.load_pandas()
    end = limit(mcsel.Linear(7), "square", np.c_[np.ones(16), data.exog], data.endog)
    # NIST's certified values.
    np.testing.assert_allclose(16 * end.empirical_error, 836424.055505915, 1e-10)
    np.testing.assert_allclose(end.theta[:2], [-3482258.63459582, 15.0618722713733], 1e-9)
    assert end.status == Status.OK


@pytest.mark.parametrize("scale", [1, 1e6], ids=["well conditioned", "ill conditioned"])
def test_leave_one_out_is_exact_for_least_squares(scale, rng):
    x, y = rng.normal(size=(23, 4)) * [1, 1, 1, scale], rng.normal(size=23)
    misses = [y[j] - x[j] @ np.linalg.lstsq(np.delete(x, j, 0), np.delete(y, j))[0] for j in range(23)]
    np.testing.assert_allclose(
        limit(mcsel.Linear(4), "square", x, y, loo=True).loo_error, np.mean(np.square(misses)), 1e-8
    )


def test_more_parameters_than_examples_gives_the_limit_of_descent(rng):
    x, y, start = rng.normal(size=(5, 9)), rng.normal(size=5), rng.normal(size=9)
    end = limit(mcsel.Linear(9), "square", x, y, start)
    np.testing.assert_allclose(end.theta, start + np.linalg.pinv(x) @ (y - x @ start), atol=1e-12)
    assert end.status == Status.SINGULAR


def test_separable_classes_have_no_limit(rng):
    x = np.c_[np.ones(40), rng.normal(size=40)]
    end = limit(mcsel.Linear(2, "logistic"), "kl", x, 1.0 * (x[:, 1] > 0))
    assert end.status == Status.NO_LIMIT
    assert np.isfinite(end.theta).all()


@pytest.mark.parametrize("machine", [mcsel.Polynomial(4), mcsel.Network(1, 2, "linear")], ids=repr)
def test_divergence_gives_a_status_and_never_nan(machine, rng):
    x, y = rng.uniform(-1, 1, (300, 1)), rng.normal(size=300)
    options = {"rate": 5, "epochs": [0, 3, 2001, np.inf], "population": (x, y, np.full(300, 1 / 300)), "loo": True}
    curves = mcsel.trace(machine, "square", x, y, rng.normal(size=machine.d), **options)
    assert curves.status.values[:3].tolist() == [Status.OK, Status.DIVERGED, Status.DIVERGED]
    assert curves.drop_vars(["theta", "status"]).sel(t=2001).to_dataarray().values.tolist() == [np.inf] * 4
    assert curves.empirical_error[-1] < 1.2


@given(st.integers(2, 14), st.integers(200, 900), st.sampled_from([1, 1e-2, 1e-7]), st.sampled_from([1, 0.3, 1.2]))
def test_a_condensed_polynomial_sample_gives_the_whole_samples_curves(d, n, noise, reach):
    rng = np.random.default_rng(n)
    x = rng.uniform(-reach, reach, (n, 1))
    y, start = 1 + x[:, 0] + noise * rng.normal(size=n), rng.normal(size=d)
    design = legvander(x[:, 0], d - 1) * np.sqrt(2 * np.arange(d) + 1)
    options = {"rate": 0.5 / np.linalg.eigvalsh(design.T @ design / n)[-1], "epochs": [0, 5, 500]}
    ours = mcsel.trace(mcsel.Polynomial(d), "square", x, y, start, **options)
    whole = mcsel.trace(mcsel.Linear(d), "square", design, y, start, **options)
    np.testing.assert_allclose(ours.theta, whole.theta, atol=1e-10)
    for name in ("empirical_error", "complexity"):
        np.testing.assert_allclose(ours[name], whole[name], 1e-10 / min(1, 1e4 * noise))


@pytest.mark.parametrize("machine", [mcsel.Polynomial(6), mcsel.Linear(1), mcsel.Network(1, 3)], ids=repr)
def test_a_replicate_has_the_same_bits_in_any_batch(machine, rng):
    x, start = rng.uniform(-1, 1, (7, 333, 1)), rng.normal(size=(7, machine.d))
    y = np.sin(x[..., 0]) + rng.normal(size=(7, 333)) * np.geomspace(1e-9, 1, 7)[:, None]
    options = {"rate": 0.1, "epochs": [0, 9, np.inf]}
    together = mcsel.trace(machine, "square", x, y, start, **options)
    for r in (0, 6):
        assert_identical(together.isel(replicate=r), mcsel.trace(machine, "square", x[r], y[r], start[r], **options))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [[0.1], [np.nan], [0.3]]}, r"x\[1, 0\] is NaN"),
        ({"y": [1, np.inf, 3]}, r"y\[1\] is inf"),
        ({"y": [1, 2]}, r"y: should have shape \(3,\)"),
        ({"x": [1, 2, 3]}, r"x: should have shape \(n, m\)"),
        ({"x": np.ones((3, 2))}, "reads one column"),
        ({"x": [["a"], ["b"], ["c"]]}, "x: should be an array of real numbers"),
        ({"theta0": [0, 0, 0]}, r"theta0: .* needs shape \(2,\)"),
        ({"rate": -1}, "rate: should be a positive number"),
        ({"epochs": [5, 2]}, "epochs: should be ascending"),
        ({"epochs": [0.5]}, "whole numbers"),
        ({"epochs": []}, "epochs: is empty"),
        ({"loss": "sqare"}, "Did you mean 'square'"),
        ({"loss": "zero_one"}, "no gradient"),
        ({"loss": "kl_bernoulli"}, "needs the labels 0 and 1"),
        ({"population": ([[0.0]], [1], [2])}, "should be probabilities"),
    ],
)
def test_bad_arrays_are_named(change, message):
    good = {"loss": "square", "x": [[0.1], [0.2], [0.3]], "y": [1, 2, 3], "theta0": [0, 0], "rate": 0.1, "epochs": [1]}
    with pytest.raises(mcsel.InputError, match=message):
        mcsel.trace(mcsel.Polynomial(2), **good | change)

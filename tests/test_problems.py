"""True errors are exact."""

import numpy as np
import pytest
from conftest import NETWORK, QUADRATIC, run_here, study_with
from scipy.integrate import quad
from scipy.stats import norm, t, uniform
from sklearn.datasets import load_diabetes

import mcsel
from mcsel.base.digits import with_error
from mcsel.simulation.laboratory import Laboratory

RANDOM = QUADRATIC["training"] | {"start": {"kind": "random"}}
LOGISTIC = {
    "problem": {"kind": "linear", "coefficients": [0.2, 1.5, 0], "noise": "bernoulli", "points": 256},
    "machine": {"kind": "linear", "d": [1, 3], "output": "logistic"},
    "loss": "kl",
    "training": {"rate": 1, "epochs": 20, "checkpoints": 3},
}
DIABETES = {"problem": {"kind": "table", "dataset": "diabetes"}, "machine": {"kind": "linear", "d": [1, 4, 11]}}


def test_polynomial_true_error_is_noise_plus_distance():
    curves = Laboratory(study_with()).simulate(32, range(5))
    distance = ((np.nan_to_num(curves["theta"]) - [0.5, 0.8, 0.6, 0, 0]) ** 2).sum(-1)
    np.testing.assert_allclose(curves["true_error"], 0.25 + distance, 1e-12)


@pytest.mark.parametrize(
    ("noise", "density"),
    [
        ({"kind": "uniform"}, uniform(-(3**0.5), 2 * 3**0.5)),
        ({"kind": "gaussian"}, norm()),
        ({"kind": "student", "df": 3}, t(3, scale=3**-0.5)),
    ],
)
def test_noise_rules_integrate_a_bounded_loss(noise, density):
    problem = {"kind": "polynomial", "coefficients": [0.3], "noise": noise | {"sd": 0.5}}
    laboratory = Laboratory(study_with(problem=problem, machine={"kind": "polynomial", "d": [1]}, loss="smooth_01"))
    expected = quad(lambda z: (1 - np.exp(-((0.3 + 0.5 * z - 1) ** 2))) * density.pdf(z), *density.support())[0]
    assert laboratory.oracle.true_errors(np.ones((1, 1, 1, 1, 1)), [0])["true_error"].item() == pytest.approx(
        expected, 1e-8
    )


@pytest.mark.parametrize(
    ("kind", "signal"), [("kink", lambda x: 2 * abs(x - 0.3)), ("jump", lambda x: (x > 0.3) - 0.5)]
)
def test_broken_targets_with_heteroscedastic_noise_have_exact_errors(kind, signal):
    laboratory = Laboratory(study_with(problem={"kind": kind, "noise": {"kind": "gaussian", "sd": 0.5, "power": 2}}))
    line = np.array([0.1, 0.4]).reshape(1, 1, 1, 1, 2)
    misfit = quad(lambda x: (signal(x) - 0.1 - 0.4 * 3**0.5 * x) ** 2 / 2, -1, 1, points=[0.3])[0]
    assert laboratory.oracle.true_errors(line, [0])["true_error"].item() == pytest.approx(0.25 + misfit, 1e-12)


def test_a_tables_true_error_is_the_mean_over_its_rows():
    x, y = load_diabetes(return_X_y=True)
    x, y = np.c_[np.ones(442), (x - x.mean(0)) / x.std(0)], (y - y.mean()) / y.std()
    curves = Laboratory(study_with(**DIABETES)).simulate(64, range(2))
    np.testing.assert_allclose(curves["true_error"], ((np.nan_to_num(curves["theta"]) @ x.T - y) ** 2).mean(-1), 1e-12)


def test_zero_one_error_is_counted_over_the_population():
    study = study_with(**LOGISTIC)
    x, y, weight = study.problem.population(study.rule_needs())
    curves = Laboratory(study).simulate(64, range(2))
    says_one = np.nan_to_num(curves["theta"]) @ np.c_[np.ones(len(x)), x].T > 0
    np.testing.assert_allclose(curves["true_zero_one"], (says_one != y) @ weight, 1e-12)


@pytest.mark.parametrize(("changes", "nodes"), [({}, 256), (NETWORK, 128)], ids=["polynomial", "network"])
def test_refining_the_quadrature_changes_no_reported_digit(changes, nodes, tmp_path):
    settings = QUADRATIC | changes | {"n": [512]}
    finer = settings | {"problem": settings["problem"] | {"nodes": nodes}}
    summaries = [
        mcsel.open_summary(run_here(tmp_path, name, **own).path) for name, own in (("a", settings), ("b", finer))
    ]
    for name in ("generalization_error", "remainder", "stopping_regret", "regret", "excess_error"):
        usual, refined = (own[name].values for own in summaries)
        error = summaries[0][f"{name}_se"].values
        # A figure is reported down to about its standard error.
        assert (np.abs(usual - refined) <= 0.01 * error + 1e-13).all(), name
    assert with_error(*(float(summaries[0][name][0, 0, -1]) for name in ("regret", "regret_se"))) == with_error(
        *(float(summaries[1][name][0, 0, -1]) for name in ("regret", "regret_se"))
    )


def test_the_papers_network_is_solved_and_its_assumptions_checked():
    optima = Laboratory(study_with(**NETWORK | {"machine": {"kind": "network", "hidden": [1, 2, 3]}})).optima
    assert [own.broken and own.broken[:2] for own in optima] == ["A2", None, "A3"]
    np.testing.assert_allclose(optima[1].curvature, (8.3e-4, 1.26), 5e-3)
    assert optima[1].error == pytest.approx(0.01, 1e-12)
    assert 0.3 * optima[0].curvature[1] <= 1


@pytest.mark.parametrize("direction", ["replicate", "fixed"])
def test_a_local_start_lies_on_its_sphere(direction):
    training = QUADRATIC["training"] | {
        "start": {"kind": "local", "delta": [0.25, 0.5], "radius": 2, "direction": direction}
    }
    offsets = Laboratory(study_with(training=training)).starts(256, range(3))[:, :, 1, :3] - [0.5, 0.8, 0.6]
    np.testing.assert_allclose(np.linalg.norm(offsets, axis=-1), [[2 / 4, 2 / 16]] * 3)
    assert np.array_equal(offsets[0], offsets[1]) == (direction == "fixed")


def test_a_sample_depends_only_on_seed_n_and_replicate():
    other = study_with(replicates=99, n=[16, 32], machine={"kind": "polynomial", "d": [7]})
    first, second = Laboratory(study_with()).samples(32, range(5))[1], Laboratory(other).samples(32, range(3, 5))[1]
    assert np.array_equal(first[3:], second)
    assert not np.array_equal(first, Laboratory(study_with(seed=2)).samples(32, range(5))[1])

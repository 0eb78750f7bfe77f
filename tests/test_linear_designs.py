"""Gaussian inputs and the classical criteria, against exact answers and other libraries."""

import runpy

import numpy as np
import pytest
import statsmodels.api as sm
from conftest import ROOT, conclude, run_here, simulate_here, study_with
from scipy import integrate, stats

import mcsel
from mcsel.simulation.laboratory import Laboratory
from mcsel.storage.folder import Folder

NOISE = {"kind": "gaussian", "sd": 1}


def design(coefficients, sizes, intercept=False, x="gaussian", noise=NOISE, **problem):
    problem = {"kind": "linear", "x": x, "coefficients": coefficients, "noise": noise} | problem
    sizes = sizes if "d_over_n" in sizes else {"d": sizes}
    return {"problem": problem, "machine": {"kind": "linear", "intercept": intercept} | sizes, "training": None}


@pytest.mark.parametrize("seed", range(4))
def test_the_true_error_is_the_quadratic_form_in_any_units(seed):
    rng, m = np.random.default_rng(seed), [1, 3, 12, 300][seed]
    units = 10.0 ** rng.uniform(-2, 2, m)
    root = rng.normal(size=(m, 2 * m))
    covariance = (
        root @ root.T * np.outer(units, units) if m < 300 else 0.9 ** np.abs(np.subtract.outer(range(m), range(m)))
    )
    x = {"covariance": ((covariance + covariance.T) / 2).tolist()} if m < 300 else {"correlation": 0.9}
    beta, sizes = np.r_[0.7, rng.normal(size=m) / units], sorted({1, m // 2 + 1, m + 1})
    study = study_with(**design(beta.tolist(), sizes, True, {"kind": "gaussian"} | x))
    curves = Laboratory(study).simulate(40, range(3))
    miss = np.nan_to_num(curves["theta"]) - beta
    exact = 1 + miss[..., 0] ** 2 + np.vecdot(miss[..., 1:] @ covariance, miss[..., 1:])
    np.testing.assert_allclose(curves["true_error"], exact, 1e-8)
    drawn = study.problem.draw(rng, 20_000)[0][:, :12]
    scale = np.sqrt(np.outer(*[covariance.diagonal()[:12]] * 2))
    np.testing.assert_allclose(np.cov(drawn.T) / scale, covariance[:12, :12] / scale, atol=0.05)


@pytest.mark.parametrize("intercept", [False, True])
def test_the_mean_error_follows_its_formula_on_both_sides_of_n_and_the_controls_are_unbiased(intercept, tmp_path):
    rule = {"kind": "decaying", "inputs": 50, "power": 0.5, "constant": 1}
    study = design(rule, [2, 5, 10, 35, 50], intercept, snr=3)
    folder = run_here(tmp_path, **study, n=[20], replicates=1500, criteria=["cp"])
    summary = mcsel.open_summary(folder.path).squeeze()
    apart = ((summary.generalization_error - summary.exact_error) / summary.generalization_error_se).dropna("d")
    assert len(apart) == (3 if intercept else 5) and np.abs(apart).max() < 4
    trace = mcsel.open_trace(folder.path).load()
    for control in (trace.control, trace.true_control):
        assert (np.abs(control.mean("replicate")) < 4 * control.std("replicate") / 1500**0.5).all()
    if not intercept:
        one = mcsel.replay(folder.path, 20, 3).sel(d=50).squeeze()
        np.testing.assert_allclose(one.theta, np.linalg.pinv(one.x.values) @ one.y.values, atol=1e-10)


def test_cp_fpe_and_gcv_match_statsmodels_and_the_summary_gives_their_bias(tmp_path):
    criteria = ["cp", "fpe", "gcv", "cv", "holdout", "o_loo"]
    folder = run_here(tmp_path, **design([0, 1, 0.3, 0, 0], [1, 2, 3, 4]), n=[12], replicates=8, criteria=criteria)
    scores = {"cp": [], "fpe": [], "gcv": []}
    for replicate in range(8):
        one = mcsel.replay(folder.path, 12, replicate)
        fits = [sm.OLS(one.y.values, one.x.values[:, :d]).fit() for d in range(1, 5)]
        scores["cp"].append([(fit.ssr + 2 * fits[-1].scale * fit.df_model) / 12 for fit in fits])
        scores["fpe"].append([fit.scale * (1 + fit.df_model / 12) for fit in fits])
        scores["gcv"].append([12 * fit.ssr / (12 - fit.get_influence().hat_matrix_diag.sum()) ** 2 for fit in fits])
    summary, choices, trace = (
        read(folder.path).squeeze() for read in (mcsel.open_summary, mcsel.open_choices, mcsel.open_trace)
    )
    for name, score in scores.items():
        np.testing.assert_array_equal(choices.chosen_d.sel(criterion=name), 1 + np.argmin(score, axis=1))
    for name, values in (
        scores | {name: trace[f"{name}_error"].values for name in ("cv", "validation", "loo")}
    ).items():
        miss = values - trace.true_error.values
        np.testing.assert_allclose(summary[f"{name}_error"], np.mean(values, axis=0))
        np.testing.assert_allclose(summary[f"{name}_error_bias"], miss.mean(0))
        np.testing.assert_allclose(summary[f"{name}_error_bias_se"], miss.std(0, ddof=1) / 8**0.5)


def test_sizes_in_proportion_follow_each_n_even_one_that_is_added(tmp_path):
    study = design({"kind": "sparse", "inputs": 60, "nonzero": 2}, {"d_over_n": [0.25, 2]}) | {
        "criteria": ["gcv", "cv"]
    }
    run_here(tmp_path, **study, n=[12, 30])
    grown, once = (run_here(tmp_path, name, **study, n=[8, 12, 30]) for name in ("study", "once"))
    trace = mcsel.open_trace(grown.path).load()
    assert [row.dropna("d").d.values.tolist() for row in trace.true_error] == [[2, 16], [3, 24], [8, 60]]
    np.testing.assert_allclose(trace.true_error, mcsel.open_trace(once.path).true_error, 1e-10)
    assert mcsel.open_choices(grown.path).chosen_d.sel(criterion="gcv").max(["delta", "replicate"]).values.tolist() == [
        2,
        3,
        8,
    ]


def test_a_rule_gives_its_coefficients_and_snr_their_scale(rng):
    sparse = study_with(**design({"kind": "sparse", "inputs": 4, "nonzero": 2, "value": 3, "constant": 1}, [1]))
    geometric = study_with(**design({"kind": "decaying", "inputs": 3, "power": 0, "ratio": "1/2"}, [1]))
    assert [each.problem.teacher[1].tolist() for each in (sparse, geometric)] == [[1, 3, 3, 0, 0], [0, 1, 0.5, 0.25]]
    for x in ("uniform", {"kind": "gaussian", "correlation": -0.6}):
        problem = study_with(**design([5, 1, 2, 3], [1], x=x, noise=NOISE | {"sd": 0.1}, snr=4)).problem
        assert problem.signal(problem.draw(rng, 10**5)[0]).var() == pytest.approx(0.04, 0.02)


def test_other_machines_on_gaussian_inputs_get_a_rule_that_is_right():
    problem = {"kind": "kink", "x": {"kind": "gaussian", "covariance": [[4]]}, "noise": NOISE | {"power": 1}}
    study = study_with(problem=problem, machine={"kind": "polynomial", "d": [4]}, training=None)
    curves = Laboratory(study).simulate(200, range(1))

    def weighted_miss(x):
        return (mcsel.Polynomial(4)(curves["theta"].ravel(), [[x]])[0] - 2 * abs(x - 0.3)) ** 2 * stats.norm.pdf(
            x, 0, 2
        )

    assert curves["true_error"].item() == pytest.approx(
        1 + integrate.quad(weighted_miss, -30, 30, points=[0.3])[0], 1e-9
    )
    logistic = study_with(
        **design([0, 1, 1, 1], [3], x={"kind": "gaussian", "correlation": 0.5}, noise="bernoulli"), loss="kl"
    )
    assert logistic.problem.remarks() == ["x is drawn from 4,096 fixed Sobol points"]
    np.testing.assert_allclose(
        np.cov(logistic.problem.population(logistic.rule_needs()).x.T)[0], [1, 0.5, 0.25], atol=0.01
    )
    one = Laboratory(logistic)
    fit = sm.Logit(*(values[0] for values in one.samples(200, range(1))[::-1])).fit(disp=False)
    np.testing.assert_allclose(one.simulate(200, range(1))["theta"].ravel(), fit.params, 1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (design([0, 1, 1], [1], x={"kind": "gaussian", "covariance": [[1, 2], [2, 1]]}), "not positive definite"),
        (design([0, 1, 1], [1], x={"kind": "gaussian", "covariance": [[1]]}), "1 row.*2 input"),
        (design([0, 1, 1], [3]), "3 is more than the problem's 2 input"),
        (design([0, 0, 0], [1], snr=1), "coefficient is not 0"),
        (design({"kind": "sparse", "inputs": 2}, [1]), r"problem.coefficients.nonzero: is missing"),
        (design([0, "a"], [1]), r"problem.coefficients\[1\]: should be a number"),
        (design([0, 1], {"from": 3, "to": 1}), "should rise"),
        (design([0, 1], {"from": 1, "to": 10**9}), "limit of 10,000"),
        ({"machine": {"kind": "network", "hidden": 1}, "training": None}, "training: is missing"),
        (
            {"machine": {"kind": "network", "hidden": 1}, "training": {"rate": 1, "epochs": 1, "start": "zero"}},
            "cannot learn",
        ),
        ({"loss": "smooth_01", "criteria": "cp"}, "needs a quadratic loss"),
    ],
)
def test_a_design_that_cannot_work_is_explained(changes, message):
    with pytest.raises(mcsel.InputError, match=message):
        study_with(**changes)


class OnTheAxes(mcsel.Problem):
    """Normal inputs, with a population that has only their second moments right."""

    stretch: float = 1

    @property
    def width(self):
        return 7

    def draw(self, rng, n):
        z = rng.standard_normal((n, 8))
        return z[:, :7], z[:, :3] @ [1, 2, 3] + z[:, 7]

    def population(self, needs):
        z = 8**0.5 * np.r_[np.eye(8), -np.eye(8)] * np.r_[np.ones(6), self.stretch, 1]
        return mcsel.Population(z[:, :7], z[:, :3] @ [1, 2, 3] + z[:, 7], np.full(16, 1 / 16))


def test_a_population_need_be_exact_only_for_the_loss(tmp_path):
    study = design(None, [2, 7]) | {"n": [40], "replicates": 3000}
    folder = run_here(tmp_path, **study | {"problem": {"class": f"{__file__}:OnTheAxes"}})
    summary = mcsel.open_summary(folder.path).squeeze()
    noise, d = np.array([10, 1]), summary.d
    assert (np.abs(summary.empirical_error - noise * (40 - d) / 40) < 4 * summary.empirical_error_se).all()
    assert (np.abs(summary.estimation_error - noise * d / (39 - d)) < 4 * summary.estimation_error_se).all()
    with pytest.raises(mcsel.InputError, match="mean square loss of one fit"):
        mcsel.check_part(OnTheAxes(stretch=1.2))
    mcsel.check_part(OnTheAxes(stretch=1.2), machine=study_with(**design([0, 1, 1, 1], [3])).machine)


def test_the_manuals_whole_problem_runs(tmp_path):
    simulate_here(ROOT / "docs/examples/groups.yaml", folder := Folder(tmp_path / "groups"))
    least = 1 + np.array([0.3 + 0.2 * 0.09, 0.2 * 0.09, 0, 0])
    np.testing.assert_allclose(mcsel.open_summary(conclude(folder).path).optimal_error, least)
    groups = runpy.run_path(ROOT / "docs/examples/groups.py")["Groups"](means=[1, 0])
    mcsel.check_part(groups, loss=study_with(loss="smooth_01").loss)


def test_exact_fits_tie_so_that_the_smallest_wins(tmp_path):
    study = design({"kind": "sparse", "inputs": 30, "nonzero": 2}, [3, 10, 14, 30])
    folder = run_here(tmp_path, **study, n=[10], criteria=["o_limit", "aic"])
    assert (mcsel.open_choices(folder.path).chosen_d == 10).all()

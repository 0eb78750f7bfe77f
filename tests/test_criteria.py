import numpy as np
import pytest
import statsmodels.api as sm
from conftest import run_here, study_with
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from statsmodels.tools import eval_measures

import mcsel
from mcsel.base.validation import validated
from mcsel.criteria import AnyCriterion
from mcsel.criteria.base import Candidates, modest_sizes
from mcsel.models.losses import BernoulliKL, Smooth01, Square
from mcsel.simulation.laboratory import Laboratory

D = np.array([1, 2, 3, 4])


def criterion(settings):
    return validated(AnyCriterion, settings, "criterion")


def at_limit(error, n, loss):
    error = np.array(error, float)[:, None]
    return Candidates(n, D, np.array([np.inf]), loss, {"empirical_error": error, "status": np.zeros(error.shape, int)})


@pytest.mark.parametrize(
    ("kind", "reference"),
    [(k, getattr(eval_measures, f)) for k, f in [("aic",) * 2, ("aicc",) * 2, ("bic",) * 2, ("hq", "hqic")]],
)
def test_information_criteria_match_statsmodels(kind, reference, rng):
    x = np.c_[np.ones(60), rng.normal(size=(60, 3))]
    y = x[:, 1] + rng.normal(size=60)
    fits = [sm.OLS(y, x[:, :d]).fit() for d in D]
    scores = criterion(kind).score(at_limit([fit.ssr / 60 for fit in fits], 60, Square()))
    np.testing.assert_allclose(scores, [reference(fit.llf, 60, d + 1) for fit, d in zip(fits, D, strict=True)])
    fits = [sm.Logit(y > 0, x[:, :d]).fit(disp=False) for d in D]
    scores = criterion(kind).score(at_limit([-fit.llf / 60 for fit in fits], 60, BernoulliKL()))
    np.testing.assert_allclose(scores, [reference(fit.llf, 60, d) for fit, d in zip(fits, D, strict=True)])


@pytest.mark.parametrize(
    ("settings", "loss", "penalty"),
    [
        ("c", Square(), 4 * (0.5 * 100 / 96) * D * np.log(100) / 400),
        ("c", BernoulliKL(), D * np.log(100) / 200),
        ({"kind": "c", "mu": "Paper"}, Square(), 8192 * D * np.log(100) / 400),
        ({"kind": "penalty", "a": 3, "b": 1, "c": 0.5}, Square(), 0.3 * D * np.log(100)),
        ({"kind": "barron", "lambda": 2}, Square(), D * np.log(100) / 100),
        ("barron", Smooth01(), np.sqrt(D * np.log(100) / 400)),
        ("srm", Square(), 0.5 / (1 - np.sqrt(D / 100 * (1 - np.log(D / 100)) + np.log(100) / 200)) - 0.5),
    ],
)
def test_penalties(settings, loss, penalty):
    np.testing.assert_allclose(criterion(settings).score(at_limit([0.5] * 4, 100, loss)), 0.5 + penalty)


def test_modest_sizes_always_keep_the_smallest():
    assert modest_sizes(512, np.array([44, 45])).tolist() == [True, False]
    assert modest_sizes(8, np.array([30, 40])).tolist() == [True, False]


def test_ties_go_to_the_smaller_size_then_the_earlier_epoch_and_failures_are_passed_over():
    error = np.array([[3.0, 2, 0], [2, 1, 1], [1, 1, 1]])
    status = np.array([[0, 0, mcsel.Status.NO_LIMIT], [0, 0, 0], [0, 0, 0]])
    curves = {"empirical_error": error, "complexity": 0 * error, "status": status}
    candidates = Candidates(100, D[:3], np.array([0, 5, np.inf]), Square(), curves)
    assert criterion("o").choose(candidates) == (1, 1)
    assert criterion("o_limit").choose(candidates) == (1, 2)


def test_held_out_errors_match_scikit_learn():
    problem = {"kind": "linear", "coefficients": [1, 1, 0], "noise": {"kind": "gaussian", "sd": 1}}
    criteria = ["cv", {"kind": "holdout", "test": 0.25}]
    laboratory = Laboratory(study_with(problem=problem, machine={"kind": "linear", "d": [3]}, criteria=criteria))
    (x,), (y,) = laboratory.samples(40, range(1))
    end = {name: values[0, 0, 0, -1] for name, values in laboratory.simulate(40, range(1)).items()}
    assert end["folds5_cv_error"] == pytest.approx(
        np.mean((cross_val_predict(LinearRegression(), x, y, cv=KFold(5)) - y) ** 2)
    )
    fit = LinearRegression().fit(x[:20], y[:20])
    misses = (fit.predict(x) - y) ** 2
    assert end["split25x25_validation_error"] == pytest.approx(misses[20:30].mean())
    assert end["split25x25_test_error"] == pytest.approx(misses[30:].mean())
    assert end["split25x25_true_error"] == pytest.approx(
        1 + (fit.intercept_ - 1) ** 2 + ((fit.coef_[1:] - [1, 0]) ** 2).sum() / 3
    )


def test_the_test_share_estimates_the_chosen_machines_error(tmp_path):
    folder = run_here(tmp_path, replicates=400, n=[80], criteria=["c", {"kind": "holdout", "test": 0.3}])
    summary = mcsel.open_summary(folder.path).sel(n=80, delta=0.5)
    own = summary.sel(criterion="holdout")
    assert abs(own.test_estimate - own.excess_error - 0.25) < 3 * own.test_estimate_se
    assert summary.test_estimate.sel(criterion="c").isnull()

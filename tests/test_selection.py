import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.datasets import make_moons
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mcsel
from mcsel.cli import main


@parametrize_with_checks([mcsel.CriterionRegressor(), mcsel.CriterionClassifier()])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def curve(rng):
    x = rng.uniform(0, 1000, (200, 2))
    return x, 50 * np.sin(x[:, 0] / 200) + 5 * rng.normal(size=200)


@pytest.mark.parametrize(
    "criterion", ["o_loo", "o", "cv", "holdout", {"kind": "holdout", "test": 0.2}, "bic", "c"], ids=str
)
def test_a_network_learns_a_curve_in_its_own_units(criterion, curve):
    x, y = curve
    fitted = mcsel.CriterionRegressor(criterion=criterion, sizes=[2, 4], epochs=3000, random_state=0).fit(x, y)
    assert np.mean((fitted.predict(x) - 50 * np.sin(x[:, 0] / 200)) ** 2) < 25
    assert fitted.trace_.score.sel(d=fitted.d_, t=fitted.t_) == fitted.trace_.score.min()


def test_a_linear_machine_at_its_limit_is_least_squares(curve):
    x, y = curve
    fitted = mcsel.CriterionRegressor("linear", [3], "aic").fit(x, y)
    np.testing.assert_allclose(fitted.predict(x), LinearRegression().fit(x, y).predict(x), atol=1e-9)
    left_out = np.mean((cross_val_predict(LinearRegression(), x, y, cv=LeaveOneOut()) - y) ** 2)
    assert mcsel.CriterionRegressor("linear", criterion="o_loo").fit(x, y).trace_.loo_error.sel(
        d=3, t=np.inf
    ) == pytest.approx(left_out)


def test_the_classifier_takes_any_labels_and_gives_probabilities():
    x, y = make_moons(300, noise=0.2, random_state=0)
    frame, labels = pd.DataFrame(x, columns=["a", "b"]), np.array(["yes", "no"])[y]
    assert mcsel.CriterionClassifier(random_state=0).fit(frame, labels).score(frame, labels) > 0.93
    ours = mcsel.CriterionClassifier("linear", [3], "aic").fit(frame, labels)
    theirs = sm.Logit(labels == "yes", sm.add_constant(x)).fit(disp=False).predict()
    np.testing.assert_allclose(ours.predict_proba(frame), np.column_stack([1 - theirs, theirs]), atol=1e-6)


def test_pipelines_grid_searches_and_pickles(curve):
    pipeline = make_pipeline(StandardScaler(), mcsel.CriterionRegressor(random_state=0))
    found = GridSearchCV(pipeline, {"criterionregressor__machine": ["linear", "network"]}, cv=2).fit(*curve)
    assert found.best_params_ == {"criterionregressor__machine": "network"}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).predict(curve[0]), found.predict(curve[0]))


@pytest.fixture
def table(tmp_path, curve):
    x, y = curve
    frame = pd.DataFrame({"id": range(200), "a": x[:, 0], "b": x[:, 1], "y": y, "sign": np.where(y > 0, "=Up", "down")})
    frame.loc[3, "a"] = np.nan
    frame.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, arguments)))
    return ending.value.code or capsys.readouterr().out


def test_select_writes_a_figure_a_model_and_predictions(table, tmp_path, capsys, curve):
    files = [
        "--figure",
        tmp_path / "f.png",
        "--model",
        tmp_path / "m.json",
        "--predict",
        table,
        "--output",
        tmp_path / "p.csv",
    ]
    output = command(
        capsys, "select", table, "--target", "Y", "--features", "a,b", "--criterion=o_loo", "--json", *files
    )
    result = json.loads(output)
    assert (result["criterion"], result["rows_used"], result["rows_with_gaps"]) == ("o_loo", 200, 1)
    assert 15 < result["estimated_error"] < 80 and "bic" in result["other_criteria"]
    assert output == command(
        capsys, "select", table, "--target", "y", "--features", "a,b", "--criterion=o_loo", "--json"
    )
    predicted = pd.read_csv(tmp_path / "p.csv").predicted_y
    assert predicted.notna().all()
    np.testing.assert_allclose(predicted[4:], mcsel.load_model(tmp_path / "m.json").predict(curve[0][4:]))
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")


def test_select_classifies_and_keeps_labels_as_text(table, tmp_path, capsys):
    output = command(capsys, "select", table, "--target", "sign", "--machine", "linear", "--model", tmp_path / "m.json")
    assert "Column 'id' left out: row labels" in output and "log loss" in output
    assert {line.split(",")[1] for line in command(capsys, "predict", tmp_path / "m.json", table).split()[1:]} == {
        "'=Up",
        "down",
    }


def test_select_refuses_before_work(table, capsys):
    assert "would be overwritten" in command(capsys, "select", table, "--target", "y", "--model", table)
    assert "200 classes" in command(capsys, "select", table, "--target", "y", "--task", "classification")
    assert "Did you mean 'o_loo'" in command(capsys, "select", table, "--target", "y", "--criterion", "oloo")
    assert "is not a model" in command(capsys, "predict", table, table)


def test_a_short_table_is_not_read_against_the_decimal_comma_of_the_models_own(table, tmp_path, capsys):
    pd.read_csv(table).round(2).to_csv(table, sep=";", decimal=",", index=False)
    command(capsys, "select", table, "--target", "y", "--features", "a,b", "--model", tmp_path / "m.json")
    (tmp_path / "new.csv").write_text("a;b\n1.500;2\n")
    assert "decimal point or thousands" in command(capsys, "predict", tmp_path / "m.json", tmp_path / "new.csv")
    pd.read_csv(table, sep=";", decimal=",").assign(unused="1,2").to_csv(table, index=False)
    command(capsys, "select", table, "--target", "y", "--features", "a,b", "--model", tmp_path / "m.json")
    assert "predicted_y" in command(capsys, "predict", tmp_path / "m.json", tmp_path / "new.csv")


def test_ample_rows_are_fitted_down_to_the_noise(tmp_path, capsys, rng):
    x = rng.normal(size=(5000, 2))
    signal = x[:, 0] * x[:, 1] + np.sin(3 * x[:, 0])
    y = signal + 0.3 * rng.normal(size=5000)
    usual, descended = (
        mcsel.CriterionRegressor(criterion="o_loo", epochs=epochs, random_state=0).fit(x, y) for epochs in (None, 3000)
    )
    assert usual.t_ == np.inf > descended.t_
    assert np.mean((usual.predict(x) - signal) ** 2) < 0.1 * 0.3**2 < np.mean((descended.predict(x) - signal) ** 2)
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y}).to_csv(tmp_path / "ample.csv", index=False)
    chosen = json.loads(
        command(capsys, "select", tmp_path / "ample.csv", "--target", "y", "--criterion=o_loo", "--json")
    )
    assert chosen["t"] is None
    assert chosen["estimated_error"] == pytest.approx(0.3**2, 0.1)


def test_separable_classes_are_not_answered_with_a_constant(rng):
    x = rng.normal(size=(60, 2))
    assert mcsel.CriterionClassifier("linear", criterion="bic").fit(x, x[:, 0] > 0).score(x, x[:, 0] > 0) == 1


def test_a_rate_that_diverges_is_an_error(curve):
    with pytest.raises(mcsel.InputError, match="lower the rate"):
        mcsel.CriterionRegressor(rate=50).fit(*curve)

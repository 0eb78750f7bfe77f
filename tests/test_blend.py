"""The default estimators predict well on awkward tables, and know how well."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes, load_iris, make_friedman1
from sklearn.metrics import log_loss
from test_selection import command

import mcsel
from mcsel.selection.examples import gather
from mcsel.selection.twins import near_twins


def noisy(rng, rows, columns=3):
    """The least possible squared error is 1."""
    x = rng.normal(size=(rows, columns))
    return x, 2 * x[:, 0] + 2 * np.sin(2 * x[:, 1]) + rng.normal(size=rows)


def regressor(x, y, **of_rows):
    return mcsel.CriterionRegressor(random_state=0).fit(x, y, **of_rows)


def error_of(model, x, y):
    return np.mean((model.predict(x) - y) ** 2)


@pytest.mark.parametrize(("rows", "most"), [(250, 1.6), (1500, 1.3)])
def test_it_nears_the_noise_and_says_so(rows, most):
    x, y = make_friedman1(rows + 3000, noise=1, random_state=0)
    model = regressor(x[:rows], y[:rows])
    error = error_of(model, x[rows:], y[rows:])
    assert error < most and abs(model.estimated_error_ - error) < 3 * model.estimated_error_se_ + 0.05
    assert model.trace_.score.sel(d=model.d_, t=model.t_) == model.estimated_error_
    assert model.trace_.weight[1:-1].sum() == pytest.approx(1)


def test_estimates_are_near_the_test_error_and_their_standard_errors_near_their_spread(rng):
    models = [regressor(*noisy(rng, 100, 6)) for _ in range(40)]
    fresh = noisy(rng, 4000, 6)
    estimates, errors = np.array([(model.estimated_error_, error_of(model, *fresh)) for model in models]).T
    assert estimates.mean() == pytest.approx(errors.mean(), rel=0.12)
    assert np.mean([model.estimated_error_se_ for model in models]) == pytest.approx(estimates.std(), rel=0.35)


def test_a_table_with_no_noise_is_fitted_closely(rng):
    x = rng.uniform(-1, 1, (1200, 2))
    y = np.sin(3 * x[:, 0]) * x[:, 1]
    assert error_of(regressor(x[:200], y[:200]), x[200:], y[200:]) < 1e-4 * y.var()
    assert error_of(regressor(x[:20], x[:20] @ [1, 2]), x[200:], x[200:] @ [1, 2]) < 1e-12


def test_the_difference_of_two_correlated_columns_is_found(rng):
    arrival, nights = rng.uniform(0, 3000, 2000), rng.uniform(1, 30, 2000)
    x, y = np.c_[arrival, arrival + nights], 100 * nights + rng.normal(0, 50, 2000)
    assert error_of(regressor(x[:300], y[:300]), x[300:], y[300:]) < 1.1 * 50**2


@pytest.mark.parametrize("shape", [(30, 2000), (50, 100)])
def test_noise_in_many_columns_is_not_thought_predictable(shape, rng):
    x, fresh = rng.normal(size=(2, *shape))
    flips, model = rng.integers(2, size=(2, shape[0])), mcsel.CriterionClassifier(random_state=0)
    assert model.fit(x, flips[0]).estimated_error_ > 0.55 and log_loss(flips[1], model.predict_proba(fresh)) < 0.85
    y = rng.normal(size=shape[0])
    assert regressor(x, y).estimated_error_ > 0.75 * y.var()


@settings(max_examples=10)
@given(st.integers(0, 999), st.floats(-9, 9), st.floats(-9, 9), st.integers(1, 3))
def test_units_order_copies_and_constant_columns_change_nothing(seed, x_power, y_power, repeats):
    rng = np.random.default_rng(seed)
    (x, y), fresh = noisy(rng, 50), rng.normal(size=(20, 3))
    rows, rounded = rng.permutation(np.tile(np.arange(50), repeats)), rng.choice([0.3, 0.1 + 0.2], 50)
    usual, changed = (
        regressor(x, y),
        regressor(np.c_[(x + 5) * 10**x_power, rounded][rows], (y[rows] - 3) * 10**y_power),
    )
    predicted = changed.predict(np.c_[(fresh + 5) * 10**x_power, np.full(20, 7.0)])
    np.testing.assert_allclose(predicted / 10**y_power + 3, usual.predict(fresh), atol=1e-4)
    assert changed.estimated_error_ / 100**y_power == pytest.approx(usual.estimated_error_, 1e-4)


@pytest.mark.parametrize("criterion", [None, "o_loo", "cv"])
def test_copies_do_not_flatter_the_estimate(criterion, rng):
    ratios = []
    for _ in range(8):
        (x, y), fresh, rows = noisy(rng, 80, 10), noisy(rng, 2000, 10), rng.integers(80, size=240)
        model = mcsel.CriterionRegressor(criterion=criterion, random_state=0).fit(x[rows], y[rows])
        ratios.append(model.estimated_error_ / error_of(model, *fresh))
    assert np.mean(ratios) == pytest.approx(1, abs=0.25)


def test_identical_rows_of_few_values_are_separate_cases(rng):
    x = 1.0 * rng.integers(2, size=(300, 3))
    y = 1.0 * (rng.random(300) < np.where(x[:, 0] == x[:, 1], 0.9, 0.1))
    assert len(gather(x, y, 2, rng)) == len(gather(np.tile(x, (2, 1)), np.tile(y, 2), 2, rng)) == 300
    of_the_truth = log_loss(y, np.where(x[:, 0] == x[:, 1], 0.9, 0.1))
    assert mcsel.CriterionClassifier(random_state=0).fit(x, y).estimated_error_ == pytest.approx(of_the_truth, abs=0.04)


@pytest.mark.parametrize(("subjects", "visits"), [(40, 5), (60, 20)])
def test_a_subjects_rows_are_left_out_together(subjects, visits, rng):
    (x, y), fresh, subject = noisy(rng, subjects), noisy(rng, 2000), np.repeat(np.arange(subjects), visits)
    x, y = x[subject] + rng.normal(0, 0.05, (len(subject), 3)), y[subject] + rng.normal(0, 0.1, len(subject))
    grouped, naive = regressor(x, y, groups=[f"s{k}" for k in subject]), regressor(x, y)
    assert naive.estimated_error_ < 0.2 and error_of(grouped, *fresh) < error_of(naive, *fresh)
    assert abs(grouped.estimated_error_ - error_of(grouped, *fresh)) < 3 * grouped.estimated_error_se_


def test_weights_say_which_rows_to_trust(rng):
    (x, y), fresh, poor = noisy(rng, 200), noisy(rng, 2000), np.arange(200) < 140
    y = y + poor * rng.normal(0, 10, 200)
    weighted = regressor(x, y, sample_weight=np.where(poor, 1 / 101, 1))
    only_the_good = error_of(regressor(x[~poor], y[~poor]), *fresh)
    assert error_of(weighted, *fresh) < 1.15 * only_the_good < error_of(regressor(x, y), *fresh)


def test_one_overwhelming_weight_leaves_the_estimate_unsure(rng):
    x, y = noisy(rng, 100)
    model = regressor(x, y, sample_weight=np.r_[1e3, np.ones(99)])
    assert model.estimated_error_se_ > 3 * regressor(x, y).estimated_error_se_
    with pytest.raises(mcsel.InputError, match="at most 1/2"):
        model.predict_interval(x)


@pytest.mark.parametrize(("x_jitter", "y_jitter"), [(1e-8, 0), (1e-3, 0), (0, 0.05)])
def test_near_twins_are_left_out_together(x_jitter, y_jitter, rng):
    (x, y), fresh = noisy(rng, 100), noisy(rng, 2000)
    model = regressor(np.r_[x, x + rng.normal(0, x_jitter, x.shape)], np.r_[y, y + rng.normal(0, y_jitter, 100)])
    assert model.estimated_error_ == pytest.approx(error_of(model, *fresh), rel=0.4)


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_crowded_or_discrete_inputs_have_no_near_twins(columns, rng):
    assert near_twins(rng.normal(size=(5000, columns))) is None
    assert near_twins(1.0 * rng.integers(3, size=(500, columns))) is None


@pytest.mark.parametrize("sizes", [[30] * 10, [300] + [2] * 30], ids=["few", "unequal"])
def test_few_groups_do_not_inflate_the_estimate(sizes, rng):
    def draw(group):
        x = rng.normal(size=(group.max() + 1, 4))[group] + rng.normal(0, 0.2, (len(group), 4))
        return x, x[:, 0] + rng.normal(size=group.max() + 1)[group] + rng.normal(0, 0.2, len(group))

    group, fresh = np.repeat(np.arange(len(sizes)), sizes), draw(np.arange(2000))
    models = [regressor(*draw(group), groups=group) for _ in range(9)]
    estimates, errors = np.array([(model.estimated_error_, error_of(model, *fresh)) for model in models]).T
    assert np.median(estimates / errors) < 1.5
    assert np.median(np.abs(estimates - errors) / [model.estimated_error_se_ for model in models]) < 2


def test_a_straight_line_is_mostly_carried_on_beyond_the_data(rng):
    x = np.linspace(0, 10, 80)[:, None]
    beyond = [regressor(x, 2 * x[:, 0] + rng.normal(size=80)).predict([[50]])[0] for _ in range(20)]
    assert np.mean(np.abs(np.array(beyond) - 100) < 5) >= 0.75


@pytest.mark.parametrize("criterion", [None, "o_loo"])
def test_a_gap_is_filled_and_its_being_one_is_used(criterion, rng):
    (x, y), gap = noisy(rng, 1300), rng.random(1300) < 0.3
    x[gap, 2], y = np.nan, y + 10 * gap
    model = mcsel.CriterionRegressor(criterion=criterion, random_state=0).fit(x[:300], y[:300])
    assert error_of(model, x[300:], y[300:]) < 2.5 and np.isfinite(model.predict(np.full((1, 3), np.nan)))


@pytest.mark.parametrize("machine", [None, "linear", "kernel", "network"])
def test_three_classes(machine):
    x, y = load_iris(return_X_y=True)
    names = np.array(["c", "a", "b"])[y]
    model = mcsel.CriterionClassifier(machine, random_state=0).fit(x[::2], names[::2])
    assert log_loss(names[1::2], model.predict_proba(x[1::2])) < 0.2 and model.score(x[1::2], names[1::2]) > 0.92


def test_intervals_cover_a_real_table(rng):
    (x, y), covered = load_diabetes(return_X_y=True), []
    for seen, fresh in (np.split(rng.permutation(len(y)), [100]) for _ in range(12)):
        lower, upper = regressor(x[seen], y[seen]).predict_interval(x[fresh], 0.8).T
        covered.append(np.mean((lower <= y[fresh]) & (y[fresh] <= upper)))
    assert np.mean(covered) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    ("options", "of_rows", "cause"),
    [
        ({}, {"sample_weight": -np.ones(20)}, "negative"),
        ({}, {"groups": np.arange(19)}, "one label for each"),
        ({}, {"groups": np.arange(20) % 2}, "too few to leave out"),
        ({"criterion": "cv"}, {"groups": np.arange(20)}, "leave out the criterion"),
        ({"epochs": 9}, {"sample_weight": np.ones(20)}, "leave out epochs"),
        ({"criterion": "blend", "sizes": 3}, {}, "no use for sizes"),
        ({"machine": "kernel", "criterion": "o"}, {}, "no sizes or epochs"),
    ],
)
def test_what_cannot_be_done_is_named(options, of_rows, cause, rng):
    with pytest.raises(mcsel.InputError, match=cause):
        mcsel.CriterionRegressor(**options).fit(*noisy(rng, 20), **of_rows)


def test_an_interval_is_refused_where_nothing_supports_it(rng):
    x, y = noisy(rng, 12)
    with pytest.raises(mcsel.InputError, match="at most 12/13"):
        regressor(x, y).predict_interval(x, 0.95)
    with pytest.raises(mcsel.InputError, match="default criterion"):
        mcsel.CriterionRegressor("linear", criterion="aic").fit(x, y).predict_interval(x)


@pytest.mark.parametrize("criterion", ["aic", "bic", "hq"])
def test_information_criteria_keep_to_half_the_rows(criterion, rng):
    assert mcsel.CriterionRegressor("linear", criterion=criterion).fit(*noisy(rng, 20, 40)).d_ <= 10


@pytest.fixture
def houses(tmp_path, rng):
    (x, y), region = noisy(rng, 450), rng.choice(["north", "south", "west"], 450)
    table = pd.DataFrame(
        {"a": x[:, 0], "b": x[:, 1], "idle": x[:, 2], "region": region, "y": y + 3 * (region == "west")}
    )
    table = table.sort_values("y", ignore_index=True).assign(house_no=range(450), street=rng.integers(90, size=450))
    table["band"] = pd.cut(table.y, [-99, -1, 2, 99], labels=["low", "mid", "=high"])
    table.loc[:9, "a"], table.loc[10:14, "region"] = np.nan, None
    table.to_csv(tmp_path / "houses.csv", index=False)
    return tmp_path / "houses.csv"


def test_select_compares_explains_saves_and_gives_every_row_an_interval(houses, tmp_path, capsys):
    table = pd.read_csv(houses).drop(columns="band")
    table.to_csv(houses, index=False)
    arguments = ["select", houses, "--target", "y", "--group", "street", "--interval", "0.9"]
    files = [
        "--model",
        tmp_path / "m.json",
        "--figure",
        tmp_path / "f.svg",
        "--predict",
        houses,
        "--output",
        tmp_path / "p.csv",
    ]
    result = json.loads(command(capsys, *arguments, *files, "--json"))
    assert (result["criterion"], result["rows_used"], result["rows_with_gaps"]) == ("blend", 450, 15)
    assert "running number" in result["columns_left_out"]["house_no"] and "street" not in result["inputs"]
    errors = [result["compared"][kind]["estimated_error"] for kind in ("constant", "linear")]
    assert errors[0] == pytest.approx(table.y.var(), 0.02) and errors[1] > 1.6 > result["estimated_error"] > 0.8
    assert [*result["importance"]][::3] == ["a", "idle"] and result["importance"]["idle"] < 0.01
    assert all(
        word in command(capsys, *arguments) for word in ("constant", "worse by", "Inputs that matter", "90% of new")
    )

    predicted = pd.read_csv(tmp_path / "p.csv")
    assert 0.87 < table.y.between(predicted.lower, predicted.upper).mean() < 0.97
    command(capsys, "predict", tmp_path / "m.json", houses, "--interval", "0.9", "--output", tmp_path / "saved.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "saved.csv"), predicted, rtol=1e-9)


def test_select_and_predict_take_three_classes_and_an_unseen_category(houses, tmp_path, capsys):
    command(capsys, "select", houses, "--target", "band", "--features", "a,b,region", "--model", tmp_path / "m.json")
    (tmp_path / "new.csv").write_text("a,b,region\n3,0.5,mars\n-3,,north\n")
    command(capsys, "predict", tmp_path / "m.json", tmp_path / "new.csv", "--output", tmp_path / "p.csv")
    predicted = pd.read_csv(tmp_path / "p.csv")
    assert predicted.predicted_band.tolist() == ["'=high", "low"]
    np.testing.assert_allclose(predicted[["probability_=high", "probability_low", "probability_mid"]].sum(axis=1), 1)
    assert "probabilities instead" in command(capsys, "predict", tmp_path / "m.json", houses, "--interval", "0.9")


def test_a_damaged_blend_is_refused(houses, tmp_path, capsys):
    command(capsys, "select", houses, "--target", "y", "--features", "a,b", "--model", tmp_path / "m.json")
    model = json.loads((tmp_path / "m.json").read_text())
    model["members"][-1]["coefficients"].append([1])
    (tmp_path / "m.json").write_text(json.dumps(model))
    assert "lengths do not match" in command(capsys, "predict", tmp_path / "m.json", houses)


@pytest.mark.parametrize(
    ("name", "values", "is_input"),
    [
        ("ref", range(5000, 5030), False),
        ("PatientID", np.arange(30) * 37 % 1000, False),
        ("order", np.arange(30) * 7 % 30 + 1, False),
        ("day_no", range(1, 31), True),
        ("built", range(1990, 2020), True),
        ("dose", np.arange(30) * 7 % 30 + 20, True),
        ("paid", np.arange(30) * 37 % 1000, True),
    ],
)
def test_which_whole_numbers_only_count_the_rows(name, values, is_input, tmp_path, capsys, rng):
    pd.DataFrame({name: values, "a": rng.normal(size=30), "y": rng.normal(size=30)}).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert (
        name in json.loads(command(capsys, "select", tmp_path / "t.csv", "--target", "y", "--json"))["inputs"]
    ) == is_input


@pytest.mark.parametrize("target", ["y", "high"])
def test_a_model_of_format_1_predicts_as_it_did(target, tmp_path, capsys):
    """data/models_1.zip was written by 0.2.0, and is never made again."""
    shutil.unpack_archive(ROOT / "tests/data/models_1.zip", tmp_path)
    command(capsys, "predict", tmp_path / f"{target}.json", tmp_path / "table.csv", "--output", tmp_path / "now.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "now.csv"), pd.read_csv(tmp_path / f"{target}.csv"), rtol=1e-12
    )
    arguments = ["--features", "a,region", "--sizes", 2, "--model", tmp_path / "now.json"]
    command(capsys, "select", tmp_path / "table.csv", "--target", target, *arguments)
    now, then = (mcsel.load_model(tmp_path / f"{name}.json").theta for name in ("now", target))
    np.testing.assert_allclose(now, then, atol=1e-8)

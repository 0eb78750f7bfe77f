"""Tables and figures of a selection say the same as those of the whole summary."""

import re
from itertools import permutations
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mcsel
from mcsel import export, figures

FIGURES = [
    figures.errors_against_t,
    figures.errors_against_d,
    figures.size_frequency,
    figures.stopping_frequency,
    figures.league,
]
SCALARS = {"n": 32, "delta": 0.5, "d": 3, "t": 10.0, "criterion": "c"}


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    place = tmp_path_factory.mktemp("stored")
    with ZipFile(Path(__file__).parent / "data/format_1.zip") as archive:
        archive.extractall(place)
    return mcsel.open_summary(place / "study")


def drawn(figure):
    return [[np.nan_to_num(line.get_xydata()).tolist() for line in axes.lines] for axes in figure.axes]


@pytest.mark.parametrize("labels", [list(some) for k in (1, 2, 3) for some in permutations(["o", "o_limit", "c"], k)])
def test_a_league_compares_with_the_best_of_the_selected(summary, labels):
    table = export.league_table(summary.sel(criterion=labels))
    assert table.equals(export.league_table(summary.sel(criterion=labels, rival=labels[::-1])))
    for n, rows in table.groupby("n"):
        best, *others = rows.criterion
        assert summary.excess_error.sel(n=n, criterion=best) == summary.excess_error.sel(n=n, criterion=labels).min()
        pairs = [summary.sel(n=n, delta=0.5, criterion=label, rival=best) for label in others]
        assert rows["behind the best"].iloc[0] == "best"
        for text, pair in zip(rows["behind the best"].iloc[1:], pairs, strict=True):
            value, _, power = re.fullmatch(r"\(?(\S+?)(?: ± ([^)]+))?\)?(e-?\d+)?", text).groups()
            assert abs(float(value + (power or "")) - pair.difference) <= pair.difference_se / 3


@pytest.mark.parametrize("names", [["n"], ["delta"], ["criterion"], ["d", "t"], list(SCALARS)])
def test_one_value_is_as_good_as_a_list_of_one(summary, names):
    scalar, listed = (summary.sel({name: wrap(SCALARS[name]) for name in names}) for wrap in (np.array, np.atleast_1d))
    for form in (export.league_markdown, export.league_latex):
        assert form(scalar) == form(listed)
    assert export.to_csv(export.tidy(scalar)) == export.to_csv(export.tidy(listed))
    for figure in FIGURES:
        assert drawn(figure(scalar)) == drawn(figure(listed))


def test_a_league_keeps_the_columns_that_a_selection_allows(summary):
    whole = export.league_table(summary)
    assert export.league_table(summary.sel(quantile=0.5).transpose()).equals(whole)
    for other in (0.9, [0.1]):
        assert export.league_table(summary.sel(quantile=other)).equals(whole.drop(columns="median excess error"))


def test_figures_do_not_depend_on_the_order_of_a_selection(summary):
    backwards = summary.isel(dict.fromkeys(["n", "d", "t"], slice(None, None, -1)))
    for figure in FIGURES:
        assert drawn(figure(backwards)) == drawn(figure(summary))


def test_the_last_finite_epoch_is_not_drawn_as_the_limit(summary):
    finite = drawn(figures.errors_against_t(summary.isel(t=slice(-1))))
    assert finite[0][0] == drawn(figures.errors_against_t(summary))[0][0]


def test_a_surface_marks_only_the_choices_that_a_selection_holds():
    trace = xr.Dataset({"score": (("d", "t"), np.arange(9.0).reshape(3, 3))}, {"d": [1, 2, 3], "t": [0, 5, np.inf]})
    choices = {"o": (2, 5), "c": (3, np.inf)}
    for selection in (trace.sel(d=[3, 1]), trace.sel(d=3), trace.sel(t=np.inf)):
        assert [line.get_label() for line in figures.criterion_surface(selection, choices).axes[0].lines] == ["c"]


def test_a_claim_is_drawn_at_one_n():
    bands = {part: (("series", "n"), [[2.0, 1.0]]) for part in ("estimate", "lower", "upper")}
    about = {"title": "", "verdict": "holds", "log": True, "slope": -1, "fitted_from": 20, "quantity": "error"}
    evidence = xr.Dataset(bands, {"series": ["gap"], "n": [10, 20]}, about)
    assert drawn(figures.claim(evidence.sel(n=10, series="gap")))[0][0] == [[10, 2]]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda summary: export.league_table(summary.sel(n=16, drop=True)), "no coordinate 'n'"),
        (lambda summary: export.league_table(summary.sel(criterion=["o", "c"], rival="o_limit")), "selected rivals"),
        (lambda summary: export.tidy(summary, ["regrets"]), "no variable 'regrets'"),
        (lambda summary: figures.league(summary.sel(n=slice(100, None))), "no value of 'n'"),
        (lambda summary: figures.errors_against_t(summary.sel(d=2), d=3), "no d = 3; it has 2"),
    ],
)
def test_a_selection_that_lacks_something_is_told_so(summary, use, message):
    with pytest.raises(mcsel.InputError, match=message):
        use(summary)


def test_numbers_stay_as_they_are_and_formulas_become_text():
    for harmless in ("-1", "+1", "-2.5e-3", "-", "+"):
        assert export.to_csv(pd.DataFrame({harmless: [harmless]})).split() == [harmless] * 2
    for formula in ("=1", "-1+2", "+A1", "@SUM(A1)", "-1-cmd|x", "-e1"):
        assert export.to_csv(pd.DataFrame({formula: [formula]})).split() == [f"'{formula}"] * 2

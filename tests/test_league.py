"""A league says who is best, who ties, and what would make that mislead. Its figures fit a journal's column."""

import io

import numpy as np
import pytest
from conftest import NETWORK, compiled, run_here, with_latex
from scipy import stats

import mcsel
from mcsel import export, figures
from mcsel.analysis.league import CAVEATS
from mcsel.criteria.base import Criterion
from mcsel.drawing.style import criterion_styles

CRITERIA = ["o", "o_limit", "c", "aic", "aicc", "bic", "cp", "cv", {"kind": "holdout", "refit": False}]
ODD = ["[a] σ_1 & 50%", "*Ω* #2 <b>"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    shapes = {"problem.noise.kind": ["uniform", "student"], "labels": ODD}
    vary = {"sd": {"problem.noise.sd": [0.01, 0.5, 2]}, "shape": shapes}
    return run_here(tmp_path_factory.mktemp("league"), replicates=300, n=[6, 32, 128], criteria=CRITERIA, vary=vary)


@pytest.fixture(scope="module")
def summary(folder):
    return mcsel.open_summary(folder.path)


def noted(table, caveat):
    """The criteria of a long table that carry this caveat's mark."""
    mark = next((mark for mark, note in table.attrs["notes"].items() if note == CAVEATS[caveat]), "none")
    return set(table.criterion[table.notes.str.contains(mark, regex=False)])


@pytest.mark.parametrize("sd", [0.5, 2])
def test_ties_and_shares_are_those_of_the_replicates(folder, summary, sd):
    setting = {"sd": sd, "shape": ODD[0], "n": 128, "delta": 0.5}
    choices = mcsel.open_choices(folder.path).sel(setting)
    table = export.league_table(summary.sel(setting)).set_index("criterion")
    best = choices.true_error.sel(criterion=table.index[0])
    assert np.isclose(best.mean(), choices.true_error.mean("replicate").min(), 1e-12) and table.notes.iloc[
        0
    ].startswith("*")
    for label, row in table.iloc[1:].iterrows():
        own = choices.sel(criterion=label)
        if (own.true_error != best).any():
            assert ("=" in row.notes) == (stats.ttest_rel(own.true_error, best).pvalue > 0.05 / 8)
        shares = [float(row[f"{name} (%)"].split()[0]) for name in ("too small", "right size", "too large")]
        np.testing.assert_allclose(
            shares, [100 * (np.sign(own.chosen_d - 3) == k).mean() for k in (-1, 0, 1)], atol=0.051
        )


def test_unequal_footings_and_wild_means_are_marked(folder, summary):
    setting = {"sd": 0.5, "shape": ODD[0], "n": 6, "delta": 0.5}
    table = export.league_table(summary.sel(setting))
    assert noted(table, "knows_optimum") == {"o", "cv", "holdout"} and noted(table, "fewer_sizes") == {"c"}
    assert noted(table, "part_of_sample") == {"holdout"} and "different baselines" in table.attrs["notes"][""]
    excess = mcsel.open_choices(folder.path).excess_error.sel(setting)
    carriers = excess.sum("replicate") ** 2 / (excess**2).sum("replicate")
    assert noted(table, "wild") == set(excess.criterion.values[carriers < 16]) >= {"aic"}
    assert "Median excess error" in export.league_markdown(summary.sel(setting))
    fair = export.league_table(summary.sel(setting | {"n": 128, "criterion": ["aic", "bic"]}))
    assert set("".join(fair.notes)) <= {"*", "="}


def test_a_fit_with_no_minimiser_is_marked_or_made_fair(tmp_path):
    problem = {"kind": "linear", "coefficients": [0, 4, 4, 0], "noise": "bernoulli"}
    criteria = ["aic", "o_limit", {"kind": "aic", "takes_no_limit": False, "label": "strict"}]
    study = {"problem": problem, "machine": {"kind": "linear", "d": [2, 3, 4]}, "loss": "kl", "training": None}
    folder = run_here(tmp_path, **study, n=[16], replicates=60, criteria=criteria)
    summary = mcsel.open_summary(folder.path)
    assert noted(export.league_table(summary), "no_limit") == {"aic"}
    assert not noted(export.league_table(summary.sel(criterion=["o_limit", "strict"])), "no_limit")
    failed = (mcsel.open_trace(folder.path).status == mcsel.Status.NO_LIMIT).all(["d", "t"])
    assert ((mcsel.open_choices(folder.path).status.sel(criterion="strict") == mcsel.Status.NO_LIMIT) == failed).all()


def test_choices_pass_over_failed_fits_as_the_summary_does(tmp_path):
    folder = run_here(tmp_path, **NETWORK, n=[64], criteria=["o", "o_limit"])
    choices, trace = mcsel.open_choices(folder.path), mcsel.open_trace(folder.path).load()
    assert (trace.status == mcsel.Status.NO_LIMIT).any()
    score = (trace.empirical_error + trace.complexity).where(trace.status < mcsel.Status.NO_LIMIT)
    np.testing.assert_array_equal(
        trace.true_error.isel(score.argmin(["d", "t"])), choices.true_error.sel(criterion="o")
    )
    np.testing.assert_allclose(
        choices.excess_error.mean("replicate").T,
        mcsel.open_summary(folder.path).excess_error.transpose("criterion", "delta", "n"),
    )


def test_a_wide_table_has_one_format_in_each_column_and_the_right_numbers(summary):
    part = summary.sel(shape=ODD[0], delta=0.5, n=[32, 128])
    table = export.league_table(part, across="sd").set_index(["n", "criterion"])
    assert list(table) == ["sd = 0.01", "sd = 0.5", "sd = 2"] and "shape = " in table.attrs["caption"]
    parts = table["sd = 0.01"].str.extract(r"\((\d+)\.(\d+) ± (\d+\.\d+)\)(e-\d)")
    assert parts[1].str.len().nunique() == parts[3].nunique() == 1
    expected = part.excess_error.sel(sd=0.01).to_series().swaplevel()[table.index]
    np.testing.assert_allclose((parts[0] + "." + parts[1] + parts[3]).astype(float), expected, 0.01)
    assert table["sd = 2"].str.contains("*", regex=False).groupby("n").any().all()


@with_latex
def test_every_table_compiles_within_the_page_and_keeps_labels_as_text(summary, tmp_path):
    part = summary.sel(n=[32, 128])
    tables = export.league_latex(part.sel(delta=0.5, shape=ODD[0])) + export.league_latex(
        summary.sel(sd=2, n=6, delta=0.5), "median", "shape"
    )
    tables += export.league_latex(part.sel(sd=2, n=32, delta=0.5), "excess_error", "n", caption="100% mine")
    text, _ = compiled(
        f"\\documentclass{{article}}\\begin{{document}}{tables}\\end{{document}}",
        tmp_path,
    )
    assert all(words in text for words in ("[a] σ", "& 50%", "#2", "100% mine", "too large", "knowing"))


def test_every_criterion_has_its_own_colour_and_marker():
    kinds = {kind.model_fields["kind"].default for kind in Criterion.kinds()}
    styles = criterion_styles([*kinds, "c(mu=0)", "c(mu=1)", "mine"])
    assert all(len({style[part] for style in styles.values()}) == len(kinds) + 3 for part in range(3))
    assert criterion_styles(["bic", "mine"])["bic"] == styles["bic"]


def at_column_width(folder, summary):
    one = summary.sel(sd=0.5, shape=ODD[0], delta=0.5)
    yield from (draw(one, width=3.3) for draw in (figures.errors_against_t, figures.errors_against_d, figures.league))
    yield from (draw(one.sel(n=32), width=3.3) for draw in (figures.bias_against_d, figures.stopping_frequency))
    yield figures.size_frequency(one.sel(criterion=["o", "c", "aic", "bic"]), width=3.3)
    yield figures.by_factor(summary, "shape", median=True, width=3.3)
    yield figures.claim(mcsel.open_evidence(folder.path, "o_size", sd=2, shape=ODD[0]), width=3.3)
    (resized := figures.league(one)).set_size_inches(3.3, 3)
    yield resized


def test_figures_fit_a_column_with_true_type_fonts(folder, summary):
    for figure in at_column_width(folder, summary):
        figure.savefig(paper := io.BytesIO(), format="pdf")
        assert b"/Type3" not in paper.getvalue() and b"/FontFile2" in paper.getvalue()
        drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
        assert width == 3.3 and min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.01, (
            figure.get_suptitle()
        )


def test_no_band_goes_below_zero_and_medians_are_drawn(summary):
    one = summary.sel(sd=2, shape=ODD[1], delta=0.5)
    assert (one.excess_error < 1.96 * one.excess_error_se).any()
    for figure in (figures.league(one), figures.league(one.sel(criterion="aic")), figures.size_frequency(one)):
        bands = [path.vertices for axes in figure.axes for band in axes.collections for path in band.get_paths()]
        assert np.nanmin(np.concatenate(bands)[:, 1]) >= 0
    line = figures.by_factor(summary.sel(shape=ODD[0]), "sd", 32, median=True).axes[0].lines[2]
    median = summary.excess_quantile.sel(shape=ODD[0], n=32, delta=0.5, quantile=0.5, criterion="c")
    np.testing.assert_array_equal(line.get_xydata(), np.c_[summary.sd, median])


def test_conditions_with_other_machines_are_marked_and_their_effect_has_one_baseline(tmp_path):
    vary = {"sizes": {"machine.d": [[1, 2], [2, 3, 4]], "labels": ["small", "large"]}}
    folder = run_here(tmp_path, vary=vary, n=[64], criteria=["aic", "o"])
    summary, error = (
        mcsel.open_summary(folder.path).sel(delta=0.5),
        mcsel.open_choices(folder.path).true_error.sel(delta=0.5),
    )
    change = (error.sel(sizes="large") - error.sel(sizes="small")).mean("replicate")
    np.testing.assert_allclose(summary.sizes_effect.sel(sizes="large"), change.T)
    table = export.league_table(summary.sel(t=np.inf))
    assert noted(table[table.sizes == "small"], "own_baseline") and not noted(
        table[table.sizes == "large"], "own_baseline"
    )
    assert noted(table, "knows_optimum") == {"o"}
    assert len(figures.errors_against_t(summary, d=1).axes) == 1


def test_the_right_size_is_one_that_is_trained_at_that_n(tmp_path):
    machine = {"kind": "polynomial", "d_over_n": [0.05, 0.1]}
    table = export.league_table(
        mcsel.open_summary(run_here(tmp_path, machine=machine, n=[20, 200], criteria="aic").path)
    )
    assert set(table["right size (%)"][table.n == 20]) == {"100"}

import numpy as np
import pytest
import xarray as xr
from conftest import QUADRATIC, blocks_of, conclude, run_here
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, chi2

import mcsel
from mcsel.analysis.intervals import share_band
from mcsel.analysis.tally import Tally
from mcsel.base.digits import with_error, with_limits
from mcsel.storage.stored_study import in_process


@given(st.integers(2, 300), st.integers(0, 4), st.sampled_from([1, 8, 64]))
def test_tallies_add_up_to_numpys_mean_and_standard_error(count, rounds, batches):
    values = 1e6 + np.random.default_rng(count).normal(size=(rounds * batches + count, 3))
    tally = Tally.of(values[rounds * batches :], batches)
    tally = Tally.of(values[: rounds * batches], batches) + tally if rounds else tally
    np.testing.assert_allclose(tally.pooled(), (values.mean(0), values.std(0, ddof=1) / len(values) ** 0.5), 1e-7)


def test_a_resample_of_batches_is_the_mean_of_their_replicates(rng):
    values, times = rng.normal(size=(20, 1)), np.array([[2.0, 0, 1, 1]])
    chosen = np.concatenate([values[batch::4] for batch in (0, 0, 2, 3)])
    np.testing.assert_allclose(
        np.ravel(Tally.of(values, 4).pooled(times)), (chosen.mean(), chosen.std(ddof=1) / 20**0.5)
    )


@given(st.integers(0, 50))
def test_shares_get_exact_limits(hits):
    np.testing.assert_allclose(share_band(hits / 50, 50)[1:], binomtest(hits, 50).proportion_ci(), atol=1e-9)


def test_summary_matches_the_trace_by_plain_xarray(quadratic):
    trace = xr.open_zarr(quadratic.trace).sel(n=256, delta=0.5).load()
    summary = mcsel.open_summary(quadratic.path).sel(n=256, delta=0.5)
    remainder = trace.true_error - trace.empirical_error - trace.complexity + trace.control
    np.testing.assert_allclose(summary.remainder, remainder.mean("replicate"), atol=1e-15)
    np.testing.assert_allclose(summary.remainder_se, remainder.std("replicate", ddof=1) / 2000**0.5, atol=1e-15)
    chosen = trace.true_error.isel((trace.empirical_error + trace.complexity).argmin(["d", "t"]))
    np.testing.assert_allclose(summary.excess_error.sel(criterion="o"), chosen.mean() - 0.25, 1e-8)
    np.testing.assert_allclose(summary.size_frequency.sel(criterion="o"), [(chosen.d == d).mean() for d in trace.d])

    folds = [trace.replicate % 8 == fold for fold in range(8)]
    best = [trace.true_error[~fold].mean("replicate").argmin(["d", "t"]) for fold in folds]
    regret = np.concatenate(
        [(chosen - trace.true_error.isel(cell))[fold] for fold, cell in zip(folds, best, strict=True)]
    )
    np.testing.assert_allclose(summary.regret.sel(criterion="o"), regret.mean(), 1e-8)
    np.testing.assert_allclose(summary.regret_se.sel(criterion="o"), regret.std(ddof=1) / 2000**0.5, 1e-8)
    np.testing.assert_array_equal(summary.t_opt, trace.true_error.mean("replicate").idxmin("t"))
    assert summary.d_opt_limit == 3


@pytest.mark.parametrize("criterion", ["o_limit", "aic"])
def test_shibatas_limits_are_reached(criterion, quadratic):
    summary = mcsel.open_summary(quadratic.path).sel(n=4096, delta=0.5, criterion=criterion, d=3)
    one, two = chi2.cdf([2, 4], [1, 2])
    assert abs(summary.size_frequency - (one * one + two) / 2) < 3 * summary.size_frequency_se
    assert abs(summary.regret - 0.25 / 4096 * chi2.sf([2, 4], [3, 4]).sum()) < 3 * summary.regret_se


def test_stores_open_with_plain_xarray_and_describe_every_variable(quadratic):
    for store in (quadratic.trace, quadratic.summary):
        dataset = xr.open_zarr(store)
        assert {"format_version", "study", "versions"} <= dataset.attrs.keys()
        for name, variable in dataset.variables.items():
            assert variable.attrs["long_name"] and variable.attrs["description"], name
    assert xr.open_zarr(quadratic.trace).theta.dims == ("n", "delta", "replicate", "d", "t", "parameter")
    assert xr.open_zarr(quadratic.summary).size_frequency.dims == ("criterion", "n", "delta", "d")


def test_a_diverging_rate_is_counted_and_explained(tmp_path, caplog):
    folder = run_here(tmp_path, replicates=60, n=[32, 128, 512], training=QUADRATIC["training"] | {"rate": 5})
    summary = mcsel.open_summary(folder.path)
    assert "will diverge" in caplog.text
    assert (summary.status_count.sel(condition="diverged", t=600) == 60).all()
    assert (summary.generalization_error.sel(t=600) == np.inf).all()
    assert not any(summary[name].isnull().any() for name in summary.data_vars if name != "theta_star")
    theorem = mcsel.read_verdicts(folder.path)[0]
    assert theorem["verdict"] == "inconclusive"
    assert "Lower training.rate" in theorem["reason"]


def test_sizes_that_grow_are_trained_only_where_they_fit(tmp_path):
    folder = run_here(tmp_path, n=[27, 125], machine=QUADRATIC["machine"] | {"grow": {"power": "1/3"}})
    untrained = mcsel.open_trace(folder.path).status == mcsel.Status.NOT_TRAINED
    assert untrained.all(["delta", "replicate", "t"]).values.tolist() == [[False, False, True, True], [False] * 4]
    np.testing.assert_allclose(mcsel.open_summary(folder.path).size_frequency.sel(n=27, d=[2, 3]).sum("d"), 1)


def test_numbers_show_the_digits_that_their_errors_support():
    assert with_error(0.123456, 0.0052) == "0.123 ± 0.005"
    assert with_error(7.2345e-7, 3.1e-7) == "(7 ± 3)e-7"
    assert with_error(12345.678, 0.14) == "12345.68 ± 0.14"
    assert with_limits((0.26512, 0.2451, 0.2843), percent=True) == "26.5% (24.5% to 28.4%)"


@pytest.mark.parametrize(("block", "span_values", "spans_per_task"), [(8, 1, 1), (128, 1, 2), (32, 2**14, 3)])
def test_a_summary_is_the_same_however_it_is_split(block, span_values, spans_per_task, tmp_path, monkeypatch):
    study = {"replicates": 333, "n": [32], "criteria": ["o", "c", "holdout"]}
    whole = run_here(tmp_path, "whole", **study)
    monkeypatch.setattr("mcsel.analysis.aggregation.SPAN_VALUES", span_values)
    monkeypatch.setattr("mcsel.analysis.aggregation.SPANS_PER_TASK", spans_per_task)
    with blocks_of(block):
        split = run_here(tmp_path, "split", **study)
    conclude(split, lambda *work: reversed(list(in_process(*work))))  # Tasks finish in any order.
    xr.testing.assert_allclose(xr.open_zarr(whole.summary), xr.open_zarr(split.summary), rtol=1e-9, atol=1e-14)

"""A study with factors is its conditions' own studies, side by side."""

import os
import signal

import numpy as np
import pytest
import xarray as xr
from conftest import (
    QUADRATIC,
    assert_identical,
    blocks_of,
    conclude,
    exit_code,
    mcsel_command,
    report_here,
    run_here,
    simulate_here,
    write_study,
)
from processes import running, wait_for

import mcsel
from mcsel.base.variables import is_reserved
from mcsel.runner.until import run_until
from mcsel.simulation.admission import admit
from mcsel.simulation.laboratory import Laboratory
from mcsel.simulation.planning import make_plan
from mcsel.simulation.tasks import pending_work, simulate_blocks
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import StoredStudy, in_process
from mcsel.study.design import design_of, load_design

SD = {"sd": {"problem.noise.sd": [0.5, 0.1]}}
STYLES = {
    "near": {"machine": QUADRATIC["machine"], "training": QUADRATIC["training"]},
    "far": {
        "machine": {"kind": "network", "hidden": [1, 2], "output": "linear"},
        "training": {"rate": 0.1, "epochs": 50, "checkpoints": 3, "start": "random"},
    },
    "solved": {"machine": {"kind": "polynomial", "d": [1, 3, 6]}, "training": None},
}
CRITERIA = {"criteria": ["o", "bic", "cv"]}


def styles(*labels):
    sections = {key: [STYLES[label][key] for label in labels] for key in ("machine", "training")}
    return {"style": sections | {"labels": list(labels)}}


def with_sd(sd):
    return QUADRATIC["problem"] | {"noise": {"kind": "uniform", "sd": sd}}


@pytest.fixture(scope="module")
def crossed(tmp_path_factory):
    return run_here(tmp_path_factory.mktemp("crossed"), vary=SD | styles(*STYLES), **CRITERIA)


@pytest.mark.parametrize(("sd", "style"), [(0.1, "near"), (0.5, "far"), (0.1, "solved")])
def test_a_condition_equals_its_own_study(crossed, sd, style, tmp_path):
    alone = run_here(tmp_path, problem=with_sd(sd), **STYLES[style], **CRITERIA)
    for read in (mcsel.open_trace, mcsel.open_summary, mcsel.open_choices):
        own, whole = read(alone.path), read(crossed.path).sel(sd=sd, style=style, drop=True)
        xr.testing.assert_equal(whole[list(own.data_vars)].sel(own.indexes), own)
    trace, own = mcsel.open_trace(crossed.path).sel(sd=sd, style=style), mcsel.open_trace(alone.path)
    assert trace.true_error.notnull().sum() == own.true_error.size == (trace.status != mcsel.Status.NOT_TRAINED).sum()
    levels = {"sd": sd, "style": style}
    verdicts = [each | {"factors": {}} for each in mcsel.read_verdicts(crossed.path) if each["factors"] == levels]
    assert verdicts == [each | {"figure": None} for each in mcsel.read_verdicts(alone.path)]
    assert_identical(mcsel.replay(crossed.path, 32, 5, **levels).drop_vars(levels), mcsel.replay(alone.path, 32, 5))


def test_plain_xarray_sees_the_factors(crossed):
    for store in (crossed.trace, crossed.summary):
        dataset = xr.open_zarr(store)
        assert dataset.sd.values.tolist() == [0.1, 0.5] and dataset["style"].values.tolist() == list(STYLES)
        assert dataset.complexity.dims[:3] == ("sd", "style", "n")
        assert all(variable.attrs["description"] for variable in dataset.variables.values())
    xr.testing.assert_equal(xr.open_zarr(crossed.trace).theta.variable, mcsel.open_trace(crossed.path).theta.variable)


def test_effects_are_paired_differences(crossed):
    summary, excess = mcsel.open_summary(crossed.path), mcsel.open_choices(crossed.path).excess_error
    excess = excess + summary.baseline_gap
    by_sd = excess - excess.sel(sd=0.1)
    by_style = excess.sel(style="far", delta=0) - excess.sel(style="near", delta=0.5)
    for name, change in {"sd": by_sd, "style": by_style}.items():
        found = summary if name == "sd" else summary.sel(style="far", delta=0)
        expected = change.mean("replicate"), change.std("replicate", ddof=1) / 24**0.5
        for suffix, values in zip(("", "_se"), expected, strict=True):
            np.testing.assert_allclose(found[f"{name}_effect{suffix}"].transpose(*values.dims), values, 1e-7, 1e-8)


def test_no_factor_can_take_a_name_that_the_results_use(crossed, quadratic, tmp_path):
    labelled = {"kind": "intervals", "switches": [0.2], "noise": {"kind": "flip", "rate": 0.2}}
    searched = {"machine": {"kind": "intervals", "switches": [0, 1]}, "loss": "zero_one", "training": None}
    other = run_here(tmp_path, problem=labelled, **searched, criteria=[{"kind": "holdout", "test": 0.2}])
    readers = (mcsel.open_trace, mcsel.open_summary, mcsel.open_choices)
    names = {name for folder in (crossed, other) for read in readers for name in read(folder.path).variables}
    assert {name for name in names if not is_reserved(name)} == {"sd", "style"}


def test_new_levels_compute_only_their_conditions_even_as_the_axes_widen(crossed, tmp_path, monkeypatch):
    with blocks_of(16):
        folder = run_here(tmp_path, vary={"sd": {"problem.noise.sd": [0.5]}} | styles("solved"), **CRITERIA)
    computed, simulate = [], Laboratory.simulate_from
    monkeypatch.setattr(
        Laboratory, "simulate_from", lambda self, *job: computed.append(self.study) or simulate(self, *job)
    )
    run_here(tmp_path, vary=SD | styles(*STYLES), **CRITERIA)
    assert len(computed) == 5 * 2 * 2
    assert not any(study.problem.noise.sd == 0.5 and study.training is None for study in computed)
    assert_identical(*(mcsel.open_trace(each.path).drop_vars("style") for each in (folder, crossed)))
    xr.testing.assert_allclose(mcsel.open_summary(folder.path), mcsel.open_summary(crossed.path))

    computed.clear()
    run_here(tmp_path, vary=styles("solved", "near", "far") | SD, **CRITERIA)
    reordered = mcsel.open_trace(folder.path).true_error
    assert not computed and reordered.dims[:2] == ("style", "sd") and reordered["style"][0] == "solved"
    xr.testing.assert_equal(
        reordered.sel(style=list(STYLES)).transpose("sd", ...), mcsel.open_trace(crossed.path).true_error
    )


def test_an_unfinished_level_can_be_withdrawn_and_leaves_no_trace(tmp_path):
    folder = run_here(tmp_path, vary=styles("solved"), **CRITERIA)
    before = mcsel.open_trace(folder.path).load()
    stored = make_plan(
        admit(write_study(tmp_path / "study.yaml", vary=styles("solved", "far"), **CRITERIA), folder), folder
    )
    with pytest.raises(mcsel.InputError, match="unfinished"):
        mcsel.open_trace(folder.path)
    simulate_blocks(stored, pending_work(stored))  # Every block is written, but the run never ends.
    run_here(tmp_path, vary=styles("solved"), **CRITERIA)
    xr.testing.assert_equal(mcsel.open_trace(folder.path), before)
    run_here(tmp_path, vary=styles("solved", "near"), **CRITERIA)
    alone = mcsel.open_trace(run_here(tmp_path, "alone", **CRITERIA).path)
    xr.testing.assert_equal(mcsel.open_trace(folder.path).sel(style="near", drop=True).sel(alone.indexes), alone)


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"sd": {"problem.noise.sd": [0.5]}}, "vary.sd: 0.1 is gone"),
        (SD | styles("near"), "the factors were sd, and are now sd, style"),
        ({}, "the factors were sd, and are now none"),
        ({"sd": {"problem.noise.sd": [0.2, 0.5], "labels": [0.1, 0.5]}}, "sd = 0.1: problem.noise.sd: 0.1, now 0.2"),
    ],
)
def test_other_changes_to_the_factors_are_refused(vary, message, tmp_path):
    folder = run_here(tmp_path, vary=SD)
    with pytest.raises(mcsel.InputError, match=message):
        run_here(tmp_path, vary=vary)
    simulate_here(tmp_path / "study.yaml", folder, fresh=True)
    assert set(mcsel.open_trace(folder.path).dims) == {*vary, "n", "delta", "replicate", "d", "t", "parameter"}


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"sd": {"problem.noise.sd": [1, -1]}}, r"line \d+: problem.noise.sd: .*\(in the condition sd = -1\)"),
        ({"k": {"machine.kind": ["polynomial", "linear"]}}, "in the condition k = linear: machine.d: 5 is more"),
        ({"k": {"problem.noise.sigma": [1]}}, "problem.noise.sigma: unknown key"),
        ({"N": {"problem.noise.sd": [1]}}, "already use the name 'n'"),
        ({"batch": {"problem.noise.sd": [1]}}, "already use the name"),
        ({"problem.noise.sd": [1, 2]}, "needs a name of its own"),
        ({"k": {"seed": [1, 2]}}, "no setting of the problem"),
        ({"k": {"n": [1, 2]}}, "dimension of the results already"),
        ({"k": [1, 2]}, "should give a setting and its levels"),
        ({"k": {"problem": {"noise": {"sd": [1, 2]}}}}, "name a setting within it as problem.noise"),
        ({"k": {"problem.noise.sd": []}}, "is empty"),
        ({"k": {"problem.noise.sd": [1, 1.0]}}, "the level 1 is listed twice"),
        ({"k": {"problem.noise.sd": [1, 2], "training.rate": [0.1]}}, "equally long"),
        ({"k": {"problem.coefficients.7": [1]}}, "no list there with an entry 7"),
        ({"k": {"training.rate.x": [1]}}, "has a value there"),
        ({"k": {"training": [QUADRATIC["training"]]}}, "add `labels`"),
        (SD | {"k": SD["sd"]}, "set by the factor sd too"),
        ({"k": {"problem.noise.sd": {"from": 1, "to": 2001}}}, "2,001 conditions"),
    ],
)
def test_a_faulty_factor_is_named_before_any_work(vary, message, tmp_path):
    with pytest.raises(mcsel.InputError, match=message):
        run_here(tmp_path, vary=vary)
    assert not (tmp_path / "results").exists()


def test_levels_as_people_write_them(tmp_path):
    def levels(section):
        return [each.levels["k"] for each in design_of(QUADRATIC | {"vary": {"k": section}}, "").conditions]

    assert levels({"problem.noise.sd": ["1/2", "1e-1", 2]}) == [0.1, 0.5, 2]
    assert levels({"problem.noise.sd": {"from": 0.1, "to": 0.3, "step": 0.1}}) == [0.1, 0.2, 0.3]
    assert levels({"loss": ["square", {"kind": "smooth_01", "alpha": 2}]}) == ["square", "smooth_01 alpha=2"]
    assert levels({"machine.d": [[1, 2], [1, 2, 3]]}) == ["[1, 2]", "[1, 2, 3]"]
    assert levels({"machine.grow": [None, {"power": 0.5}]}) == ["none", "power=0.5"]
    whole = {"problem.noise": [{"kind": "student", "sd": 9}]}
    study = design_of(QUADRATIC | {"vary": SD | {"k": whole, "b": {"problem.coefficients[1]": 7}}}, "").shared
    assert (study.problem.noise.kind, study.problem.noise.sd, study.problem.coefficients) == (
        "student",
        0.1,
        [0.5, 7, 0.6],
    )
    path = write_study(tmp_path / "study.yaml", VARY={"SD": {"Problem.Noise.SD": [2], "Labels": ["High"]}})
    assert load_design(path).conditions[0].levels == {"SD": "High"}


def test_the_commands_and_the_report_cover_every_condition(crossed, capsys):
    report_here(crossed)
    path, results = crossed.path.parents[1] / "study.yaml", ["--results", crossed.path.parent]
    assert not any(exit_code(command, path, *results) for command in ("status", "check", "plan"))
    output = capsys.readouterr().out
    assert "144 of 144 replicates, over 6 conditions" in output and "style: near, far, solved" in output
    assert {"by_sd.svg", "by_style.svg", "verdict_grid.svg"} <= {file.name for file in crossed.figures.iterdir()}
    assert not exit_code("samples", crossed.path, "--replicates", 2)
    drawn = xr.open_zarr(crossed.samples, group="condition_4/32").y[1]
    np.testing.assert_array_equal(drawn, mcsel.replay(crossed.path, 32, 1, sd=0.5, style="far").y)
    assert "sd = 0.5" in mcsel.open_evidence(crossed.path, "theorem_1", sd=0.5, style="near").title
    with pytest.raises(mcsel.InputError, match="style: give one of its levels, which are near, far, solved"):
        mcsel.replay(crossed.path, 32, 1, sd=0.5)


@pytest.mark.parametrize("levels", [[0.1, 0.5], [0.1, 0.2, 0.5, 1]])
def test_until_goes_on_until_every_condition_is_precise(levels, tmp_path):
    study = STYLES["solved"] | {"vary": {"sd": {"problem.noise.sd": levels}}, "criteria": ["bic"], "n": [32]}
    folder = Folder(tmp_path / "study")
    simulate_here(write_study(tmp_path / "study.yaml", **study, until={"precision": 0.1}), folder)
    stored = StoredStudy.read(folder)
    replicates = run_until(stored, stored.conditions[0].study.until, in_process).plan.replicates
    summary = mcsel.open_summary(folder.path)
    assert replicates > 24 and (summary.excess_error_se <= 0.1 * summary.excess_error).all()
    xr.testing.assert_allclose(summary, mcsel.open_summary(conclude(folder).path))


def test_a_run_that_is_killed_as_a_level_is_added_ends_bit_identical(tmp_path):
    study = CRITERIA | {"replicates": 600}
    with blocks_of(8):
        folder = run_here(tmp_path, vary=styles("solved"), **study)
    first = next(folder.block_records())
    before = first.read_bytes()
    write_study(tmp_path / "study.yaml", vary=styles("solved", "near"), **study)
    with running(tmp_path, "study.yaml") as run:
        wait_for(lambda: first.read_bytes() != before)
        os.killpg(run.pid, signal.SIGKILL)
    assert "in each of 2 conditions" in mcsel_command("run", "study.yaml", cwd=tmp_path).stdout
    undisturbed = run_here(tmp_path, "undisturbed", vary=styles("solved", "near"), **study)
    xr.testing.assert_equal(mcsel.open_trace(folder.path), mcsel.open_trace(undisturbed.path))

"""Results of earlier releases open whole, and are brought up to date by running them again.

data/format_1.zip was written by 0.1.0, data/method_1.zip by 0.2.0, and data/format_2.zip by 0.4.0. None is ever
made again.
"""

import json
import os
import shutil

import numpy as np
import pytest
import xarray as xr
from conftest import ROOT, conclude, exit_code, run_here, simulate_here, write_study
from ruamel.yaml import YAML

import mcsel
from mcsel.simulation.admission import admit
from mcsel.simulation.laboratory import Laboratory
from mcsel.simulation.planning import make_plan
from mcsel.storage.folder import Folder
from mcsel.storage.plan import METHOD


def unpacked(archive, place, name="study"):
    shutil.unpack_archive(ROOT / "tests/data" / archive, place)
    return Folder(place / name)


def rerun(folder, **changes):
    """The blocks that are computed when the stored study is run again, with these changes."""
    path = folder.path.with_suffix(".yaml")
    YAML().dump(YAML(typ="safe").load(folder.read_plan().source) | changes, path)
    return simulate_here(path, folder)


def assert_as_if_run_now(folder):
    anew = Folder(folder.path.with_name("anew"))
    study, path = YAML(typ="safe").load(folder.read_plan().source), folder.path.with_name("anew.yaml")
    YAML().dump(study | {"training": folder.read_plan().shared["training"]}, path)  # With the radius that it keeps.
    simulate_here(path, anew)
    for read in (mcsel.open_trace, mcsel.open_summary):
        ours, theirs = (
            read(conclude(each).path).drop_vars("quadrature_error", errors="ignore") for each in (folder, anew)
        )
        xr.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9)
        assert ours.attrs["method_version"] == METHOD


def test_a_store_of_format_1_opens_whole(tmp_path):
    folder = unpacked("format_1.zip", tmp_path)
    trace, summary = mcsel.open_trace(folder.path).load(), mcsel.open_summary(folder.path)
    assert dict(trace.theta.sizes) == {"n": 2, "delta": 1, "replicate": 6, "d": 2, "t": 4, "parameter": 3}
    assert trace.n.values.tolist() == [16, 32]
    distance = ((trace.theta.fillna(0) - [0.5, 0.8, 0.6]) ** 2).sum("parameter")
    np.testing.assert_allclose(trace.true_error, 0.25 + distance, 1e-12)
    np.testing.assert_allclose(summary.generalization_error, trace.true_error.mean("replicate"))
    assert mcsel.read_verdicts(folder.path)[0]["verdict"] == "inconclusive"
    np.testing.assert_allclose(mcsel.replay(folder.path, 16, 5).theta, trace.theta.sel(n=16, replicate=5), 1e-9)


def test_a_store_of_format_1_grows_and_keeps_its_replicates(tmp_path):
    folder = unpacked("format_1.zip", tmp_path)
    before = mcsel.open_trace(folder.path).load()
    rerun(folder, replicates=11, n=[16, 24, 32])
    after = mcsel.open_trace(folder.path).sel(n=before.n, replicate=before.replicate)
    xr.testing.assert_allclose(after.drop_vars(["control", "true_control"]), before.drop_vars("control"), rtol=1e-9)
    rerun(folder, replicates=13, n=[16, 24, 32], criteria=["o_loo"])
    assert_as_if_run_now(folder)


def test_a_corrected_variable_is_computed_again_from_the_same_samples(tmp_path, caplog, capsys):
    folder = unpacked("method_1.zip", tmp_path)
    before = mcsel.open_trace(folder.path).load()
    assert mcsel.open_summary(folder.path).attrs["method_version"] == 1 and mcsel.read_verdicts(folder.path)
    assert exit_code("status", folder.path) == 1 and "corrects control, loo_error" in capsys.readouterr().out

    make_plan(admit(tmp_path / "study.yaml", folder), folder)
    assert "this release corrects control, loo_error" in caplog.text
    with pytest.raises(mcsel.InputError, match="unfinished"):
        mcsel.open_trace(folder.path)
    assert len(rerun(folder, replicates=9)) == 2
    after = mcsel.open_trace(folder.path).sel(replicate=before.replicate)
    xr.testing.assert_allclose(after.theta, before.theta)
    assert not np.allclose(after.loo_error, before.loo_error, 1e-3)
    assert_as_if_run_now(folder)


def test_curves_of_an_old_method_do_not_come_back_with_their_criterion(tmp_path):
    folder = unpacked("method_1.zip", tmp_path)
    rerun(folder, criteria=["c"])
    assert len(rerun(folder, criteria=["o_loo"])) == 2
    assert_as_if_run_now(folder)


def test_a_study_of_a_misread_table_is_computed_again(tmp_path, caplog):
    """0.2.0 dropped the rows of the category NA."""
    folder = unpacked("method_1.zip", tmp_path, "table")
    assert mcsel.open_trace(folder.path).true_error.notnull().all()
    assert rerun(folder)
    assert "the whole study is computed again" in caplog.text and "45 rows" in folder.read_plan().remarks[0]
    assert_as_if_run_now(folder)


def test_replicates_that_an_old_release_got_wrong_are_not_kept(tmp_path, monkeypatch):
    simulate = Laboratory.simulate_from
    with monkeypatch.context() as patch:
        patch.setattr(
            Laboratory,
            "simulate_from",
            lambda *job: (right := simulate(*job)) | {"true_error": right["true_error"] + 1},
        )
        folder = run_here(tmp_path)
    folder.write_plan(folder.read_plan().model_copy(update={"method": 1}))
    assert len(rerun(folder)) == 2
    assert_as_if_run_now(folder)


def test_an_old_releases_figures_are_replaced_unless_they_were_edited_later(tmp_path):
    folder = unpacked("method_1.zip", tmp_path)
    edited, later = folder.tables / "league.tex", folder.report.stat().st_mtime + 3600
    os.utime(edited, (later, later))
    (folder.figures / "mine.svg").write_text("mine")
    rerun(folder)
    assert [*folder.figures.iterdir(), *folder.tables.iterdir()] == [folder.figures / "mine.svg", edited]
    assert not folder.report.exists()


@pytest.mark.parametrize(
    "place",
    ["keep_theta", "claims", "machine.grow", "machine.output", "problem.noise.power", "training.start.direction"],
)
def test_a_setting_that_was_added_later_takes_its_default(place, tmp_path):
    folder = run_here(tmp_path)
    plan = json.loads(folder.plan.read_bytes())
    section, (*path, setting) = plan["conditions"][0]["study"], place.split(".")
    for key in path:
        section = section[key]
    del section[setting]
    folder.plan.write_text(json.dumps(plan))
    assert mcsel.open_trace(folder.path).theta.sum() > 0
    with pytest.raises(mcsel.InputError, match="keep_theta: None, now 3"):
        admit(write_study(tmp_path / "other.yaml", keep_theta=3), folder)
    assert rerun(folder) == []


def test_a_store_of_format_2_opens_whole_and_grows(tmp_path):
    """Its level sd = 0.1 was added later, as was a size."""
    folder = unpacked("format_2.zip", tmp_path)
    trace, summary = mcsel.open_trace(folder.path).load(), mcsel.open_summary(folder.path)
    assert trace.sd.values.tolist() == [0.1, 0.5] and trace.true_error.sel(sizes="one", d=2).isnull().all()
    distance = ((trace.theta.fillna(0) - [0.5, 0.8, 0.6]) ** 2).sum("parameter").where(trace.true_error.notnull())
    xr.testing.assert_allclose(trace.true_error, (trace.sd**2 + distance).transpose(*trace.true_error.dims))
    np.testing.assert_allclose(summary.generalization_error, trace.true_error.mean("replicate"))
    assert mcsel.read_verdicts(folder.path)[0]["factors"] == {"sd": 0.1, "sizes": "one"}
    assert mcsel.open_choices(folder.path).chosen_d.sel(sizes="one").min() == 3
    rerun(folder, replicates=7)
    xr.testing.assert_allclose(mcsel.open_trace(folder.path).theta.sel(replicate=trace.replicate), trace.theta)

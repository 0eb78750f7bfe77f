"""Growth, damage and changes of mind."""

import os
import shutil

import numpy as np
import pytest
import xarray as xr
from conftest import (
    QUADRATIC,
    assert_identical,
    blocks_of,
    conclude,
    exit_code,
    run_here,
    simulate_here,
    write_study,
)

import mcsel
from mcsel.simulation.admission import admit
from mcsel.simulation.laboratory import Laboratory
from mcsel.simulation.planning import make_plan
from mcsel.storage.plan import METHOD
from mcsel.storage.stored_study import StoredStudy


@pytest.fixture
def folder(tmp_path):
    with blocks_of(16):
        return run_here(tmp_path)


def rerun(folder, **changes):
    return simulate_here(write_study(folder.path.parents[1] / "study.yaml", **changes), folder)


def test_a_top_up_computes_only_what_is_new_and_equals_a_single_run(folder, tmp_path, monkeypatch):
    computed, simulate = [], Laboratory.simulate_from
    monkeypatch.setattr(
        Laboratory, "simulate_from", lambda self, job: computed.append((job.n, job.replicates)) or simulate(self, job)
    )
    rerun(folder, replicates=35, n=[32, 64, 128])
    assert [(n, r) for n, replicates in sorted(computed, key=lambda job: job[0]) for r in replicates] == [
        (n, r) for n in (32, 64, 128) for r in range(0 if n == 64 else 24, 35)
    ]
    single = run_here(tmp_path, "single", replicates=35, n=[32, 64, 128])
    assert_identical(mcsel.open_trace(folder.path), mcsel.open_trace(single.path))
    xr.testing.assert_allclose(mcsel.open_summary(conclude(folder).path), mcsel.open_summary(single.path))


def test_criteria_on_stored_curves_retrain_nothing_and_others_change_no_old_bit(folder):
    before = mcsel.open_trace(folder.path).load()
    assert rerun(folder, criteria=["bic", {"kind": "c", "mu": 3}, "c"]) == []
    assert mcsel.open_summary(conclude(folder).path).criterion.values.tolist() == ["bic", "c(mu=3)", "c"]
    assert rerun(folder, criteria=["cv"])
    assert_identical(mcsel.open_trace(folder.path).drop_vars(["folds5_cv_error", "cv_error"]), before)
    assert rerun(folder) == rerun(folder, criteria=["cv"]) == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 2}, "seed: 1, now 2"),
        ({"training": QUADRATIC["training"] | {"rate": 0.1}}, "training.rate: 0.05, now 0.1"),
        ({"loss": "smooth_01"}, "loss: square, now smooth_01"),
        ({"replicates": 20}, "can only be raised"),
        ({"n": [32]}, "128 is gone"),
    ],
)
def test_other_changes_are_refused_and_nothing_is_lost(changes, message, folder):
    before = {path: path.read_bytes() for path in folder.path.rglob("*") if path.is_file()}
    with pytest.raises(mcsel.InputError, match=message):
        rerun(folder, **changes)
    assert before == {path: path.read_bytes() for path in folder.path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("change", "message"), [({"method": 99}, "numerical method"), ({"probe": [0.0] * 9}, "other samples")]
)
def test_another_method_or_random_stream_never_mixes(change, message, folder):
    StoredStudy.read(folder).amend_plan(
        lambda _: {"probe": change.get("probe", _.probe)}, method=change.get("method", METHOD)
    )
    with pytest.raises(mcsel.InputError, match=message):
        rerun(folder, replicates=30)


def test_a_changed_table_is_refused_but_a_moved_one_is_not(tmp_path, rng):
    def study(name):
        return {"problem": {"kind": "table", "path": name, "target": "y"}, "machine": {"kind": "linear", "d": [1, 2]}}

    np.savetxt(tmp_path / "rows.csv", rng.normal(size=(30, 2)), delimiter=",", header="x,y", comments="")
    folder = run_here(tmp_path, **study("rows.csv"))
    moved = (tmp_path / "rows.csv").rename(tmp_path / "moved.csv")
    assert rerun(folder, **study("moved.csv")) == []
    moved.write_text(moved.read_text() + "1,2\n")
    with pytest.raises(mcsel.InputError, match=r"problem\.path: the file's contents have changed"):
        rerun(folder, **study("moved.csv"))


def test_an_unfinished_top_up_never_passes_for_finished_and_can_be_withdrawn(folder, tmp_path):
    make_plan(admit(write_study(tmp_path / "study.yaml", replicates=5000), folder), folder)
    for read in (mcsel.open_trace, mcsel.open_summary, mcsel.read_verdicts):
        with pytest.raises(mcsel.InputError, match="Run the study to finish it"):
            read(folder.path)
    assert rerun(folder) == []


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        lambda chunk: chunk.unlink(),
        lambda chunk: chunk.write_bytes(chunk.read_bytes()[:50]),
        lambda chunk: shutil.copy(chunk.with_name("c.0.0.0.0.0"), chunk),
        lambda chunk: (chunk.parents[2] / "blocks/128/1.json").write_text("{"),
        flip_a_bit,
    ],
    ids=["missing", "half written", "another block's", "record", "one bit"],
)
def test_a_damaged_block_is_noticed_and_computed_again(damage, folder, capsys):
    before = mcsel.open_trace(folder.path).load()
    damage(folder.trace / "true_error/c.1.0.1.0.0")
    with pytest.raises(mcsel.InputError, match="n = 128, replicates 16 to 23"):
        mcsel.open_trace(folder.path).true_error.mean().compute()
    assert exit_code("status", folder.path) == 1
    assert "n = 128, replicates 16 to 23: its" in capsys.readouterr().out
    assert rerun(folder) == [(128, range(16, 24))]
    assert_identical(mcsel.open_trace(folder.path), before)


def test_a_missing_coordinate_or_summary_chunk_is_never_read_as_numbers(folder, tmp_path):
    (folder.trace / "n/c.0").unlink()
    (folder.summary / "regret/c/0/0/0").unlink()
    for read in (mcsel.open_trace, mcsel.open_summary):
        with pytest.raises(mcsel.InputError, match="Run the study again"):
            read(folder.path)
    assert simulate_here(tmp_path / "study.yaml", folder) == []
    assert mcsel.open_trace(folder.path).n.values.tolist() == [32, 128]


def test_theta_can_be_kept_for_the_first_replicates_only(folder, tmp_path):
    with blocks_of(8):
        limited = run_here(tmp_path, "limited", keep_theta=11)
    theta = mcsel.open_trace(folder.path).theta
    np.testing.assert_array_equal(mcsel.open_trace(limited.path).theta, theta.where(theta.replicate < 11))
    assert len(list(limited.trace.glob("theta/c.*"))) == 4


def test_replay_and_samples_give_a_replicates_data_back(folder):
    again, stored = mcsel.replay(folder.path, 128, 17), mcsel.open_trace(folder.path).sel(n=128, replicate=17)
    for name in stored.data_vars:
        np.testing.assert_array_equal(again[name], stored[name])
    cell = again.sel(delta=0.5, d=5)
    curves = mcsel.trace(mcsel.Polynomial(5), "square", cell.x, cell.y, cell.theta0, rate=0.05, epochs=cell.t)
    np.testing.assert_allclose(curves.complexity, cell.complexity, 1e-12)
    assert not exit_code("samples", folder.path)
    np.testing.assert_array_equal(xr.open_zarr(folder.samples, group="128").y[17], again.y)


def test_plan_estimates_costs_and_what_would_settle_a_verdict(tmp_path, capsys):
    run_here(tmp_path, n=[128, 256, 512])
    assert not exit_code("plan", tmp_path / "study.yaml", "--results", tmp_path / "results")
    output = capsys.readouterr().out
    assert all(
        word in output for word in ("time:", "disk:", "memory:", "o_size is inconclusive: try about 50 replicates")
    )


def test_status_compares_the_results_with_the_study_file_as_it_is_now(reported, capsys):
    def status(**changes):
        path = write_study(reported.path.parents[1] / "study.yaml", **changes)
        return exit_code("status", path, "--results", reported.path.parent), capsys.readouterr().out

    assert status()[0] == 0
    for changes, words in [
        ({"replicates": 90}, "n = 32: 24 of 90 replicates"),
        ({"n": [32, 64, 128]}, "n = 64: 0 of 24 replicates"),
        ({"criteria": ["bic"]}, "Its file has changed"),
        ({"seed": 5}, "seed: 1, now 5"),
    ]:
        code, output = status(**changes)
        assert code == 1 and ": out of date" in output and words in output


@pytest.mark.parametrize(
    "name", ["verdicts.json", "evidence.json", "report.html", "tables/league.md", "trace.zarr/zarr.json"]
)
def test_status_notices_an_emptied_file(name, reported, capsys):
    (reported.path / name).write_text("")
    assert exit_code("status", reported.path) == 1
    assert ": damaged" in capsys.readouterr().out


@pytest.mark.parametrize("content", ["", "[{", "{}", "[]"])
def test_damaged_verdicts_are_named(content, folder):
    folder.verdicts.write_text(content)
    with pytest.raises(mcsel.InputError, match=r"verdicts\.json is damaged"):
        mcsel.read_verdicts(folder.path)


def test_the_plan_reaches_the_disk_before_it_replaces_the_old_one(folder, monkeypatch):
    old, synced = folder.plan.read_bytes(), []
    monkeypatch.setattr("os.fsync", lambda file: synced.append((os.fstat(file).st_ino, folder.plan.read_bytes())))
    folder.write_plan(folder.read_plan().model_copy(update={"name": "other"}))
    assert synced == [(folder.plan.stat().st_ino, old)]


def test_a_fresh_run_replaces_a_different_study_and_keeps_other_files(folder, tmp_path):
    notes = [folder.trace / "notes.txt", folder.records / "32/notes.json", folder.summary / "notes.txt"]
    for file in notes:
        file.write_text("mine")
    changes = {"seed": 2, "replicates": 10, "n": [64], "keep_theta": 3}
    simulate_here(write_study(tmp_path / "study.yaml", **changes), folder, fresh=True)
    alone = run_here(tmp_path, "alone", **changes)
    assert_identical(mcsel.open_trace(folder.path), mcsel.open_trace(alone.path))
    assert len(list(folder.trace.glob("*/c.*"))) == len(list(alone.trace.glob("*/c.*")))
    assert [file.read_text() for file in notes] == ["mine"] * 3

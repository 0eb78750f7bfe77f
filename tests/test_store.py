"""Growth, damage and changes of mind."""

import shutil

import numpy as np
import pytest
import xarray as xr
from conftest import QUADRATIC, ROOT, assert_identical, blocks_of, conclude, run_here, simulate_here, write_study

import mcsel
from mcsel.cli import main
from mcsel.simulation.laboratory import Laboratory
from mcsel.simulation.planning import make_plan
from mcsel.simulation.tasks import pending_blocks


@pytest.fixture
def folder(tmp_path):
    with blocks_of(16):
        return run_here(tmp_path)


def rerun(folder, **changes):
    return simulate_here(write_study(folder.path.parents[1] / "study.yaml", **changes), folder)


def exit_code(*arguments):
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, arguments)))
    return ending.value.code


def test_a_top_up_computes_only_what_is_new_and_equals_a_single_run(folder, tmp_path, monkeypatch):
    computed, simulate = [], Laboratory.simulate
    monkeypatch.setattr(Laboratory, "simulate", lambda self, *job: computed.append(job) or simulate(self, *job))
    rerun(folder, replicates=35, n=[32, 64, 128])
    assert [(n, r) for n, own in sorted(computed, key=lambda job: job[0]) for r in own] == [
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
    assert_identical(mcsel.open_trace(folder.path).drop_vars("folds5_cv_error"), before)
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
    ("change", "message"), [({"method": 0}, "numerical method"), ({"probe": [0.0] * 9}, "other samples")]
)
def test_another_method_or_random_stream_never_mixes(change, message, folder):
    folder.write_plan(folder.read_plan().model_copy(update=change))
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
    make_plan(write_study(tmp_path / "study.yaml", replicates=5000), folder)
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


def test_a_missing_coordinate_or_summary_chunk_is_never_read_as_numbers(folder):
    (folder.trace / "n/c.0").unlink()
    (folder.summary / "regret/c/0/0/0").unlink()
    for read in (mcsel.open_trace, mcsel.open_summary):
        with pytest.raises(mcsel.InputError, match="Run the study again"):
            read(folder.path)
    assert pending_blocks(folder) == []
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
    own = again.sel(delta=0.5, d=5)
    curves = mcsel.trace(mcsel.Polynomial(5), "square", own.x, own.y, own.theta0, rate=0.05, epochs=own.t)
    np.testing.assert_allclose(curves.complexity, own.complexity, 1e-12)
    assert not exit_code("samples", folder.path)
    np.testing.assert_array_equal(xr.open_zarr(folder.samples, group="128").y[17], again.y)


def test_plan_estimates_costs_and_what_would_settle_a_verdict(tmp_path, capsys):
    run_here(tmp_path, n=[32, 128, 512])
    assert not exit_code("plan", tmp_path / "study.yaml", "--results", tmp_path / "results")
    output = capsys.readouterr().out
    assert all(word in output for word in ("time:", "disk:", "memory:", "o_size is inconclusive: about 50 replicates"))


def test_a_store_of_format_1_opens_whole(tmp_path):
    shutil.unpack_archive(ROOT / "tests/data/format_1.zip", tmp_path)
    trace, summary = mcsel.open_trace(tmp_path / "study").load(), mcsel.open_summary(tmp_path / "study")
    assert dict(trace.theta.sizes) == {"n": 2, "delta": 1, "replicate": 6, "d": 2, "t": 4, "parameter": 3}
    assert trace.n.values.tolist() == [16, 32]
    distance = ((trace.theta.fillna(0) - [0.5, 0.8, 0.6]) ** 2).sum("parameter")
    np.testing.assert_allclose(trace.true_error, 0.25 + distance, 1e-12)
    np.testing.assert_allclose(summary.generalization_error, trace.true_error.mean("replicate"))
    assert mcsel.read_verdicts(tmp_path / "study")[0]["verdict"] == "inconclusive"
    np.testing.assert_allclose(
        mcsel.replay(tmp_path / "study", 16, 5).control, trace.control.sel(n=16, replicate=5), 1e-9
    )

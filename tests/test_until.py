"""`until` adds replicates until there is no more to learn, and ends as a fixed study of that size would."""

import os
import signal

import numpy as np
import pytest
import xarray as xr
from conftest import assert_identical, mcsel_command, run_here, simulate_here, study_with, write_study
from processes import running, wait_for

import mcsel
from mcsel.analysis.conclusions import write_verdicts
from mcsel.analysis.span import Span
from mcsel.runner.until import run_until
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import StoredStudy, in_process

SMALL = {"replicates": 25, "n": [128, 512, 2048], "training": {"rate": 0.05, "epochs": 300, "checkpoints": 6}}


def run_until_here(place, until, **changes):
    folder = Folder(place / "results/study")
    simulate_here(write_study(place / "study.yaml", **SMALL | changes, until=until), folder)
    stored = StoredStudy.read(folder)
    run_until(stored, stored.conditions[0].study.until, in_process)
    write_verdicts(folder)
    return folder


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    return run_until_here(tmp_path_factory.mktemp("settled"), {"settled": True})


def test_it_settles_every_verdict_and_says_so(settled):
    plan, found = settled.read_plan(), {each["claim"]: each["verdict"] for each in mcsel.read_verdicts(settled.path)}
    assert "inconclusive" not in found.values()
    assert (found["theorem_1"], found["o_size"], found["aic_limit"]) == ("holds", "fails", "holds")
    assert plan.replicates in 25 * 2 ** np.arange(2, 10)
    assert plan.stopped.startswith(f"Stopped at {plan.replicates:,} replicates: every verdict")


def test_it_gives_the_numbers_of_a_fixed_study_with_wider_limits(settled, tmp_path):
    fixed = run_here(tmp_path, **SMALL | {"replicates": settled.read_plan().replicates})
    assert_identical(mcsel.open_trace(settled.path), mcsel.open_trace(fixed.path))
    xr.testing.assert_allclose(mcsel.open_summary(settled.path), mcsel.open_summary(fixed.path), rtol=1e-7, atol=1e-14)
    looked_often, looked_once = (mcsel.open_evidence(each.path, "o_size") for each in (settled, fixed))
    widths = [band.upper - band.estimate for band in (looked_often, looked_once)]
    np.testing.assert_allclose(widths[0] / widths[1], 2.84 / 1.96, rtol=0.02)  # Eleven looks share the 5%.


def test_it_stops_at_the_first_count_with_the_precision_and_tallies_each_replicate_once(tmp_path, monkeypatch):
    tallied = []
    monkeypatch.setattr("mcsel.analysis.aggregation.Span", lambda *job: tallied.extend(job[2]) or Span(*job))
    folder = run_until_here(tmp_path, {"precision": 0.05}, n=[256])
    summary, count = mcsel.open_summary(folder.path), folder.read_plan().replicates
    assert 0.05 / 2**0.5 / 1.1 < (summary.excess_error_se / summary.excess_error).max() <= 0.05
    assert tallied == list(range(count)) and "within 5%" in folder.read_plan().stopped


def test_it_stops_at_the_most_and_names_what_is_open(tmp_path):
    plan = run_until_here(tmp_path, {"most": 60}).read_plan()
    assert plan.replicates == 60 and "the most allowed" in plan.stopped and "o_overfits" in plan.stopped


def test_it_does_not_chase_a_verdict_that_needs_larger_n(tmp_path):
    assert run_until_here(tmp_path, {"settled": True}, n=[8, 12, 16], replicates=200).read_plan().replicates == 200


@pytest.mark.parametrize(("until", "cause"), [({"settled": False}, "no goal"), ({"most": 10}, "fewer than")])
def test_a_goal_that_cannot_be_met_is_refused(until, cause):
    with pytest.raises(mcsel.InputError, match=cause):
        study_with(until=until)


def test_a_killed_run_on_two_workers_ends_at_the_same_count(settled, tmp_path):
    write_study(tmp_path / "study.yaml", **SMALL, until={"settled": True})
    folder = Folder(tmp_path / "results/study")
    with running(tmp_path, "study.yaml") as run:
        wait_for(lambda: folder.plan.exists() and folder.read_plan().replicates >= 100)
        os.killpg(run.pid, signal.SIGKILL)
    with folder.writing():
        assert not folder.report.exists()
    done = mcsel_command("run", "study.yaml", "--cores", 2, cwd=tmp_path)
    assert settled.read_plan().stopped in " ".join(done.stdout.split())
    assert_identical(mcsel.open_trace(folder.path), mcsel.open_trace(settled.path))
    written = folder.report.stat().st_mtime_ns
    mcsel_command("run", "study.yaml", cwd=tmp_path)
    assert folder.report.stat().st_mtime_ns == written
    assert "finished" in mcsel_command("status", "study.yaml", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    "changes",
    [
        {"training": {"rate": 0.05, "epochs": 5, "checkpoints": 3, "start": {"kind": "local", "delta": [0.1, 0.25]}}},
        {"problem": {"kind": "polynomial", "coefficients": [1, 2, 3], "noise": {"kind": "uniform", "sd": 0}}},
    ],
    ids=["no regret", "no noise"],
)
def test_it_does_not_chase_an_effect_that_is_exactly_zero(changes, tmp_path):
    folder = run_until_here(tmp_path, {"most": 6400}, machine={"kind": "polynomial", "d": 3}, **changes)
    assert "is settled" in folder.read_plan().stopped

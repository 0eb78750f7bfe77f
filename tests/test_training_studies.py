"""Studies with today's training: decay as a candidate, no curvature, many classes, and the claims about them."""

import os
import subprocess
import sys
import tracemalloc
from importlib.util import find_spec

import numpy as np
import pytest
import xarray as xr
from conftest import QUADRATIC, ROOT, assert_identical, blocks_of, needs, report_here, run_here, study_with
from test_verdicts import tampered, verdicts

import mcsel
from mcsel.simulation.laboratory import Laboratory

with_jax = needs(find_spec("jax"), "the jax extra")
FROM_ZERO = {"rate": 0.1, "epochs": 30, "checkpoints": 4, "start": "zero"}
AT_RANDOM = FROM_ZERO | {"start": "random"}
NETWORK = {"kind": "network", "hidden": [2, 3], "output": "linear"}
A_MEAN = {
    "problem": QUADRATIC["problem"] | {"coefficients": [2]},
    "machine": {"kind": "polynomial", "d": [1]},
    "n": [50, 100, 200],
    "replicates": 10_000,
    "criteria": ["o_path"],
}


def test_from_a_far_start_the_papers_complexity_fails_and_the_path_complexity_holds(tmp_path):
    folder = run_here(tmp_path, **A_MEAN, training=FROM_ZERO)
    summary = mcsel.open_summary(folder.path).squeeze().isel(t=slice(1, -1))
    left = 0.8**summary.t
    gap = 2 * 0.25 * (1 - left) / summary.n
    assert (np.abs(summary.optimism - gap) <= 4 * summary.optimism_se + 1e-12).all()
    assert (np.abs(summary.path_complexity - gap) < 4 * summary.path_complexity_se).all()
    assert verdicts(folder, "complexity_unbiased") == ["fails"] and verdicts(folder, "path_unbiased") == ["holds"]
    halved = tampered(folder, tmp_path, path_complexity=lambda curves, _: curves["path_complexity"] / 2)
    assert verdicts(halved, "path_unbiased") == ["fails"]


def test_from_a_local_start_the_papers_complexity_holds(quadratic):
    assert verdicts(quadratic, "complexity_unbiased", 0.5) == ["holds"]


@pytest.mark.parametrize(("factor", "expected"), [(1.69, "holds"), (0.5, "fails")])
def test_stopping_is_set_against_the_best_decay(factor, expected, tmp_path):
    problem = {
        "kind": "linear",
        "x": "gaussian",
        "coefficients": [0, *[0.3] * 8],
        "noise": {"kind": "gaussian", "sd": 1},
    }
    training = {"rate": 0.02, "epochs": 300, "checkpoints": 14, "start": "zero", "decay": [0, 0.5, 1, 2]}
    study = {"problem": problem, "machine": {"kind": "linear", "d": [8], "intercept": False}, "training": training}
    folder = run_here(tmp_path, **study, n=[20], replicates=200, criteria=["o"], claims={"factor": factor})
    assert verdicts(folder, "stopping_rivals_decay") == [expected] and verdicts(folder, "o_size") == ["not_applicable"]
    excess = mcsel.open_trace(folder.path).true_error.mean("replicate").squeeze() - 1
    ratio = excess.sel(decay=0).min() / excess.sel(t=np.inf).min()
    assert mcsel.open_evidence(folder.path, "stopping_rivals_decay").estimate.item() == pytest.approx(float(ratio))


def test_stopping_is_not_judged_without_each_sizes_least_error(tmp_path):
    """A ratio of whole errors would be near 1, whatever stopping costs."""
    folder = run_here(tmp_path, training=FROM_ZERO | {"decay": [0, 1]}, curvature=False, criteria=["cv"], replicates=60)
    assert verdicts(folder, "stopping_rivals_decay") == ["not_applicable"]


def test_o_path_is_not_lured_by_adams_chaos_after_it_has_converged(tmp_path):
    training = {"optimiser": "adam", "rate": 0.01, "epochs": 10_000, "checkpoints": 6, "start": "zero"}
    folder = run_here(tmp_path, training=training, n=[256], replicates=20, criteria=["o_path"])
    trace, choices = mcsel.open_trace(folder.path), mcsel.open_choices(folder.path)
    assert (trace.empirical_error + trace.path_complexity).min() < 0
    assert (trace.path_complexity.sel(d=choices.chosen_d, t=choices.chosen_t) > -0.02).all()


def test_a_report_shows_adam_beside_descent(tmp_path):
    vary = {"method": {"training.optimiser": ["adam", "descent"]}}
    folder = run_here(tmp_path, training=FROM_ZERO, criteria=["o_path"], vary=vary, replicates=8)
    report_here(folder)
    drawn = (folder.figures / "stopping_frequency.svg").read_text("utf-8")
    assert "descent" in drawn and "adam" not in drawn


def test_criteria_search_the_decays_and_each_decay_is_its_own_study(tmp_path):
    criteria = ["o", {"kind": "o_path", "search": "epochs"}, {"kind": "cv", "search": "decays"}, "bic"]
    study = {"machine": NETWORK, "criteria": criteria, "n": [32], "replicates": 10}
    folder = run_here(tmp_path, **study, training=AT_RANDOM | {"decay": [0.1, 0, 0.01], "batch": 8})
    alone = run_here(tmp_path, "alone", **study, training=AT_RANDOM | {"decay": 0.01, "batch": 8})
    trace, choices = mcsel.open_trace(folder.path).load(), mcsel.open_choices(folder.path)
    assert_identical(trace.sel(decay=0.01, drop=True), mcsel.open_trace(alone.path))
    np.testing.assert_array_equal(mcsel.replay(folder.path, 32, 3).theta, trace.theta.sel(n=32, replicate=3))
    scores = {
        "o": trace.empirical_error + trace.complexity,
        "o_path": (trace.empirical_error + trace.path_complexity).where(trace.decay == 0),
        "cv": trace.cv_error.where(np.isinf(trace.t)),
    }
    for label, score in scores.items():
        best = score.where(trace.status < mcsel.Status.NO_LIMIT).argmin(["decay", "d", "t"])
        np.testing.assert_array_equal(trace.true_error.isel(best), choices.true_error.sel(criterion=label))
        np.testing.assert_array_equal(trace.decay.isel(decay=best["decay"]), choices.chosen_decay.sel(criterion=label))
    summary = mcsel.open_summary(folder.path)
    np.testing.assert_allclose(summary.choice_frequency.sum(["d", "t"]), summary.decay_frequency)
    assert summary.decay_opt.item() == trace.true_error.mean("replicate").min(["d", "t"]).idxmin("decay").item()
    report_here(folder)
    assert (folder.figures / "errors_against_decay.svg").exists()


def test_conditions_with_one_decay_join_those_that_list_several(tmp_path):
    study = {"training": FROM_ZERO, "criteria": ["o", "o_limit"]}
    folder = run_here(
        tmp_path, **study, vary={"penalty": {"training.decay": [0, [0.1, 1]], "labels": ["none", "ridge"]}}
    )
    own = mcsel.open_summary(run_here(tmp_path, "alone", **study).path)
    whole = mcsel.open_summary(folder.path).sel(penalty="none", decay=0, drop=True)
    xr.testing.assert_equal(whole[list(own.data_vars)], own)
    report_here(folder)
    with pytest.raises(mcsel.InputError, match="cannot be added or removed"):
        run_here(tmp_path, "alone", **study | {"training": FROM_ZERO | {"decay": [0, 1]}})


@pytest.mark.parametrize("method", [{"optimiser": "adam", "batch": 8}, {"optimiser": "momentum", "decay": 0.2}])
def test_the_controls_have_mean_zero_and_cut_the_noise(method):
    laboratory = Laboratory(study_with(training=AT_RANDOM | method | {"rate": 0.02}, criteria="o_path", n=[64]))
    curves = laboratory.simulate(64, range(1000))
    gap = curves["true_error"] - curves["empirical_error"]
    for name in ("path_control", "control", "true_control"):
        assert (np.abs(curves[name].mean(0)) <= 4.5 * curves[name].std(0) / 1000**0.5).all(), name
    assert ((gap + curves["path_control"]).std(0) < 0.7 * gap.std(0))[..., :3].all()


def test_replicates_keep_their_bits_in_any_blocks(tmp_path):
    study = {
        "machine": NETWORK,
        "training": AT_RANDOM | {"optimiser": "adam", "batch": 10},
        "criteria": ["o_path", "cv"],
    }
    with blocks_of(5):
        small = run_here(tmp_path, "small", **study, curvature=False)
    assert_identical(mcsel.open_trace(small.path), mcsel.open_trace(run_here(tmp_path, **study, curvature=False).path))
    trace, summary = mcsel.open_trace(small.path), mcsel.open_summary(small.path)
    assert np.isfinite(trace.t).all() and "complexity" not in trace and summary.least_error == pytest.approx(0.25)
    report_here(small)


def test_without_curvature_memory_grows_in_step_with_d():
    peaks = []
    for hidden in (3334, 33_334):
        machine = {"kind": "network", "hidden": [hidden], "activation": "relu"}
        study = study_with(
            machine=machine, curvature=False, training=AT_RANDOM | {"rate": 1e-5, "epochs": 2}, criteria="o_path"
        )
        Laboratory(study).simulate(16, range(1))
        tracemalloc.start()
        assert np.isfinite(Laboratory(study).simulate(16, range(1))["path_complexity"]).all()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert study.d[0] > 100_000 and peaks[1] < 12 * peaks[0] < 2**29


@with_jax
def test_a_teacher_of_several_classes_is_learnt_with_exact_errors(tmp_path):
    problem = {
        "kind": "network",
        "inputs": 2,
        "hidden": 2,
        "points": 64,
        "noise": {"kind": "categorical", "classes": 3},
    }
    study = {"problem": problem, "machine": NETWORK | {"hidden": [2]}, "loss": "kl", "criteria": ["o_path"], "n": [48]}
    folder = run_here(tmp_path, **study, replicates=3, training=AT_RANDOM | {"decay": 0.01})
    trace, teacher = mcsel.open_trace(folder.path).load().squeeze(), study_with(**study).problem
    x, y = teacher.draw(np.random.default_rng(0), 40_000)
    chances = mcsel.Network(2, 2, classes=3)(trace.theta[1, -1], x)
    losses, wrong = -np.log(chances[np.arange(len(y)), y.astype(int)]), chances.argmax(1) != y
    assert abs(trace.true_error[1, -1] - losses.mean()) < 4 * losses.std() / 200
    assert abs(trace.true_zero_one[1, -1] - wrong.mean()) < 0.01
    assert trace.engine == "jax" and mcsel.open_summary(folder.path).optimal_error == pytest.approx(
        folder.read_plan().conditions[0].floor
    )


@with_jax
def test_a_tables_classes_are_all_told_apart(tmp_path):
    problem = {"kind": "table", "dataset": "iris", "all_classes": True}
    study = {"problem": problem, "machine": {"kind": "linear", "d": [5]}, "loss": "kl", "curvature": False, "n": [100]}
    folder = run_here(tmp_path, **study, training=FROM_ZERO | {"optimiser": "adam", "epochs": 100}, criteria="o_path")
    summary = mcsel.open_summary(folder.path).squeeze()
    assert summary.d == 15 and summary.generalization_error[0] == pytest.approx(np.log(3))
    assert summary.chosen_zero_one_error < 0.08


def test_a_wider_network_can_compute_what_a_narrower_one_does(rng):
    narrow, wide = (mcsel.Network(3, hidden, "tanh", 3, "relu", 4) for hidden in (2, 5))
    theta, x = rng.normal(size=narrow.d), rng.normal(size=(9, 3))
    np.testing.assert_allclose(wide(wide.widened(theta, rng.normal(size=wide.d)), x), narrow(theta, x))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"training": FROM_ZERO | {"batch": 33}}, "training: batch: 33 is more than the n = 32"),
        ({"training": FROM_ZERO | {"decay": [0, -1]}}, r"training.decay\[1\]: should be greater"),
        ({"training": FROM_ZERO | {"optimiser": "adam"}}, "o does not apply: .*not defined for the optimiser adam"),
        ({"training": FROM_ZERO | {"batch": 4}, "criteria": "o_loo"}, "only for descent on the whole sample"),
        ({"training": FROM_ZERO, "curvature": False, "criteria": "aic"}, "needs the limit of training"),
        ({"training": FROM_ZERO, "curvature": False}, "o does not apply: .*curvature: false"),
        ({"curvature": False}, "a local start needs θ"),
        ({"machine": NETWORK | {"hidden": 1000}}, "or 200,000 with `curvature: false`"),
        ({"problem": {"kind": "table", "dataset": "iris", "all_classes": True}}, "go with `loss: kl`"),
        ({"problem": {"kind": "sine", "noise": {"kind": "categorical", "classes": 3}}}, "only the `network` problem"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(changes, message, tmp_path):
    with pytest.raises(mcsel.InputError, match=message):
        run_here(tmp_path, **changes)


def test_a_missing_extra_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(mcsel.InputError, match="install mcsel's `jax` extra"):
        run_here(tmp_path, machine=NETWORK | {"layers": 2})
    assert not (tmp_path / "results").exists()


ON_TWO_DEVICES = """
import pathlib, sys, time
from conftest import *
from mcsel.cluster.settings import Local
from mcsel.cluster.workers import workers

def device(*_):
    import jax
    time.sleep(0.3)
    return os.getpid(), jax.numpy.ones(1).device.id

if __name__ == "__main__":
    place = pathlib.Path(sys.argv[1])
    machine = {"kind": "network", "hidden": [1], "layers": 2}
    training = {"rate": 0.1, "epochs": 1, "start": "random"}
    path = write_study(place / "study.yaml", machine=machine, training=training, curvature=False, criteria="cv")
    stored = make_plan(admit(path, folder := Folder(place / "study")), folder)
    with workers(Local(), 3, folder) as pool:
        print(*sorted(number for _, number in set(dict(pool.map(device, stored, range(6))).values())))
"""


@with_jax
def test_each_device_gets_one_worker(tmp_path):
    (tmp_path / "devices.py").write_text(ON_TWO_DEVICES)
    simulated = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(
        [sys.executable, tmp_path / "devices.py", tmp_path], env=os.environ | simulated, capture_output=True, text=True
    )
    assert done.stdout.split() == ["0", "1"], done.stderr

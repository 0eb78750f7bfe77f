"""Verdicts match what is known, and each of them can fail."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from conftest import INTERVALS, NETWORK, QUADRATIC, conclude, run_here

import mcsel
from mcsel.analysis.claims.optimality import judge_rate
from mcsel.analysis.tally import Tally
from mcsel.analysis.verdicts import findings, gather_evidence
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import StoredStudy


def verdicts(folder, claim, delta=None):
    return [
        own["verdict"]
        for own in mcsel.read_verdicts(folder.path)
        if own["claim"] == claim and delta in (None, own["delta"])
    ]


def tampered(folder, place, **changes):
    """A copy of a study with stored variables replaced by functions of (curves, n), and judged again."""
    copy = Folder(shutil.copytree(folder.path, place / "copy"))
    store = StoredStudy.read(copy).trace
    for block in store.plan.blocks():
        curves = store.read(*block, store.plan.variables)
        store.write(block, curves | {name: change(curves, block.n) for name, change in changes.items()})
    return conclude(copy)


@pytest.mark.parametrize(
    ("claim", "delta", "expected"),
    [
        ("theorem_1", None, ["holds", "holds"]),
        ("o_stopping", None, ["holds", "fails"]),
        ("o_joint", None, ["holds", "fails"]),
        ("o_size", None, ["fails"]),
        ("c_consistency", None, ["holds", "fails"]),  # The second has μ = 0.
        ("o_overfits", None, ["holds"]),
        ("finite_stopping", 0.5, ["holds"]),
        ("aic_limit", None, ["holds"]),
        ("c_suboptimal", None, ["fails"]),
        ("lemma_1", None, ["holds"]),
        ("vc_bound", None, ["not_applicable"]),
    ],
)
def test_known_truths_on_a_well_specified_polynomial(claim, delta, expected, quadratic):
    assert verdicts(quadratic, claim, delta) == expected


def test_verdicts_have_their_fields_and_exponents(quadratic):
    listed = json.loads(quadratic.verdicts.read_text("utf-8"))
    assert {tuple(own) for own in listed} == {
        ("claim", "delta", "verdict", "reason", "claimed_exponent", "exponent", "interval")
    }
    size = next(own for own in listed if own["claim"] == "o_size")
    assert size["claimed_exponent"] == -1.5
    assert -1.15 < size["interval"][0] < size["exponent"] < size["interval"][1] < -0.85
    assert "says nothing about C" in listed[0]["reason"]


@pytest.mark.parametrize("share", [0, 0.5], ids=["dropped", "halved"])
def test_theorem_1_and_the_aic_limit_fail_with_a_wrong_c(share, quadratic, tmp_path):
    wrong = tampered(quadratic, tmp_path, complexity=lambda curves, n: share * curves["complexity"])
    assert verdicts(wrong, "theorem_1") == ["holds", "fails"]
    assert verdicts(wrong, "aic_limit") == ["fails"]


def test_claims_fail_on_curves_that_contradict_them(quadratic, tmp_path, rng):
    wrong = tampered(
        quadratic,
        tmp_path,
        complexity=lambda curves, n: curves["complexity"] * np.log(n),
        true_error=lambda curves, n: curves["true_error"] + np.r_[np.ones(curves["true_error"].shape[-1] - 1), 0],
        distance=lambda curves, n: 1.0 * (rng.random(curves["distance"].shape) < 128 / n),
    )
    assert verdicts(wrong, "o_overfits") == ["fails"]
    assert verdicts(wrong, "finite_stopping") == ["fails", "fails"]
    assert verdicts(wrong, "lemma_1") == ["fails"]


@pytest.mark.parametrize(
    ("effect", "noise", "expected"),
    [
        (-1.5, -1.5, "holds"),
        (None, -1.6, "holds"),
        (-1, -1.5, "fails"),
        (None, -0.5, "inconclusive"),
        (-2, -0.5, "inconclusive"),
    ],
)
def test_being_consistent_with_zero_is_not_holding(effect, noise, expected, quadratic, rng):
    evidence = gather_evidence(StoredStudy.read(quadratic))
    values = [(n**effect if effect else 0) + n**noise * rng.normal(size=(2000, 50)) for n in (256.0, 1024.0, 4096.0)]
    assert judge_rate(evidence, "x", [Tally.of(own, 64) for own in values], -1.5, absolute=True).verdict == expected


@pytest.mark.parametrize(
    "changes", [{"n": [64], "replicates": 200}, {"n": [32, 128, 512], "replicates": 1}, {"n": [2, 3]}]
)
def test_a_study_too_small_to_judge_says_so(changes, tmp_path):
    folder = run_here(tmp_path, **changes)
    for claim in ("theorem_1", "o_stopping", "o_size", "o_joint", "c_consistency"):
        assert set(verdicts(folder, claim)) == {"inconclusive"}


def test_a_coarse_quadrature_is_not_trusted(tmp_path):
    folder = run_here(
        tmp_path,
        replicates=60,
        n=[64, 256, 1024],
        problem={"kind": "sine", "nodes": 6, "noise": QUADRATIC["problem"]["noise"]},
    )
    assert "quadrature is too coarse" in mcsel.read_verdicts(folder.path)[1]["reason"]


def test_singular_sizes_are_kept_out_and_named(tmp_path):
    listed = {own["claim"]: own for own in mcsel.read_verdicts(run_here(tmp_path, **NETWORK, replicates=4).path)}
    assert "A3 is broken, as the Hessian at θ* is singular (d = 13)" in listed["theorem_1"]["reason"]
    assert listed["theorem_1"]["verdict"] == "inconclusive"
    assert listed["o_size"]["verdict"] == listed["c_consistency"]["verdict"] == "not_applicable"


def test_theorem_2s_setting(tmp_path):
    folder = run_here(
        tmp_path,
        replicates=60,
        n=[16, 32, 64],
        problem={"kind": "kink", "noise": {"kind": "uniform", "sd": 0.5}},
        machine={"kind": "polynomial", "d": [1, 2, 3, 4, 6, 15, 31, 63], "grow": {"power": 1}},
        training={"rate": 0.002, "epochs": 5000, "checkpoints": 3, "start": "random"},
        criteria=["o_limit", "o_restricted", "c"],
    )
    claims = ("o_inconsistent", "o_restricted_consistency", "c_consistency")
    assert [verdicts(folder, claim) for claim in claims] == [["holds"]] * 3
    # With the two criteria's results exchanged, both claims are false.
    evidence = gather_evidence(StoredStudy.read(folder))
    exchanged = replace(evidence, batches=evidence.batches.assign_coords(criterion=["o_restricted", "o_limit", "c"]))
    assert [own.verdict for claim, own in findings(exchanged) if claim.name in claims[:2]] == ["fails", "fails"]


def test_growing_sizes_holds_only_for_a_distant_start(tmp_path):
    machine = {"kind": "polynomial", "d": [3, 4, 6, 10], "grow": {"power": "1/3"}}
    folder = run_here(tmp_path, replicates=400, n=[216, 1000, 4096], machine=machine)
    assert verdicts(folder, "growing_sizes") == ["holds", "fails"]


def test_the_bounds_hold_but_would_fail_on_larger_gaps(tmp_path):
    folder = run_here(tmp_path, **INTERVALS, replicates=300, n=[50, 200])
    assert verdicts(folder, "vc_bound") == verdicts(folder, "finite_class_bound") == ["holds"]
    wrong = tampered(folder, tmp_path, worst_gap=lambda curves, n: 4 * curves["worst_gap"])
    assert verdicts(wrong, "vc_bound") == verdicts(wrong, "finite_class_bound") == ["fails"]


def test_a_regret_that_no_replicate_shows_is_not_thereby_small(tmp_path):
    machine, training = {"kind": "polynomial", "d": [3, 20]}, {"rate": 0.05, "epochs": 0}
    folder = run_here(tmp_path, replicates=50, n=[256, 1024, 4096], machine=machine, training=training)
    assert verdicts(folder, "o_size") == ["inconclusive"]


def test_claims_do_not_apply_to_sizes_that_are_never_trained(tmp_path):
    machine = {"kind": "polynomial", "d": [1, 2], "grow": {"power": "1/3"}}
    assert verdicts(run_here(tmp_path, n=[27, 64, 125], machine=machine), "c_consistency") == ["not_applicable"]
    folder = run_here(tmp_path, "late", n=[27, 54, 108], machine=machine | {"d": [1, 2, 3, 5]})
    assert verdicts(folder, "o_overfits") == ["not_applicable"]

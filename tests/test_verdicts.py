"""Verdicts match what is known, and each of them can fail."""

import html
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from conftest import INTERVALS, NETWORK, QUADRATIC, conclude, evidence_of, report_here, run_here
from hypothesis import given, settings
from hypothesis import strategies as st

import mcsel
from mcsel.analysis.claims.judging import Window
from mcsel.analysis.claims.rate import Rate
from mcsel.analysis.tally import Tally
from mcsel.analysis.verdicts import findings
from mcsel.report.index import write_index
from mcsel.report.text import print_study
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import StoredStudy


def verdicts(folder, claim, delta=None):
    return [
        entry["verdict"]
        for entry in mcsel.read_verdicts(folder.path)
        if entry["claim"] == claim and delta in (None, entry["delta"])
    ]


def tampered(folder, place, **changes):
    """A copy of a study with stored variables replaced by functions of (curves, n), and judged again."""
    copy = Folder(shutil.copytree(folder.path, place / "copy"))
    store = StoredStudy.read(copy).conditions[0].trace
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
        ("c_suboptimal", None, ["fails", "holds"]),
        ("lemma_1", None, ["holds"]),
        ("vc_bound", None, ["not_applicable"]),
    ],
)
def test_known_truths_on_a_well_specified_polynomial(claim, delta, expected, quadratic):
    assert verdicts(quadratic, claim, delta) == expected


def test_verdicts_have_their_fields_and_exponents(quadratic):
    listed = json.loads(quadratic.verdicts.read_text("utf-8"))
    assert {tuple(entry) for entry in listed} == {
        ("claim", "delta", "verdict", "observed", "reason", "claimed_exponent", "exponent", "interval", "factors")
    }
    size = next(entry for entry in listed if entry["claim"] == "o_size")
    assert size["claimed_exponent"] == -1.5
    assert -1.15 < size["interval"][0] < size["exponent"] < size["interval"][1] < -0.85
    assert "even leaving that out would pass" in listed[0]["reason"]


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
    evidence = evidence_of(quadratic)
    values = [(n**effect if effect else 0) + n**noise * rng.normal(size=(2000, 50)) for n in (256.0, 1024.0, 4096.0)]
    rate = Rate(evidence, "x", [Tally.of(at_n, 64) for at_n in values], -1.5, absolute=True)
    assert rate.measure(Window(evidence.study.n)).verdict == expected


@pytest.mark.parametrize(
    ("measured", "in_the_limit", "expected"),
    [(-2, -2, "holds"), (-2, -1, "inconclusive"), (-1, -1, "fails"), (-1, -2, "inconclusive"), (-1.4, -1.4, "fails")],
)
def test_the_population_can_withhold_a_verdict_but_never_gives_one(measured, in_the_limit, expected, quadratic, rng):
    evidence = evidence_of(quadratic)
    tallies = [Tally.of(float(n) ** measured * rng.exponential(size=(2000, 1)), 64) for n in evidence.study.n]
    finding = Rate(evidence, "x", tallies, -1.5, in_the_limit=in_the_limit).measure(Window(evidence.study.n))
    assert finding.verdict == expected
    assert finding.exponent.estimate == pytest.approx(measured, abs=0.05)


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
    listed = {entry["claim"]: entry for entry in mcsel.read_verdicts(run_here(tmp_path, **NETWORK, replicates=4).path)}
    assert (
        "d = 13 (width 3), assumption A3 is broken, as the Hessian at θ* is singular" in listed["theorem_1"]["reason"]
    )
    assert listed["theorem_1"]["verdict"] == "inconclusive"
    assert listed["o_size"]["verdict"] == listed["c_consistency"]["verdict"] == "not_applicable"
    assert (listed["o_size"]["observed"], listed["vc_bound"]["observed"]) == ("inconclusive", None)


def test_a_network_outside_the_assumptions_is_measured_and_shown(tmp_path, capsys):
    folder = run_here(tmp_path, **NETWORK, replicates=150, n=[256, 1024, 4096])
    observed = {each["claim"]: each["observed"] for each in mcsel.read_verdicts(folder.path)}
    assert [observed[claim] for claim in ("o_size", "c_consistency", "o_overfits")] == ["fails", "holds", "holds"]
    assert verdicts(folder, "o_size") == ["not_applicable"]
    report_here(folder)
    write_index(folder.path.parent)
    pages = (folder.report, folder.figures / "o_size.svg", folder.path.parent / "index.html")
    for page in pages:
        assert "outside the theorem's assumptions; measured: fails" in html.unescape(page.read_text("utf-8"))
    print_study(folder)
    assert "outside assumptions: fails" in capsys.readouterr().out


def test_an_overshoot_at_one_size_leaves_the_others_to_settle_a_claim(quadratic, tmp_path):
    def one_overshoot(curves, n):
        curves["status"][0, :, -1, 3] = mcsel.Status.UNSTABLE
        return curves["status"]

    folder = tampered(quadratic, tmp_path, status=one_overshoot)
    for claim in ("theorem_1", "o_stopping", "o_joint", "finite_stopping"):
        assert verdicts(folder, claim) == verdicts(quadratic, claim)
    assert "leaves out d = 5, where training overshot" in mcsel.read_verdicts(folder.path)[0]["reason"]


WEAK = QUADRATIC["problem"] | {"coefficients": [0.5, 0.8, 0.6, 0, 0.06]}


@pytest.mark.parametrize(
    ("changes", "claim", "truth"),
    [
        ({"n": [8, 16, 32]}, "o_size", "fails"),
        ({"n": [16, 64, 256], "machine": {"kind": "polynomial", "d": [2, 3, 4, 8]}}, "o_size", "fails"),
        ({"n": [256, 512, 1024], "problem": WEAK}, "c_consistency", "holds"),
        ({"n": [256, 512, 1024], "problem": WEAK}, "o_size", "holds"),
        ({"n": [256, 512, 1024], "criteria": [{"kind": "c", "mu": 100}]}, "c_consistency", "holds"),
    ],
)
def test_before_the_asymptotic_range_it_names_an_n_that_settles_the_claim(changes, claim, truth, tmp_path):
    study = {"replicates": 2000, "training": {"rate": 0.05, "epochs": 0}} | changes
    (early,) = (each for each in mcsel.read_verdicts(run_here(tmp_path, **study).path) if each["claim"] == claim)
    needed = int(early["n_needed"])
    assert early["verdict"] == "inconclusive" and f"{needed:,}" in early["reason"]
    later = run_here(tmp_path, "later", **study | {"n": [needed // 4, needed // 2, needed]})
    assert verdicts(later, claim) == [truth]


def test_a_small_penalty_is_not_called_inconsistent(tmp_path):
    folder = run_here(tmp_path, replicates=400, n=[256, 1024, 4096], criteria=[{"kind": "c", "mu": 0.05}])
    assert verdicts(folder, "c_consistency") == ["inconclusive"]


@settings(max_examples=4)
@given(st.floats(-9, 6), st.permutations(["o", "o_limit", "c", {"kind": "c", "mu": 0}]), st.integers(0, 99))
def test_neither_units_nor_the_order_of_criteria_change_a_verdict(tmp_path_factory, power, criteria, seed):
    def found(scale, criteria):
        noise = {"kind": "uniform", "sd": 0.5 * scale}
        problem = {"kind": "polynomial", "coefficients": [0.5 * scale, 0.8 * scale, 0.6 * scale], "noise": noise}
        study = {"seed": seed, "replicates": 100, "n": [64, 256, 1024], "problem": problem, "criteria": criteria}
        return mcsel.read_verdicts(run_here(tmp_path_factory.mktemp("units"), **study).path)

    for one, other in zip(found(1, criteria[::-1]), found(10**power, criteria), strict=True):
        assert [one[key] for key in ("claim", "subject", "verdict")] == [
            other[key] for key in ("claim", "subject", "verdict")
        ]
        assert one["exponent"] == pytest.approx(other["exponent"], abs=1e-3)


def test_a_stored_study_keeps_the_radius_that_it_ran_with(tmp_path):
    problem = QUADRATIC["problem"] | {"noise": {"kind": "uniform", "sd": 3}}
    assert run_here(tmp_path, "new", problem=problem).read_plan().shared["training"]["start"]["radius"] == 6
    training = QUADRATIC["training"] | {"start": QUADRATIC["training"]["start"] | {"radius": 1}}
    run_here(tmp_path, problem=problem, training=training)
    start = mcsel.open_trace(run_here(tmp_path, problem=problem, replicates=30).path).distance.sel(
        n=128, delta=0.5, t=0
    )
    np.testing.assert_allclose(start, 128**-0.5)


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
    evidence = evidence_of(folder)
    exchanged = replace(evidence, batches=evidence.batches.assign_coords(criterion=["o_restricted", "o_limit", "c"]))
    assert [entry.verdict for claim, entry in findings(exchanged) if claim.name in claims[:2]] == ["fails", "fails"]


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


SINE = {"kind": "sine", "noise": {"kind": "uniform", "sd": 0.01}}
BARELY_TRAINED = {"rate": 0.05, "epochs": 5, "checkpoints": 4, "start": {"kind": "local", "delta": 0.25}}


@pytest.mark.parametrize(
    ("changes", "claim", "advice"),
    [
        ({"problem": QUADRATIC["problem"] | {"coefficients": [0.5, 0.8, 0.06, 0.3]}}, "c_suboptimal", "begins at"),
        ({"problem": SINE}, "c_suboptimal", "add larger sizes"),
        ({"training": BARELY_TRAINED, "machine": {"kind": "polynomial", "d": 3}}, "finite_stopping", "training.epochs"),
        (NETWORK | {"n": [64, 128, 256], "replicates": 50}, "o_size", "often wild"),
        (
            {"problem": SINE, "n": [4, 8, 16], "training": {"rate": 0.01, "epochs": 0}}
            | {"machine": {"kind": "polynomial", "d": [2, 4, 8, 12, 24], "grow": {"power": 1, "factor": 0.5}}},
            "o_inconsistent",
            "too small for the target",
        ),
    ],
)
def test_what_a_longer_study_would_reverse_stays_open(changes, claim, advice, tmp_path):
    study = {"replicates": 200, "n": [128, 512, 2048], "machine": {"kind": "polynomial", "d": [1, 2, 3]}} | changes
    (found,) = (each for each in mcsel.read_verdicts(run_here(tmp_path, **study).path) if each["claim"] == claim)
    assert found["observed"] == "inconclusive" and advice in found["reason"] and not found["replicates_needed"]

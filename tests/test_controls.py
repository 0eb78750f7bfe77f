"""The controls have mean exactly zero, and leave only noise of the next order."""

import numpy as np
import pytest
from conftest import NETWORK, QUADRATIC, study_with
from numpy.polynomial.legendre import leggauss, legvander
from test_problems import DIABETES, LOGISTIC, RANDOM

import mcsel
from mcsel.simulation.laboratory import Laboratory
from mcsel.training.samples import Samples

FIXED = {"kind": "local", "direction": "fixed"}
TEACHER = NETWORK | {"machine": {"kind": "network", "hidden": [2]}}
SINE = {"problem": {"kind": "sine", "noise": {"kind": "gaussian", "sd": 0.2}}}
SMOOTH_01 = {"loss": "smooth_01", "machine": {"kind": "polynomial", "d": [3, 4]}}


def controls_of(laboratory, x, y, start):
    untrained = {"theta": np.zeros((*start.shape[:3], len(laboratory.study.t), start.shape[-1]))}
    found = laboratory.oracle.beside_sample(
        laboratory.learner, Samples(x, y), start, untrained, np.arange(start.shape[2])
    )
    return np.stack([found["control"], found["true_control"]], axis=1)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"training": RANDOM},
        {"training": QUADRATIC["training"] | {"start": FIXED}, **SINE},
        DIABETES,
        LOGISTIC,
        NETWORK | {"training": {"rate": 0.3, "epochs": 5, "checkpoints": 2}},
    ],
    ids=["polynomial", "random start", "misspecified", "table", "logistic", "network"],
)
def test_the_controls_have_mean_zero(changes):
    laboratory, n, replicates = Laboratory(study_with(**changes)), 12, range(6000)
    control = controls_of(laboratory, *laboratory.samples(n, replicates), laboratory.starts(n, replicates))
    assert (np.abs(control.mean(0)) <= 4 * control.std(0) / len(replicates) ** 0.5 + 1e-15).all()


@pytest.mark.parametrize("start", [{"kind": "local"}, FIXED, {"kind": "random"}], ids=["local", "fixed", "random"])
@pytest.mark.parametrize("loss", ["square", {"kind": "smooth_01", "alpha": 0.2}], ids=["square", "smooth_01"])
def test_the_controls_have_mean_exactly_zero_over_every_possible_sample(loss, start, tmp_path, rng):
    rows = rng.normal(size=(10, 2))
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header="x,y", comments="")
    problem = {"kind": "table", "path": str(tmp_path / "rows.csv"), "target": "y", "scale": "none"}
    training = QUADRATIC["training"] | {"start": start}
    laboratory = Laboratory(
        study_with(problem=problem, machine={"kind": "linear", "d": [1, 2]}, loss=loss, training=training)
    )
    samples = rows[np.indices((10, 10, 10)).reshape(3, -1).T]
    x, starts = laboratory.study.machine.prepare(samples[..., :1]), [laboratory.starts(3, range(1))]
    if start == {"kind": "local"}:  # Each direction is as likely as its opposite.
        best = [np.pad(optimum.theta, (0, 2 - len(optimum.theta))) for optimum in laboratory.optima]
        starts.append(2 * np.array(best) - starts[0])
    control = np.concatenate([controls_of(laboratory, x, samples[..., 1], each.repeat(1000, 0)) for each in starts])
    assert np.abs(control.mean(0)).max() < 1e-12 < 0.01 < control[:, 0].std(0).min()


@pytest.mark.parametrize(
    "changes",
    [{}, SINE, DIABETES, LOGISTIC, SMOOTH_01, TEACHER],
    ids=["polynomial", "misspecified", "table", "logistic", "smooth_01", "network"],
)
def test_the_remainders_noise_falls_as_n_to_the_minus_2_at_every_epoch(changes):
    """Had any term of order n^−3/2 been missed, sixteen times the n would cut it 64 times, and not 256."""
    training = (QUADRATIC | changes)["training"] | {"epochs": 100, "checkpoints": 3, "start": {"kind": "local"}}
    laboratory, spreads = Laboratory(study_with(**changes | {"training": training})), []
    for n in (1024, 16384):
        curves = laboratory.simulate(n, range(160))
        remainder = curves["true_error"] - curves["empirical_error"] - curves["complexity"] + curves["control"]
        spreads.append(np.subtract(*np.quantile(remainder[:, 0, -1], [0.8, 0.2], axis=0)))
    assert (spreads[1] < spreads[0] / 130 + 1e-14).all(), spreads[0] / spreads[1]


def test_a_replicates_controls_do_not_depend_on_its_batch():
    laboratory = Laboratory(study_with(**TEACHER))
    together, alone = laboratory.simulate(64, range(9)), laboratory.simulate(64, range(8, 9))
    for name in ("control", "true_control"):
        assert together[name][-1].tobytes() == alone[name].tobytes()


def test_the_remainder_reaches_its_exact_constant(quadratic):
    """At t = inf it is σ²(3K − d)/n², where K is the mean of |basis|⁴."""
    (x, weight), end = leggauss(30), mcsel.open_summary(quadratic.path).sel(n=4096, delta=0.5, t=np.inf)
    for d in (3, 5):
        fourth_moment = weight / 2 @ (legvander(x, d - 1) ** 2 @ (2 * np.arange(d) + 1)) ** 2
        expected, found = 0.25 * (3 * fourth_moment - d) / 4096**2, end.sel(d=d)
        assert abs(found.remainder - expected) < 3 * found.remainder_se < 0.25 * expected


def test_controlled_estimates_agree_with_plain_means_and_are_sharper(quadratic):
    trace = mcsel.open_trace(quadratic.path).sel(n=4096, delta=0.5, d=3, t=np.inf).load()
    summary = mcsel.open_summary(quadratic.path).sel(n=4096, delta=0.5, d=3, t=np.inf)
    plain = {
        "remainder": (trace.true_error - trace.empirical_error - trace.complexity, 1000),
        "estimated_error": (trace.empirical_error + trace.complexity, 20),
        "estimation_error": (trace.true_error - 0.25, 10),
    }
    for name, (values, gain) in plain.items():
        error = float(values.std()) / 2000**0.5
        assert abs(summary[name] - values.mean()) < 3 * error > 3 * gain * summary[f"{name}_se"], name

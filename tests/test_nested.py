import numpy as np
import pytest
from conftest import QUADRATIC, study_with
from hypothesis import given, settings
from hypothesis import strategies as st

from mcsel.models.losses import Square
from mcsel.models.machines import Linear
from mcsel.models.optimisers import Descent
from mcsel.simulation.laboratory import Laboratory, simulate_together
from mcsel.simulation.sampling import Sampler, Stream, generator
from mcsel.training.engines import engine_for
from mcsel.training.learners import Iterative, Learner
from mcsel.training.measurements import Folds
from mcsel.training.samples import Samples
from mcsel.training.schedule import Schedule

SIZES = [1, 2, 5, 6]
GAUSSIAN = {"kind": "gaussian", "sd": 0.5}


def learner_of(t, decay=0.0):
    engines = [engine_for(Linear(d), Square()) for d in SIZES]
    return Iterative(engines, Schedule(Descent(rate=0.1), np.array(t, float))).for_run(decay, None)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(12, 500),
    noise=st.sampled_from([1, 1e-6]),
    closeness=st.sampled_from([1, 1e-2, 1e-5]),
    unit=st.sampled_from([1, 1e-8, 1e8]),
    folds=st.integers(3, 12),
)
def test_every_size_and_fold_agrees_with_its_own_least_squares(seed, n, noise, closeness, unit, folds):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, n, 6))
    x[1, :, 4] = x[1, :, 0] + closeness * x[1, :, 4]  # One replicate may be too ill conditioned for its Hessian.
    y = x[..., :2].sum(-1) + noise * rng.normal(size=(3, n))
    x[..., 1] *= unit
    learner, start = learner_of([np.inf]), np.zeros((3, 1, 4, 6))
    found = learner.fit(Samples(x, y), start, ["complexity"]) | Folds(folds).refit(learner, Samples(x, y), start)
    fold = np.arange(n) * folds // n
    for r, (size, d) in ((r, each) for r in range(3) for each in enumerate(SIZES)):
        design = x[r, :, :d] / np.linalg.norm(x[r, :, :d], axis=0)
        residual = y[r] - design @ np.linalg.lstsq(design, y[r])[0]
        leverage = (np.linalg.qr(design).Q ** 2).sum(1)
        misses = [
            y[r, fold == k] - design[fold == k] @ np.linalg.lstsq(design[fold != k], y[r, fold != k])[0]
            for k in range(folds)
        ]
        expected = [np.mean(each) for each in (residual**2, 2 * leverage * residual**2, np.concatenate(misses) ** 2)]
        ours = [found[name][r, 0, size, 0] for name in ("empirical_error", "complexity", "cv_error")]
        assert ours == pytest.approx(expected, rel=1e-9 / noise / min(1, 1e3 * closeness), abs=0)
        assert np.isnan(found["theta"][r, 0, size, 0]).tolist() == [k >= d for k in range(6)]


@pytest.mark.parametrize(("t", "decay"), [([0, 3, 40, np.inf], 0.0), ([2, np.inf], 0.3), ([5], 0.0)])
def test_cross_validation_along_the_path_agrees_with_training_on_each_fold(t, decay, rng):
    x, y, start = rng.normal(size=(11, 47, 6)), rng.normal(size=(11, 47)), rng.normal(size=(11, 2, 4, 6))
    x[4, :, 5] = x[4, :, 2]
    learner, folds = learner_of(t, decay), [slice(0, 9), slice(9, 30), slice(30, 47)]
    found = learner.cross_validate(Samples(x, y), start, folds)
    assert found == pytest.approx(Learner.cross_validate(learner, Samples(x, y), start, folds), rel=1e-10)
    for r in (3, 4):  # A replicate's bits do not depend on its neighbours.
        alone = slice(r, r + 1)
        assert np.array_equal(found[alone], learner.cross_validate(Samples(x[alone], y[alone]), start[alone], folds))


PROBLEMS = [
    QUADRATIC["problem"],
    {"kind": "sine", "noise": GAUSSIAN},
    {"kind": "sine", "noise": GAUSSIAN | {"sd": 2, "power": 1}},
    {"kind": "sine", "frequency": 2, "noise": GAUSSIAN},
    {"kind": "kink", "noise": GAUSSIAN},
    {"kind": "kink", "noise": GAUSSIAN, "x": "gaussian"},
    {"kind": "kink", "noise": GAUSSIAN, "points": 64},
    {"kind": "jump", "noise": {"kind": "student", "sd": 1, "df": 5}},
    {"kind": "jump", "noise": {"kind": "student", "sd": 1, "df": 9}},
    {"kind": "network", "inputs": 1, "hidden": 3, "noise": GAUSSIAN},
    {"kind": "linear", "coefficients": [1, 2], "noise": GAUSSIAN},
    {"kind": "linear", "coefficients": [1, 2], "snr": 2, "noise": GAUSSIAN},
    {"kind": "linear", "coefficients": [1, 2], "snr": 2, "noise": GAUSSIAN | {"sd": 3}},
]


def test_shared_draws_are_what_each_problem_draws_alone():
    sampler = Sampler(37, range(5, 25))
    for study in (study_with(problem=problem) for problem in PROBLEMS):
        x, y = sampler.samples(study).arrays()
        for row, replicate in enumerate(sampler.replicates):
            alone = study.problem.draw(generator(study.seed, Stream.SAMPLE, 37, replicate), 37)
            assert np.array_equal(x[row], alone[0]) and np.array_equal(y[row], alone[1])


def test_conditions_keep_their_bits_when_simulated_together():
    laboratories = [Laboratory(study_with(problem=problem, criteria=["cv"])) for problem in PROBLEMS[1:5]]
    for laboratory, found in zip(laboratories, simulate_together(laboratories, 128, range(9)), strict=True):
        for name, values in laboratory.simulate(128, range(4, 9)).items():
            assert np.array_equal(found[name][4:], values, equal_nan=True)

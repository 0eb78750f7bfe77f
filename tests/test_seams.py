"""A new optimiser, family or variable is one unit, and gets what its capabilities allow and no more."""

from importlib.util import find_spec

import numpy as np
import pytest
from conftest import needs, run_here, study_with

import mcsel
from mcsel.criteria.penalised import AIC
from mcsel.models.losses import Square
from mcsel.study import costs
from mcsel.training.engines import engine_for
from mcsel.training.learners import Iterative
from mcsel.training.samples import Samples
from mcsel.training.schedule import Schedule


class Momentum(mcsel.Optimiser):
    beta: float

    @staticmethod
    def update(theta, gradient, memory, settings):
        velocity = settings[1] * memory[0] + gradient
        return theta - settings[0] * velocity, (velocity, 0.0, 0.0, 0.0)


def line(theta, x):
    return theta[0] + 3**0.5 * theta[1] * x[0]


@pytest.mark.parametrize(
    "machine",
    [mcsel.Polynomial(2), pytest.param(mcsel.JaxMachine(line, 2, 1), marks=needs(find_spec("jax"), "the jax extra"))],
    ids=["compiled", "jax"],
)
def test_an_optimiser_of_one_method_trains_on_every_engine_and_gets_no_shortcut(machine, rng):
    x, y, start = rng.uniform(-1, 1, (3, 200, 1)), rng.normal(size=(3, 200)), rng.normal(size=(3, 2))
    learner = Iterative(
        [engine_for(machine, Square())], Schedule(Momentum(rate=0.1, beta=0.9), np.array([0, 1, 30, np.inf]))
    )
    curves = learner.fit(Samples(x, y), start[:, None, None])
    for r in range(3):
        design, theta, velocity, path = np.c_[np.ones(200), 3**0.5 * x[r]], start[r], 0, []
        for _ in range(31):
            path.append(theta)
            velocity = 0.9 * velocity + design.T @ (design @ theta - y[r]) / 100
            theta = theta - 0.1 * velocity
        expected = [path[0], path[1], path[30], np.linalg.lstsq(design, y[r])[0]]
        np.testing.assert_allclose(curves["theta"][r, 0, 0], expected, 1e-9)
    assert not curves["status"].any()
    complexity = learner.fit(Samples(x, y), start[:, None, None], ["complexity"])["complexity"]
    assert np.isnan(complexity[..., 1:3]).all() and (complexity[..., 3] > 0).all()


class OddPolynomials(mcsel.Family):
    def machines(self, inputs):
        return [mcsel.Polynomial(d) for d in (1, 3, 99)]


def test_a_users_family_gets_the_defaults_of_its_machines():
    table = {"kind": "table", "dataset": "diabetes", "features": "bmi"}
    mine, built_in = (
        study_with(machine=family, problem=table)
        for family in (OddPolynomials(), {"kind": "polynomial", "d": [1, 3, 99]})
    )
    assert mine.problem.scale == "range" and mine.is_convex and mine.rule_needs().degree == 99
    np.testing.assert_array_equal(mine.problem.population(None).x, built_in.problem.population(None).x)
    assert costs.task_bytes([mine], 8) == costs.task_bytes([built_in], 8)
    assert costs.block_size([mine]) == costs.block_size([built_in])


def test_a_criterion_sees_only_the_curves_of_the_sample(tmp_path, monkeypatch):
    seen = set()
    monkeypatch.setattr(AIC, "score", lambda _, candidates: seen.update(candidates.curves) or candidates.limit_error)
    folder = run_here(tmp_path, criteria=["aic", {"kind": "holdout", "refit": False}])
    assert "split25x0_true_error" in folder.read_plan().variables
    assert seen == {"empirical_error", "complexity", "status", "split25x0_validation_error"}

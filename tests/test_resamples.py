"""Counting how often each row of a table was drawn gives what training on every example does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mcsel
from mcsel.models.losses import BernoulliKL, Square
from mcsel.models.optimisers import Adam, Descent, Momentum
from mcsel.training.engines import engine_for
from mcsel.training.learners import Iterative
from mcsel.training.measurements import Folds, LeaveOneOut, Split, train_and_measure
from mcsel.training.samples import BATCH_VALUES, Resamples, Samples
from mcsel.training.schedule import Schedule

LINEAR, TO_LIMIT = [mcsel.Linear(1), mcsel.Linear(3)], np.array([0, 3, 20, np.inf])
CASES = {
    "least squares": (LINEAR, Square(), Schedule(Descent(rate=0.1), TO_LIMIT)),
    "only the limit": (LINEAR, Square(), Schedule(Descent(rate=0.1), TO_LIMIT[-1:])),
    "polynomial": ([mcsel.Polynomial(2), mcsel.Polynomial(3)], Square(), Schedule(Momentum(rate=0.1), TO_LIMIT)),
    "logistic": ([mcsel.Linear(3, "logistic")], BernoulliKL(), Schedule(Adam(rate=0.02), TO_LIMIT[:-1])),
    "network": ([mcsel.Network(3, 2)], Square(), Schedule(Descent(rate=0.1), TO_LIMIT[:-1])),
    "minibatches": ([mcsel.Network(3, 2)], Square(), Schedule(Descent(rate=0.02), TO_LIMIT[:-1], batch=8)),
}


def both_ways(machines, loss, schedule, x, y, rows, measurements):
    learner = Iterative([engine_for(machine, loss) for machine in machines], schedule)
    start = np.random.default_rng(0).normal(0, 0.3, (len(rows), 2, len(machines), machines[-1].d))
    return (
        train_and_measure(learner, samples, start, ["complexity"], measurements)
        for samples in (Resamples(x, y, rows), Samples(x[rows], y[rows]))
    )


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=8, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), table=st.sampled_from([9, 40, 400]), n=st.sampled_from([60, 420, 1300]))
def test_counts_give_the_curves_of_the_examples(case, seed, table, n):
    rng, (machines, loss, schedule) = np.random.default_rng(seed), CASES[case]
    x = rng.uniform(-1, 1, (table, 1 if case == "polynomial" else 3))
    y = x[:, 0] + rng.normal(size=table)
    y, rows = 1.0 * (y > 0) if loss.needs_labels else y, rng.integers(table, size=(3, n))
    measurements = [Folds(3), Split(0.2, 0.1)] + [LeaveOneOut()] * (case == "least squares")
    counted, plain = both_ways(machines, loss, schedule, x, y, rows, measurements)
    assert counted.keys() == plain.keys()
    for name in plain:
        np.testing.assert_allclose(counted[name], plain[name], 1e-8, 1e-10, err_msg=name)


@pytest.mark.parametrize(("d", "outlier"), [(3, 1e30), (3, 1e200), (60, 1e12)])
def test_a_row_that_was_not_drawn_plays_no_part(d, outlier, rng):
    """The first column is nonzero only in that row, so the design is singular. Two rows differ only in y."""
    x, y = rng.normal(size=(12, d)), rng.normal(size=12)
    x[:, 0], x[-1], y[-1] = 0, outlier, outlier
    x[1], schedule = x[0], Schedule(Descent(rate=0.01), TO_LIMIT)
    counted, plain = both_ways([mcsel.Linear(d)], Square(), schedule, x, y, rng.integers(11, size=(2, 50)), [Folds(2)])
    for name in plain:
        np.testing.assert_allclose(counted[name], plain[name], 1e-9, 1e-12, err_msg=name)


def test_a_wide_table_is_gathered_a_few_replicates_at_a_time(rng):
    samples = Resamples(rng.normal(size=(400, 300)), rng.normal(size=400), rng.integers(400, size=(40, 500)))
    engine = engine_for(mcsel.Linear(2), Square())
    for batches in (samples.whole(engine), samples.for_training(engine)):
        assert all(points.y.size * 300 <= 2 * BATCH_VALUES for _, points in batches)

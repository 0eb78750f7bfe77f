from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcsel
from mcsel import bounds, vc
from mcsel.training.intervals import Intervals, Truth, labels_at

TRUTH = Truth(np.array([0, -0.45, 0.2]), 0.2)


def test_bounds_have_their_published_values():
    assert bounds.vc_bound(100, 3) == pytest.approx(0.4470, abs=5e-5)
    assert 2 * 10 * np.exp(-2 * 100 * bounds.finite_class_bound(100, 10) ** 2) == pytest.approx(0.05)
    assert bounds.vc_bound(2, 3) == np.inf


@given(st.floats(0.01, 0.9), st.integers(1, 500))
def test_sample_sizes_are_the_least_that_meet_the_margin(margin, size):
    for least, bound in (
        (bounds.vc_sample_size, bounds.vc_bound),
        (bounds.finite_class_sample_size, bounds.finite_class_bound),
    ):
        n = least(margin, size)
        assert bound(n, size) <= margin < bound(n - 1, size)


def test_shattering_comes_with_a_witness():
    triangle = np.array([[0, 0], [1, 0], [0, 1]])
    result = vc.shatters(vc.HalfSpaces(), triangle)
    assert result and len(result.members) == 8
    assert all(tuple(triangle @ w[:2] + w[2] > 0) == labels for labels, w in result.members.items())
    assert vc.shatters(vc.HalfSpaces(), [[0, 0], [1, 0], [0, 1], [1, 1]]).unreachable == (False, True, True, False)


def test_known_dimensions(rng):
    angles = np.arange(6.0)
    thresholds = vc.FiniteClass([lambda x, at=at: x[:, 0] > at for at in range(-1, 7)])
    assert vc.vc_dimension(vc.HalfSpaces(), rng.normal(size=(6, 2))).dimension == 3
    assert vc.vc_dimension(vc.HalfSpaces(), rng.normal(size=(5, 3))).dimension == 4
    assert vc.vc_dimension(vc.Intervals(3), range(8)).dimension == 4
    assert vc.vc_dimension(thresholds, range(6)).dimension == 1
    assert vc.shatters(vc.ConvexSets(), np.c_[np.cos(angles), np.sin(angles)])
    assert not vc.shatters(vc.ConvexSets(), [[0, 0], [3, 0], [0, 3], [1, 1]])
    assert vc.pollard_dimension(vc.LinearSpace(lambda x: x ** np.arange(3)), range(5), [0, 1]).dimension == 3
    assert vc.pollard_dimension([lambda x, c=c: c + 0 * x for c in range(4)], range(3), [0.5, 1.5]).dimension == 1
    with pytest.raises(mcsel.InputError, match="limit is 16"):
        vc.shatters(vc.HalfSpaces(), range(40))


@given(st.integers(0, 10_000), st.integers(1, 9))
def test_the_interval_minimiser_matches_enumeration(seed, n):
    rng = np.random.default_rng(seed)
    x, y = rng.choice(np.linspace(-0.9, 0.9, 8), n), rng.integers(2, size=n).astype(float)
    distinct, place = np.unique(x, return_inverse=True)
    labellings = np.array(list(product((0, 1), repeat=len(distinct))))
    error, switches = (labellings[:, place] != y).mean(1), np.abs(np.diff(labellings)).sum(1)
    least, classifiers = Intervals(np.arange(4)).fit(x, y)
    np.testing.assert_allclose(least, [error[switches <= k].min() for k in range(4)])
    np.testing.assert_allclose(least, [(labels_at(theta, x) != y).mean() for theta in classifiers])


def test_interval_true_error_matches_a_fine_grid():
    x, theta = np.linspace(-1, 1, 200_001), np.array([1, -0.7, 0.1, 0.6, 1])
    assert TRUTH.error(theta) == pytest.approx(
        0.2 + 0.6 * (labels_at(theta, x) != labels_at(TRUTH.theta, x)).mean(), 1e-4
    )


@pytest.mark.parametrize("grid", [None, 8])
def test_the_worst_gap_matches_enumeration(grid, rng):
    x, y = rng.uniform(-1, 1, 7), rng.integers(2, size=7).astype(float)
    places = np.linspace(-1, 1, 9) if grid else np.sort(np.r_[x - 1e-9, x + 1e-9, np.arange(-1, 1.01, 0.05)])
    classifiers = [np.r_[first, cuts] for first in (0, 1) for k in range(3) for cuts in combinations(places, k)]
    gaps = [TRUTH.error(theta) - (labels_at(theta, x) != y).mean() for theta in classifiers]
    assert Intervals(np.array([2]), grid).worst_gap(TRUTH, x, y).item() == pytest.approx(max(gaps), abs=1e-7)


def test_structural_risk_minimisation_finds_the_switches(rng):
    x = rng.uniform(10, 20, 3000)
    result = vc.structural_risk_minimisation(x, ((x > 13) & (x < 17)) ^ (rng.random(3000) < 0.1), switches=6)
    assert (result.chosen, result.first_label) == (2, 0)
    np.testing.assert_allclose(result.switch_points, [13, 17], atol=0.1)
    assert result.margin[2] == bounds.vc_bound(3000, 3, 0.05 / 7)

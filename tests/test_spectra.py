"""The eigensolver for small matrices, against LAPACK."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcsel.training.complexity import LARGEST_IN_LANES, spectrum


def awkward_matrices(rng, d):
    square = rng.normal(size=(d, d))
    general, axes, neighbours = square + square.T, np.linalg.qr(square).Q, np.eye(d, k=1) + np.eye(d, k=-1)
    grading, low_rank = np.geomspace(1, 1e-12, d), square[:, :2] @ square[:, :2].T
    return np.array(
        [
            general,
            1e300 / d / np.abs(general).max() * general,
            1e-200 * general,
            general * np.outer(grading, grading),
            general * np.outer(grading, grading)[::-1, ::-1],
            general * (np.add.outer(np.arange(d), np.arange(d)) % 2 == 0),
            low_rank,
            axes * rng.integers(-1, 2, d) @ axes.T,
            np.zeros((d, d)),
            np.ones((d, d)),
            np.diag(square[0]),
            neighbours,
            np.eye(d) + 1e-16 * neighbours,
            np.diag(np.abs(np.arange(d) - d // 2)) + neighbours,  # Wilkinson's, whose eigenvalues come in close pairs.
        ]
    )


def assert_decomposed(matrices):
    values, axes = spectrum(matrices)
    expected, d = np.linalg.eigvalsh(matrices), matrices.shape[-1]
    scale = np.abs(expected).max(-1, keepdims=True, initial=1e-300)
    rounding = 4e-15 + 2e-16 * d
    assert (np.diff(values) >= 0).all()
    np.testing.assert_allclose(values / scale, expected / scale, 0, rounding)
    np.testing.assert_allclose(axes * (values / scale)[:, None] @ axes.mT, matrices / scale[..., None], 0, rounding)
    np.testing.assert_allclose(axes.mT @ axes - np.eye(d), 0, 0, 2 * rounding)


@given(st.integers(1, 40), st.integers(0, 2**32))
def test_awkward_matrices_are_decomposed_to_rounding(d, seed):
    assert_decomposed(awkward_matrices(np.random.default_rng(seed), d))


@pytest.mark.parametrize("d", [LARGEST_IN_LANES, LARGEST_IN_LANES + 1])
def test_both_sides_of_the_size_limit(d, rng):
    assert_decomposed(awkward_matrices(rng, d))


@pytest.mark.parametrize("d", [1, 2, 7, 20, LARGEST_IN_LANES + 1])
def test_a_matrix_has_the_same_bits_beside_any_others(d, rng):
    matrices = awkward_matrices(rng, d)
    matrices[3, -1, -1], matrices[9, 0, 0] = np.inf, np.nan
    together = spectrum(matrices)
    assert np.flatnonzero(np.isnan(together[0]).any(1)).tolist() == [3, 9]
    for k, matrix in enumerate(matrices):
        for own, whole in zip(spectrum(matrix), together, strict=True):
            np.testing.assert_array_equal(own, whole[k])

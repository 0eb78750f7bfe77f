"""The effective complexity C(n, d, t) = (1/n) Σ ν_i w(λ_i, t), and the conditions under which it means something."""

import numpy as np

from mcsel.base.arrays import FLAT, Booleans, Floats, Integers, dense, nonfinite_to_inf
from mcsel.base.statuses import Status
from mcsel.kernels.spectra import spectra
from mcsel.models.optimisers import Optimiser

# A group of larger matrices outgrows the cache, and LAPACK is then the faster.
LARGEST_IN_LANES = 96


def spectrum(hessian: Floats) -> tuple[Floats, Floats]:
    """Ascending eigenvalues, and eigenvectors as columns. A matrix that overflowed has NaN eigenvalues."""
    if (d := hessian.shape[-1]) <= LARGEST_IN_LANES:
        curvature, axes = np.empty(hessian.shape[:-1]), np.empty(hessian.shape)
        spectra(dense(hessian).reshape(-1, d, d), curvature.reshape(-1, d), axes.reshape(-1, d, d))
        return curvature, axes.mT
    finite = np.asarray(np.isfinite(hessian).all((-2, -1)))
    if finite.all():
        return np.linalg.eigh(hessian)
    curvature, axes = np.linalg.eigh(np.where(finite[..., None, None], hessian, 0))
    curvature[~finite] = np.nan
    return curvature, axes


def spreads(outer: Floats, axes: Floats) -> Floats:
    """ν_i = v_iᵀ Ω v_i, for the columns v_i of `axes`."""
    if outer.shape[-1] <= LARGEST_IN_LANES:
        return np.vecdot(axes.mT @ outer, axes.mT)
    from scipy.linalg.blas import dtrmm

    # Ω is symmetric, so its lower triangle counts twice and its diagonal once, at half the multiplications.
    spread = np.empty(outer.shape[:-1])
    for index in np.ndindex(outer.shape[:-2]):
        halved = outer[index].copy()
        np.fill_diagonal(halved, halved.diagonal() / 2)
        spread[index] = 2 * np.einsum("ik,ik->i", dtrmm(1.0, halved.T, axes[index].T, side=1), axes[index].T)
    return spread


def is_flat(curvature: Floats) -> Booleans:
    """Which eigenvalues are numerically zero."""
    size = np.abs(curvature)
    return size <= FLAT * curvature.shape[-1] * size.max(-1, keepdims=True)


@np.errstate(all="ignore")
def response(optimiser: Optimiser, curvature: Floats, t: Floats) -> Floats:
    """w(λ, t) as (..., t, d), for λ of shape (..., t or 1, d) and ascending steps t.

    At t = inf it is 1/λ. Between 0 and that, it is NaN for an optimiser that has none.
    """
    endless, each = np.isinf(t), np.ascontiguousarray(curvature).reshape(-1, *curvature.shape[-2:])
    if optimiser.has_response:
        weights = optimiser.response(each, np.where(endless, 0, t).astype(np.int64))
    else:
        weights = np.where(t[:, None] == 0, 0, np.full((len(each), 1, each.shape[-1]), np.nan))
    weights = weights.reshape(*curvature.shape[:-2], *weights.shape[1:])
    if endless.any():
        last = curvature[..., -1, :]
        weights[..., -1, :] = np.where(is_flat(last), 0, 1 / last)
    return weights


@np.errstate(all="ignore")
def complexity(spread: Floats, weights: Floats, n: int) -> Floats:
    """C from ν and w."""
    return nonfinite_to_inf(np.einsum("...i,...i->...", spread, weights) / n)


def diagnose(optimiser: Optimiser, curvature: Floats, t: Floats, error: Floats, diverged: Booleans) -> Integers:
    """The status (..., t) of checkpoints with these ascending eigenvalues and empirical errors."""
    flat, descending = is_flat(curvature), np.isfinite(t)
    overflowed = ~np.isfinite(error) | np.isnan(curvature[..., 0])
    conditions = {
        Status.DIVERGED: overflowed | (diverged & descending),
        Status.UNSTABLE: optimiser.overshoots(curvature[..., -1]) & descending & (t > 0),
        Status.SINGULAR: flat.any(-1) & ~descending,
        Status.NEGATIVE_CURVATURE: (curvature[..., 0] < 0) & ~flat[..., 0] & (t > 0),
    }
    return np.select(list(conditions.values()), list(conditions), Status.OK).astype(np.int8)

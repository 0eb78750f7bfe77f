"""Rows that would give each other away if only one were left out: exact copies, and rows with nearly the same inputs.

Where the columns take few values, such rows are separate cases. Leaving them out together would then hide just what a
new case will have in its favour. So they count as twins only where chance does not explain them.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mcsel.base.arrays import Floats, Integers

# Chance explains a row's twins if it would have this many, were the columns independent.
CHANCE_OF_A_TWIN = 0.01
# Too few distinct rows, or values in them, cannot show otherwise.
FEWEST_DISTINCT, FEWEST_VALUES = 5, 50
# Inputs are nearly the same within this many standard deviations. Fewer such rows than this share do little harm.
NEAR, LEAST_SHARE = 0.02, 0.1
NEIGHBOURS = 8


def merge_copies(rows: Floats, weights: Floats, *, sort: bool) -> tuple[Floats, Floats]:
    """The rows, with each set of copies as one row that has their weight."""
    distinct, which, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    kept = counts
    if counts.max() > 1 and len(distinct) >= FEWEST_DISTINCT and distinct.size >= FEWEST_VALUES:
        # A common factor of all the counts is a table that was repeated whole.
        kept = np.where(_by_chance(distinct, 0) < CHANCE_OF_A_TWIN, 1, counts // np.gcd.reduce(counts))
    if not sort and kept.sum() == len(rows):
        return rows, weights
    return np.repeat(distinct, kept, axis=0), np.repeat(np.bincount(which, weights) / kept, kept)


@np.errstate(all="ignore")
def near_twins(x: Floats) -> Integers | None:
    """A group's number for each row, if many rows have a near twin. One input alone cannot show that."""
    filled = np.where(np.isfinite(x), x, 0)
    filled = filled[:, np.ptp(filled, axis=0) > 1e-14 * np.abs(filled).max(0)]
    if filled.shape[1] < 2 or not np.isfinite(scaled := (filled - filled.mean(0)) / filled.std(0)).all():
        return None
    n, cluster = len(x), _clusters(scaled)
    _, first, sizes = np.unique(cluster, return_index=True, return_counts=True)
    if (sizes[cluster] > 1).mean() < LEAST_SHARE or len(sizes) < 2 * FEWEST_DISTINCT:
        return None
    # A chain of neighbours that reaches far is only a crowded place.
    is_far = np.abs(scaled - scaled[first][cluster]).max(1) > 2 * NEAR
    are_twins = (sizes > 1) & (np.bincount(cluster, is_far) == 0) & (_by_chance(scaled[first], NEAR) < CHANCE_OF_A_TWIN)
    has_twin = are_twins[cluster]
    return np.where(has_twin, cluster, n + np.arange(n)) if has_twin.mean() >= LEAST_SHARE else None


def _clusters(scaled: Floats) -> Integers:
    """Near rows are near along any direction too, so only neighbours along one need be compared."""
    order = np.argsort(scaled @ np.random.default_rng(0).standard_normal(scaled.shape[1]))
    ordered, links = scaled[order], []
    for lag in range(1, NEIGHBOURS + 1):
        maybe = np.flatnonzero(np.abs(ordered[lag:, 0] - ordered[:-lag, 0]) < NEAR)
        near = maybe[(np.abs(ordered[maybe + lag] - ordered[maybe]) < NEAR).all(1)]
        links.append(order[[near, near + lag]])
    pairs = np.hstack(links)
    return connected_components(coo_array((np.ones(pairs.shape[1]), pairs), (len(order),) * 2), directed=False)[1]


def _by_chance(distinct: Floats, within: float) -> Floats:
    """How many rows would lie this near to each, if the columns were independent."""
    twins = np.full(len(distinct), float(len(distinct)))
    for column in distinct.T:
        ordered = np.sort(column)
        near = ordered.searchsorted(column + within, "right") - ordered.searchsorted(column - within)
        twins *= (near - 1) / (len(distinct) - 1)
    return twins

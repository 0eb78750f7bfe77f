"""How a model scales its inputs and its target, and what it does about gaps."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import NonNegativeInt, model_validator

from mcsel.base.arrays import Floats, centre_and_scale, real_array
from mcsel.base.errors import InputError
from mcsel.base.settings import Positive, Settings
from mcsel.selection.examples import Examples

# No input is taken to lie further out than this many standard deviations, whose square could overflow.
FURTHEST = 1e50


class Scaling(Settings):
    x_centre: list[float]  # also stands in for a missing value
    x_scale: list[Positive]
    y_centre: float
    y_scale: Positive
    constant: list[NonNegativeInt] = []  # noqa: RUF012 (the columns that never varied, which count as 0)
    marked: list[NonNegativeInt] = []  # noqa: RUF012 (the columns whose gaps are marked by a further input)

    @model_validator(mode="after")
    def _one_for_each_column(self) -> Self:
        if len(self.x_scale) != len(self.x_centre) or max(self.constant + self.marked, default=0) >= len(self.x_centre):
            raise ValueError("its lengths do not match its inputs")
        return self

    @property
    def width(self) -> int:
        return len(self.x_centre) + len(self.marked)

    def scaled(self, x: ArrayLike) -> Floats:
        """x (n, m) as a machine reads it. NaN is a missing value."""
        x = real_array("x", x)
        if x.ndim != 2 or x.shape[1] != len(self.x_centre):
            raise InputError(f"x: should have shape (n, {len(self.x_centre)}), not {x.shape}")
        if np.isinf(x).any():
            raise InputError(
                f"x{np.argwhere(np.isinf(x))[0].tolist()} is infinite; it should be finite, or NaN for a gap"
            )
        with np.errstate(over="ignore"):
            gaps, scaled = np.isnan(x), np.clip((x - self.x_centre) / self.x_scale, -FURTHEST, FURTHEST)
        scaled[gaps], scaled[:, self.constant] = 0, 0
        return np.c_[scaled, 2.0 * gaps[:, self.marked]] if self.marked else scaled

    def varying(self, scaled: Floats) -> Floats:
        """Without the constant columns, though one stays if there is no other."""
        return np.delete(scaled, self.constant[len(self.constant) == self.width :], axis=1)


@np.errstate(over="ignore", invalid="ignore")
def scaling_for(examples: Examples, *, polynomial: bool = False) -> Scaling:
    """A polynomial reads just one input, within [−1, 1], so it has no marks."""
    gaps = np.isnan(examples.x)
    present = np.maximum((~gaps).sum(0), 1)
    x = np.where(gaps, np.nansum(examples.x, 0) / present, examples.x) if gaps.any() else examples.x
    centre, scale = centre_and_scale(x, unit_range=polynomial)
    y_centre, y_scale = (0.0, 1.0) if examples.classes else map(float, centre_and_scale(examples.y, unit_range=False))
    constant = [k for k in range(x.shape[1]) if _is_constant(x[~gaps[:, k], k])]
    scale[constant] = 1
    if not (np.isfinite(scale).all() and scale.all() and 0 < y_scale < 1e150):
        raise InputError("some values are too large or too small to square; change their units")
    # Columns with the same gaps, as a category's are, share one mark.
    patterns = {gaps[:, k].tobytes(): int(k) for k in np.flatnonzero(gaps.any(0) & ~gaps.all(0))}
    marked = [] if polynomial else sorted(patterns.values())
    fields = {"x_centre": centre.tolist(), "x_scale": scale.tolist(), "y_centre": y_centre, "y_scale": y_scale}
    return Scaling(**fields, constant=constant, marked=marked)


def _is_constant(column: Floats) -> bool:
    """Up to rounding: in double or single precision, or what is left when numbers near 1 cancel."""
    spread, size = (np.ptp(column), np.abs(column).max()) if len(column) else (0, 0)
    if spread <= 1e-14 * size:
        return True
    if size < 1e-14:
        return bool((column * 2.0**60 % 1 == 0).all())
    return bool(spread < 3e-7 * size and len(np.unique(column)) <= 3 and (column % 1).any())

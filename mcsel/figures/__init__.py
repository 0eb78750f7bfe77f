"""Every figure, as a function from a Dataset to a matplotlib Figure. Bands are 95% confidence limits.

Each takes `width` in inches, such as 3.3 for a journal's column. With factors, each condition of the selection gets
its own panels.
"""

from mcsel.figures.claims import claim, verdict_grid
from mcsel.figures.criteria import by_factor, league, size_frequency, stopping_frequency
from mcsel.figures.curves import (
    bias_against_d,
    bias_against_t,
    errors_against_d,
    errors_against_decay,
    errors_against_t,
)
from mcsel.figures.surfaces import criterion_surface

__all__ = [
    "bias_against_d",
    "bias_against_t",
    "by_factor",
    "claim",
    "criterion_surface",
    "errors_against_d",
    "errors_against_decay",
    "errors_against_t",
    "league",
    "size_frequency",
    "stopping_frequency",
    "verdict_grid",
]

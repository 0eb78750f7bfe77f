"""The local minimiser that descent is heading for, by a damped Newton method."""

import numpy as np

from mcsel.arrays import ROUNDING, Booleans, Floats
from mcsel.blocks import Points
from mcsel.training.complexity import is_flat, spectrum
from mcsel.training.objective import Objective

# Convergence is quadratic, so after a step this small θ is right to rounding.
LAST_STEP = 1e-7
# No step moves θ by more than this share of its length, which keeps the search in its own basin.
LONGEST_STEP = 0.25


@np.errstate(all="ignore")
def minimise(objective: Objective, points: Points, start: Floats, iterations: int = 200) -> tuple[Floats, Booleans]:
    """θ (replicate, d) at the end of each replicate's search, and whether that is a minimiser.

    Dividing by |λ| + damping makes each step go downhill, also beside a saddle.
    """
    theta, found = start.copy(), np.zeros(len(start), bool)
    searching = np.arange(len(start))
    error, gradient, hessian, _ = objective.moments(points, theta)
    damping = np.full(len(start), 1e-4)
    for _ in range(iterations):
        curvature, axes = spectrum(hessian)
        size, flat = np.abs(curvature), is_flat(curvature)
        largest, reach = size.max(-1, keepdims=True), 1 + _length(theta[searching])
        slope = (gradient[:, None] @ axes)[:, 0]
        newton = np.where(flat, 0, slope / size)
        level = _length(np.where(flat, slope, 0)) <= 1e-12 * largest[:, 0] * reach
        arrived = level & (_length(newton) <= LAST_STEP * reach)
        saddle = arrived & (curvature[:, 0] < 0) & ~flat[:, 0]
        arrived &= ~saddle

        step = np.where(arrived[:, None], newton, slope / (size + damping[:, None] * largest))
        step[saddle, 0] = (1e-4 / damping * LONGEST_STEP * reach)[saddle]
        step *= np.minimum(1, LONGEST_STEP * reach / _length(step))[:, None]
        moved = theta[searching] - (axes @ step[..., None])[..., 0]
        trial = objective.moments(points, moved)

        better = arrived | (trial.error <= error + ROUNDING * np.abs(error))
        theta[searching[better]] = moved[better]
        error[better], gradient[better], hessian[better] = (new[better] for new in trial[:3])
        damping = np.clip(np.where(better, damping / 3, damping * 4), 1e-16, 1e16)
        found[searching[arrived]] = True
        going = ~arrived & np.isfinite(curvature[:, 0])
        if not going.any():
            break
        if not going.all():
            searching, error, gradient, hessian, damping = (
                values[going] for values in (searching, error, gradient, hessian, damping)
            )
            points = points.take(going)
    return theta, found


def _length(vectors: Floats) -> Floats:
    return np.sqrt((vectors * vectors).sum(-1))

"""Control variates, whose means are exactly zero, and which cancel the leading noise of the errors."""

import numpy as np

from mcsel.base.arrays import Floats, nonfinite_to_inf
from mcsel.models.points import Points
from mcsel.simulation.expansion import Deviations, Expansion
from mcsel.simulation.next_order import NextOrder
from mcsel.training.schedule import Curves


@np.errstate(all="ignore")
def controls(
    expansion: Expansion, next_order: NextOrder | None, sample: Points, start: Floats, *, exact_moments: bool
) -> Curves:
    """Over (replicate, start, t), for starts (replicate, start, d).

    With a, g and H the sample's deviations at θ*, training reaches θ* + u − Mg to first order. Here M = w(Φ, t), and
    u = (I − ΦM)(θ_0 − θ*) is what is left of the start. Each term has mean zero because u and M do not depend on
    the sample. Unless the population has `exact_moments`, the variance of g is taken from the sample, without bias.
    """
    deviations: Deviations = expansion.deviations(sample, with_outer=next_order is not None or not exact_moments)
    offset = ((start - expansion.theta_star)[:, :, None] @ expansion.axes)[:, :, 0]
    g, u, w = deviations.gradient[:, None, None], offset[:, :, None] * expansion.remaining, expansion.response
    variance = expansion.gradient_variance + (0 if exact_moments else deviations.spread[:, None, None])
    centred_square = g * g - variance / sample.n
    terms = u * (g + u @ deviations.hessian[:, None] / 2) - w * centred_square
    control = deviations.error[:, None, None] + terms.sum(-1)
    if next_order:
        control += next_order(deviations, offset, sample.n)
    # The true error above E(θ*) is ½ (u − Mg)′Φ(u − Mg).
    true_control = (expansion.curvature * w * (u * g - w * centred_square / 2)).sum(-1)
    return {"control": nonfinite_to_inf(control), "true_control": nonfinite_to_inf(true_control)}

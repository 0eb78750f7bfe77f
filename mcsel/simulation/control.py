"""The control variate, whose mean is exactly zero and which cancels the leading noise of E − E_n − C."""

import numpy as np

from mcsel.base.arrays import Floats, nonfinite_to_inf
from mcsel.models.points import Points
from mcsel.training.complexity import response, spectrum, spreads
from mcsel.training.engines import Engine
from mcsel.training.schedule import Schedule


class Control:
    """a + g′u + ½ u′Hu − (g′Mg − tr(M Cov ∇q) / n), for one size.

    a, g and H are the sample's error, gradient and Hessian at θ* less the population's; M = w(Φ, t), and
    u = (I − ΦM)(θ_0 − θ*). Each term has mean zero because u and M do not depend on the sample.
    """

    def __init__(self, engine: Engine, population: Points, theta_star: Floats, schedule: Schedule) -> None:
        self.engine, self.theta_star = engine, theta_star
        self.error, self.gradient, self.hessian, outer = (
            moment[0] for moment in engine.moments(population, theta_star[None], outer=True)
        )
        curvature, self.axes = spectrum(self.hessian)
        self.response = response(schedule.optimiser, curvature[None], schedule.t)
        self.remaining = 1 - curvature * self.response
        self.variance = spreads(outer - np.outer(self.gradient, self.gradient), self.axes)

    @np.errstate(all="ignore")
    def __call__(self, sample: Points, start: Floats) -> Floats:
        """Over (replicate, start, t), for starts (replicate, start, d). Vectors are on Φ's eigenvectors."""
        sampled = self.engine.moments(sample, np.broadcast_to(self.theta_star, start[:, :1].shape))
        g = (sampled.gradient - self.gradient)[:, :, None] @ self.axes
        h = self.axes.T @ (sampled.hessian - self.hessian) @ self.axes
        u = ((start - self.theta_star)[:, :, None] @ self.axes) * self.remaining
        terms = u * (g + u @ h / 2) - self.response * (g * g - self.variance / sample.n)
        return nonfinite_to_inf((sampled.error - self.error)[..., None] + terms.sum(-1))

"""The control's terms of order n^−3/2, without which the remainder of Theorem 1, of order n^−2, is lost in noise.

Each is a product of a sample's deviations, less its exact mean, times a coefficient that the population fixes. An
inexact coefficient therefore leaves more noise, but no bias. docs/theory.md derives them.
"""

from collections.abc import Callable

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.simulation.expansion import Deviations, Expansion
from mcsel.training.complexity import complexity, response, spectrum, spreads

# Limits on the coefficients that are held, and on the multiplications that find the means.
MOST_COEFFICIENTS, MOST_WORK = 2**21, 2**33
# A divided difference over closer eigenvalues than this would lose too many digits.
LEAST_SPACING = 1e-4
# Of the finite differences in θ, as a share of the standard deviation of √n θ̂.
STEP = 1e-3


def is_affordable(d: int, checkpoints: int, points: int) -> bool:
    return checkpoints * d**2 <= MOST_COEFFICIENTS and points * (d + 16) * d**2 <= MOST_WORK


class NextOrder:
    """`x`, `y` and `weight` are a population that is exact for products of three deviations.

    A term that is odd in the start has mean zero as it stands if the start is `symmetric` about θ*.
    """

    def __init__(self, expansion: Expansion, x: Floats, y: Floats, weight: Floats, *, symmetric: bool) -> None:
        self.expansion, self.symmetric = expansion, symmetric
        curvature, w, remaining = expansion.curvature, expansion.response, expansion.remaining
        self.is_cubic = not expansion.engine.is_quadratic and w.size * len(curvature) ** 2 <= MOST_COEFFICIENTS
        third_derivative, complexity_slope = self._derivatives()
        # A push along axis i, in proportion to the way made along axis j from the start or in response to g.
        after_start = self._decay(curvature[:, None], curvature)
        after_gradient = -self._divided_difference(self._response, curvature[:, None], curvature)
        w_i, w_j = w[:, :, None], w[:, None, :]

        # Coefficients over (t, ...), in the order of the products in `__call__`.
        self.on_linear = _columns(w, -after_gradient * expansion.outer, -complexity_slope * w)
        self.on_offset = _columns(complexity_slope * remaining * symmetric)
        on_triples, on_pairs = [after_gradient + w_i * w_j / 2], [-after_start - w_i * remaining[:, None, :]]
        if self.is_cubic:
            # The same, for a push in proportion to the way made along two axes, j and k.
            j, k = curvature[:, None], curvature
            both = self._decay(curvature[:, None, None], j + k - expansion.schedule.optimiser.rate * j * k)
            along_j, along_k = after_start[..., None], after_start[:, :, None, :]
            on_triples.append(-third_derivative / 2 * (w_i[..., None] - along_j - along_k + both) / (j * k))
            on_pairs.append(third_derivative * (along_k - both) / j)
            self.on_offset_squared = _columns(-third_derivative / 2 * both)
        self.on_triples, self.on_pairs = _columns(*on_triples), [_columns(each) for each in on_pairs]
        self.mean_pairs, self.mean_triples = self._means(x, y, weight)

    def __call__(self, deviations: Deviations, offset: Floats, n: int) -> Floats:
        """Over (replicate, start, t), for each start's offset from θ* (replicate, start, d)."""
        g = deviations.gradient
        pairs, triples = self._products(deviations)
        of_sample = _apply(_rows(deviations.spread, deviations.hessian, g), self.on_linear) / n
        of_sample += _apply(triples - self.mean_triples / n**2, self.on_triples)
        if not self.symmetric:
            pairs = [pair - mean / n for pair, mean in zip(pairs, self.mean_pairs, strict=True)]
        terms = []
        for u in offset.swapaxes(0, 1):
            total = of_sample + _apply(u, self.on_offset) / n + _apply(_rows(pairs[0] * u[:, None]), self.on_pairs[0])
            if self.is_cubic:
                total += _apply(_rows(pairs[1][..., None] * u[:, None, None]), self.on_pairs[1])
                total += _apply(_rows(g[:, :, None, None] * _outer(u, u)[:, None]), self.on_offset_squared)
            terms.append(total)
        return np.stack(terms, axis=1)

    def _products(self, deviations: Deviations) -> tuple[list[Floats], Floats]:
        """The pairs g_i H_ij and g_i g_j, and in one row the triples g_i H_ij g_j and g_i g_j g_k."""
        g = deviations.gradient
        pairs = [g[:, :, None] * deviations.hessian]
        triples = [pairs[0] * g[:, None]]
        if self.is_cubic:
            pairs.append(_outer(g, g))
            triples.append(pairs[1][..., None] * g[:, None, None])
        return pairs, _rows(*triples)

    def _means(self, x: Floats, y: Floats, weight: Floats) -> tuple[list[Floats], Floats]:
        """Over samples of one example. For n examples, a pair's mean is 1/n of that, and a triple's 1/n²."""
        machine, sums = self.expansion.engine.machine, []
        together = max(1, 2**20 // (len(self.on_triples) + 16 * machine.d))
        for part in (slice(first, first + together) for first in range(0, len(y), together)):
            pairs, triples = self._products(self.expansion.deviations(machine.points(x[part, None], y[part, None])))
            sums.append([np.einsum("p,p...->...", weight[part], product) for product in (*pairs, triples)])
        *pairs, triples = (np.sum(parts, axis=0) for parts in zip(*sums, strict=True))
        return pairs, triples

    def _derivatives(self) -> tuple[Floats, Floats]:
        """At θ*, of the population's Hessian, over (i, j, k), and of its n · C, over (t, i)."""
        expansion, (optimiser, t, *_) = self.expansion, self.expansion.schedule
        steps = STEP * np.sqrt(np.abs(expansion.gradient_variance)) / expansion.curvature + 1e-150
        third_derivative, slope = [], []
        for step, axis in zip(steps, expansion.axes.T, strict=True):
            theta = expansion.theta_star + np.outer([step, -step], axis)
            _, _, hessian, outer = expansion.engine.moments(expansion.population, theta, outer=True)
            curvature, axes = spectrum(hessian)
            above, below = complexity(spreads(outer, axes)[:, None], response(optimiser, curvature[:, None], t), 1)
            slope.append((above - below) / (2 * step))
            if self.is_cubic:
                third_derivative.append(expansion.on_axes(hessian[0] - hessian[1]) / (2 * step))
        return np.array(third_derivative), np.transpose(slope)

    def _response(self, curvature: Floats) -> Floats:
        optimiser, t, *_ = self.expansion.schedule
        return response(optimiser, curvature.reshape(1, -1), t).reshape(len(t), *curvature.shape)

    def _decay(self, pushed: Floats, pushing: Floats) -> Floats:
        """Where training ends along one axis, under a push that dies away as a start along another does."""
        return self._divided_difference(lambda curvature: curvature * self._response(curvature), pushed, pushing)

    @staticmethod
    def _divided_difference(function: Callable[[Floats], Floats], first: Floats, second: Floats) -> Floats:
        middle = (first + second) / 2
        half = np.maximum(np.abs(first - second) / 2, LEAST_SPACING * middle)
        return (function(middle + half) - function(middle - half)) / (2 * half)


def _outer(left: Floats, right: Floats) -> Floats:
    return left[:, :, None] * right[:, None]


def _rows(*arrays: Floats) -> Floats:
    """Side by side, with one row for each entry of their first axis."""
    return np.concatenate([array.reshape(len(array), -1) for array in arrays], axis=1)


def _columns(*arrays: Floats) -> Floats:
    return np.ascontiguousarray(_rows(*arrays).T)


def _apply(products: Floats, coefficients: Floats) -> Floats:
    """A stack of products, since in one matrix product a replicate's bits would depend on its batch."""
    return (np.ascontiguousarray(products)[:, None] @ coefficients)[:, 0]

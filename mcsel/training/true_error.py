"""The mean loss over a population, from as few points as give the same answer."""

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.models.points import Points, columns_as_rows, to_tiles
from mcsel.training.engines import Engine


class TrueError:
    """For the machine of `largest`, and the smaller ones of its family."""

    def __init__(self, largest: Engine, x: Floats, y: Floats, weight: Floats) -> None:
        self.noise = 0.0
        if largest.loss.quadratic and not largest.is_quadratic:
            x, y, weight, variance = _pooled(x, y, weight)
            self.noise = largest.loss.parabola[1] / 2 * variance
        self.points = largest.machine.points(x[None], y[None], weight)
        if largest.is_quadratic and len(y) > largest.machine.d:
            self.points = _factored(self.points, largest.machine.d)

    def __call__(self, engine: Engine, theta: Floats) -> Floats:
        return engine.error(self.points, theta) + self.noise


def _pooled(x: Floats, y: Floats, weight: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Neighbours with one x, as a rule over the noise gives, become their mean. Last comes the variance about those."""
    first = np.r_[True, (x[1:] != x[:-1]).any(1)]
    group = np.cumsum(first) - 1
    mass, offset = np.bincount(group, weight), y - y[first][group]
    mean = y[first] + np.bincount(group, weight * offset) / np.where(mass > 0, mass, 1)
    return x[first], mean, mass.astype(float), float((weight * (y - mean[group]) ** 2).sum())


def _factored(population: Points, d: int) -> Points:
    """For a linear machine, the d + 1 rows of the population's R factor."""
    table = np.c_[population.x[0].swapaxes(1, 2).reshape(-1, d), population.y.ravel()]
    mass = population.weight.sum() / (d + 1)
    factor = np.array([np.linalg.qr(table * np.sqrt(population.weight.reshape(-1, 1) / mass), mode="r")])
    shares = to_tiles(np.full((1, d + 1), mass), weights=True)
    return Points(columns_as_rows(factor[..., :d]), to_tiles(factor[..., d]), shares, population.n)

import numpy as np

import mcsel


class Groups(mcsel.Problem):
    """Each example belongs to one of several groups, and x says which. The later groups are rarer."""

    means: list[float]
    sd: float = 1

    @property
    def width(self):
        return len(self.means)

    def shares(self):
        return np.arange(self.width, 0, -1) / sum(range(self.width + 1))

    def draw(self, rng, n):
        group = rng.choice(self.width, n, p=self.shares())
        return np.eye(self.width)[group], np.take(self.means, group) + self.sd * rng.standard_normal(n)

    def population(self, needs):
        z, chance = np.polynomial.hermite_e.hermegauss(2 if needs.quadratic else 40 * needs.refine)
        x = np.eye(self.width).repeat(len(z), axis=0)
        y = np.add.outer(self.means, self.sd * z).ravel()
        return mcsel.Population(x, y, np.outer(self.shares(), chance / chance.sum()).ravel())

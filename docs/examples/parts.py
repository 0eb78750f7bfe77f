import numpy as np

import mcsel


class Runge(mcsel.SignalProblem):
    sharpness: float = 25

    def signal(self, x):
        return 1 / (1 + self.sharpness * x[:, 0] ** 2)


class Shibata(mcsel.Criterion):
    def score(self, candidates):
        return candidates.limit_error * (1 + 2 * candidates.d / candidates.n)


class PseudoHuber(mcsel.Loss):
    @staticmethod
    def terms(y, f, setting):
        root = np.sqrt(1 + (f - y) ** 2)
        return root - 1, (f - y) / root, root**-3

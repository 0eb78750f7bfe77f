import mcsel
from mcsel.elementary import sqrt


class RMSprop(mcsel.Optimiser):
    kept: float = 0.99

    @staticmethod
    def update(theta, gradient, memory, settings):
        rate, kept = settings[0], settings[1]
        square = kept * memory[0] + (1 - kept) * gradient**2
        return theta - rate * gradient / sqrt(square + 1e-8), (square, 0.0, 0.0, 0.0)

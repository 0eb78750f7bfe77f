"""The score θ·x on the first d rows of `x`, and its derivatives."""

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import BACKWARD, FORWARD, GRAM, JACOBIAN, pointer
from mcsel.kernels.products import add_dots, add_products, combine, multiply


@pointer(FORWARD)
def forward(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
    combine(theta, x, score)


forward_twin = forward


@pointer(BACKWARD)
def backward(theta: Floats, x: Floats, work: Floats, slopes: Floats, gradient: Floats) -> None:
    add_dots(slopes, x, gradient, 0, len(gradient))


@pointer(JACOBIAN)
def jacobian(theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
    for k in range(len(theta)):
        for j in range(x.shape[1]):
            rows[k, j] = x[k, j]


@pointer(GRAM, makes_arrays=True)
def gram(theta: Floats, x: Floats, work: Floats, factors: Floats, slopes: Floats, out: Floats) -> None:
    scaled = np.empty((3, x.shape[1]))
    for f in range(len(factors)):
        for first in range(0, len(theta), 3):
            end = min(first + 3, len(theta))
            for k in range(first, end):
                multiply(factors[f], x[k], scaled[k - first])
            add_products(scaled, x, out[f][first:end], end)

"""The score Σ v_i tanh(w_i·x + b_i) + c and its derivatives.

The last row of `x` is ones, so a unit's parameters are its coefficients on the rows of `x`, then v_i.
`forward` leaves the hidden activations in the first rows of `work`; the last two are scratch.
"""

import mcsel.kernels.elementary  # noqa: F401 (registers the compiled tanh)
from mcsel.arrays import Floats
from mcsel.elementary import tanh
from mcsel.kernels.compiling import BACKWARD, CURVATURE, FORWARD, JACOBIAN, kernel
from mcsel.kernels.products import add_dots, combine, multiply


@kernel(FORWARD)
def forward(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
    width, drive = len(x), work[-1]
    score[:] = theta[-1]
    for unit in range(len(theta) // (width + 1)):
        first, active = unit * (width + 1), work[unit]
        combine(theta[first : first + width], x, drive)
        outgoing = theta[first + width]
        for j in range(len(score)):
            active[j] = tanh(drive[j])
            score[j] += outgoing * active[j]


@kernel(BACKWARD)
def backward(theta: Floats, x: Floats, work: Floats, pull: Floats, gradient: Floats) -> None:
    width, inner = len(x), work[-1]
    for unit in range(len(theta) // (width + 1)):
        first, active = unit * (width + 1), work[unit]
        outgoing, on_outgoing = theta[first + width], 0.0
        for j in range(len(pull)):
            pulled = pull[j] * active[j]
            on_outgoing += pulled
            inner[j] = outgoing * (pull[j] - pulled * active[j])
        add_dots(inner, x, gradient[first : first + width])
        gradient[first + width] += on_outgoing
    on_bias = 0.0
    for j in range(len(pull)):
        on_bias += pull[j]
    gradient[-1] += on_bias


@kernel(JACOBIAN)
def jacobian(theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
    width, inner = len(x), work[-1]
    for unit in range(len(theta) // (width + 1)):
        first, active = unit * (width + 1), work[unit]
        outgoing, by_outgoing = theta[first + width], rows[first + width]
        for j in range(len(inner)):
            inner[j] = outgoing * (1.0 - active[j] * active[j])
            by_outgoing[j] = active[j]
        for k in range(width):
            multiply(inner, x[k], rows[first + k])
    rows[-1, :] = 1.0


@kernel(CURVATURE)
def curvature(theta: Floats, x: Floats, work: Floats, pull: Floats, hessian: Floats) -> None:
    width, inner, scaled = len(x), work[-1], work[-2]
    for unit in range(len(theta) // (width + 1)):
        first, active = unit * (width + 1), work[unit]
        outgoing = theta[first + width]
        for j in range(len(pull)):
            scaled[j] = pull[j] * (1.0 - active[j] * active[j])
            inner[j] = -2.0 * outgoing * active[j] * scaled[j]
        add_dots(scaled, x, hessian[first + width][first : first + width])
        for k in range(width):
            multiply(inner, x[k], scaled)
            add_dots(scaled, x, hessian[first + k][first : first + k + 1])

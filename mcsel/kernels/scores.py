"""A machine's scores at one θ, and their gradients."""

from numba import types

from mcsel.base.arrays import Floats
from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, kernel
from mcsel.kernels.memory import empty


@kernel(takes.MATRIX(types.FunctionType(takes.FORWARD), takes.CUBE, takes.MATRIX, takes.VECTOR))
def scores(forward: Function, x: Floats, work: Floats, theta: Floats) -> Floats:
    """Over (tile, example), for one replicate's tiles."""
    out = empty((len(x), x.shape[2]))
    for tile in range(len(x)):
        forward(theta, x[tile], work, out[tile])
    return out


@kernel(takes.CUBE(*map(types.FunctionType, (takes.FORWARD, takes.JACOBIAN)), takes.CUBE, takes.MATRIX, takes.VECTOR))
def jacobians(forward: Function, jacobian: Function, x: Floats, work: Floats, theta: Floats) -> Floats:
    """The scores' gradients in θ, over (tile, parameter, example)."""
    score, out = empty(x.shape[2]), empty((len(x), len(theta), x.shape[2]))
    for tile in range(len(x)):
        forward(theta, x[tile], work, score)
        jacobian(theta, x[tile], work, out[tile])
    return out

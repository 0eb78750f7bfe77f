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


_PARTS = types.FunctionType(takes.FORWARD), types.FunctionType(takes.JACOBIAN)


@kernel(takes.MATRIX(*_PARTS, takes.MATRIX, takes.MATRIX, takes.VECTOR))
def jacobian(forward: Function, to_rows: Function, x: Floats, work: Floats, theta: Floats) -> Floats:
    """The scores' gradients in θ, over (parameter, example), for one tile."""
    out = empty((len(theta), x.shape[1]))
    forward(theta, x, work, empty(x.shape[1]))
    to_rows(theta, x, work, out)
    return out

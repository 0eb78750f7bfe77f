"""The gradient alone, in memory that grows in step with d."""

from mcsel.base.arrays import Floats
from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, Inputs, over_points
from mcsel.kernels.memory import empty, zeros
from mcsel.kernels.surface import points_of


@over_points(takes.CUBE, (takes.FORWARD, takes.BACKWARD, takes.SLOPES), takes.CUBE)
def gradients(forward: Function, backward: Function, to_slopes: Function, inputs: Inputs, theta: Floats) -> Floats:
    """Of the weighted loss, at each θ."""
    (x, y, weight, work, setting), gradient = inputs, zeros(theta.shape)
    score, scratch = empty(y.shape[2]), empty(y.shape[2])
    for r in range(len(theta)):
        tiled_x, tiled_y, tiled_weight = points_of(r, x, y, weight)
        for tile in range(len(tiled_y)):
            for t in range(theta.shape[1]):
                forward(theta[r, t], tiled_x[tile], work, score)
                to_slopes(tiled_y[tile], tiled_weight[tile], score, setting, scratch)
                backward(theta[r, t], tiled_x[tile], work, score, gradient[r, t])
    return gradient

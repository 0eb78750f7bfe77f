"""An optimiser's update, compiled for a whole θ."""

from functools import cache

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import UPDATE, Function, compilable, pointer


@cache
def update_kernel(update: Function) -> Function:
    update = compilable(update)

    @pointer(UPDATE, [update])
    def update_each(theta: Floats, gradient: Floats, memory: Floats, settings: Floats) -> None:
        for k in range(len(theta)):
            theta[k], kept = update(theta[k], gradient[k], (memory[0, k], memory[1, k], memory[2, k]), settings)
            memory[0, k], memory[1, k], memory[2, k] = kept

    return update_each

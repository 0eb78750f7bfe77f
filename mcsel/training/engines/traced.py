"""The engine for machines written in JAX. It takes the steps itself, and leaves the checkpoints to the kernels."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.models.array_machines import JaxMachine, import_jax
from mcsel.models.optimisers import Optimiser
from mcsel.models.outputs import OUTPUTS
from mcsel.models.points import Points
from mcsel.training.engines.compiled import CompiledEngine

Function = Callable[..., Any]


class JaxEngine(CompiledEngine):
    machine: JaxMachine

    def iterate(self, points: Points, start: Floats, optimiser: Optimiser, epochs: Floats) -> Floats:
        output, setting = self.loss.through(OUTPUTS[self.machine.output])
        x = points.x.swapaxes(2, 3).reshape(len(points.x), -1, self.machine.inputs)
        samples = (x, *(values.reshape(len(values), -1) for values in (points.y, points.weight)))
        samples = tuple(np.broadcast_to(values, (len(start), *values.shape[1:])) for values in samples)
        program = _program(self.machine.function, output.terms, self.loss.terms, setting, optimiser.update)
        return np.array(program(start, samples, optimiser.settings, np.diff(epochs, prepend=0).astype(int)))


@cache
def _program(function: Function, output: Function, loss: Function, setting: float, update: Function) -> Function:
    """All the replicates and epochs in one call. The replicates go in turn, so that none affects another's bits."""
    jax = import_jax()

    def program(starts: Any, samples: Any, settings: Any, steps_between: Any) -> Any:
        def replicate(start: Any, x: Any, y: Any, weight: Any) -> Any:
            def step(_: Any, state: Any) -> Any:
                theta, memory = state
                score, transpose = jax.vjp(lambda at: jax.vmap(function, (None, 0))(at, x), theta)
                f, output_slope, _ = output(score)
                (gradient,) = transpose(weight * output_slope * loss(y, f, setting)[1])
                return update(theta, gradient, memory, settings)

            def to_checkpoint(state: Any, steps: Any) -> Any:
                state = jax.lax.fori_loop(0, steps, step, state)
                return state, state[0]

            return jax.lax.scan(to_checkpoint, (start, (jax.numpy.zeros_like(start),) * 3), steps_between)[1]

        return jax.lax.map(lambda arrays: replicate(*arrays), (starts, *samples))

    return jax.jit(program)

"""What the JAX engine compiles. Each program does one thing for a group of replicates, which is its first axis."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from mcsel.kernels.rows import MEMORY_ROWS
from mcsel.models.array_machines import import_jax
from mcsel.models.losses import Loss
from mcsel.models.machines import Machine
from mcsel.models.outputs import OUTPUTS
from mcsel.training.engines.base import TWIN_STEP

Function = Callable[..., Any]


class Programs:
    """A replicate's sample is its encoded rows (row, example), its targets and its weights."""

    def __init__(self, machine: Machine, loss: Loss) -> None:
        assert machine.traced
        self.jax, self.machine, self.loss, self.scores = import_jax(), machine, loss, machine.traced
        self.error = self._at_each_theta(self._error)
        self.zero_one_error = self._at_each_theta(self._zero_one_error)
        self.gradient = self._at_each_theta(self.jax.grad(self._error))
        self.second_order = self._at_each_theta(self._second_order)
        self.outer = self._at_each_theta(self._outer)
        self.epochs = cache(self._epochs)

    def _at_each_theta(self, function: Function) -> Function:
        """For θ over (replicate, checkpoint, d). The checkpoints go in turn, which bounds the memory."""

        def replicate(theta: Any, *sample: Any) -> Any:
            return self.jax.lax.map(lambda one: function(one, *sample), theta)

        return self.jax.jit(self.jax.vmap(replicate))

    def _losses(self, theta: Any, rows: Any, y: Any, *original: Any) -> Any:
        return self.loss.of_scores(y, self.scores(theta, rows, *original), OUTPUTS[self.machine.output])

    def _error(self, theta: Any, rows: Any, y: Any, weight: Any, *original: Any) -> Any:
        return (weight * self._losses(theta, rows, y, *original)).sum()

    def _zero_one_error(self, theta: Any, rows: Any, y: Any, weight: Any) -> Any:
        scores = self.scores(theta, rows)
        label = scores.argmax(0) if scores.ndim > 1 else scores > self.loss.class_boundary(OUTPUTS[self.machine.output])
        return (weight * (label != y)).sum()

    def _second_order(self, theta: Any, *sample: Any) -> Any:
        jax = self.jax
        (error, gradient), along = jax.linearize(lambda at: jax.value_and_grad(self._error)(at, *sample), theta)
        hessian = jax.lax.map(lambda axis: along(axis)[1], jax.numpy.eye(len(theta)), batch_size=min(len(theta), 64))
        return error, gradient, (hessian + hessian.T) / 2

    def _outer(self, theta: Any, rows: Any, y: Any, weight: Any) -> Any:
        def of_example(column: Any, target: Any) -> Any:
            return self.jax.grad(lambda at: self._losses(at, column[:, None], target[None])[0])(theta)

        gradients = self.jax.vmap(of_example, (1, 0))(rows, y)
        return gradients.T * weight @ gradients

    def _epochs(self, update: Function, on_batches: bool) -> Function:
        """Takes a state and its derivative for each probe through some epochs. A state is θ and the memory."""
        jax = self.jax

        def step(runs: Any, rows: Any, y: Any, weight: Any, tilts: Any, settings: Any, decay: Any) -> Any:
            def plain(state: Any, weight: Any, *original: Any) -> Any:
                theta, memory = state
                gradient = jax.grad(self._error)(theta, rows, y, weight, *original) + decay * theta
                theta, kept = update(theta, gradient, memory, settings)
                return theta, tuple(jax.numpy.broadcast_to(each, theta.shape).astype(float) for each in kept)

            state, tangents = runs
            if not len(tilts):
                return plain(state, weight), tangents
            if not self.machine.has_twins:
                along = jax.vmap(lambda *probe: jax.jvp(plain, (state, weight), probe), out_axes=(None, 0))
                return along(tangents, weight * tilts)
            # A twin needs half the multiplications that autodiff does.
            moved = plain(state, weight)

            def by_twin(tangent: Any, tilt: Any) -> Any:
                twin = jax.tree.map(lambda own, slope: own + TWIN_STEP * slope, state, tangent)
                ahead = plain(twin, weight * (1 + TWIN_STEP * tilt), state[0])
                return jax.tree.map(lambda own, other: (other - own) / TWIN_STEP, moved, ahead)

            return moved, jax.vmap(by_twin)(tangents, tilts)

        def replicate(runs: Any, sample: Any, tilts: Any, order: Any, shares: Any, count: Any, *training: Any) -> Any:
            """`order` lists each epoch's batches, padded to one size, and `shares` scales their weights."""
            rows, y, weight = sample

            def on_batch(runs: Any, batch: Any) -> Any:
                chosen, share = batch
                return step(runs, rows[:, chosen], y[chosen], share * weight[chosen], tilts[:, chosen], *training), None

            def epoch(number: Any, runs: Any) -> Any:
                if on_batches:
                    return jax.lax.scan(on_batch, runs, (order[number], shares))[0]
                return step(runs, rows, y, weight, tilts, *training)

            return jax.lax.fori_loop(0, count, epoch, runs)

        def group(*arguments: Any) -> Any:
            """XLA multiplies matrices faster without an axis of length 1."""
            own, shared = arguments[:4], arguments[4:]
            if len(own[2]) > 1:
                return jax.vmap(lambda *each: replicate(*each, *shared))(*own)
            return jax.tree.map(lambda x: x[None], replicate(*jax.tree.map(lambda x: x[0], own), *shared))

        return jax.jit(group)

    def runs_from(self, start: Any, probes: int) -> Any:
        zeros = self.jax.numpy.zeros
        tangent = zeros((len(start), probes, start.shape[1]))
        return (start, (zeros(start.shape),) * MEMORY_ROWS), (tangent, (tangent,) * MEMORY_ROWS)


programs_for = lru_cache(maxsize=64)(Programs)

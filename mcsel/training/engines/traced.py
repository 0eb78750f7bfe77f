"""The engine for machines written in JAX, on a GPU where there is one.

Replicates run side by side in groups. A group's size depends on the shapes alone, and a short one is filled up with
copies, so that no replicate's bits depend on how many others there are.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from mcsel.base.arrays import Floats, Integers, dense, nonfinite_to_inf
from mcsel.models.optimisers import Optimiser
from mcsel.models.points import Points
from mcsel.training.engines.base import Batches, Curvature, Engine, Moments, Strides
from mcsel.training.engines.compiled import CompiledEngine
from mcsel.training.engines.programs import Programs, programs_for
from mcsel.training.schedule import JAX_GROUP

# Past this many multiplications in a pass, one replicate keeps a core busy by itself. A GPU needs far more.
ENOUGH_WORK = {"cpu": 2**16}
ENOUGH_FOR_A_GPU = 2**27
# Places in the shuffled orders that are held at once.
ORDER_PLACES = 2**17


class JaxEngine(Engine):
    name = "jax"

    @cached_property
    def _programs(self) -> Programs:
        return programs_for(self.machine, self.loss)

    def _groups(self, replicates: int, work: int) -> Iterator[Integers]:
        size = 1 if work > ENOUGH_WORK.get(self._programs.jax.default_backend(), ENOUGH_FOR_A_GPU) else JAX_GROUP
        return (np.minimum(np.arange(first, first + size), replicates - 1) for first in range(0, replicates, size))

    def _at_each(self, program: Callable[..., Any], points: Points, theta: Floats, passes: int = 1) -> Any:
        """The program's results, with the leading axes of θ."""
        cube, tree = theta.reshape(len(theta), -1, theta.shape[-1]), self._programs.jax.tree
        work = passes * points.y[0].size * self.machine.d
        found = [program(cube[group], *_sample(points, group)) for group in self._groups(len(theta), work)]

        def joined(*parts: Any) -> Floats:
            return np.concatenate(parts)[: len(theta)].reshape(theta.shape[:-1] + parts[0].shape[2:])

        return tree.map(joined, *found)

    def error(self, points: Points, theta: Floats) -> Floats:
        return nonfinite_to_inf(self._at_each(self._programs.error, points, theta)) if theta.size else theta[..., 0]

    def zero_one_error(self, points: Points, theta: Floats) -> Floats:
        return np.where(np.isfinite(theta).all(-1), self._at_each(self._programs.zero_one_error, points, theta), np.inf)

    def gradient(self, points: Points, theta: Floats) -> Floats:
        return self._at_each(self._programs.gradient, points, theta)

    def _moments(self, points: Points, theta: Floats, outer: bool, gauss_newton: bool) -> Moments:
        if gauss_newton:
            return self._by_kernels._moments(points, theta, outer, gauss_newton)
        error, gradient, hessian = self._at_each(self._programs.second_order, points, theta, self.machine.d)
        products = (
            self._at_each(self._programs.outer, points, theta, self.machine.d) if outer else np.empty((len(theta), 0))
        )
        return Moments(error, gradient, hessian, products)

    def probe(
        self,
        points: Points,
        start: Floats,
        optimiser: Optimiser,
        epochs: Floats,
        batches: Batches | None,
        tilts: Floats,
    ) -> tuple[Floats, Floats]:
        """Derivatives come from twin runs, or from autodiff for a user's machine, which may have kinks."""
        programs, (replicates, d), probes = self._programs, start.shape, tilts.shape[1]
        program, put = programs.epochs(optimiser.update, batches is not None), programs.jax.device_put
        theta, tangent = np.empty((replicates, len(epochs), d)), np.empty((replicates, probes, len(epochs), d))
        training = put((optimiser.settings, float(self.decay)))
        for group in self._groups(replicates, (batches.size if batches else points.y[0].size) * d):
            sample = put(_sample(points, group))
            tilt = put(tilts[group % len(tilts)].reshape(len(group), probes, points.y[0].size))
            runs, reached = programs.runs_from(put(start[group]), probes), 0
            for t, epoch in enumerate(epochs.astype(int).tolist()):
                for order, shares, count in _stretches(batches, group, points.n, range(reached, epoch)):
                    runs = program(runs, sample, tilt, order, shares, count, *training)
                theta[group, t], tangent[group, :, t], reached = runs[0][0], runs[1][0], epoch
        return theta, tangent

    def _search(self, points: Points, searches: tuple[Floats, Floats, Floats], iterations: int) -> None:
        from mcsel.kernels.newton_move import ENDED, TRIAL, move, spectra_for

        (numbers, vectors, _), to_spectra = searches, spectra_for(self.machine.d)[0]
        while (going := np.flatnonzero(numbers[:, ENDED] == 0)).size:
            surface = self._moments(points.take(going), vectors[going, TRIAL], False, False)
            move(to_spectra, searches, going, tuple(map(dense, surface[:3])), float(self.decay), iterations)

    @cached_property
    def _by_kernels(self) -> CompiledEngine:
        """Leave-one-out is written once, in the kernels, which call the machine back."""
        return CompiledEngine(self.machine, self.loss, self.decay)

    def left_out_errors(self, points: Points, held: Curvature, strides: Strides) -> Floats:
        return self._by_kernels.left_out_errors(points, held, strides)


def _sample(points: Points, group: Integers) -> tuple[Floats, Floats, Floats]:
    """With the tiles joined."""
    x, y, weight = (values[group % len(values)] for values in (points.x, points.y, points.weight))
    return (
        x.swapaxes(1, 2).reshape(len(group), x.shape[2], -1),
        y.reshape(len(group), -1),
        weight.reshape(len(group), -1),
    )


def _stretches(batches: Batches | None, group: Integers, n: int, epochs: range) -> Iterator[tuple[Any, Any, int]]:
    """These epochs, a few at a time: each replicate's batches, what scales their weights, and how many epochs."""
    if batches is None:
        yield from [(np.empty((len(group), 0)), np.empty(0), len(epochs))] if epochs else ()
        return
    from mcsel.kernels.draws import orders

    steps, together = -(-n // batches.size), max(1, ORDER_PLACES // (len(group) * n))
    is_real = (np.arange(steps * batches.size) < n).reshape(steps, -1)
    shares = is_real * n / is_real.sum(1, keepdims=True)
    for first in epochs[::together]:
        count, order = min(together, epochs.stop - first), np.zeros((len(group), together, is_real.size), np.int32)
        order[:, :count, :n] = orders(np.array(batches.seeds[group], np.uint64), first, count, n)
        yield order.reshape(len(group), together, steps, -1), shares, count

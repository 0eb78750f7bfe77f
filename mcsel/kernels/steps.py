"""An optimiser's steps, on the whole sample or on minibatches, for any machine and loss."""

from typing import Any

import numpy as np
from numba import types

from mcsel.base.arrays import Floats, Integers
from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, Inputs, helper, over_points
from mcsel.kernels.memory import empty, zeros
from mcsel.kernels.rows import MEMORY_ROWS
from mcsel.kernels.streams import SEEDS, shuffle


@helper
def _gather(points: Any, places: Any, chosen: Integers, batch: Any) -> None:
    """The chosen examples, weighted so that their loss is a mean. Padding repeats the last of them, with no weight."""
    (x, y, weights), (tile_of, spot_of), (batch_x, batch_y, batch_weights) = points, places, batch
    (tiles, rows, size), factor = batch_x.shape, len(tile_of) / len(chosen)
    for tile in range(tiles):
        for j in range(size):
            place = tile * size + j
            example = np.uint64(chosen[min(place, len(chosen) - 1)])
            source, spot, share = tile_of[example], spot_of[example], factor if place < len(chosen) else 0.0
            batch_y[tile, j] = y[source, spot]
            for row in range(rows):
                batch_x[tile, row, j] = x[source, row, spot]
            for run in range(len(weights)):
                batch_weights[run, tile, j] = share * weights[run, source, spot]


@helper
def _train(
    forward: Function,
    forward_twin: Function,
    backward: Function,
    to_slopes: Function,
    update: Function,
    points: Any,
    batches: Any,
    room: Any,
    state: Any,
    epochs: tuple[int, int],
) -> None:
    """Every run, through these epochs. The first is the real one; the others are its twins, with other weights."""
    batch, seed, places, order, gathered = batches
    (work, score, scratch, setting, settings, decay), (theta, gradient, memory) = room, state
    x, y, weights = gathered if batch else points
    for epoch in range(epochs[0], epochs[1]):
        if batch:
            shuffle(seed[0], epoch, order)
        for step in range(-(-len(order) // batch) if batch else 1):
            if batch:
                _gather(points, places, order[step * batch : (step + 1) * batch], gathered)
            for tile in range(len(y)):
                for run in range(len(theta)):
                    if run:
                        forward_twin(theta[run], x[tile], work, score)
                    else:
                        forward(theta[run], x[tile], work, score)
                    to_slopes(y[tile], weights[run, tile], score, setting, scratch)
                    backward(theta[run], x[tile], work, score, gradient[run])
            for run in range(len(theta)):
                update(theta[run], gradient[run], memory[run], settings, decay)


_PLACES = types.UniTuple(types.Array(types.uint32, 1, "C"), 2)
_BATCHES = types.Tuple((types.int64, SEEDS, _PLACES, takes.CUBE))


@over_points(
    takes.STACK,
    (takes.FORWARD, takes.FORWARD, takes.BACKWARD, takes.SLOPES, takes.UPDATE),
    takes.STACK,
    takes.MATRIX,
    takes.VECTOR,
    types.float64,
    takes.INDICES,
    _BATCHES,
)
def iterate(
    forward: Function,
    forward_twin: Function,
    backward: Function,
    to_slopes: Function,
    update: Function,
    inputs: Inputs,
    weights: Floats,
    start: Floats,
    settings: Floats,
    decay: float,
    epochs: Integers,
    batches: Any,
) -> Floats:
    """θ over (replicate, run, epoch, d), for `weights` over (replicate, run, tile, example).

    `batches` holds their size, or 0 for the whole sample; each replicate's seed; each example's tile and its place in
    it; and room for a batch's x, whose tiles the workspace must fit.
    """
    (x, y, _, work, setting), (batch, seeds, places, batch_x), (replicates, d) = inputs, batches, start.shape
    runs, n, (tiles, _, size) = weights.shape[1], len(places[0]), batch_x.shape
    path, order = empty((replicates, runs, len(epochs), d)), np.zeros(n, np.int32)
    room = work, empty(size), empty(size), setting, settings, decay
    gathered = batch_x, empty((tiles, size)), empty((runs, tiles, size))
    for r in range(replicates):
        points, shuffled = (
            (x[r % len(x)], y[r % len(y)], weights[r % len(weights)]),
            (batch, seeds[r:], places, order, gathered),
        )
        theta, _, _ = state = empty((runs, d)), zeros((runs, d)), zeros((runs, MEMORY_ROWS, d))
        for run in range(runs):
            for k in range(d):
                theta[run, k] = start[r, k]
        for t in range(len(epochs)):
            stretch = epochs[t - 1] if t else 0, epochs[t]
            _train(forward, forward_twin, backward, to_slopes, update, points, shuffled, room, state, stretch)
            for run in range(runs):
                for k in range(d):
                    path[r, run, t, k] = theta[run, k]
    return path

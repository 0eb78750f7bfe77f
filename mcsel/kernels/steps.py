"""An optimiser's steps, on the whole sample or on minibatches, for any machine and loss."""

from typing import Any

import numpy as np
from numba import types

from mcsel.base.arrays import Floats, Integers
from mcsel.kernels import compiling as takes
from mcsel.kernels.compiling import Function, Inputs, helper, over_points
from mcsel.kernels.rows import MEMORY_ROWS
from mcsel.kernels.streams import SEEDS, shuffle


@helper
def _add_gradients(
    forward: Function,
    forward_twin: Function,
    backward: Function,
    to_slopes: Function,
    points: Any,
    room: Any,
    theta: Floats,
    gradient: Floats,
) -> None:
    """Of every run. The first is the real one; the others are its twins, whose examples have other weights."""
    (x, y, weights), (work, score, scratch, setting) = points, room
    for tile in range(len(y)):
        for run in range(len(theta)):
            if run:
                forward_twin(theta[run], x[tile], work, score)
            else:
                forward(theta[run], x[tile], work, score)
            to_slopes(y[tile], weights[run, tile], score, setting, scratch)
            backward(theta[run], x[tile], work, score, gradient[run])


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
    path, order = np.empty((replicates, runs, len(epochs), d)), np.zeros(n, np.int32)
    theta, gradient, memory = np.empty((runs, d)), np.zeros((runs, d)), np.empty((runs, MEMORY_ROWS, d))
    room = work, np.empty(size), np.empty(size), setting
    gathered = batch_x, np.empty((tiles, size)), np.empty((runs, tiles, size))
    for r in range(replicates):
        points = x[r % len(x)], y[r % len(y)], weights[r % len(weights)]
        stepped_on = gathered if batch else points
        for run in range(runs):
            for k in range(d):
                theta[run, k] = start[r, k]
                for row in range(MEMORY_ROWS):
                    memory[run, row, k] = 0.0
        for t in range(len(epochs)):
            for epoch in range(epochs[t - 1] if t else 0, epochs[t]):
                if batch:
                    shuffle(seeds[r], epoch, order)
                for step in range(-(-n // batch) if batch else 1):
                    if batch:
                        _gather(points, places, order[step * batch : (step + 1) * batch], gathered)
                    _add_gradients(forward, forward_twin, backward, to_slopes, stepped_on, room, theta, gradient)
                    for run in range(runs):
                        update(theta[run], gradient[run], memory[run], settings, decay)
            for run in range(runs):
                for k in range(d):
                    path[r, run, t, k] = theta[run, k]
    return path

"""The path complexity: how much training has bent θ_t towards each example, as seen in that example's own loss.

With a weight w_j on example j, it is −Σ_j (∇q_j − their mean)′ ∂θ_t/∂w_j / (n − 1). A probe tilts all the weights at
once, by centred random signs, and gives that sum without bias. Tilting each in turn gives it exactly.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mcsel.base.arrays import Floats, Integers, nonfinite_to_inf
from mcsel.models.points import Points, to_tiles
from mcsel.training.closed_form import descend_parabola
from mcsel.training.engines import Engine
from mcsel.training.engines.base import TWIN_STEP
from mcsel.training.schedule import Schedule

# From tilts to θ and its derivatives, as `Engine.probe` gives them.
Probe = Callable[[Floats], tuple[Floats, Floats]]
MOST_AT_ONCE = 16
# Numbers in one replicate's derivatives that are held at once.
HELD_VALUES = 2**22


@np.errstate(all="ignore")
def probed(engine: Engine, sample: Points, schedule: Schedule, seeds: Integers, probe: Probe) -> tuple[Floats, Floats]:
    """θ and the path complexity, at the finite checkpoints."""
    total, theta = np.zeros((len(seeds), len(schedule.epochs))), np.empty(0)
    together = int(np.clip(HELD_VALUES // (len(schedule.t) * engine.machine.d + sample.n), 1, MOST_AT_ONCE))
    for tilts in _tilts(schedule, seeds, sample.n, together):
        tilts = to_tiles(tilts - tilts.mean(-1, keepdims=True), engine.machine.most_per_tile, weights=True)
        theta, derivatives = probe(tilts)
        for k in range(tilts.shape[1]):
            total -= np.vecdot(engine.gradient(replace(sample, weight=tilts[:, k].copy()), theta), derivatives[:, k])
    draws = 1 if schedule.probes == "all" else schedule.probes
    return theta, nonfinite_to_inf(total / (draws * max(1, sample.n - 1)))


def _tilts(schedule: Schedule, seeds: Integers, n: int, together: int) -> Iterator[Floats]:
    """Over (replicate, probe, example), a few probes at a time."""
    from mcsel.kernels.draws import signs

    count = n if schedule.probes == "all" else schedule.probes
    for first in range(0, count, together):
        some = min(together, count - first)
        yield (
            np.eye(some, n, first)[None]
            if schedule.probes == "all"
            else signs(np.array(seeds, np.uint64), first, some, n)
        )


def closed_form_probe(engine: Engine, sample: Points, start: Floats, schedule: Schedule) -> Probe:
    def path(weight: Floats) -> Floats:
        tilted = replace(sample, weight=weight)
        return descend_parabola(engine, tilted, start[:, None], schedule.optimiser, schedule.epochs).theta[:, 0]

    def probe(tilts: Floats) -> tuple[Floats, Floats]:
        twins = np.stack([path(sample.weight * (1 + TWIN_STEP * tilt)) for tilt in tilts.swapaxes(0, 1)], axis=1)
        return theta, (twins - theta[:, None]) / TWIN_STEP

    theta = path(sample.weight)
    return probe


def at_the_limit(complexity: Floats, n: int) -> Floats:
    """At a minimiser ∂θ/∂w_j is −Φ⁻¹∇q_j/n, so no probe is needed."""
    return complexity * n / max(1, n - 1)

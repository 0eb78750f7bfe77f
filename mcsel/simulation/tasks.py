"""The simulation step: blocks of replicates as Dask tasks, each of which writes its own chunks."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from mcsel.cluster.settings import Cluster
from mcsel.storage.blocks import Ledger
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Block
from mcsel.storage.stored_study import Site, opened, study_of
from mcsel.storage.trace import lay_out
from mcsel.study.costs import seconds_per_replicate, task_bytes

if TYPE_CHECKING:  # Only workers need the kernels.
    from mcsel.simulation.laboratory import Laboratory

log = logging.getLogger(__name__)


@lru_cache(maxsize=2)
def _laboratory(site: Site) -> "Laboratory":
    from mcsel.simulation.laboratory import Laboratory

    study, store = opened(site)
    return Laboratory(study, store.plan.optima)


def simulate_blocks(site: Site, blocks: list[Block]) -> list[Block]:
    store = opened(site)[1]
    for block in blocks:
        # A block that was the last before a top-up keeps the replicates that it has.
        kept = store.ledger.sound_replicates(block)
        if kept < len(block.replicates):
            curves = _laboratory(site).simulate(block.n, block.replicates[kept:])
            if kept:
                old = store.read(block.n, block.replicates[:kept], list(curves))
                curves = {name: np.concatenate([old[name], new]) for name, new in curves.items()}
            store.write(block, curves)
    return blocks


def pending_blocks(folder: Folder) -> list[Block]:
    """Every block is checked against its record, so that a damaged one is computed again."""
    ledger = Ledger(folder, folder.read_plan())
    ledger.sweep()
    lay_out(folder, ledger.plan)  # Mends any damage to the coordinates or the metadata.
    return [block for block in ledger.plan.blocks() if ledger.sound_replicates(block) < len(block.replicates)]


def mark_finished(folder: Folder) -> None:
    plan = folder.read_plan()
    extent = {
        "finished_n": sorted(plan.n_order),
        "finished_replicates": plan.replicates,
        "finished_variables": plan.variables,
    }
    folder.write_plan(plan.model_copy(update=extent))


def simulate(folder: Folder, cluster: Cluster, cores: int) -> None:
    plan, pending = folder.read_plan(), pending_blocks(folder)
    study = study_of(folder, plan)
    log.info("%d block(s) of up to %d replicates to compute", len(pending), plan.block)
    if pending:
        if plan.is_finished:  # Some of it was damaged.
            folder.write_plan(plan.model_copy(update={"finished_variables": []}))
        from mcsel.cluster.workers import workers

        cost = {n: seconds_per_replicate(study, n) for n in study.n}
        weight = {n: max(1, round(1e6 * seconds)) for n, seconds in cost.items()}
        total = sum(weight[block.n] * len(block.replicates) for block in pending)
        needed = task_bytes(study, plan.block)
        with workers(cluster, cores, folder, needed) as pool, _progress(plan.name, total) as advance:
            for _, done in pool.map(simulate_blocks, Site.of(folder), _grouped(pending, cost)):
                advance(sum(weight[block.n] * len(block.replicates) for block in done))
                log.info("wrote %s", ", ".join(map(str, done)))
    mark_finished(folder)


def _grouped(blocks: list[Block], cost: dict[int, float]) -> Iterator[list[Block]]:
    """Tasks of a second or two. Every n advances together, so that the time left is judged on a fair mix."""
    tasks = []
    for n, seconds in cost.items():
        own = [block for block in blocks if block.n == n]
        if own:
            # Writing a block takes about 10 ms, however little it took to compute.
            together = max(1, int(1 / (0.01 + seconds * len(own[0].replicates))))
            remaining = iter(own)
            # Ordered by where they end, and then longest first, so that the workers finish together.
            tasks += [
                ((min(1, (first + together) / len(own)), -n), list(islice(remaining, together)))
                for first in range(0, len(own), together)
            ]
    return (task for _, task in sorted(tasks, key=lambda pair: pair[0]))


@contextmanager
def _progress(name: str, total: int) -> Iterator[Callable[[int], Any]]:
    """A bar on a terminal, and otherwise a plain line now and then."""
    live = sys.stderr.isatty()
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"
    options: dict[str, Any] = (
        {} if live else {"file": io.StringIO(), "mininterval": 15, "maxinterval": 60, "ascii": True}
    )
    with tqdm(desc=name, total=total, bar_format=layout, smoothing=0.05, miniters=0, **options) as bar:

        def advance(amount: int) -> None:
            if (bar.update(amount) or bar.n == total) and not live:
                print(bar, file=sys.stderr, flush=True)

        yield advance

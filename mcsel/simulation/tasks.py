"""The simulation step: blocks of replicates as tasks, each of which writes its own chunks."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from tqdm import tqdm

from mcsel.simulation.laboratory import Laboratory
from mcsel.storage.blocks import Ledger
from mcsel.storage.plan import Block
from mcsel.storage.stored_study import Mapper, StoredStudy
from mcsel.study.costs import seconds_per_replicate

log = logging.getLogger(__name__)

TASK_SECONDS = 1
# To write a block, however little it took to compute.
WRITING_SECONDS = 0.01


@lru_cache(maxsize=2)
def _laboratory(stored: StoredStudy) -> Laboratory:
    return Laboratory(stored.study, stored.plan.optima)


def simulate_blocks(stored: StoredStudy, blocks: list[Block]) -> list[Block]:
    for block in blocks:
        # A block that was the last before a top-up keeps the replicates that it has.
        kept = stored.trace.ledger.sound_replicates(block)
        if kept < len(block.replicates):
            curves = _laboratory(stored).simulate(block.n, block.replicates[kept:])
            if kept:
                old = stored.trace.read(block.n, block.replicates[:kept], list(curves))
                curves = {name: np.concatenate([old[name], new]) for name, new in curves.items()}
            stored.trace.write(block, curves)
    return blocks


def pending_blocks(ledger: Ledger) -> list[Block]:
    """Every block is checked against its record, so that a damaged one is computed again."""
    return [block for block in ledger.plan.blocks() if ledger.sound_replicates(block) < len(block.replicates)]


def simulate(stored: StoredStudy, mapper: Mapper) -> StoredStudy:
    """Complete a trace that has just been planned. The mapper is called only if a block is pending."""
    plan, pending = stored.plan, pending_blocks(stored.trace.ledger)
    log.info("%d block(s) of up to %d replicates to compute", len(pending), plan.block)
    if pending:
        if plan.is_finished:  # Some of it was damaged.
            stored = stored.amend_plan(finished_variables=[])
        cost = {n: seconds_per_replicate(stored.study, n) for n in stored.study.n}

        def microseconds(blocks: list[Block]) -> int:
            return sum(max(1, round(1e6 * cost[block.n])) * len(block.replicates) for block in blocks)

        results = mapper(simulate_blocks, stored, _grouped(pending, cost))
        with _progress(plan.name, microseconds(pending)) as advance:
            for _, done in results:
                advance(microseconds(done))
                log.info("wrote %s", ", ".join(map(str, done)))
    return stored.amend_plan(
        finished_n=sorted(plan.n_order), finished_replicates=plan.replicates, finished_variables=plan.variables
    )


def _grouped(blocks: list[Block], cost: dict[int, float]) -> list[list[Block]]:
    """Tasks of a second or two. Every n advances together, so that the time left is judged on a fair mix."""
    tasks = {}
    for n in {block.n for block in blocks}:
        at_n = [block for block in blocks if block.n == n]
        together = max(1, int(TASK_SECONDS / (WRITING_SECONDS + cost[n] * len(at_n[0].replicates))))
        for first in range(0, len(at_n), together):
            # Ordered by where they end, and then longest first, so that the workers finish together.
            share_done = min(1, (first + together) / len(at_n))
            tasks[share_done, -n] = at_n[first : first + together]
    return [tasks[place] for place in sorted(tasks)]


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

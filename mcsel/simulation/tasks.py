"""The simulation step: blocks of replicates as tasks, each of which writes its own chunks."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from mcsel.simulation.laboratory import Laboratory
from mcsel.storage.plan import Block
from mcsel.storage.stored_study import Mapper, StoredCondition, StoredStudy
from mcsel.study.costs import seconds_per_replicate

log = logging.getLogger(__name__)

TASK_SECONDS = 1
# To write a block, however little it took to compute.
WRITING_SECONDS = 0.01


class Work(NamedTuple):
    condition: int
    block: Block


@lru_cache(maxsize=2)
def _laboratory(stored: StoredCondition) -> Laboratory:
    return Laboratory(stored.study, stored.plan.optima)


def simulate_blocks(stored: StoredStudy, work: list[Work]) -> list[Work]:
    for number, block in work:
        condition = stored.conditions[number]
        if condition.trace.ledger.is_done(block):
            continue
        # A block keeps the replicates that it has: it was the last before a top-up, or a new level widened the axes.
        kept, parts = condition.trace.ledger.sound_replicates(block), []
        if kept:
            parts.append(condition.trace.read(block.n, block.replicates[:kept], condition.plan.variables))
        if kept < len(block.replicates):
            parts.append(_laboratory(condition).simulate(block.n, block.replicates[kept:]))
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if kept else parts[0]
        condition.trace.write(block, joined)
    return work


def pending_work(stored: StoredStudy) -> list[Work]:
    """Every block is checked against its record, so that a damaged one is computed again."""
    blocks = list(stored.plan.blocks())
    return [
        Work(each.number, block)
        for each in stored.conditions
        for block in blocks
        if not each.trace.ledger.is_done(block)
    ]


def simulate(stored: StoredStudy, mapper: Mapper) -> StoredStudy:
    """Complete a trace that has just been planned. The mapper is called only if a block is pending."""
    plan, pending = stored.plan, pending_work(stored)
    log.info("%d block(s) of up to %d replicates to compute", len(pending), plan.block)
    if pending:
        each_replicate = cache(lambda number, n: seconds_per_replicate(conditions[number].study, n))
        conditions = stored.conditions
        if plan.is_finished:  # Some of it was damaged.
            stored = stored.amend_plan(lambda _: {"finished_variables": []})

        def microseconds(work: Work) -> int:
            return round(
                1e6 * (WRITING_SECONDS + each_replicate(work.condition, work.block.n) * len(work.block.replicates))
            )

        results = mapper(simulate_blocks, stored, _grouped(pending, microseconds))
        with _progress(plan.name, sum(map(microseconds, pending))) as advance:
            for _, done in results:
                advance(sum(map(microseconds, done)))
                log.info("wrote %s", "; ".join(conditions[k].trace.ledger.name(block) for k, block in done))
    finished = {"finished_n": sorted(plan.n_order), "finished_replicates": plan.replicates}
    return stored.amend_plan(lambda condition: finished | {"finished_variables": condition.variables})


def _grouped(pending: list[Work], microseconds: Callable[[Work], int]) -> Iterator[list[Work]]:
    """Tasks of a second or two. Every n advances together, so that the time left is judged on a fair mix."""
    task, cost = list[Work](), 0
    for work in sorted(pending, key=lambda work: (work.condition, work.block.replicates.start, -work.block.n)):
        if task and cost + microseconds(work) > 1e6 * TASK_SECONDS:
            yield task
            task, cost = [], 0
        task.append(work)
        cost += microseconds(work)
    yield task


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

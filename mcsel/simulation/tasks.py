"""The simulation step: blocks of replicates as tasks, each of which writes its own chunks."""

import io
import logging
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from tqdm import tqdm

from mcsel.simulation.laboratory import Laboratory, joined, simulate_together
from mcsel.simulation.sampling import draws_key, signal_key
from mcsel.storage.plan import Block
from mcsel.storage.stored_study import Mapper, StoredCondition, StoredStudy
from mcsel.study.costs import BLOCK_BYTES, bytes_per_replicate, seconds_per_replicate

log = logging.getLogger(__name__)

TASK_SECONDS = 1
# To write a block, however little it took to compute.
WRITING_SECONDS = 0.01
# Conditions share draws only if a replicate is this quick and their machines this small, as all are held at once.
SHARED_SECONDS, LARGEST_SHARED, MOST_SHARING = 0.005, 64, 12


class Work(NamedTuple):
    conditions: tuple[int, ...]
    block: Block


_laboratories: dict[StoredCondition, Laboratory] = {}


def _laboratories_of(conditions: list[StoredCondition]) -> list[Laboratory]:
    """A worker keeps those of its last task, which its next is likely to need."""
    global _laboratories
    known = _laboratories
    _laboratories = found = {each: known.get(each) or Laboratory(each.study, each.plan.optima) for each in conditions}
    return list(found.values())


def simulate_blocks(stored: StoredStudy, work: list[Work]) -> list[Work]:
    for numbers, block in work:
        # A block keeps the replicates that it has: it was the last before a top-up, or a new level widened the axes.
        by_kept: dict[int, list[StoredCondition]] = {}
        for condition in (stored.conditions[number] for number in numbers):
            ledger = condition.trace.ledger
            if not ledger.is_done(block, kept := ledger.sound_replicates(block)):
                by_kept.setdefault(kept, []).append(condition)
        for kept, conditions in by_kept.items():
            missing = block.replicates[kept:]
            new = simulate_together(_laboratories_of(conditions), block.n, missing) if missing else []
            for k, each in enumerate(conditions):
                old = [each.trace.read(block.n, block.replicates[:kept], each.plan.variables)] if kept else []
                each.trace.write(block, joined(old + new[k : k + 1]))
    return work


def _families(conditions: Sequence[StoredCondition]) -> Iterator[list[StoredCondition]]:
    """Conditions that are simulated together: those so cheap that it pays to share their draws."""
    alike: dict[Hashable, list[StoredCondition]] = {}
    for each in conditions:
        study = each.study
        key = draws_key(study)
        is_cheap = study.d[-1] <= LARGEST_SHARED and seconds_per_replicate(study, study.n[-1]) < SHARED_SECONDS
        alike.setdefault(key if key and is_cheap else each.number, []).append(each)
    for members in alike.values():
        members.sort(key=lambda each: signal_key(each.study.problem))
        block_bytes = members[0].whole.plan.block * max(sum(bytes_per_replicate(each.study)) for each in members)
        most = max(1, min(MOST_SHARING, BLOCK_BYTES // block_bytes))
        yield from (members[first : first + most] for first in range(0, len(members), most))


def pending_work(stored: StoredStudy) -> list[Work]:
    """Every block is checked against its record, so that a damaged one is computed again.

    Every n advances together, so that the time left is judged on a fair mix.
    """
    blocks = sorted(stored.plan.blocks(), key=lambda block: (block.replicates.start, -block.n))
    work = (
        Work(tuple(each.number for each in family if not each.trace.ledger.is_done(block)), block)
        for family in _families(stored.conditions)
        for block in blocks
    )
    return [each for each in work if each.conditions]


def simulate(stored: StoredStudy, mapper: Mapper) -> StoredStudy:
    """Complete a trace that has just been planned. The mapper is called only if a block is pending."""
    plan, pending = stored.plan, pending_work(stored)
    log.info("%d block(s) of up to %d replicates to compute", sum(len(each.conditions) for each in pending), plan.block)
    if pending:
        each_replicate = cache(lambda number, n: seconds_per_replicate(conditions[number].study, n))
        conditions = stored.conditions
        if plan.is_finished:  # Some of it was damaged.
            stored = stored.amend_plan(lambda _: {"finished_variables": []})

        def microseconds(work: Work) -> int:
            seconds = [each_replicate(number, work.block.n) * len(work.block.replicates) for number in work.conditions]
            return round(1e6 * (WRITING_SECONDS * len(seconds) + sum(seconds)))

        results = mapper(simulate_blocks, stored, _grouped(pending, microseconds))
        with _progress(plan.name, sum(map(microseconds, pending))) as advance:
            for _, done in results:
                advance(sum(map(microseconds, done)))
                names = (conditions[k].trace.ledger.name(block) for numbers, block in done for k in numbers)
                log.info("wrote %s", "; ".join(names))
    finished = {"finished_n": sorted(plan.n_order), "finished_replicates": plan.replicates}
    return stored.amend_plan(lambda condition: finished | {"finished_variables": condition.variables})


def _grouped(pending: list[Work], microseconds: Callable[[Work], int]) -> Iterator[list[Work]]:
    """Tasks of a second or two."""
    task, cost = list[Work](), 0
    for work in pending:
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

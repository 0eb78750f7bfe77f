"""Which blocks of the trace are whole.

zarr reads a chunk that was never written as fill values, so each block has a record, written after its chunks,
with their checksums. A chunk counts only if it matches its record.
"""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mcsel.base.errors import InputError
from mcsel.base.levels import name_levels
from mcsel.base.variables import variable
from mcsel.storage.folder import HOW_TO_FINISH, Folder
from mcsel.storage.plan import Block, ConditionPlan, Plan, revised
from mcsel.storage.written import DRAFTS, write_atomically


class DamagedResults(InputError):
    """Part of a trace is missing, or is not what was written."""


class Record(BaseModel):
    row: int
    replicates: int
    checksums: dict[str, int]
    # Format 1 left these unsaid.
    method: int = 1
    place: tuple[int, ...] = ()
    axes: int = 0  # a position in the plan's list


def require_finished(folder: Folder, plan: Plan) -> None:
    """The plan says so only once every block has been written. Damage since then is caught on reading."""
    if not plan.is_finished:
        raise InputError(f"{folder.path} is unfinished. {HOW_TO_FINISH}")


def report_damage(folder: Folder, where: str, what: str) -> DamagedResults:
    with suppress(OSError):  # A reader may have no right to write; `mcsel status` by the owner then does it.
        folder.simulated.unlink()
    return DamagedResults(f"{folder.trace}, {where}: {what}. Run the study again to make it again.")


def sweep(folder: Folder) -> None:
    """Remove the drafts that killed writers left."""
    for place in (folder.trace, folder.records):
        for draft in place.rglob(DRAFTS):
            draft.unlink(missing_ok=True)


class Ledger:
    """Of one condition."""

    def __init__(self, folder: Folder, plan: Plan, condition: ConditionPlan) -> None:
        self.folder, self.plan, self.condition, self.place = folder, plan, condition, plan.place_of(condition)

    def number(self, block: Block) -> int:
        return block.replicates.start // self.plan.block

    def name(self, block: Block) -> str:
        return ", ".join(filter(None, [name_levels(self.condition.levels), str(block)]))

    def variables(self, block: Block) -> list[str]:
        with_theta = block.replicates.start < self.plan.theta_replicates
        return [name for name in self.condition.variables if with_theta or name != "theta"]

    def chunk_key(self, block: Block, name: str) -> str:
        """As zarr names it: by its position along the factors, n, δ, the replicates, and then each other dimension."""
        position = [*self.place, self.plan.n_order.index(block.n), 0, self.number(block)]
        return (
            f"{name}/c.{'.'.join(map(str, position))}{'.0' * len(variable(name).dims_with(self.condition.decay)[3:])}"
        )

    def _path(self, block: Block) -> Path:
        return self.folder.records.joinpath(self.condition.key, str(block.n), f"{self.number(block)}.json")

    def record(self, block: Block) -> Record | None:
        try:
            record = Record.model_validate_json(self._path(block).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        is_here = (record.place, record.row) == (self.place, self.plan.n_order.index(block.n))
        return record if is_here and record.axes < len(self.plan.axes) else None

    def certify(self, block: Block, chunks: dict[str, memoryview]) -> None:
        record = Record(
            row=self.plan.n_order.index(block.n),
            replicates=len(block.replicates),
            checksums={name: zlib.crc32(content) for name, content in chunks.items()},
            method=self.plan.method,
            place=self.place,
            axes=len(self.plan.axes) - 1,
        )
        write_atomically(self._path(block), record.model_dump_json())

    def _chunk(self, block: Block, name: str) -> bytes | None:
        try:
            return (self.folder.trace / self.chunk_key(block, name)).read_bytes()
        except FileNotFoundError:
            return None

    def check(self, block: Block, name: str, record: Record | None, content: Any) -> None:
        if fault := _fault(name, record, content):
            raise report_damage(self.folder, self.name(block), fault)

    def checked_chunk(self, block: Block, name: str, record: Record | None) -> bytes:
        self.check(block, name, record, content := self._chunk(block, name))
        return content or b""

    def is_on_current_axes(self, record: Record | None) -> bool:
        return record is not None and self.plan.axes[record.axes].has_axes_of(self.plan.axes[-1])

    def recorded_replicates(self, block: Block) -> int:
        """How many of the block's replicates were written with every variable as the study now needs it."""
        record, needed = self.record(block), self.variables(block)
        if record is None or revised(needed, record.method, self.plan.method):
            return 0
        return record.replicates if set(needed) <= set(record.checksums) else 0

    def damage(self, block: Block) -> str | None:
        """What is wrong with the chunks of a block that was written."""
        record = self.record(block)
        written = [name for name in self.variables(block) if record and name in record.checksums]
        return next(filter(None, (_fault(name, record, self._chunk(block, name)) for name in written)), None)

    def sound_replicates(self, block: Block) -> int:
        recorded = self.recorded_replicates(block)
        return 0 if not recorded or self.damage(block) else recorded

    def is_done(self, block: Block, sound_replicates: int | None = None) -> bool:
        sound = self.sound_replicates(block) if sound_replicates is None else sound_replicates
        return sound >= len(block.replicates) and self.is_on_current_axes(self.record(block))


def _fault(name: str, record: Record | None, content: Any) -> str | None:
    if record is None or content is None:
        return f"its chunk of {name} is missing"
    return None if zlib.crc32(content) == record.checksums.get(name) else f"its chunk of {name} is damaged"

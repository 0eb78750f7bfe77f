"""Which blocks of the trace are whole.

zarr reads a chunk that was never written as fill values, so each block has a record, written after its chunks,
with their checksums. A chunk counts only if it matches its record.
"""

import zlib
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from mcsel.base.errors import InputError
from mcsel.base.variables import variable
from mcsel.storage.folder import HOW_TO_FINISH, Folder
from mcsel.storage.plan import Block, Plan, revised
from mcsel.storage.written import DRAFTS, write_atomically


class DamagedResults(InputError):
    """Part of a trace is missing, or is not what was written."""


class Record(BaseModel):
    row: int
    replicates: int
    checksums: dict[str, int]
    method: int = 1  # The first method left it unsaid.


class Ledger:
    def __init__(self, folder: Folder, plan: Plan) -> None:
        self.folder, self.plan = folder, plan

    def number(self, block: Block) -> int:
        return block.replicates.start // self.plan.block

    def variables(self, block: Block) -> list[str]:
        with_theta = block.replicates.start < self.plan.theta_replicates
        return [name for name in self.plan.variables if with_theta or name != "theta"]

    def chunk_key(self, block: Block, name: str) -> str:
        """As zarr names it: by its position along n, δ, the replicates, and then each other dimension."""
        position = [self.plan.n_order.index(block.n), 0, self.number(block)] + [0 for _ in variable(name).dims[3:]]
        return f"{name}/c.{'.'.join(map(str, position))}"

    def _path(self, block: Block) -> Path:
        return self.folder.records / str(block.n) / f"{self.number(block)}.json"

    def record(self, block: Block) -> Record | None:
        try:
            record = Record.model_validate_json(self._path(block).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return record if record.row == self.plan.n_order.index(block.n) else None

    def certify(self, block: Block) -> None:
        checksums = {name: self._checksum(block, name) for name in self.variables(block)}
        row, method = self.plan.n_order.index(block.n), self.plan.method
        record = Record(row=row, replicates=len(block.replicates), checksums=checksums, method=method)
        write_atomically(self._path(block), record.model_dump_json())

    def _checksum(self, block: Block, name: str) -> int:
        return zlib.crc32((self.folder.trace / self.chunk_key(block, name)).read_bytes())

    def recorded_replicates(self, block: Block) -> int:
        """How many of the block's replicates were written with every variable as the study now needs it."""
        record, needed = self.record(block), self.variables(block)
        if record is None or revised(needed, record.method, self.plan.method):
            return 0
        return record.replicates if set(needed) <= set(record.checksums) else 0

    def damage(self, block: Block) -> str | None:
        """What is wrong with the chunks of a block that was written."""
        record = self.record(block)
        for name in self.variables(block):
            try:
                if record and name in record.checksums and self._checksum(block, name) != record.checksums[name]:
                    return f"its chunk of {name} is damaged"
            except FileNotFoundError:
                return f"its chunk of {name} is missing"
        return None

    def sound_replicates(self, block: Block) -> int:
        recorded = self.recorded_replicates(block)
        return 0 if not recorded or self.damage(block) else recorded

    def require_finished(self) -> None:
        """The plan says so only once every block has been written. Damage since then is caught on reading."""
        if not self.plan.is_finished:
            raise InputError(f"{self.folder.path} is unfinished. {HOW_TO_FINISH}")

    def report_damage(self, block: Block | str, what: str) -> DamagedResults:
        with suppress(OSError):  # A reader may have no right to write; `mcsel status` by the owner then does it.
            self.folder.simulated.unlink()
        return DamagedResults(f"{self.folder.trace}, {block}: {what}. Run the study again to make it again.")

    def sweep(self) -> None:
        """Remove the drafts that killed writers left."""
        for place in (self.folder.trace, self.folder.records):
            for draft in place.rglob(DRAFTS):
                draft.unlink(missing_ok=True)

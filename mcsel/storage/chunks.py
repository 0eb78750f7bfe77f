"""A condition's curves, in the chunks of trace.zarr. A block is one chunk of each variable.

zarr's own codecs are called directly. Its arrays would take several times as long, and could not read a chunk that
was written before a new level widened the axes.
"""

import numpy as np
from numcodecs import CRC32C, Blosc

from mcsel.base.statuses import Status
from mcsel.base.variables import variable
from mcsel.storage.axes import Axes
from mcsel.storage.blocks import Ledger
from mcsel.storage.plan import Block
from mcsel.storage.written import write_atomically

# As the store's metadata names them. The checksum lets a reader without mcsel notice a damaged chunk too.
COMPRESSOR, CHECKSUM = Blosc("lz4", 3, Blosc.SHUFFLE), CRC32C()


def _moved(name: str, values: np.ndarray, old: Axes, new: Axes) -> np.ndarray:
    return old.moved(
        values, variable(name).dims_with(old.decay)[1:], new, Status.NOT_TRAINED if name == "status" else np.nan
    )


class Chunks:
    """Arrays go in and come out over the condition's own axes, with the replicate first."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.plan, self.condition = ledger, ledger.plan, ledger.condition

    def read(self, n: int, replicates: range, names: list[str]) -> dict[str, np.ndarray]:
        size, parts = self.plan.block, {name: list[np.ndarray]() for name in names}
        for number in range(replicates.start // size, -(-replicates.stop // size)):
            block = self.plan.block_at(n, number)
            rows = slice(max(0, replicates.start - number * size), replicates.stop - number * size)
            record = self.ledger.record(block)
            axes = self.plan.axes[record.axes if record else -1]
            for name in names:
                dims = variable(name).dims_with(axes.decay)[1:]
                shape = [len(axes.coordinates[dim]) if dim != "replicate" else size for dim in dims]
                if name in self.ledger.variables(block):
                    content = COMPRESSOR.decode(memoryview(self.ledger.checked_chunk(block, name, record))[:-4])
                    values: np.ndarray = np.frombuffer(content, variable(name).dtype).reshape(shape)
                else:
                    values = np.full(shape, np.nan)
                parts[name].append(_moved(name, values[:, rows], axes, self.condition).swapaxes(0, 1))
        return {name: np.concatenate(arrays) for name, arrays in parts.items()}

    def write(self, block: Block, curves: dict[str, np.ndarray]) -> None:
        curves["theta"][max(0, self.plan.theta_replicates - block.replicates.start) :] = np.nan
        trace, contents = self.ledger.folder.trace, {}
        for name in self.ledger.variables(block):
            values = _moved(name, curves[name].swapaxes(0, 1), self.condition, self.plan.axes[-1])
            chunk: np.ndarray = np.empty((len(values), self.plan.block, *values.shape[2:]), variable(name).dtype)
            chunk[:, : values.shape[1]], chunk[:, values.shape[1] :] = values, variable(name).fill_value
            contents[name] = CHECKSUM.encode(COMPRESSOR.encode(chunk)).data
            write_atomically(trace / self.ledger.chunk_key(block, name), contents[name])
        for name in set(self.plan.variables) - set(self.condition.variables):  # A withdrawn level may have left one.
            (trace / self.ledger.chunk_key(block, name)).unlink(missing_ok=True)
        self.ledger.certify(block, contents)

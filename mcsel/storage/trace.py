"""trace.zarr: its layout, and checked access to its blocks. A block is one chunk of each variable."""

import re
import zlib
from functools import cache
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore, MemoryStore, WrapperStore

from mcsel.base.variables import attributes, is_described, variable
from mcsel.storage.blocks import Ledger
from mcsel.storage.datasets import COMPRESSORS, files_of_store, provenance
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Block, Plan
from mcsel.storage.products import zarr_keys
from mcsel.storage.written import write_atomically

CHUNK_KEY = re.compile(r"(?P<name>\w+)/c\.(?P<row>\d+)\.0\.(?P<number>\d+)\.0\.0(\.0)?")


def lay_out(folder: Folder, plan: Plan) -> None:
    """Write the store's metadata for this plan. No chunk of a variable is touched, so it can always be repeated."""
    coordinates = {
        "n": np.array(plan.n_order),
        "delta": np.array(plan.delta),
        "replicate": np.arange(plan.replicates),
        "d": np.array(plan.d),
        "t": np.r_[plan.epochs, np.inf],
        "parameter": np.arange(plan.d[-1]),
    }
    keys: dict[str, Any] = {}
    root = zarr.create_group(MemoryStore(keys), attributes=provenance(plan))

    def create(name: str, dims: tuple[str, ...], chunks: dict[str, int], **storage: Any) -> zarr.Array:
        shape = {dim: len(coordinates[dim]) for dim in dims}
        storage |= {"shape": tuple(shape.values()), "chunks": tuple(chunks.get(dim, shape[dim]) for dim in dims)}
        storage |= {"compressors": COMPRESSORS, "chunk_key_encoding": {"name": "default", "separator": "."}}
        return root.create_array(name, dimension_names=dims, attributes=attributes(name), **storage)

    # The growing coordinates have chunks of a fixed size, so that old metadata can read the new chunks.
    for name, values in coordinates.items():
        create(name, (name,), {"n": 256, "replicate": 2**16}, dtype=values.dtype, fill_value=-1)[:] = values
    for curve in map(variable, plan.variables):
        create(
            curve.name, curve.dims, {"n": 1, "replicate": plan.block}, dtype=curve.dtype, fill_value=curve.fill_value
        )
    for path, content in files_of_store(keys, folder.trace).items():
        write_atomically(path, content)
    # Curves that only a removed criterion needed stay on disk, for its return, but out of the dataset.
    for metadata in folder.trace.glob("*/zarr.json"):
        if is_described(name := metadata.parent.name) and name not in (*coordinates, *plan.variables):
            metadata.unlink()


def discard_trace(folder: Folder) -> None:
    """The records go first: without them, no chunk counts."""
    for record in folder.records.glob("[0-9]*/[0-9]*.json"):
        record.unlink()
    for key in zarr_keys(folder.trace):
        if key == folder.trace_metadata or is_described(key.parent.name):
            key.unlink()


class CheckedStore(WrapperStore[LocalStore]):
    """Raises where zarr would answer with fill values, or with numbers other than those written."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(LocalStore(ledger.folder.trace.absolute(), read_only=True))
        self.ledger = ledger

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await super().get(key, prototype, byte_range)
        if found := CHUNK_KEY.fullmatch(key):
            plan, name = self.ledger.plan, found["name"]
            block = plan.block_at(plan.n_order[int(found["row"])], int(found["number"]))
            if name in self.ledger.variables(block):
                record = self.ledger.record(block)
                if chunk is None or record is None:
                    raise self.ledger.report_damage(block, f"its chunk of {name} is missing")
                if zlib.crc32(chunk.as_numpy_array().data) != record.checksums.get(name):
                    raise self.ledger.report_damage(block, f"its chunk of {name} is damaged")
        elif chunk is None and "/c." in key:
            raise self.ledger.report_damage(key, "it is missing")
        return chunk


class TraceStore:
    """Arrays go in and come out with the replicate first."""

    def __init__(self, folder: Folder, plan: Plan) -> None:
        self.plan, self.ledger = plan, Ledger(folder, plan)
        reader: Any = zarr.open_group(CheckedStore(self.ledger), mode="r")
        self._readable = cache(lambda name: reader[name])
        self._writable = cache(
            lambda name: zarr.open_array(folder.trace / name, mode="r+").with_config({"write_empty_chunks": True})
        )

    def _region(self, n: int, replicates: range) -> tuple[int, slice, slice]:
        return self.plan.n_order.index(n), slice(None), slice(replicates.start, replicates.stop)

    def read(self, n: int, replicates: range, names: list[str]) -> dict[str, np.ndarray]:
        return {name: self._readable(name)[self._region(n, replicates)].swapaxes(0, 1) for name in names}

    def write(self, block: Block, curves: dict[str, np.ndarray]) -> None:
        curves["theta"][max(0, self.plan.theta_replicates - block.replicates.start) :] = np.nan
        for name in self.ledger.variables(block):
            self._writable(name)[self._region(*block)] = curves[name].swapaxes(0, 1)
        self.ledger.certify(block)

"""trace.zarr as zarr and xarray see it: its layout, and a store that checks each chunk as it is read."""

import re
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore, MemoryStore, WrapperStore

from mcsel.base.levels import as_coordinate
from mcsel.base.variables import attributes, factor_attributes, is_described, variable
from mcsel.storage.blocks import Ledger, report_damage
from mcsel.storage.datasets import COMPRESSORS, files_of_store, provenance
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Plan
from mcsel.storage.products import zarr_keys
from mcsel.storage.written import write_atomically

CHUNK_KEY = re.compile(r"(?P<name>\w+)/c\.(?P<position>\d+(\.\d+){4,})")


def lay_out(folder: Folder, plan: Plan) -> None:
    """Write the store's metadata for this plan. No chunk of a variable is touched, so it can always be repeated."""
    coordinates = {factor: as_coordinate(levels) for factor, levels in plan.factors.items()}
    coordinates |= {"n": np.array(plan.n_order), "replicate": np.arange(plan.replicates)} | plan.axes[-1].coordinates
    keys: dict[str, Any] = {}
    root = zarr.create_group(MemoryStore(keys), attributes=provenance(plan))

    def create(name: str, dims: tuple[str, ...], chunks: dict[str, int], **storage: Any) -> zarr.Array:
        shape = {dim: len(coordinates[dim]) for dim in dims}
        storage |= {"shape": tuple(shape.values()), "chunks": tuple(chunks.get(dim, shape[dim]) for dim in dims)}
        storage |= {"compressors": COMPRESSORS, "chunk_key_encoding": {"name": "default", "separator": "."}}
        about = factor_attributes(name) if name in plan.factors else attributes(name)
        return root.create_array(name, dimension_names=dims, attributes=about, **storage)

    # The growing coordinates have chunks of a fixed size, so that old metadata can read the new chunks.
    for name, values in coordinates.items():
        kind: dict[str, Any] = {"dtype": str if values.dtype == object else values.dtype}
        kind |= {"config": {"write_empty_chunks": True}} if name in plan.factors else {"fill_value": -1}
        create(name, (name,), {"n": 256, "replicate": 2**16}, **kind)[:] = values
    chunks = dict.fromkeys([*plan.factors, "n"], 1) | {"replicate": plan.block}
    for curve in map(variable, plan.variables):
        create(
            curve.name,
            (*plan.factors, *curve.dims_with(plan.axes[-1].decay)),
            chunks,
            dtype=curve.dtype,
            fill_value=curve.fill_value,
        )
    for path, content in files_of_store(keys, folder.trace).items():
        write_atomically(path, content)
    # Curves that only a removed criterion needed stay on disk, for its return, but out of the dataset.
    for metadata in folder.trace.glob("*/zarr.json"):
        if is_described(name := metadata.parent.name) and name not in (*coordinates, *plan.variables):
            metadata.unlink()


def discard_trace(folder: Folder) -> None:
    """The records go first: without them, no chunk counts."""
    for record in folder.block_records():
        record.unlink()
    factors = [place.parent.name for place in folder.trace.glob("*/zarr.json") if b'"factor ' in place.read_bytes()]
    for key in zarr_keys(folder.trace):
        if key == folder.trace_metadata or is_described(key.parent.name) or key.parent.name in factors:
            key.unlink()


class CheckedStore(WrapperStore[LocalStore]):
    """Raises where zarr would answer with fill values, or with numbers other than those written."""

    def __init__(self, folder: Folder, plan: Plan) -> None:
        super().__init__(LocalStore(folder.trace.absolute(), read_only=True))
        self.folder, self.plan = Folder(folder.path.absolute()), plan
        self.at_place = {plan.place_of(condition): condition for condition in plan.conditions}

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await super().get(key, prototype, byte_range)
        if found := CHUNK_KEY.fullmatch(key):
            position, factors = [int(k) for k in found["position"].split(".")], len(self.plan.factors)
            ledger = Ledger(self.folder, self.plan, self.at_place[tuple(position[:factors])])
            block = self.plan.block_at(self.plan.n_order[position[factors]], position[factors + 2])
            if found["name"] not in ledger.variables(block):
                return None
            record = ledger.record(block)
            content = None if chunk is None or not ledger.is_on_current_axes(record) else chunk.as_numpy_array().data
            ledger.check(block, found["name"], record, content)
        elif chunk is None and "/c." in key:
            raise report_damage(self.folder, key, "it is missing")
        return chunk

"""Datasets as zarr stores that plain xarray opens without warnings."""

import json
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import zarr
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import MemoryStore

from mcsel.storage.folder import write_atomically
from mcsel.storage.plan import Plan
from mcsel.variables import describe

if TYPE_CHECKING:  # Workers write chunks without it.
    import xarray as xr

# The checksum lets a reader without mcsel notice a damaged chunk too.
COMPRESSORS = (BloscCodec(cname="lz4", clevel=3, shuffle="shuffle"), Crc32cCodec())


def provenance(plan: Plan) -> dict[str, Any]:
    return {
        "title": plan.name,
        "format_version": plan.format,
        "method_version": plan.method,
        "study": json.dumps(plan.study),
        "versions": json.dumps(plan.versions),
    }


@contextmanager
def consolidating() -> Iterator[None]:
    """xarray warns when a store has no consolidated metadata, and zarr when it is asked to write some."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part", zarr.errors.ZarrUserWarning)
        yield


@contextmanager
def staged(path: Path) -> Iterator[MemoryStore]:
    """A store in memory, whose keys then replace those at `path` one by one. The root, which readers use, goes last."""
    keys: dict[str, Any] = {}
    store = MemoryStore(keys)
    yield store
    with consolidating():
        zarr.consolidate_metadata(store)
    for key in sorted(keys, key=lambda key: key == "zarr.json"):
        write_atomically(path / key, keys[key].to_bytes())


def save(dataset: "xr.Dataset", path: Path, plan: Plan) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with staged(path) as store:
        describe(dataset).assign_attrs(provenance(plan)).to_zarr(store, consolidated=False, zarr_format=3)

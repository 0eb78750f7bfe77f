"""Datasets as zarr stores that plain xarray opens without warnings."""

import json
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import zarr
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import MemoryStore

from mcsel.errors import InputError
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
        described = describe(dataset).assign_attrs(provenance(plan))
        encoding = {
            name: {"chunks": own.shape, "compressors": COMPRESSORS} for name, own in described.variables.items()
        }
        described.to_zarr(store, consolidated=False, zarr_format=3, write_empty_chunks=True, encoding=encoding)


def load(path: Path) -> "xr.Dataset":
    """A store that `save` wrote. Each variable has one chunk, which zarr would read as NaN if it were missing."""
    import xarray as xr

    try:
        dataset = xr.open_zarr(path, chunks=None, zarr_format=3).load()
        if all((path / str(name) / "c").joinpath(*"0" * own.ndim).exists() for name, own in dataset.variables.items()):
            return dataset
    except (ValueError, RuntimeError):
        pass
    with suppress(OSError):
        (path / "zarr.json").unlink()  # The workflow then makes the store again.
    raise InputError(f"{path} is damaged. Run the study again to rebuild it from the trace.")

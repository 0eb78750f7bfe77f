"""Datasets as zarr stores that plain xarray opens without warnings."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import zarr
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import MemoryStore

from mcsel.base.errors import InputError
from mcsel.base.variables import describe
from mcsel.storage.plan import Plan

if TYPE_CHECKING:
    import xarray as xr

# Those of `mcsel.storage.chunks`.
COMPRESSORS = (BloscCodec(cname="lz4", clevel=3, shuffle="shuffle"), Crc32cCodec())


def provenance(plan: Plan) -> dict[str, Any]:
    """With factors, `study` is the first condition's, and `source` the whole file."""
    return {
        "title": plan.name,
        "format_version": plan.format,
        "method_version": plan.method,
        "study": json.dumps(plan.shared),
        "engine": ", ".join(sorted({condition.engine for condition in plan.conditions})),
        "versions": json.dumps(plan.versions),
    } | ({"factors": list(plan.levels), "source": plan.source} if plan.factors else {})


@contextmanager
def consolidating() -> Iterator[None]:
    """xarray warns when a store has no consolidated metadata, and zarr when it is asked to write some."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part", zarr.errors.ZarrUserWarning)
        yield


def files_of_store(keys: dict[str, Any], path: Path) -> dict[Path, bytes]:
    """The keys of a store in memory, as files under `path`. The root, which readers go by, is last."""
    with consolidating():
        zarr.consolidate_metadata(MemoryStore(keys))
    return {path / key: keys[key].to_bytes() for key in sorted(keys, key=lambda key: key == "zarr.json")}


def as_files(dataset: "xr.Dataset", path: Path, plan: Plan) -> dict[Path, bytes]:
    keys: dict[str, Any] = {}
    described = describe(dataset).assign_attrs(provenance(plan))
    encoding = {name: {"chunks": described[name].shape, "compressors": COMPRESSORS} for name in described.variables}
    described.to_zarr(MemoryStore(keys), consolidated=False, zarr_format=3, write_empty_chunks=True, encoding=encoding)
    return files_of_store(keys, path)


def load(path: Path) -> "xr.Dataset":
    """A store from `as_files`. Each variable has one chunk, which zarr would read as NaN if it were missing."""
    import xarray as xr

    try:
        dataset = xr.open_zarr(path, chunks=None, zarr_format=3).load()
        chunks = (path.joinpath(str(name), "c", *("0" for _ in dataset[name].dims)) for name in dataset.variables)
        if all(chunk.exists() for chunk in chunks):
            # xarray's `idxmin` fails on labels of NumPy's variable-width string type.
            texts = {name: label for name, label in dataset.coords.items() if label.dtype.kind == "T"}
            return dataset.assign_coords({name: label.astype(object) for name, label in texts.items()})
    except (ValueError, RuntimeError, FileNotFoundError):
        pass
    raise InputError(f"{path} is damaged. Run the study again to rebuild it from the trace.")

"""Reading a study's results."""

import json
from os import PathLike
from typing import TYPE_CHECKING, Any

from mcsel.errors import InputError
from mcsel.storage.folder import Folder

if TYPE_CHECKING:
    import xarray as xr

Location = str | PathLike[str]


def open_trace(folder: Location) -> "xr.Dataset":
    """Every replicate's curves, lazily. An unfinished study is refused, and each chunk is checked as it is read."""
    import xarray as xr

    from mcsel.storage.blocks import Ledger
    from mcsel.storage.trace import CheckedStore

    own = Folder(folder)
    ledger = Ledger(own, own.read_plan())
    ledger.require_finished()
    trace = xr.open_zarr(CheckedStore(ledger), zarr_format=3)
    return trace if ledger.plan.n_order == sorted(ledger.plan.n_order) else trace.sortby("n")


def open_summary(folder: Location) -> "xr.Dataset":
    """The estimates of a study, each with its Monte Carlo standard error as `<name>_se`."""
    import xarray as xr

    own = Folder(folder)
    _require(own, (own.summary / "zarr.json").exists(), "summary")
    return xr.open_zarr(own.summary, chunks=None, zarr_format=3).load()


def read_verdicts(folder: Location) -> list[dict[str, Any]]:
    """The entries of verdicts.json, each with its claim's `statement`, `replicates_needed` and `chart`."""
    own = Folder(folder)
    _require(own, own.verdicts.exists() and own.evidence.exists(), "verdicts")
    verdicts, evidence = (json.loads(file.read_bytes()) for file in (own.verdicts, own.evidence))
    return [verdict | support for verdict, support in zip(verdicts, evidence, strict=True)]


def _require(folder: Folder, present: bool, what: str) -> None:
    folder.read_plan()
    if not present:
        raise InputError(f"{folder.path} has no {what} yet. Run the study to finish it; `mcsel status` shows how far it is.")

"""Reading a study's results."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from mcsel.base.errors import InputError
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
    from mcsel.storage.datasets import load

    own = Folder(folder)
    _require(own, (own.summary / "zarr.json").exists(), "summary")
    return load(own.summary)


def read_verdicts(folder: Location) -> list[dict[str, Any]]:
    """The entries of verdicts.json, each with its claim's `statement` and what it rests on."""
    own = Folder(folder)
    verdicts, evidence = _entries(own, own.verdicts), _entries(own, own.evidence)
    if len(verdicts) != len(evidence):
        raise _damaged(own.verdicts)
    return [verdict | support for verdict, support in zip(verdicts, evidence, strict=True)]


def read_failures(folder: Location) -> list[dict[str, Any]]:
    """For each kind of failure: the most replicates that it hit in any one cell, the sizes hit, and what it means."""
    own = Folder(folder)
    return _entries(own, own.failures)


def _entries(folder: Folder, file: Path) -> list[dict[str, Any]]:
    _require(folder, file.exists(), "verdicts")
    try:
        return TypeAdapter(list[dict[str, Any]]).validate_json(file.read_bytes())
    except ValueError:
        raise _damaged(file) from None


def _damaged(file: Path) -> InputError:
    return InputError(f"{file} is damaged. Run the study again to rebuild it from the trace.")


def open_evidence(folder: Location, claim: str, delta: float | None = None) -> "xr.Dataset":
    """What one verdict rests on: `estimate`, `lower` and `upper` over (series, n). `delta` defaults to the largest."""
    charted = [own for own in read_verdicts(folder) if own["chart"]]
    found = [own for own in charted if own["claim"] == claim and (delta is None or own["delta"] in (None, delta))]
    if not found:
        listing = ", ".join(f"{own['claim']} (δ = {own['delta']})" if own["delta"] else own["claim"] for own in charted)
        raise InputError(f"{folder} has no evidence on {claim}{f' at δ = {delta}' if delta else ''}; it has {listing}")
    return evidence_dataset(max(found, key=lambda own: own["delta"] or 0))


def evidence_dataset(verdict: dict[str, Any]) -> "xr.Dataset":
    import numpy as np
    import xarray as xr

    from mcsel.report.text import heading

    chart = dict(verdict["chart"])
    series, n = chart.pop("series"), chart.pop("n")
    bands = {
        part: (("series", "n"), np.array([band[part] for band in series.values()], float))
        for part in ("estimate", "lower", "upper")
    }
    about = {key: value for key, value in chart.items() if value is not None}
    about |= {"title": heading(verdict), "verdict": verdict["verdict"], "reason": verdict["reason"]}
    return xr.Dataset(bands, {"series": list(series), "n": n}, about)


def _require(folder: Folder, present: bool, what: str) -> None:
    folder.read_plan()
    if not present:
        raise InputError(
            f"{folder.path} has no {what} yet. Run the study to finish it; `mcsel status` shows how far it is."
        )

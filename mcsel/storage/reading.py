"""Reading a study's results. Verdicts are read without importing xarray or zarr, which take a second."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from mcsel.base.errors import InputError
from mcsel.base.levels import as_coordinate, identity_of, name_levels, position_of
from mcsel.base.variables import plain_names
from mcsel.storage.folder import HOW_TO_FINISH, Folder

if TYPE_CHECKING:
    import xarray as xr

Location = str | PathLike[str]


def open_trace(folder: Location) -> "xr.Dataset":
    """Every replicate's curves, lazily. An unfinished study is refused, and each chunk is checked as it is read."""
    import xarray as xr

    from mcsel.storage.blocks import require_finished
    from mcsel.storage.trace import CheckedStore

    results = Folder(folder)
    require_finished(results, plan := results.read_plan())
    trace = xr.open_zarr(CheckedStore(results, plan), zarr_format=3)
    # What was added later lies last in the store.
    order = {factor: [plan.place_in(factor, level) for level in levels] for factor, levels in plan.levels.items()}
    order["n"] = [plan.n_order.index(n) for n in sorted(plan.n_order)]
    trace = trace.isel({dim: places for dim, places in order.items() if places != sorted(places)})
    for factor, levels in plan.levels.items():
        trace.coords[factor] = factor, as_coordinate(levels), trace[factor].attrs
    trace = trace.transpose(*plan.levels, ...) if list(plan.levels) != list(plan.factors) else trace
    return trace.assign({plain: trace[name] for name, plain in plain_names(plan.variables).items()})


def open_summary(folder: Location) -> "xr.Dataset":
    """The estimates of a study, each with its Monte Carlo standard error as `<name>_se`."""
    from mcsel.storage.datasets import load

    store = _checked(folder).summary
    if not (store / "zarr.json").exists():
        raise InputError(f"{store.parent} has no summary yet. {HOW_TO_FINISH}")
    return load(store)


def read_verdicts(folder: Location) -> list[dict[str, Any]]:
    """The entries of verdicts.json, each with its claim's `statement` and what it rests on."""
    return verdicts_in(_checked(folder))


def _checked(location: Location) -> Folder:
    """Refuses a folder that holds no study, or one in a newer format."""
    folder = Folder(location)
    folder.read_plan()
    return folder


def verdicts_in(folder: Folder) -> list[dict[str, Any]]:
    verdicts, evidence = _entries(folder.verdicts), _entries(folder.evidence)
    if len(verdicts) != len(evidence):
        raise _damaged(folder.verdicts)
    # Results in format 1 have no factors and no titles, and may record no observation apart from the verdict.
    return [
        {
            "observed": None if verdict["verdict"] == "not_applicable" else verdict["verdict"],
            "factors": {},
            "title": verdict["claim"],
        }
        | verdict
        | support
        for verdict, support in zip(verdicts, evidence, strict=True)
    ]


def failures_in(folder: Folder) -> list[dict[str, Any]]:
    """For each kind of failure: the most replicates that it hit in any one cell, the sizes hit, and what it means."""
    return [{"factors": {}} | failure for failure in _entries(folder.failures)]


def _entries(file: Path) -> list[dict[str, Any]]:
    if not file.exists():
        raise InputError(f"{file.parent} has no verdicts yet. {HOW_TO_FINISH}")
    try:
        return TypeAdapter(list[dict[str, Any]]).validate_json(file.read_bytes())
    except ValueError:
        raise _damaged(file) from None


def _damaged(file: Path) -> InputError:
    return InputError(f"{file} is damaged. Run the study again to rebuild it from the trace.")


def open_evidence(folder: Location, claim: str, delta: float | None = None, **levels: Any) -> "xr.Dataset":
    """What one verdict rests on: `estimate`, `lower` and `upper` over (series, n). `delta` defaults to the largest.

    With factors, give each one's level, as in `sd=0.5`.
    """
    conditions = [condition.levels for condition in Folder(folder).read_plan().conditions]
    wanted = identity_of(conditions[position_of(levels, conditions)])
    charted = [each for each in read_verdicts(folder) if each["chart"] and identity_of(each["factors"]) == wanted]
    found = [verdict for verdict in charted if verdict["claim"] == claim]
    if delta is not None:
        found = [verdict for verdict in found if verdict["delta"] in (None, delta)]
    if not found:
        listing = ", ".join(each["claim"] + (f" (δ = {each['delta']})" if each["delta"] else "") for each in charted)
        raise InputError(f"{folder} has no evidence on {claim}{f' at δ = {delta}' if delta else ''}; it has {listing}")
    return evidence_dataset(max(found, key=lambda verdict: verdict["delta"] or 0))


def heading(verdict: dict[str, Any]) -> str:
    subject = f" of {verdict['subject']}" if verdict["subject"] else ""
    return verdict["claim"] + subject + (f" at δ = {verdict['delta']:.3g}" if verdict["delta"] else "")


def outcome(verdict: dict[str, Any]) -> str:
    """The verdict in words, with what was observed where the claim does not apply."""
    if verdict["verdict"] == "not_applicable" and verdict.get("observed"):
        return f"outside the theorem's assumptions; measured: {verdict['observed']}"
    return str(verdict["verdict"]).replace("_", " ")


def evidence_dataset(verdict: dict[str, Any]) -> "xr.Dataset":
    import numpy as np
    import xarray as xr

    chart = dict(verdict["chart"])
    series, n, guide = chart.pop("series"), chart.pop("n"), chart.pop("guide", None)
    bands = {
        part: (("series", "n"), np.array([band[part] for band in series.values()], float))
        for part in ("estimate", "lower", "upper")
    }
    about = {key: value for key, value in chart.items() if value is not None}
    about |= {"title": ", ".join(filter(None, [heading(verdict), name_levels(verdict["factors"])]))} | {
        key: verdict[key] for key in ("verdict", "observed", "reason") if verdict[key]
    }
    guides = {"guide": ("n", np.array(guide[1], float), {"long_name": guide[0]})} if guide else {}
    return xr.Dataset({**bands, **guides}, {"series": list(series), "n": n}, about)

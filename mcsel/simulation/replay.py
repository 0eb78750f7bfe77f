"""Samples are never stored by a run, since their seeds give them back."""

import json
import shutil
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr
import zarr

from mcsel.base.errors import InputError
from mcsel.base.levels import position_of
from mcsel.base.threads import one_blas_thread
from mcsel.base.variables import as_dataset, plain_names
from mcsel.simulation.laboratory import SAMPLE_VALUES, Laboratory
from mcsel.simulation.planning import checked_laboratory
from mcsel.storage.datasets import COMPRESSORS, consolidating, provenance
from mcsel.storage.folder import Folder
from mcsel.storage.plan import METHOD
from mcsel.storage.products import Products, zarr_keys
from mcsel.storage.stored_study import StoredStudy
from mcsel.study.costs import require_disk


def replay(folder: str | PathLike[str], n: int, replicate: int, **levels: Any) -> xr.Dataset:
    """One replicate, computed afresh: its sample `x` and `y`, its start `theta0`, and every curve of the trace.

    `x` is as the machines take it, so for a linear machine with an intercept its first column is the constant. With
    factors, give each one's level, as in `sd=0.5`.
    """
    stored = StoredStudy.read(Folder(folder))
    condition = stored.conditions[position_of(levels, [each.levels for each in stored.plan.conditions])]
    study, laboratory = condition.study, checked_laboratory(condition)
    if n not in study.n:
        raise InputError(f"n: the study has {', '.join(map(str, study.n))}, not {n}")
    if replicate not in range(study.replicates):
        raise InputError(f"replicate: the study has 0 to {study.replicates - 1}, not {replicate}")
    n, only = int(n), range(int(replicate), int(replicate) + 1)
    with one_blas_thread():
        (x, y), start, curves = laboratory.samples(n, only), laboratory.starts(n, only), laboratory.simulate(n, only)
    arrays = {name: values[0] for name, values in (curves | {"x": x, "y": y, "theta0": start}).items()}
    coordinates = {"n": n, "replicate": only[0], "delta": study.delta, "d": study.d, "t": study.t}
    coordinates |= {"decay": study.decay} if study.decay else {}
    about = provenance(stored.plan) | {"method_version": METHOD, "study": json.dumps(condition.plan.study)}
    found = as_dataset(arrays, coordinates, without=("n", "replicate")).assign_attrs(about)
    aliases = {plain: found[name] for name, plain in plain_names(study.variables).items()}
    return found.assign(aliases).assign_coords(condition.plan.levels)


def write_samples(stored: StoredStudy, replicates: int | None = None) -> None:
    """samples.zarr, with a group for each n, within one for each condition if it has factors. It appears only whole."""
    folder, plan = stored.folder, stored.plan
    count, sizes = min(replicates or plan.replicates, plan.replicates), sorted(plan.n_order)
    columns = sum(condition.study.problem.width + 2 for condition in stored.conditions)
    require_disk(folder.path, 8 * count * sum(sizes) * columns, "Ask for fewer with --replicates")
    written, draft = Products(folder).samples, folder.state / "samples"
    if written.is_foreign(folder.samples / "zarr.json") or folder.samples.is_file():
        raise InputError(f"{folder.samples} is there already, and mcsel did not write it; rename it first")
    root = zarr.create_group(draft, overwrite=True, attributes=provenance(plan))
    for condition in stored.conditions:
        laboratory, place = checked_laboratory(condition), f"condition_{condition.number}" if plan.factors else ""
        if place:
            root.create_group(place, attributes={"factors": condition.plan.levels})
        for n in sizes:
            _write_group(laboratory, n, count, draft, f"{place}/{n}")
    with consolidating():
        zarr.consolidate_metadata(draft)
    written.move_in({folder.samples / key.relative_to(draft): key for key in zarr_keys(draft)})
    shutil.rmtree(draft)


def _write_group(laboratory: Laboratory, n: int, count: int, store: Path, group: str) -> None:
    together = min(count, max(1, SAMPLE_VALUES // (n * (laboratory.study.problem.width + 2))))
    for first in range(0, count, together):
        part = range(count)[first : first + together]
        drawn = dict(zip("xy", laboratory.samples(n, part), strict=True))
        encoding = {name: {"chunks": values.shape, "compressors": COMPRESSORS} for name, values in drawn.items()}
        how: dict[str, Any] = {"append_dim": "replicate"} if first else {"encoding": encoding}
        as_dataset(drawn, {"replicate": part}, without=()).to_zarr(store, group=group, consolidated=False, **how)

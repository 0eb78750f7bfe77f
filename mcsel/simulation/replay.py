"""Samples are never stored by a run, since their seeds give them back."""

import shutil
from os import PathLike
from typing import Any

import xarray as xr
import zarr

from mcsel.base.errors import InputError
from mcsel.base.threads import one_blas_thread
from mcsel.base.variables import as_dataset
from mcsel.simulation.laboratory import SAMPLE_VALUES
from mcsel.simulation.planning import checked_laboratory
from mcsel.storage.datasets import COMPRESSORS, consolidating, provenance
from mcsel.storage.folder import Folder
from mcsel.storage.plan import METHOD
from mcsel.storage.products import Products, zarr_keys
from mcsel.storage.stored_study import StoredStudy
from mcsel.study.costs import require_disk


def replay(folder: str | PathLike[str], n: int, replicate: int) -> xr.Dataset:
    """One replicate, computed afresh: its sample `x` and `y`, its start `theta0`, and every curve of the trace.

    `x` is as the machines take it, so for a linear machine its first column is the constant.
    """
    stored = StoredStudy.read(Folder(folder))
    study, laboratory = stored.study, checked_laboratory(stored)
    if n not in study.n:
        raise InputError(f"n: the study has {', '.join(map(str, study.n))}, not {n}")
    if replicate not in range(study.replicates):
        raise InputError(f"replicate: the study has 0 to {study.replicates - 1}, not {replicate}")
    n, only = int(n), range(int(replicate), int(replicate) + 1)
    with one_blas_thread():
        (x, y), start, curves = laboratory.samples(n, only), laboratory.starts(n, only), laboratory.simulate(n, only)
    arrays = {name: values[0] for name, values in (curves | {"x": x, "y": y, "theta0": start}).items()}
    coordinates = {"n": n, "replicate": only[0], "delta": study.delta, "d": study.d, "t": study.t}
    about = provenance(stored.plan) | {"method_version": METHOD}
    return as_dataset(arrays, coordinates, without=("n", "replicate")).assign_attrs(about)


def write_samples(stored: StoredStudy, replicates: int | None = None) -> None:
    """samples.zarr, with a group for each n. It appears only when it is whole."""
    folder, plan, laboratory = stored.folder, stored.plan, checked_laboratory(stored)
    count, sizes = min(replicates or plan.replicates, plan.replicates), laboratory.study.n
    columns = laboratory.samples(2, range(1))[0].shape[-1]
    require_disk(folder.path, 8 * count * sum(sizes) * (columns + 1), "Ask for fewer with --replicates")
    written, draft = Products(folder).samples, folder.state / "samples"
    if written.is_foreign(folder.samples / "zarr.json") or folder.samples.is_file():
        raise InputError(f"{folder.samples} is there already, and mcsel did not write it; rename it first")
    zarr.create_group(draft, overwrite=True, attributes=provenance(plan))
    for n in sizes:
        together = min(count, max(1, SAMPLE_VALUES // (n * (columns + 1))))
        for first in range(0, count, together):
            part = range(count)[first : first + together]
            drawn = dict(zip("xy", laboratory.samples(n, part), strict=True))
            encoding = {name: {"chunks": values.shape, "compressors": COMPRESSORS} for name, values in drawn.items()}
            how: dict[str, Any] = {"append_dim": "replicate"} if first else {"encoding": encoding}
            as_dataset(drawn, {"replicate": part}, without=()).to_zarr(draft, group=str(n), consolidated=False, **how)
    with consolidating():
        zarr.consolidate_metadata(draft)
    written.move_in({folder.samples / key.relative_to(draft): key for key in zarr_keys(draft)})
    shutil.rmtree(draft)

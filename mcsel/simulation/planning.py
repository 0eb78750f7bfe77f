"""The first step: solve the population, and lay out or extend the store."""

import logging
from importlib.metadata import version
from pathlib import Path

import numpy as np

from mcsel import __version__
from mcsel.custom.code import files_of
from mcsel.errors import InputError
from mcsel.simulation.admission import admit, portable, refusal
from mcsel.simulation.costs import block_size
from mcsel.simulation.laboratory import Laboratory
from mcsel.storage.folder import Folder, write_atomically
from mcsel.storage.plan import Plan
from mcsel.storage.trace import lay_out
from mcsel.study import Study

log = logging.getLogger(__name__)

LIBRARIES = ("numpy", "scipy", "numba", "xarray", "zarr", "dask", "snakemake")
PROBE_N = 4


def make_plan(path: Path, folder: Folder) -> None:
    study, _ = admit(path, folder)
    old = folder.read_plan() if folder.has_blocks() else None
    laboratory = Laboratory(study, old.optima if old else None)
    if old:
        check_draws(folder, old, laboratory)
    settings, files = portable(study)
    for name, source in files.items():
        for file in files_of(source):
            write_atomically(folder.path / name / file.relative_to(source), file.read_bytes())

    plan = Plan(
        name=path.stem,
        source=path.read_text("utf-8-sig", errors="replace"),
        study=settings,
        versions={"mcsel": __version__} | {name: version(name) for name in LIBRARIES},
        block=old.block if old else block_size(study),
        n_order=_order(old, study),
        delta=study.delta,
        d=study.d.tolist(),
        epochs=study.t[:-1].tolist(),
        variables=_variables(study),
        optima=list(laboratory.optima),
        floor=laboratory.floor,
        probe=old.probe if old else _probe(laboratory),
        remarks=study.problem.remarks() + _rate_advice(laboratory),
        finished_n=old.finished_n if old else [],
        finished_replicates=old.finished_replicates if old else 0,
        finished_variables=old.finished_variables if old else [],
    )
    folder.discard_conclusions()
    folder.write_plan(plan)
    lay_out(folder, plan)
    for remark in plan.remarks:
        log.warning("%s: %s", plan.name, remark)
    for d, optimum in zip(plan.d, plan.optima, strict=True):
        log.info("d = %d: least true error %.12g; %s", d, optimum.error, optimum.broken or "A1 to A3 hold")


def check_draws(folder: Folder, plan: Plan, laboratory: Laboratory) -> None:
    if not np.allclose(_probe(laboratory), plan.probe, rtol=1e-9, atol=1e-12):
        was = ", ".join(f"{name} {plan.versions[name]}" for name in ("numpy", "scipy"))
        raise InputError(f"the study {refusal(folder, [f'its seed now draws other samples than it did with {was}'])}")


def _order(old: Plan | None, study: Study) -> list[int]:
    """zarr can append but not insert, so each n keeps the place that it first had."""
    kept = [n for n in old.n_order if n in study.n] if old else []
    return kept + [n for n in study.n if n not in kept]


def _probe(laboratory: Laboratory) -> list[float]:
    """A few drawn numbers. A library may change its random streams, and that must not pass unseen."""
    x, y = laboratory.samples(PROBE_N, range(1))
    return np.r_[x[0, :, -1], y[0], np.nan_to_num(laboratory.starts(PROBE_N, range(1))[0, 0, 0, :1])].tolist()


def _variables(study: Study) -> list[str]:
    labelled = study.problem.labelled
    true = ["true_error", *(["true_zero_one"] if labelled else [])]
    names = ["theta", "empirical_error", *true, "status", *(["empirical_zero_one"] if labelled else [])]
    names += ["complexity", "control", "distance"] if study.machine.smooth else ["worst_gap"]
    for measurement in study.measurements:
        own = [name for listed in measurement.variables for name in (true if listed == "theta" else [listed])]
        names += [measurement.prefix + name for name in own]
    return names


def _rate_advice(laboratory: Laboratory) -> list[str]:
    training = laboratory.study.training
    steepest = max(optimum.curvature[1] for optimum in laboratory.optima)
    if training and training.epochs and training.rate * steepest > 2:
        return [
            f"training.rate {training.rate:g} will diverge; descent near θ* needs a rate well under {2 / steepest:.3g}"
        ]
    return []

"""The first step: solve the population, and lay out or extend the store."""

import logging
from importlib.metadata import version

import numpy as np

from mcsel import __version__
from mcsel.base.errors import InputError
from mcsel.base.user_code import files_of
from mcsel.problems.table import Table
from mcsel.simulation.admission import Admitted, portable, refusal, require_same_study
from mcsel.simulation.laboratory import Laboratory
from mcsel.storage.blocks import Ledger
from mcsel.storage.folder import Folder
from mcsel.storage.plan import METHOD, Plan, revised
from mcsel.storage.products import Products
from mcsel.storage.stored_study import StoredStudy
from mcsel.storage.trace import discard_trace, lay_out
from mcsel.storage.written import write_atomically
from mcsel.study.costs import block_size, disk_bytes, require_disk
from mcsel.study.definition import Study

log = logging.getLogger(__name__)

LIBRARIES = ("numpy", "scipy", "numba", "xarray", "zarr", "dask", "snakemake")
PROBE_N = 4


def make_plan(admitted: Admitted, folder: Folder) -> StoredStudy:
    """Also mends the trace's coordinates and metadata, and removes the drafts that killed writers left."""
    old = _plan_to_extend(admitted, folder)
    laboratory = Laboratory(admitted.study, old.optima if old else None)
    study = laboratory.study
    settings, files = portable(study)
    for name, source in files.items():
        for file in files_of(source):
            write_atomically(folder.path / name / file.relative_to(source), file.read_bytes(), durable=True)
    outdated = revised(old.variables, old.method) if old else []

    plan = Plan(
        name=admitted.name,
        source=admitted.source,
        study=settings,
        versions={"mcsel": __version__} | {name: version(name) for name in LIBRARIES},
        block=old.block if old else block_size(study),
        n_order=_order(old, study),
        delta=study.delta,
        d=study.d.tolist(),
        epochs=study.t[:-1].tolist(),
        variables=study.variables,
        optima=list(laboratory.optima),
        floor=laboratory.floor,
        probe=old.probe if old else _probe(laboratory),
        remarks=study.problem.remarks() + _rate_advice(laboratory),
        finished_n=old.finished_n if old else [],
        finished_replicates=old.finished_replicates if old else 0,
        finished_variables=[name for name in old.finished_variables if name not in outdated] if old else [],
    )
    products = Products(folder)
    products.discard_conclusions()
    if old is None or (old.replicates, old.n_order) != (plan.replicates, plan.n_order):
        products.samples.discard()
    if old is None:
        discard_trace(folder)
    folder.write_plan(plan)
    Ledger(folder, plan).sweep()
    lay_out(folder, plan)
    if outdated := [name for name in outdated if name in plan.variables]:
        log.warning(
            "%s: this release corrects %s, so the stored replicates are computed again, from the same samples",
            plan.name,
            ", ".join(outdated),
        )
    for remark in plan.remarks:
        log.warning("%s: %s", plan.name, remark)
    for d, optimum in zip(plan.d, plan.optima, strict=True):
        log.info("d = %d: least true error %.12g; %s", d, optimum.error, optimum.broken or "A1 to A3 hold")
    return StoredStudy(folder, plan, study)


def extend(stored: StoredStudy, replicates: int) -> StoredStudy:
    """Plan more replicates of a study that is running."""
    study, folder = stored.study, stored.folder
    more = disk_bytes(study, replicates, study.n) - disk_bytes(study, study.replicates, study.n)
    require_disk(folder.path, more, "Lower `until.most`, or free some space, and run it again")
    Products(folder).samples.discard()
    plan = stored.amend_plan(study=stored.plan.study | {"replicates": replicates}).plan
    lay_out(folder, plan)
    return StoredStudy(folder, plan, study.model_copy(update={"replicates": replicates}))


def _plan_to_extend(admitted: Admitted, folder: Folder) -> Plan | None:
    """The stored plan, unless no stored replicate is to be kept."""
    if admitted.fresh or not folder.has_blocks():
        return None
    plan, study = folder.read_plan(), admitted.study
    require_same_study(folder, plan, study)  # A file that it reads may have changed since it was admitted.
    stored = StoredStudy(folder, plan, study)
    laboratory = Laboratory(study, plan.optima) if _may_have_misread(plan, study) else checked_laboratory(stored)
    if plan.method < METHOD and not _reproduces(stored, laboratory):
        log.warning(
            "%s: this release does not reproduce the stored replicates, as happens if a table was misread or compiled "
            "code was mixed up, so the whole study is computed again",
            plan.name,
        )
        return None
    return plan


def _may_have_misread(plan: Plan, study: Study) -> bool:
    """The first method dropped or misread some of a table's cells. Nothing else excuses other samples."""
    return plan.method == 1 and isinstance(study.problem, Table) and study.problem.path is not None


def _reproduces(stored: StoredStudy, laboratory: Laboratory) -> bool:
    """Whether the first stored replicate comes out the same. Only early epochs count: later ones amplify rounding."""
    plan, names = stored.plan, ["empirical_error", "true_error"]
    if laboratory.study.d.tolist() != plan.d or not _draws_agree(plan, laboratory):
        return False
    lay_out(stored.folder, plan)  # Mends any damage to the metadata, which reading needs.
    blocks = sorted(plan.blocks(), key=lambda block: (block.n, block.replicates.start))
    for n, replicates in filter(stored.trace.ledger.sound_replicates, blocks):
        before, again = stored.trace.read(n, replicates[:1], names), laboratory.simulate(n, replicates[:1])
        rounding = 1e-9 * abs(plan.optima[0].error) + 1e-24
        return all(np.allclose(before[name][..., :2], again[name][..., :2], 1e-6, rounding, True) for name in names)
    return False


def _draws_agree(plan: Plan, laboratory: Laboratory) -> bool:
    return np.allclose(_probe(laboratory), plan.probe, rtol=1e-9, atol=1e-12)


def checked_laboratory(stored: StoredStudy) -> Laboratory:
    """Refuses a study whose seed no longer gives the samples that it did."""
    plan, laboratory = stored.plan, Laboratory(stored.study, stored.plan.optima)
    if not _draws_agree(plan, laboratory):
        was = ", ".join(f"{name} {plan.versions[name]}" for name in ("numpy", "scipy"))
        cause = f"its seed now draws other samples than it did with {was}"
        if _may_have_misread(plan, laboratory.study):
            cause += f", or mcsel {plan.versions['mcsel']} read its table differently; running it again mends that"
        raise InputError(f"the study {refusal(stored.folder, [cause])}")
    return laboratory


def _order(old: Plan | None, study: Study) -> list[int]:
    """zarr can append but not insert, so each n keeps the place that it first had."""
    kept = [n for n in old.n_order if n in study.n] if old else []
    return kept + [n for n in study.n if n not in kept]


def _probe(laboratory: Laboratory) -> list[float]:
    """A few drawn numbers. A library may change its random streams, and that must not pass unseen."""
    x, y = laboratory.samples(PROBE_N, range(1))
    return np.r_[x[0, :, -1], y[0], np.nan_to_num(laboratory.starts(PROBE_N, range(1))[0, 0, 0, :1])].tolist()


def _rate_advice(laboratory: Laboratory) -> list[str]:
    schedule = laboratory.study.schedule
    if schedule is None or not schedule.epochs.any():
        return []
    rate = schedule.optimiser.rate
    strain = schedule.optimiser.strain(max(optimum.curvature[1] for optimum in laboratory.optima))
    advice = f"training.rate {rate:g} will diverge; descent near θ* needs a rate well under {rate / max(strain, 1):.3g}"
    return [advice] if strain > 1 else []

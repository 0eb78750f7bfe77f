"""The first step: solve the population, and lay out or extend the store."""

import logging
import platform
import uuid
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from mcsel import __version__
from mcsel.base.errors import InputError
from mcsel.base.levels import in_condition, level_text
from mcsel.base.user_code import files_of
from mcsel.problems.table import Table
from mcsel.simulation.admission import Admitted, portable, refusal, require_same_study, stored_conditions
from mcsel.simulation.laboratory import Laboratory
from mcsel.storage.axes import Axes
from mcsel.storage.blocks import sweep
from mcsel.storage.folder import Folder
from mcsel.storage.plan import ConditionPlan, Plan, revised
from mcsel.storage.products import Products
from mcsel.storage.stored_study import StoredCondition, StoredStudy
from mcsel.storage.trace import discard_trace, lay_out
from mcsel.storage.written import write_atomically
from mcsel.study.costs import block_size, disk_bytes, require_disk
from mcsel.study.definition import Study
from mcsel.study.design import Condition, Design

log = logging.getLogger(__name__)

LIBRARIES = ("numpy", "scipy", "numba", "xarray", "zarr", "dask", "snakemake")
PROBE_N = 4


def make_plan(admitted: Admitted, folder: Folder) -> StoredStudy:
    """Also mends the trace's coordinates and metadata, and removes the drafts that killed writers left."""
    old, design = _plan_to_extend(admitted, folder), admitted.design
    outdated, files = revised(old.variables, old.method) if old else [], dict[str, Path]()
    pairs = zip(design.conditions, stored_conditions(design, old), strict=True)
    conditions = [_plan_condition(condition, stored, outdated, files) for condition, stored in pairs]
    for name, source in files.items():
        for file in files_of(source):
            write_atomically(folder.path / name / file.relative_to(source), file.read_bytes(), durable=True)
    axes, union = list(old.axes) if old else [], Axes.union(conditions)
    if not axes or not axes[-1].has_axes_of(union):
        axes.append(union)
        for condition in conditions:  # Its chunks must be laid over the new axes.
            condition.finished_variables = []

    plan = Plan(
        name=admitted.name,
        source=admitted.source,
        versions=_versions(design),
        inputs={name: source.name for name, source in files.items()},
        block=old.block if old else block_size(design.studies),
        n_order=_in_stored_order(design.shared.n, old.n_order if old else []),
        factors={
            factor: _in_stored_order([each.levels[factor] for each in conditions], old.factors[factor] if old else [])
            for factor in (old.factors if old else conditions[0].levels)
        },
        axes=axes,
        conditions=conditions,
    )
    products = Products(folder)
    products.discard_conclusions()
    if old is None or (old.replicates, old.n_order, old.levels) != (plan.replicates, plan.n_order, plan.levels):
        products.samples.discard()
    if old is None:
        discard_trace(folder)
    folder.write_plan(plan)
    sweep(folder)
    lay_out(folder, plan)
    _announce(plan, [name for name in outdated if name in plan.variables])
    return StoredStudy(folder, plan)


def _versions(design: Design) -> dict[str, str]:
    """With those of whatever supplies or reads its data."""
    names = list(LIBRARIES)
    for study in design.studies:
        names += ["jax"] * (study.engine == "jax")
        if isinstance(table := study.problem, Table):
            readers = {".xlsx": ["openpyxl"], ".parquet": ["pyarrow"]}
            names += ["pandas", *(readers.get(table.path.suffix.lower(), []) if table.path else ["scikit-learn"])]
    return {"mcsel": __version__, "Python": platform.python_version()} | {
        name: version(name) for name in dict.fromkeys(names)
    }


def _plan_condition(
    condition: Condition, old: ConditionPlan | None, outdated: list[str], files: dict[str, Path]
) -> ConditionPlan:
    """The files that it reads are added to `files`."""
    # Sizes in proportion to n are the only ones that can change, as an n is added.
    same_sizes = old if old and old.d == condition.study.d.tolist() else None
    try:
        laboratory = Laboratory(condition.study, same_sizes.optima if same_sizes else None)
    except InputError as error:
        raise InputError(in_condition(condition.levels, error)) from None
    study = laboratory.study
    settings, its_files = portable(study)
    files |= its_files
    return ConditionPlan(
        levels=condition.levels,
        key=old.key if old else f"condition-{uuid.uuid4().hex[:12]}" if condition.levels else "",
        study=settings,
        delta=study.delta,
        d=study.d.tolist(),
        epochs=study.t[np.isfinite(study.t)].tolist(),
        has_limit=study.curvature,
        decay=study.decay,
        engine=study.engine,
        variables=study.variables,
        optima=list(laboratory.optima),
        floor=laboratory.oracle.floor,
        probe=same_sizes.probe if same_sizes else _probe(laboratory),
        remarks=study.problem.remarks() + _rate_advice(laboratory) + _baseline_remark(laboratory),
        finished_n=old.finished_n if old else [],
        finished_replicates=old.finished_replicates if old else 0,
        finished_variables=[name for name in old.finished_variables if name not in outdated] if old else [],
    )


def _announce(plan: Plan, outdated: list[str]) -> None:
    if outdated:
        log.warning(
            "%s: this release corrects %s, so the stored replicates are computed again, from the same samples",
            plan.name,
            ", ".join(outdated),
        )
    for remark in plan.remarks:
        log.warning("%s: %s", plan.name, remark)
    for condition in plan.conditions:
        for d, optimum in zip(condition.d, condition.optima, strict=False):
            found = f"d = {d}: least true error {optimum.error:.12g}; {optimum.broken or 'A1 to A3 hold'}"
            log.info("%s", in_condition(condition.levels, found))


def extend(stored: StoredStudy, replicates: int) -> StoredStudy:
    """Plan more replicates of a study that is running."""
    folder, studies = stored.folder, [condition.study for condition in stored.conditions]
    more = sum(disk_bytes(each, replicates, each.n) - disk_bytes(each, each.replicates, each.n) for each in studies)
    require_disk(folder.path, more, "Lower `until.most`, or free some space, and run it again")
    Products(folder).samples.discard()
    stored = stored.amend_plan(lambda condition: {"study": condition.study | {"replicates": replicates}})
    lay_out(folder, stored.plan)
    return stored


def _plan_to_extend(admitted: Admitted, folder: Folder) -> Plan | None:
    """The stored plan, unless no stored replicate is to be kept."""
    if admitted.fresh or not folder.has_blocks():
        return None
    stored, design = StoredStudy.read(folder), admitted.design
    plan = stored.plan
    require_same_study(folder, plan, design)  # A file that it reads may have changed since it was admitted.
    for condition, old in zip(design.conditions, stored_conditions(design, plan), strict=True):
        if old is None:
            continue
        # With the stored n, on which its sizes may depend.
        study = condition.study.with_n(sorted(plan.n_order))
        laboratory = Laboratory(study, old.optima)
        if not _may_have_misread(plan, study):
            _require_same_draws(stored, old, laboratory)
        if plan.method == 1 and not _reproduces(stored.conditions[0], laboratory):
            log.warning(
                "%s: this release does not reproduce the stored replicates, as happens if a table was misread or "
                "compiled code was mixed up, so the whole study is computed again",
                plan.name,
            )
            return None
    return plan


def _may_have_misread(plan: Plan, study: Study) -> bool:
    """The first method dropped or misread some of a table's cells. Nothing else excuses other samples."""
    return plan.method == 1 and isinstance(study.problem, Table) and study.problem.path is not None


def _reproduces(stored: StoredCondition, laboratory: Laboratory) -> bool:
    """Whether the first stored replicate comes out the same. Only early epochs count: later ones amplify rounding."""
    plan, names = stored.plan, ["empirical_error", "true_error"]
    if laboratory.study.d.tolist() != plan.d or not _draws_agree(plan, laboratory):
        return False
    blocks = sorted(stored.whole.plan.blocks(), key=lambda block: (block.n, block.replicates.start))
    for n, replicates in filter(stored.trace.ledger.sound_replicates, blocks):
        before, again = stored.trace.read(n, replicates[:1], names), laboratory.simulate(n, replicates[:1])
        rounding = 1e-9 * abs(plan.optima[0].error) + 1e-24
        return all(np.allclose(before[name][..., :2], again[name][..., :2], 1e-6, rounding, True) for name in names)
    return False


def _draws_agree(plan: ConditionPlan, laboratory: Laboratory) -> bool:
    return np.allclose(_probe(laboratory), plan.probe, rtol=1e-9, atol=1e-12)


def _require_same_draws(stored: StoredStudy, condition: ConditionPlan, laboratory: Laboratory) -> None:
    plan = stored.plan
    if not _draws_agree(condition, laboratory):
        was = ", ".join(f"{name} {plan.versions[name]}" for name in ("numpy", "scipy"))
        cause = f"its seed now draws other samples than it did with {was}"
        if _may_have_misread(plan, laboratory.study):
            cause += f", or mcsel {plan.versions['mcsel']} read its table differently; running it again mends that"
        raise InputError(f"the study {refusal(stored.folder, [cause])}")


def checked_laboratory(stored: StoredCondition) -> Laboratory:
    """Refuses a study whose seed no longer gives the samples that it did."""
    laboratory = Laboratory(stored.study, stored.plan.optima)
    _require_same_draws(stored.whole, stored.plan, laboratory)
    return laboratory


def _in_stored_order(values: list[Any], stored: list[Any]) -> list[Any]:
    """Each value once: first those that the store has, in its order, and then the new ones."""
    by_text = {level_text(value): value for value in values}
    return [by_text[text] for text in dict.fromkeys([*map(level_text, stored), *by_text]) if text in by_text]


def _probe(laboratory: Laboratory) -> list[float]:
    """A few drawn numbers. A library may change its random streams, and that must not pass unseen."""
    x, y = laboratory.samples(PROBE_N, range(1))
    return np.r_[x[0, :, -1], y[0], np.nan_to_num(laboratory.starts(PROBE_N, range(1))[0, 0, 0, :1])].tolist()


def _rate_advice(laboratory: Laboratory) -> list[str]:
    schedule = laboratory.study.schedule
    if schedule is None or not schedule.epochs.any() or not laboratory.optima:
        return []
    rate = schedule.optimiser.rate
    strain = schedule.optimiser.strain(
        max(each.curvature[1] for each in laboratory.optima) + laboratory.study.decays[-1]
    )
    advice = (
        f"training.rate {rate:g} will diverge; training near θ* needs a rate well under {rate / max(strain, 1):.3g}"
    )
    return [advice] if strain > 1 else []


def _baseline_remark(laboratory: Laboratory) -> list[str]:
    if laboratory.optima:
        return []
    is_known = laboratory.oracle.floor is not None
    baseline = "the least error of any function" if is_known else "0, so it is the true error itself"
    return [f"θ* is not solved for, so an excess error is measured from {baseline}"]

"""Whether a study may run in its results folder. It is asked before any work, and changes nothing."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mcsel import __version__
from mcsel.base.errors import InputError
from mcsel.base.levels import Levels, identity_of, in_condition
from mcsel.base.settings import Settings
from mcsel.base.user_code import digest_of
from mcsel.base.validation import validated
from mcsel.storage.folder import Folder
from mcsel.storage.plan import METHOD, ConditionPlan, Plan
from mcsel.storage.products import Products
from mcsel.study.costs import check_condition, check_limits, disk_bytes, nearest_existing
from mcsel.study.definition import Study
from mcsel.study.design import Condition, Design, load_design
from mcsel.study.families import Family

# What may change without making stored replicates wrong.
ADJUSTABLE = {"replicates", "n", "criteria", "claims", "until"}
MOST_CHANGES_SHOWN = 12


class Admitted(Settings):
    """A study that may run."""

    name: str
    source: str  # the study file as it was written
    design: Design
    fresh: bool  # whether stored results are to be discarded
    is_planned: bool  # whether the folder's plan is already up to date with it


def portable(study: Study) -> tuple[dict[str, Any], dict[str, Path]]:
    """The study with each file that it reads named by its contents, and those files by their new names."""
    files: dict[str, Path] = {}

    def rename(value: Any) -> Any:
        if isinstance(value, Path):
            # Data keeps only its suffix, so that renaming it changes nothing; code needs its name to be imported.
            is_code = value.is_dir() or value.suffix == ".py"
            files[name := f"inputs/{digest_of(value)}{'/' + value.name if is_code else value.suffix.lower()}"] = value
            return name
        if isinstance(value, dict):
            return {key: rename(item) for key, item in value.items()}
        return [rename(item) for item in value] if isinstance(value, list | tuple) else value

    return rename(study.model_dump()), files


def admit(path: Path, folder: Folder, *, fresh: bool = False) -> Admitted:
    design = load_design(path)
    try:
        _check_folder(folder)
        plan = _stored_plan(folder, fresh)
        design = as_continued(design, plan) if plan and folder.has_blocks() else design
        is_planned = plan is not None and _is_current(plan, design) and folder.trace_metadata.exists()
        if not is_planned:
            _check_work(design, folder, plan, fresh)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    source = path.read_text("utf-8-sig", errors="replace")
    return Admitted(name=path.stem, source=source, design=design, fresh=fresh, is_planned=is_planned)


def stored_conditions(design: Design, plan: Plan | None) -> list[ConditionPlan | None]:
    """For each of the design's conditions, the stored one that has its levels."""
    stored = {identity_of(condition.levels): condition for condition in plan.conditions} if plan else {}
    return [stored.get(identity_of(condition.levels)) for condition in design.conditions]


def as_continued(design: Design, plan: Plan) -> Design:
    """With what its stored run has settled since: the default radius, and the replicates that `until` added."""
    finished, conditions = max(condition.finished_replicates for condition in plan.conditions), []
    for condition, stored in zip(design.conditions, stored_conditions(design, plan), strict=True):
        study = condition.study
        radius = ((stored.study.get("training") or {}).get("start") or {}).get("radius") if stored else None
        if study.local_start and study.local_start.radius is None and radius is not None:
            study = study.with_radius(radius)
        if study.until:
            replicates = max(study.replicates, min(plan.replicates, study.until.most), finished)
            until = study.until.model_copy(update={"most": max(study.until.most, replicates)})
            study = study.model_copy(update={"replicates": replicates, "until": until})
        conditions.append(Condition(levels=condition.levels, study=study))
    return Design(conditions=conditions)


def _is_current(plan: Plan, design: Design) -> bool:
    if (plan.versions["mcsel"], plan.method, len(plan.conditions)) != (__version__, METHOD, len(design.conditions)):
        return False
    return all(
        list(stored.levels.items()) == list(condition.levels.items()) and stored.study == portable(condition.study)[0]
        for stored, condition in zip(plan.conditions, design.conditions, strict=True)
    )


def _check_folder(folder: Folder) -> None:
    existing = nearest_existing(folder.path)
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"cannot write its results, since {existing} is not a writable folder")
    if folder.has_blocks() and not folder.plan.exists():
        raise InputError(f"{folder.path} holds results but no {folder.plan.name}; restore it, or move the folder away")
    if foreign := Products(folder).in_the_way():
        raise InputError(
            f"its results would replace {', '.join(map(str, foreign))}, which mcsel did not write, or which someone "
            "has edited since. Rename or delete that, or choose another results folder."
        )


def _stored_plan(folder: Folder, fresh: bool) -> Plan | None:
    """A damaged plan does not stop a fresh start, if the folder is surely mcsel's."""
    if not folder.plan.exists() or (fresh and folder.has_blocks()):
        return None
    plan = folder.read_plan()
    return None if fresh else plan


def _check_work(design: Design, folder: Folder, plan: Plan | None, fresh: bool) -> None:
    checked = set[str]()
    for condition in design.conditions:
        try:
            check_condition(condition.study)
            _check_parts(condition.study, checked)
        except InputError as error:
            raise InputError(in_condition(condition.levels, error)) from None
    stored = 0
    if fresh:
        stored = sum(file.stat().st_size for file in folder.trace.glob("*/c.*"))
    elif plan and folder.has_blocks():
        require_same_study(folder, plan, design)
        pairs = zip(design.conditions, stored_conditions(design, plan), strict=True)
        stored = sum(disk_bytes(new.study, old.finished_replicates, old.finished_n) for new, old in pairs if old)
    check_limits(design.studies, folder.path, stored)


def _check_parts(study: Study, checked: set[str]) -> None:
    """Those of the user's own, unless another condition has had the same check."""
    for part in study.custom_parts:
        from mcsel.study.conformance import check_part  # It loads the kernels, which few studies need here.

        family = study.machine if isinstance(study.machine, Family) else None
        if (check := repr((part, study.problem.width, family, study.loss))) not in checked:
            check_part(part, inputs=study.problem.width, machine=family, loss=study.loss)
            checked.add(check)
    if study.custom_parts and study.largest and study.schedule and study.engine == "jax":
        from mcsel.study.conformance import check_traceable

        columns = study.machine.prepare(np.zeros((1, study.problem.width))).shape[1]
        if (check := repr((study.largest, study.loss, study.schedule.optimiser))) not in checked:
            check_traceable(study.largest, study.loss, study.schedule.optimiser, columns)
            checked.add(check)


def refusal(folder: Folder, changes: list[str]) -> str:
    listing = "".join(f"  {change}\n" for change in changes)
    return (
        f"differs from the study whose results are in {folder.path}:\n{listing}"
        "Those results are untouched. Undo the change, or keep both by giving the study file a new name or "
        "choosing another results folder. To replace them, run it with --fresh (Snakemake: --config fresh=true)."
    )


def require_same_study(folder: Folder, plan: Plan, design: Design) -> None:
    """Refuse a study whose replicates would not be those that are stored."""
    changes, study = _changed_levels(plan, design), design.shared
    if plan.method > METHOD:
        changes.append(f"the numerical method: version {plan.method} (mcsel {plan.versions['mcsel']}), now {METHOD}")
    first_seen_in: dict[str, Levels] = {}
    for condition, stored in zip(design.conditions, stored_conditions(design, plan), strict=True):
        for change in _changed_settings(folder, stored, condition.study) if stored else ():
            first_seen_in.setdefault(change, condition.levels)
    changes += [in_condition(levels, change) for change, levels in islice(first_seen_in.items(), MOST_CHANGES_SHOWN)]
    if study.replicates < (finished := max(condition.finished_replicates for condition in plan.conditions)):
        why = (
            "`until` added those, so give that number or keep `until`"
            if plan.shared.get("until")
            else "it can only be raised"
        )
        changes.append(f"replicates: {finished}, now {study.replicates}; {why}")
    if dropped := sorted({n for condition in plan.conditions for n in condition.finished_n} - set(study.n)):
        changes.append(f"n: {', '.join(map(str, dropped))} is gone; values can only be added")
    if changes:
        raise InputError(refusal(folder, changes))


def _changed_levels(plan: Plan, design: Design) -> list[str]:
    if set(plan.factors) != set(factors := design.conditions[0].levels):
        old, new = (", ".join(names) or "none" for names in (plan.factors, factors))
        return [f"vary: the factors were {old}, and are now {new}; only levels can be added"]
    if bool(plan.axes[-1].decay) != bool(design.shared.decay):
        return ["training.decay: a list makes it a dimension of the results, which cannot be added or removed"]
    kept = {level for condition in design.conditions for level in identity_of(condition.levels)}
    finished = {level for stored in plan.conditions if stored.finished_n for level in identity_of(stored.levels)}
    return [f"vary.{factor}: {level} is gone; levels can only be added" for factor, level in sorted(finished - kept)]


def _changed_settings(folder: Folder, stored: ConditionPlan, study: Study) -> list[str]:
    new = portable(study)[0]
    old = stored.study | {key: new[key] for key in ADJUSTABLE}
    if old == new:
        return []
    # Read as a study file is, so that a setting that was added since then takes its default.
    # The stored criteria do not matter here, and may name code of the user's; `penalty` suits every study.
    old = portable(validated(Study, old | {"criteria": "penalty"}, str(folder.plan), folder=folder.path))[0]
    return [line for key in new if key not in ADJUSTABLE for line in _differences(key, old[key], new[key])]


def _differences(place: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict) and old.get("kind") == new.get("kind"):
        for key in new | old:
            yield from _differences(f"{place}.{key}", old.get(key), new.get(key))
    elif isinstance(old, dict) and isinstance(new, dict):
        yield f"{place}: {old['kind']}, now {new['kind']}"
    elif old != new:
        is_file = all(isinstance(value, str) and value.startswith("inputs/") for value in (old, new))
        yield f"{place}: the file's contents have changed" if is_file else f"{place}: {old}, now {new}"

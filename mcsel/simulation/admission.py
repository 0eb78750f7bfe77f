"""Whether a study may run in its results folder. It is asked before any work, and changes nothing."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcsel import __version__
from mcsel.base.errors import InputError
from mcsel.base.settings import Settings
from mcsel.base.user_code import digest_of
from mcsel.base.validation import validated
from mcsel.base.yaml_files import load_yaml
from mcsel.storage.folder import Folder
from mcsel.storage.plan import METHOD, Plan
from mcsel.storage.products import Products
from mcsel.study.costs import check_limits, disk_bytes, nearest_existing
from mcsel.study.definition import Study

# What may change without making stored replicates wrong.
ADJUSTABLE = {"replicates", "n", "criteria", "claims", "until"}


class Admitted(Settings):
    """A study that may run."""

    name: str
    source: str  # the study file as it was written
    study: Study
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
    study: Study = load_yaml(Study, path)
    try:
        _check_folder(folder)
        plan = _stored_plan(folder, fresh)
        study = as_continued(study, plan) if plan and folder.has_blocks() else study
        is_planned = plan is not None and _is_current(plan, study) and folder.trace_metadata.exists()
        if not is_planned:
            _check_work(study, folder, plan, fresh)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    source = path.read_text("utf-8-sig", errors="replace")
    return Admitted(name=path.stem, source=source, study=study, fresh=fresh, is_planned=is_planned)


def as_continued(study: Study, plan: Plan) -> Study:
    """With what its stored run has settled since: the default radius, and the replicates that `until` added."""
    radius = ((plan.study.get("training") or {}).get("start") or {}).get("radius")
    if study.local_start and study.local_start.radius is None and radius is not None:
        study = study.with_radius(radius)
    if study.until:
        replicates = max(study.replicates, min(plan.replicates, study.until.most), plan.finished_replicates)
        until = study.until.model_copy(update={"most": max(study.until.most, replicates)})
        study = study.model_copy(update={"replicates": replicates, "until": until})
    return study


def _is_current(plan: Plan, study: Study) -> bool:
    return (plan.versions["mcsel"], plan.method) == (__version__, METHOD) and plan.study == portable(study)[0]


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


def _check_work(study: Study, folder: Folder, plan: Plan | None, fresh: bool) -> None:
    for part in study.custom_parts:
        from mcsel.study.conformance import check_part  # It loads the kernels, which few studies need here.

        check_part(part, inputs=study.problem.width, loss=study.loss)
    stored = 0
    if fresh:
        stored = sum(file.stat().st_size for file in folder.trace.glob("*/c.*"))
    elif plan and folder.has_blocks():
        require_same_study(folder, plan, study)
        stored = disk_bytes(study, plan.finished_replicates, plan.finished_n)
    check_limits(study, folder.path, stored)


def refusal(folder: Folder, changes: list[str]) -> str:
    listing = "".join(f"  {change}\n" for change in changes)
    return (
        f"differs from the study whose results are in {folder.path}:\n{listing}"
        "Those results are untouched. Undo the change, or keep both by giving the study file a new name or "
        "choosing another results folder. To replace them, run it with --fresh (Snakemake: --config fresh=true)."
    )


def require_same_study(folder: Folder, plan: Plan, study: Study) -> None:
    """Refuse a study whose replicates would not be those that are stored."""
    new, changes = portable(study)[0], []
    if plan.method > METHOD:
        changes.append(f"the numerical method: version {plan.method} (mcsel {plan.versions['mcsel']}), now {METHOD}")
    old = plan.study | {key: new[key] for key in ADJUSTABLE}
    if old != new:
        # Read as a study file is, so that a setting that was added since then takes its default.
        # The stored criteria do not matter here, and may name code of the user's; `penalty` suits every study.
        stored = portable(validated(Study, old | {"criteria": "penalty"}, str(folder.plan), folder=folder.path))[0]
        changes += [line for key in new if key not in ADJUSTABLE for line in _differences(key, stored[key], new[key])]
    if study.replicates < plan.finished_replicates:
        why = (
            "`until` added those, so give that number or keep `until`"
            if plan.study.get("until")
            else "it can only be raised"
        )
        changes.append(f"replicates: {plan.finished_replicates}, now {study.replicates}; {why}")
    if dropped := sorted(set(plan.finished_n) - set(study.n)):
        changes.append(f"n: {', '.join(map(str, dropped))} is gone; values can only be added")
    if changes:
        raise InputError(refusal(folder, changes))


def _differences(place: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict) and old.get("kind") == new.get("kind"):
        for key in new | old:
            yield from _differences(f"{place}.{key}", old.get(key), new.get(key))
    elif isinstance(old, dict) and isinstance(new, dict):
        yield f"{place}: {old['kind']}, now {new['kind']}"
    elif old != new:
        is_file = all(isinstance(value, str) and value.startswith("inputs/") for value in (old, new))
        yield f"{place}: the file's contents have changed" if is_file else f"{place}: {old}, now {new}"

"""Whether a study may run in its results folder. It is asked before any work, and changes nothing."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcsel import __version__
from mcsel.custom.code import digest_of
from mcsel.errors import InputError
from mcsel.simulation.costs import check_limits, disk_bytes, nearest_existing
from mcsel.storage.folder import Folder
from mcsel.storage.plan import METHOD, Plan
from mcsel.study import Study
from mcsel.study_file import load_yaml

# What may change without making stored replicates wrong.
ADJUSTABLE = {"replicates", "n", "criteria", "claims"}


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


def admit(path: Path, folder: Folder) -> tuple[Study, bool]:
    """The study in this file, and whether the folder's plan is already up to date with it."""
    study: Study = load_yaml(Study, path)
    try:
        plan = folder.read_plan() if folder.plan.exists() else None
        if plan and plan.study == portable(study)[0] and (plan.versions["mcsel"], plan.method) == (__version__, METHOD):
            return study, folder.trace_metadata.exists()
        for part in study.custom_parts:
            from mcsel.custom.conformance import check_part

            check_part(part, inputs=study.problem.width)
        kept = plan if plan and folder.has_blocks() else None
        _check_folder(folder, kept, study)
        stored = disk_bytes(study, kept.finished_replicates, kept.finished_n) if kept else 0
        check_limits(study, folder.path, stored)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return study, False


def _check_folder(folder: Folder, plan: Plan | None, study: Study) -> None:
    existing = nearest_existing(folder.path)
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"cannot write its results, since {existing} is not a writable folder")
    if plan is None and folder.has_blocks():
        raise InputError(f"{folder.path} holds results but no {folder.plan.name}; restore it, or move the folder away")
    if plan and (changes := list(_changes(plan, study))):
        raise InputError(refusal(folder, changes))


def refusal(folder: Folder, changes: list[str]) -> str:
    return "\n".join(
        [
            f"differs from the study whose results are in {folder.path}:",
            *(f"  {change}" for change in changes),
            "Those results are untouched. Undo the change, or keep both by giving the study file a new name or "
            "choosing another results folder. To start afresh, delete that folder.",
        ]
    )


def _changes(plan: Plan, study: Study) -> Iterator[str]:
    if plan.method != METHOD:
        yield f"the numerical method: version {plan.method} (mcsel {plan.versions['mcsel']}), now {METHOD}"
    new = portable(study)[0]
    for key in [key for key in new if key not in ADJUSTABLE]:
        yield from _differences(key, plan.study.get(key), new[key])
    if study.replicates < plan.finished_replicates:
        yield f"replicates: {plan.finished_replicates}, now {study.replicates}; it can only be raised"
    if dropped := sorted(set(plan.finished_n) - set(study.n)):
        yield f"n: {', '.join(map(str, dropped))} is gone; values can only be added"


def _differences(place: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict) and old.get("kind") == new.get("kind"):
        for key in new | old:
            yield from _differences(f"{place}.{key}", old.get(key), new.get(key))
    elif isinstance(old, dict) and isinstance(new, dict):
        yield f"{place}: {old['kind']}, now {new['kind']}"
    elif old != new:
        is_file = all(isinstance(value, str) and value.startswith("inputs/") for value in (old, new))
        yield f"{place}: the file's contents have changed" if is_file else f"{place}: {old}, now {new}"

"""`mcsel init` and `mcsel check`."""

import shlex
from pathlib import Path
from typing import Any

from mcsel.base.errors import InputError, suggest
from mcsel.base.shipped import shipped


def init(path: Path, example: str | None) -> None:
    gallery = {file.stem: file for file in sorted(shipped("config/studies").glob("*.yaml"))}
    name = example or "starter"
    if name not in gallery:
        raise InputError(f"--example: '{name}' is unknown. {suggest(name, gallery)}")
    if path.is_dir():
        path /= "study.yaml"
    path = path.with_suffix(path.suffix or ".yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(gallery[name].read_bytes())
    except FileExistsError:
        raise InputError(f"{path} exists already; name another file") from None
    print(f"Wrote {path}. Edit it if you like, then: mcsel run {shlex.quote(str(path))}")


def check(studies: list[Path], results: Path) -> None:
    from mcsel.base.levels import level_text, shared_or_named
    from mcsel.simulation.admission import admit
    from mcsel.storage.folder import Folder

    for path in studies:
        design = admit(path, Folder.of_study(results, path)).design
        shared = design.shared
        parts: dict[str, Any] = {
            factor: [level_text(condition.levels[factor]) for condition in design.conditions]
            for factor in design.conditions[0].levels
        } | {
            "n": shared.n,
            "d": sorted({d for study in design.studies for d in study.d}),
            "δ": [delta or "none" for study in design.studies for delta in study.delta],
            "loss": [study.loss.kind for study in design.studies],
            "criteria": shared.labels,
        }
        conditions = f" in each of {len(design.studies):,} conditions" if design.conditions[0].levels else ""
        checkpoints = len({t for study in design.studies for t in study.t})
        print(f"{path} is valid: {shared.replicates:,} replicates{conditions}, {checkpoints} checkpoint(s)")
        for name, values in parts.items():
            print(f"  {name}: {', '.join(dict.fromkeys(map(str, values)))}")
        for remark in shared_or_named([(each.levels, each.study.problem.remarks()) for each in design.conditions]):
            print(f"  {remark}")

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
    from mcsel.simulation.admission import admit
    from mcsel.storage.folder import Folder

    for path in studies:
        study = admit(path, Folder.of_study(results, path)).study
        parts: dict[str, Any] = {
            "n": study.n,
            "d": study.d,
            "δ": study.delta if study.local_start else ["none"],
            "criteria": study.labels,
        }
        print(f"{path} is valid: {study.replicates:,} replicates, {len(study.t)} checkpoints, loss {study.loss.kind}")
        for name, values in parts.items():
            print(f"  {name}: {', '.join(map(str, values))}")
        for remark in study.problem.remarks():
            print(f"  {remark}")

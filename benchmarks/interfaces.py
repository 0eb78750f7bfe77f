"""Each command and each reader of results, on a factorial study with few conditions and with many."""

import tempfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import mcsel
from benchmarks.measuring import MCSEL, SEED, header, row, seconds, usage

STUDY = {
    "seed": SEED,
    "replicates": 300,
    "n": [40, 160],
    "problem": {
        "kind": "linear",
        "x": {"kind": "gaussian", "correlation": 0.3},
        "coefficients": [0.5, 1, -0.7, 0.2, 0, 0],
        "noise": {"kind": "gaussian", "sd": 1},
    },
    "machine": {"kind": "linear", "d": [2, 3, 4, 6]},
    "training": {"rate": 0.05, "epochs": 200, "checkpoints": 6, "start": "zero"},
    "criteria": ["o", "bic"],
}
LEVELS = (2, 20, 200)


def times(place: Path, levels: int) -> dict[str, float]:
    vary = {
        "sd": {"problem.noise.sd": [(k + 1) / levels for k in range(levels)]},
        "method": {"training.optimiser": ["descent", "momentum"]},
    }
    study, folder = STUDY | {"vary": vary}, place / "results/study"

    def command(*words: str, **changes: Any) -> float:
        study.update(changes)
        YAML().dump(study, place / "study.yaml")
        used = usage([*MCSEL, *words], cwd=place)
        peaks.append(used.megabytes)
        return used.seconds

    peaks: list[float] = []
    found = {
        "`mcsel check`": command("check", "study.yaml"),
        "`mcsel plan`": command("plan", "study.yaml"),
        "`mcsel run`": command("run"),
        "again, with nothing to do": command("run"),
        "with one more criterion": command("run", criteria=["o", "bic", "aic"]),
        "with `until`, to twice the replicates": command("run", until={"precision": 0.001, "most": 600}),
        "`mcsel status`": command("status", "study.yaml"),
    }
    summary, one = mcsel.open_summary(folder), {"sd": 1.0, "method": "descent"}
    readers: dict[str, Callable[[], Any]] = {
        "`open_summary`": lambda: mcsel.open_summary(folder),
        "`read_verdicts`": lambda: mcsel.read_verdicts(folder),
        "`open_trace`, and one condition's mean": lambda: mcsel.open_trace(folder).true_error.sel(one).mean().values,
        "`open_choices`": lambda: mcsel.open_choices(folder),
        "`replay`": lambda: mcsel.replay(folder, 40, 7, **one),
        "`export.league_table`": lambda: mcsel.export.league_table(summary),
        "`figures.by_factor`, saved": lambda: mcsel.figures.by_factor(summary, "sd").savefig(BytesIO()),
    }
    return found | {name: seconds(read, 2) for name, read in readers.items()} | {"peak MB of any command": max(peaks)}


if __name__ == "__main__":
    columns = []
    for levels in LEVELS:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(times(Path(scratch), levels))
    header("Seconds for each interface", "what", *(f"{2 * levels} conditions" for levels in LEVELS))
    for name in columns[0]:
        row(name, *(column[name] for column in columns))

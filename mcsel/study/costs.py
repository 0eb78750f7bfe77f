"""What a study will take, reckoned from its shape alone: enough to size blocks and to refuse the impossible."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mcsel.base.errors import InputError
from mcsel.base.variables import variable
from mcsel.models.array_machines import require_jax
from mcsel.problems.table import repeated_table
from mcsel.study.definition import Study
from mcsel.training.measurements import LeaveOneOut, Probes
from mcsel.training.schedule import JAX_GROUP

MOST_CELLS = 50_000
MOST_SUMMARY_CELLS = 2_500_000
MOST_TASK_BYTES = 4 * 2**30
JAX_SLOWER, USUAL_POPULATION = 3, 1024
BLOCK_SECONDS = 2.0
BLOCK_BYTES = 2**24
MOST_IN_BLOCK, FEW_REPLICATES = 1024, 256


def cells(study: Study) -> int:
    return len(study.delta) * len(study.decays) * len(study.d) * len(study.t)


def seconds_per_replicate(study: Study, n: int) -> float:
    """Roughly, on one current core. No result depends on it."""
    d, t = study.d[study.trained_at(n)].astype(float), len(study.t)
    refits = sum(measurement.refits for measurement in study.measurements)
    schedule, largest = study.schedule, study.largest
    if largest is None or schedule is None:
        return 1e-9 * (1 + refits) * (1e5 * len(d) + n * (200 + 20 * d[-1]))
    probes = (n if schedule.probes == "all" else schedule.probes) * (Probes() in study.measurements)
    steps = schedule.steps_per_epoch(n)
    needs_examples = steps > 1 or probes or LeaveOneOut() in study.measurements
    table = repeated_table(study.problem, n) if schedule.optimiser.allows_condensing and not needs_examples else None
    distinct = len(table.rows[1]) if table else n
    if largest.is_linear and study.loss.quadratic and schedule.optimiser.allows_closed_form and steps == 1:
        condensed = study.polynomial_terms and not study.measurements
        points = min(distinct, 9 * d[-1]) if condensed else distinct
        nanoseconds = (1 + refits + probes) * (
            40 * n + (2e4 + d**3 + points * d * (len(study.delta) * t + d) / 5).sum()
        )
    else:
        epochs = study.training.epochs if study.training else 0
        examples = distinct * (1 + refits + probes) + bool(probes) * steps * (
            USUAL_POPULATION if not largest.is_linear else 16
        )
        training = epochs * (examples * (1 + d / 3) + steps * (1 + refits + probes) * (50 + 3 * d))
        checkpoints = 1e6 + (t + 50) * (d**3 + distinct * (10 + d + d * d / 10)) if study.curvature else 1e5 + t * n * d
        nanoseconds = (
            len(study.delta) * (training + (1 + refits) * checkpoints).sum() * (JAX_SLOWER if largest.traced else 1)
        )
    return 1e-9 * len(study.decays) * nanoseconds


def bytes_per_replicate(study: Study) -> tuple[int, int]:
    """In memory: of θ, and of the other curves."""
    each = {name: cells(study) * np.dtype(variable(name).dtype).itemsize for name in study.variables}
    return each.pop("theta") * int(study.d[-1]), sum(each.values())


def union_cells(studies: Sequence[Study]) -> int:
    """Of the grid that holds the δ, decays, d and t of all these conditions."""
    return math.prod(
        len({x for study in studies for x in getattr(study, axis)}) for axis in ("delta", "decays", "d", "t")
    )


def _stored_bytes(studies: Sequence[Study]) -> int:
    """Of one replicate, as it is written: over the union of the conditions' axes."""
    theta = 8 * max(int(study.d[-1]) for study in studies)
    return union_cells(studies) * (theta + max(bytes_per_replicate(study)[1] // cells(study) for study in studies))


def _training_bytes(study: Study) -> int:
    """The largest sample with its encodings, and a few Hessians."""
    d, n = int(study.d[-1]), study.n[-1]
    displacements = d if LeaveOneOut() in study.measurements else 0
    rows = 4 * (study.problem.width + 2) + 3 * study.polynomial_terms + displacements
    if study.engine == "jax":  # It holds every unit's activation for every example, and its derivative for each probe.
        rows += 16 * getattr(study.largest, "hidden", 1) * getattr(study.largest, "layers", 1)
    return 8 * (n * rows + 16 * d * (d if study.curvature else len(study.t)))


def task_bytes(studies: Sequence[Study], block: int | None = None) -> int:
    """What training takes in the largest of these conditions, and a block's results with their copies."""
    return max(map(_training_bytes, studies)) + 4 * (block or block_size(studies)) * _stored_bytes(studies)


def block_size(studies: Sequence[Study]) -> int:
    """Replicates in a block: a power of two that takes about two seconds at the largest n, in the slowest condition."""
    seconds = max(seconds_per_replicate(study, study.n[-1]) for study in studies)
    # The JAX engine takes as long over a few small replicates as over a whole group of them.
    least = JAX_GROUP if any(study.engine == "jax" for study in studies) and seconds < 4 else 1
    fitting = min(max(least, BLOCK_SECONDS / seconds), BLOCK_BYTES / _stored_bytes(studies))
    # A block is written whole, however few replicates it has. A small study may yet be topped up, though.
    expected = max(FEW_REPLICATES, studies[0].until.most if studies[0].until else studies[0].replicates)
    return min(MOST_IN_BLOCK, 2 ** math.ceil(math.log2(expected)), 2 ** max(0, round(math.log2(fitting))))


def disk_bytes(study: Study, replicates: int, n: list[int]) -> int:
    """Before compression, but without the padding, which compresses to nothing."""
    total = 0
    for size in n:
        d = study.d[study.trained_at(size)]
        curves = bytes_per_replicate(study)[1] * len(d) // len(study.d)
        theta = 8 * len(study.delta) * len(study.decays) * len(study.t) * int(d.sum())
        total += replicates * curves + min(replicates, study.keep_theta or replicates) * theta
    return total


def check_condition(study: Study) -> None:
    _check_grid([study])
    if study.engine == "jax":
        require_jax()


def _check_grid(studies: Sequence[Study]) -> None:
    if (count := union_cells(studies)) > MOST_CELLS:
        raise InputError(f"its grid of δ, d and t has {count:,} cells, and the limit is {MOST_CELLS:,}")
    if (needed := task_bytes(studies)) > MOST_TASK_BYTES:
        raise InputError(
            f"one task would need {needed / 2**30:,.1f} GiB of memory; the limit is {MOST_TASK_BYTES // 2**30} GiB. "
            "Lower the largest n, the largest size or `checkpoints`"
        )


def check_limits(studies: Sequence[Study], folder: Path, already_stored: int) -> None:
    """Of the conditions together."""
    _check_grid(studies)
    if len(studies) > 1 and (count := len(studies) * len(studies[0].n) * union_cells(studies)) > MOST_SUMMARY_CELLS:
        raise InputError(
            f"its conditions, n, δ, d and t make {count:,} cells, and the limit is {MOST_SUMMARY_CELLS:,}. "
            "Lower `checkpoints`, or split the study"
        )
    needed = sum(disk_bytes(study, study.replicates, study.n) for study in studies) - already_stored
    require_disk(folder, needed, "Lower `replicates`, set `keep_theta`, or choose another results folder")


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())


def require_disk(folder: Path, needed: float, advice: str) -> None:
    existing = nearest_existing(folder)
    if needed > (free := shutil.disk_usage(existing).free):
        raise InputError(
            f"about {needed / 1e6:,.0f} MB more is needed, but {existing} has {free / 1e6:,.0f} MB free. {advice}"
        )

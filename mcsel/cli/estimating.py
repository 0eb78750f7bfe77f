"""`mcsel plan`."""

from collections import Counter
from pathlib import Path

import numpy as np

from mcsel.base.levels import in_condition
from mcsel.cli.inspecting import MOST_LISTED, count_blocks
from mcsel.cli.running import usable_cores
from mcsel.simulation.admission import admit, stored_conditions
from mcsel.simulation.pilot import PILOT_SECONDS, Cost, Pilot, run_pilot
from mcsel.storage.blocks import Ledger
from mcsel.storage.folder import Folder
from mcsel.storage.reading import heading, verdicts_in
from mcsel.study.costs import block_size, disk_bytes, seconds_per_replicate
from mcsel.study.definition import Study
from mcsel.study.design import Design

MOST_PILOTS = 8


def plan(studies: list[Path], results: Path, cores: int | None) -> None:
    cores = cores or usable_cores()
    for path in studies:
        folder = Folder.of_study(results, path)
        design = admit(path, folder).design
        study, block = design.shared, block_size(design.studies)
        pilots, left = _pilots(design.studies, block), _replicates_left(design, folder)
        # Over (condition, n).
        seconds, theta_bytes, other_bytes = np.array([list(pilot.by_n.values()) for pilot in pilots]).transpose(2, 0, 1)
        kept = min(study.replicates, study.keep_theta or study.replicates)
        print(f"{path}: estimates from a pilot on this machine, in blocks of {block} replicates")
        for n, count, each in zip(study.n, left.sum(0), seconds.mean(0), strict=True):
            print(f"  n = {n}: {count:,} replicates to compute, at {1000 * each:.3g} ms each")
        print(f"  time:   {_duration((left * seconds).sum() / cores)} of simulation on {cores} core(s)")
        print(f"  disk:   {_size(study.replicates * other_bytes.sum() + kept * theta_bytes.sum())} in all")
        print(f"  memory: {_size(max(pilot.worker_bytes for pilot in pilots))} for each worker")
        if study.until:
            extra = (study.until.most - study.replicates) * seconds.sum()
            print(f"  until:  up to {_duration(extra / cores)} more, if it goes on to {study.until.most:,} replicates")
        if folder.verdicts.exists():
            _show_what_would_settle(folder, seconds.sum() / cores)


def _pilots(studies: list[Study], block: int) -> list[Pilot]:
    """For each condition. Of many, a few from the cheapest to the dearest are tried, and stand for those like them."""
    reckoned = np.array([seconds_per_replicate(study, study.n[-1]) for study in studies])
    ranks = np.unique(np.linspace(0, len(studies) - 1, MOST_PILOTS).round().astype(int))
    order = np.argsort(reckoned, kind="stable")
    tried = {k: run_pilot(studies[k], block, PILOT_SECONDS / len(ranks) ** 0.5) for k in order[ranks]}
    pilots = []
    for study, cost, rank in zip(studies, reckoned, np.argsort(order), strict=True):
        like = order[ranks[np.abs(ranks - rank).argmin()]]
        disk = disk_bytes(study, 1, study.n) / disk_bytes(studies[like], 1, study.n)
        factors = np.array([cost / reckoned[like], disk, disk])
        pilots.append(tried[like]._replace(by_n={n: Cost(*factors * each) for n, each in tried[like].by_n.items()}))
    return pilots


def _replicates_left(design: Design, folder: Folder) -> np.ndarray:
    """Over (condition, n)."""
    plan, study, left = folder.read_plan() if folder.has_blocks() else None, design.shared, []
    for stored in stored_conditions(design, plan):
        done = count_blocks(Ledger(folder, plan, stored), True)[0] if plan and stored else Counter[int]()
        left.append([max(0, study.replicates - done[n]) for n in study.n])
    return np.array(left)


def _show_what_would_settle(folder: Folder, seconds_per_replicate: float) -> None:
    plan, lines = folder.read_plan(), []
    for verdict in verdicts_in(folder):
        if needed := verdict["replicates_needed"]:
            more = _duration(seconds_per_replicate * (needed - plan.replicates))
            advice = f": try about {needed:,} replicates, which take {more} more"
        elif verdict["verdict"] == "inconclusive":
            advice = f", and replicates alone will not settle it. {verdict['reason']}"
        else:
            continue
        lines.append("  " + in_condition(verdict["factors"], f"{heading(verdict)} is inconclusive{advice}"))
    if plan.factors and len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [f"  and {len(lines) - MOST_LISTED} more, which verdicts.json lists"]
    print("".join(f"{line}\n" for line in lines), end="")


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{_two_digits(seconds)} s"
    return f"{_two_digits(seconds / 60)} min" if seconds < 6000 else f"{_two_digits(seconds / 3600)} h"


def _size(count: float) -> str:
    return f"{_two_digits(count / 1e6)} MB" if count < 1e9 else f"{_two_digits(count / 1e9)} GB"


def _two_digits(value: float) -> str:
    return format(float(f"{value:.2g}"), ",g")

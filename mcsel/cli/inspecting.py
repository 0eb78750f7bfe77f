"""`mcsel status`, `mcsel plan` and `mcsel samples`."""

from collections import Counter
from pathlib import Path

from mcsel.cli.running import study_paths, usable_cores
from mcsel.errors import InputError
from mcsel.report.text import failure_lines, heading
from mcsel.results import open_summary, open_trace, read_verdicts
from mcsel.storage.blocks import Ledger
from mcsel.storage.folder import Folder

MOST_LISTED = 10


def status(folders: list[Path], results: Path) -> int:
    """Exits with 0 only if every study is finished and sound."""
    studies = []
    for path in folders or [results]:
        if path.suffix.lower() in (".yaml", ".yml") and not path.is_dir():
            path = Folder.of_study(results, path).path
        inner = sorted(state.parent for state in path.glob("*/.state")) or sorted(
            own.parent for own in path.glob("*/plan.json")
        )
        studies += [Folder(own) for own in inner or [path]]
    return 0 if all([_show_status(folder) for folder in studies]) else 1  # noqa: C419 (every study is shown)


def _show_status(folder: Folder) -> bool:
    running, errors = folder.is_running(), _step_errors(folder)
    if errors and not folder.plan.exists():
        print("\n".join([f"{folder.path}: not planned", *errors]))
        return False
    plan = folder.read_plan()
    ledger, done, damaged = Ledger(folder, plan), Counter[int](), []
    for block in plan.blocks():
        recorded = min(ledger.recorded_replicates(block), len(block.replicates))
        fault = ledger.damage(block) if recorded else "its record is missing" * plan.is_finished
        if not fault:
            done[block.n] += recorded
        elif not running:
            ledger.report_damage(block, fault)
            damaged.append(f"  {block}: {fault}")
    simulated = plan.is_finished and done.total() == plan.replicates * len(plan.n_order)
    finished = simulated and all(
        file.exists() for file in (folder.verdicts, folder.report, folder.summary / "zarr.json")
    )
    if finished and not running and (fault := _unreadable(folder)):
        finished, damaged = False, [f"  {fault}"]
    state = "running" if running else "finished" if finished else "damaged" if damaged else "unfinished"
    lines = [f"{folder.path}: {state}"]
    lines += [f"  n = {n}: {done[n]:,} of {plan.replicates:,} replicates" for n in sorted(plan.n_order)]
    lines += damaged[:MOST_LISTED] + [f"  and {len(damaged) - MOST_LISTED} more blocks"] * (len(damaged) > MOST_LISTED)
    if finished:
        lines += [f"  {line}" for line in failure_lines(folder)]
    elif not running:
        lines += [
            *errors,
            f"  Run the study again to {'write its conclusions' if simulated else 'compute what is missing'}.",
        ]
    print("\n".join(lines))
    return finished and not running


def _unreadable(folder: Folder) -> str | None:
    try:
        open_trace(folder.path)
        open_summary(folder.path)
    except ValueError as error:
        return str(error)
    return None


def _step_errors(folder: Folder) -> list[str]:
    """A step that stopped ends its log with the reason."""
    logs = {file: file.read_text("utf-8", errors="replace") for file in sorted(folder.logs.glob("*.log"))}
    reasons = {file: text.partition("stopped: ")[2].partition("\n")[0] for file, text in logs.items()}
    return [f"  {file.stem} stopped: {reason} (see {file})" for file, reason in reasons.items() if reason]


def plan(studies: list[Path], results: Path, cores: int | None) -> None:
    from mcsel.simulation.admission import admit
    from mcsel.simulation.pilot import run_pilot

    cores = cores or usable_cores()
    for path in study_paths(studies):
        folder = Folder.of_study(results, path)
        study, _ = admit(path, folder)
        pilot, stored = run_pilot(study), Counter[int]()
        if folder.has_blocks():
            ledger = Ledger(folder, folder.read_plan())
            for block in ledger.plan.blocks():
                stored[block.n] += min(ledger.recorded_replicates(block), len(block.replicates))
        left = {n: max(0, study.replicates - stored[n]) for n in study.n}
        seconds = sum(left[n] * cost.seconds for n, cost in pilot.by_n.items())
        kept = min(study.replicates, study.keep_theta or study.replicates)
        disk = sum(study.replicates * cost.other_bytes + kept * cost.theta_bytes for cost in pilot.by_n.values())
        print(f"{path}: estimates from a pilot on this machine, in blocks of {pilot.block} replicates")
        for n, cost in pilot.by_n.items():
            print(f"  n = {n}: {left[n]:,} replicates to compute, at {1000 * cost.seconds:.3g} ms each")
        print(f"  time:   {_duration(seconds / cores)} of simulation on {cores} core(s)")
        print(f"  disk:   {_size(disk)} in all")
        print(f"  memory: {_size(pilot.worker_bytes)} for each worker")
        if folder.verdicts.exists():
            _show_what_would_settle(folder, sum(cost.seconds for cost in pilot.by_n.values()) / cores)


def _show_what_would_settle(folder: Folder, seconds_per_replicate: float) -> None:
    done = folder.read_plan().replicates
    for verdict in read_verdicts(folder.path):
        if needed := verdict["replicates_needed"]:
            more = _duration(seconds_per_replicate * (needed - done))
            print(f"  {heading(verdict)} is inconclusive: about {needed:,} replicates should settle it, in {more} more")
        elif verdict["verdict"] == "inconclusive":
            print(f"  {heading(verdict)} is inconclusive, and replicates alone will not settle it. {verdict['reason']}")


def _duration(seconds: float) -> str:
    unit, length = next(own for own in (("s", 1), ("min", 60), ("h", 3600)) if seconds < 100 * own[1] or own[0] == "h")
    return f"{float(f'{seconds / length:.2g}'):,g} {unit}"


def _size(count: float) -> str:
    return f"{float(f'{count / 1e6:.2g}'):,g} MB" if count < 1e9 else f"{float(f'{count / 1e9:.2g}'):,g} GB"


def samples(folder: Path, replicates: int | None) -> None:
    from mcsel.simulation.replay import write_samples

    own = Folder(folder)
    own.read_plan()
    if own.is_running():
        raise InputError(f"a run is using {folder}; wait for it")
    with own.writing():
        write_samples(own, replicates)
    print(f"Wrote {own.samples}, with a group for each n")

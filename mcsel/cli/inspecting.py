"""`mcsel status`, `mcsel plan` and `mcsel samples`."""

import re
from collections import Counter
from pathlib import Path

from mcsel.base.errors import InputError
from mcsel.base.yaml_files import load_yaml
from mcsel.cli.arguments import STEPS
from mcsel.cli.running import usable_cores
from mcsel.report.text import closing_lines
from mcsel.simulation.admission import admit, as_continued, portable, require_same_study
from mcsel.storage.blocks import Ledger
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Plan, revised
from mcsel.storage.products import Products
from mcsel.storage.reading import failures_in, heading, open_summary, open_trace, verdicts_in
from mcsel.storage.stored_study import StoredStudy, study_of
from mcsel.study.definition import Study

MOST_LISTED = 10


def status(folders: list[Path], results: Path) -> int:
    """Exits with 0 only if every study is finished and sound."""
    finished = []
    for path in folders or [results]:
        if path.suffix.lower() in (".yaml", ".yml") and not path.is_dir():
            finished.append(_show_status(Folder.of_study(results, path), path))
        else:
            inner = sorted({part.parent for name in (".state", "trace.zarr") for part in path.glob(f"*/{name}")})
            finished += [_show_status(Folder(study), None) for study in inner or [path]]
    return 0 if all(finished) else 1


def _show_status(folder: Folder, study_file: Path | None) -> bool:
    """Of the folder's own study, or of the study as its file has it now."""
    running, errors = folder.is_running(), _step_errors(folder)
    study: Study | None = load_yaml(Study, study_file) if study_file else None
    if not folder.plan.exists() and (errors or running or study):
        print("\n".join([f"{folder.path}: {'running' if running else 'not planned'}", *errors]))
        return False
    plan = folder.read_plan()
    study = as_continued(study, plan) if study else None
    done, faults = _count_blocks(Ledger(folder, plan), running)
    simulated = plan.is_finished and done.total() == plan.replicates * len(plan.n_order)
    if simulated and not running:
        faults += _unreadable(folder)
    changes = _changes(folder, plan, study)
    finished = simulated and not faults and not changes and folder.report.exists()
    state = "finished" if finished else "damaged" if faults else "out of date" if changes else "unfinished"
    replicates, sizes = (study.replicates, study.n) if study else (plan.replicates, plan.n_order)
    lines = [f"{folder.path}: {'running' if running else state}"]
    lines += [f"  n = {n}: {done[n]:,} of {replicates:,} replicates" for n in sorted(sizes)]
    lines += faults[:MOST_LISTED]
    if len(faults) > MOST_LISTED:
        lines.append(f"  and {len(faults) - MOST_LISTED} more")
    if finished:
        lines += [f"  {line}" for line in closing_lines(folder, plan)]
    elif not running:
        task = "write its conclusions" if simulated else "compute what is missing"
        lines += [*errors, *(changes or [f"  Run the study again to {task}."])]
    print("\n".join(lines))
    return finished and not running


def _changes(folder: Folder, plan: Plan, study: Study | None) -> list[str]:
    """Why sound results are still not what running the study would give, and what to do."""
    if study and portable(study_of(folder, plan))[0] != portable(study)[0]:
        try:
            require_same_study(folder, plan, study)
        except InputError as refusal:
            return [f"  Its file {refusal}"]
        return ["  Its file has changed. Run the study again to bring the results up to date."]
    if outdated := revised(plan.variables, plan.method):
        return [f"  This release corrects {', '.join(outdated)}. Run the study again to bring the results up to date."]
    return []


def _count_blocks(ledger: Ledger, only_count: bool) -> tuple[Counter[int], list[str]]:
    """The sound replicates at each n, and a line for each damaged block."""
    done, faults = Counter[int](), []
    for block in ledger.plan.blocks():
        recorded = min(ledger.recorded_replicates(block), len(block.replicates))
        lacks_record = "its record is missing" if ledger.plan.is_finished else None
        fault = ledger.damage(block) if recorded else lacks_record
        if not fault:
            done[block.n] += recorded
        elif not only_count:
            ledger.report_damage(block, fault)
            faults.append(f"  {block}: {fault}")
    return done, faults


def _unreadable(folder: Folder) -> list[str]:
    """What is wrong with the trace's layout, or with the files that were derived from it."""
    try:
        open_trace(folder.path)
    except (ValueError, FileNotFoundError) as error:
        folder.simulated.unlink(missing_ok=True)  # The next run then lays it out again.
        return [f"  {folder.trace} cannot be opened: {error}"]
    products = Products(folder)
    faults = [file for files in (products.summary, products.verdicts, products.report) for file in files.lost()]
    try:
        if not faults and folder.report.exists():
            open_summary(folder.path), verdicts_in(folder), failures_in(folder)
    except InputError as error:
        return [f"  {error}"]
    return [f"  {file} is missing or damaged" for file in faults]


def _step_errors(folder: Folder) -> list[str]:
    """A step that stopped ends its log with the reason."""
    lines = []
    for step in sorted(STEPS):
        file = folder.logs / f"{step}.log"
        if file.exists() and (found := re.search("stopped: (.+)", file.read_text("utf-8", errors="replace"))):
            lines.append(f"  {step} stopped: {found[1]} (see {file})")
    return lines


def plan(studies: list[Path], results: Path, cores: int | None) -> None:
    from mcsel.simulation.pilot import run_pilot

    cores = cores or usable_cores()
    for path in studies:
        folder = Folder.of_study(results, path)
        study = admit(path, folder).study
        pilot = run_pilot(study)
        stored = _count_blocks(Ledger(folder, folder.read_plan()), True)[0] if folder.has_blocks() else Counter[int]()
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
        if study.until:
            extra = (study.until.most - study.replicates) * sum(cost.seconds for cost in pilot.by_n.values())
            print(f"  until:  up to {_duration(extra / cores)} more, if it goes on to {study.until.most:,} replicates")
        if folder.verdicts.exists():
            _show_what_would_settle(folder, sum(cost.seconds for cost in pilot.by_n.values()) / cores)


def _show_what_would_settle(folder: Folder, seconds_per_replicate: float) -> None:
    done = folder.read_plan().replicates
    for verdict in verdicts_in(folder):
        if needed := verdict["replicates_needed"]:
            more = _duration(seconds_per_replicate * (needed - done))
            print(f"  {heading(verdict)} is inconclusive: try about {needed:,} replicates, which take {more} more")
        elif verdict["verdict"] == "inconclusive":
            print(f"  {heading(verdict)} is inconclusive, and replicates alone will not settle it. {verdict['reason']}")


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{_two_digits(seconds)} s"
    return f"{_two_digits(seconds / 60)} min" if seconds < 6000 else f"{_two_digits(seconds / 3600)} h"


def _size(count: float) -> str:
    return f"{_two_digits(count / 1e6)} MB" if count < 1e9 else f"{_two_digits(count / 1e9)} GB"


def _two_digits(value: float) -> str:
    return format(float(f"{value:.2g}"), ",g")


def samples(folder: Path, replicates: int | None) -> None:
    from mcsel.simulation.replay import write_samples

    results = Folder(folder)
    results.read_plan()  # Refuses a folder without a study, before a lock is left there.
    with results.writing():
        write_samples(StoredStudy.read(results), replicates)
    print(f"Wrote {results.samples}, with a group for each n")

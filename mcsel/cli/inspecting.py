"""`mcsel status` and `mcsel samples`."""

import re
from collections import Counter
from pathlib import Path

from mcsel.base.errors import InputError
from mcsel.cli.arguments import STEPS
from mcsel.report.words import closing_lines
from mcsel.simulation.admission import as_continued, portable, require_same_study
from mcsel.storage.blocks import Ledger, report_damage
from mcsel.storage.folder import Folder
from mcsel.storage.plan import Plan, revised
from mcsel.storage.products import Products
from mcsel.storage.reading import failures_in, open_summary, open_trace, verdicts_in
from mcsel.storage.stored_study import StoredStudy, study_of
from mcsel.study.design import Design, load_design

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
    design = load_design(study_file) if study_file else None
    if not folder.plan.exists() and (errors or running or design):
        print("\n".join([f"{folder.path}: {'running' if running else 'not planned'}", *errors]))
        return False
    plan = folder.read_plan()
    design = as_continued(design, plan) if design else None
    done, faults = Counter[int](), []
    for condition in plan.conditions:
        its_done, its_faults = count_blocks(Ledger(folder, plan, condition), running)
        done.update(its_done)
        faults += its_faults
    simulated = plan.is_finished and done.total() == plan.replicates * len(plan.n_order) * len(plan.conditions)
    if simulated and not running:
        faults += _unreadable(folder)
    changes = _changes(folder, plan, design)
    finished = simulated and not faults and not changes and folder.report.exists()
    state = "finished" if finished else "damaged" if faults else "out of date" if changes else "unfinished"
    replicates, sizes = (design.shared.replicates, design.shared.n) if design else (plan.replicates, plan.n_order)
    conditions = len((design or plan).conditions)
    over = f", over {conditions:,} conditions" if conditions > 1 else ""
    lines = [f"{folder.path}: {'running' if running else state}"]
    lines += [f"  n = {n}: {done[n]:,} of {conditions * replicates:,} replicates{over}" for n in sorted(sizes)]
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


def _changes(folder: Folder, plan: Plan, design: Design | None) -> list[str]:
    """Why sound results are still not what running the study would give, and what to do."""
    stored = ((each.levels, portable(study_of(folder, each))[0]) for each in plan.conditions)
    if design and list(stored) != [(each.levels, portable(each.study)[0]) for each in design.conditions]:
        try:
            require_same_study(folder, plan, design)
        except InputError as refusal:
            return [f"  Its file {refusal}"]
        return ["  Its file has changed. Run the study again to bring the results up to date."]
    if outdated := revised(plan.variables, plan.method):
        return [f"  This release corrects {', '.join(outdated)}. Run the study again to bring the results up to date."]
    return []


def count_blocks(ledger: Ledger, only_count: bool) -> tuple[Counter[int], list[str]]:
    """The sound replicates at each n, and a line for each damaged block."""
    done, faults = Counter[int](), []
    for block in ledger.plan.blocks():
        recorded = min(ledger.recorded_replicates(block), len(block.replicates))
        lacks_record = "its record is missing" if ledger.plan.is_finished else None
        fault = ledger.damage(block) if recorded else lacks_record
        if not fault:
            done[block.n] += recorded
        elif not only_count:
            report_damage(ledger.folder, ledger.name(block), fault)
            faults.append(f"  {ledger.name(block)}: {fault}")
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


def samples(folder: Path, replicates: int | None) -> None:
    from mcsel.simulation.replay import write_samples

    results = Folder(folder)
    results.read_plan()  # Refuses a folder without a study, before a lock is left there.
    with results.writing():
        write_samples(StoredStudy.read(results), replicates)
    print(
        f"Wrote {results.samples}, with a group for each n" + " in each condition" * bool(results.read_plan().factors)
    )

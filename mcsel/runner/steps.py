"""One rule of the workflow, as a process of its own.

Each imports only what it needs, and only after starting the fork server, so that the two import side by side.
"""

import gc
import logging
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcsel.base.processes import heeded_signals, start_fork_server, stop_with
from mcsel.cluster.settings import Cluster, Local, Running
from mcsel.runner.helpers import helpers
from mcsel.runner.request import Request
from mcsel.storage.folder import Folder
from mcsel.storage.products import Products
from mcsel.storage.reading import open_summary

if TYPE_CHECKING:
    from mcsel.storage.stored_study import Mapper

log = logging.getLogger("mcsel")

# One process tallies about 10⁷ values a second. With more than these, it pays to start helpers, or a cluster.
WORTH_HELPERS, WORTH_WORKERS = 1.5e7, 5e7
# Judging one more condition takes as long as tallying this many.
CONDITION_VALUES = 5e5
# What the fork server imports once, for each kind of work. Otherwise Dask would import pandas in every process,
# and xarray would import dask.array.
FOR_WORKERS = ["distributed", "pandas", "mcsel.cluster.inspection", "mcsel.simulation.tasks"]
FOR_FIGURES = ["mcsel.report.images", "mcsel.figures", "dask.array"]
FOR_SUMMARIES = ["mcsel.analysis.conclusions", "mcsel.cluster.inspection"]
MOST_DRAWING = 4


def run_step(name: str, path: Path, log_file: Path, cores: int) -> None:
    _log_to(log_file)
    _stop_on_signals()
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    began = time.monotonic()
    try:
        if name == "index":
            from mcsel.report.index import write_index

            write_index(path)
        else:
            folder = Folder(path)
            request = Request.left_in(folder)
            if request.host == socket.gethostname():
                stop_with(request.process)  # Snakemake's steps would go on after it has been killed.
            with folder.writing():
                (_simulate if name == "simulate" else _aggregate)(folder, request.cluster, cores)
    except BaseException as error:
        log.info("%s stopped: %s", name, str(error) or "interrupted", exc_info=True)
        raise
    log.info("%s took %.1f s", name, time.monotonic() - began)
    gc.freeze()  # Collecting the libraries' objects on the way out would take longer than some steps.


def _simulate(folder: Folder, cluster: Cluster, cores: int) -> None:
    if isinstance(cluster, Local):
        start_fork_server("mcsel.kernels.usual", *FOR_WORKERS)
    from mcsel.simulation.admission import Admitted
    from mcsel.simulation.planning import make_plan
    from mcsel.simulation.tasks import simulate
    from mcsel.study.costs import task_bytes

    admitted = Admitted.model_validate_json(folder.admitted.read_bytes())
    stored = make_plan(admitted, folder)
    until, memory = admitted.design.shared.until, task_bytes(admitted.design.studies, stored.plan.block)
    if until:
        from mcsel.analysis.aggregation import tally_bytes
        from mcsel.runner.until import run_until

        memory = max(memory, *map(tally_bytes, stored.conditions))
    with workers_on_demand(cluster, cores, folder, memory) as mapper:
        stored = simulate(stored, mapper)
        if until:
            run_until(stored, until, mapper)


def _aggregate(folder: Folder, cluster: Cluster, cores: int) -> None:
    from mcsel.storage.stored_study import StoredStudy, in_process
    from mcsel.study.costs import cells

    stored = StoredStudy.read(folder)
    plan, studies = stored.plan, [condition.study for condition in stored.conditions]
    values = sum(CONDITION_VALUES + plan.replicates * len(plan.n_order) * cells(each) for each in studies)
    # Only a cluster knows how to share out a machine's accelerators.
    suits_helpers = isinstance(cluster, Local) and all(each.engine != "jax" for each in plan.conditions)
    on_helpers = suits_helpers and values > WORTH_HELPERS
    on_cluster = isinstance(cluster, Running) or (not suits_helpers and values > WORTH_WORKERS)
    if cores > 1:
        start_fork_server(*FOR_FIGURES, *(FOR_SUMMARIES if on_helpers else ()))
    from mcsel.analysis.aggregation import tally_bytes
    from mcsel.analysis.conclusions import conclude, save_summary, write_verdicts
    from mcsel.cluster.inspection import through
    from mcsel.report.pages import write_report

    with helpers(cores if on_helpers else min(cores, MOST_DRAWING)) as map_each:
        if not Products(folder).summary.is_intact():
            began = time.monotonic()
            with workers_on_demand(cluster, cores, folder, max(map(tally_bytes, stored.conditions))) as workers:
                mapper = workers if on_cluster else through(map_each) if on_helpers else in_process
                save_summary(stored, conclude(stored, mapper))
            log.info("the summary took %.1f s", time.monotonic() - began)
        write_verdicts(folder)
        write_report(folder, plan, open_summary(folder.path), map_each)


@contextmanager
def workers_on_demand(cluster: Cluster, cores: int, folder: Folder, task_bytes: int) -> Iterator["Mapper"]:
    """A mapper whose first call starts the cluster, and whose later calls share it."""
    with ExitStack() as stack:

        @cache
        def started() -> "Mapper":
            from mcsel.cluster.workers import workers

            return stack.enter_context(workers(cluster, cores, folder, task_bytes)).map

        yield lambda task, stored, jobs: started()(task, stored, jobs)


def _log_to(file: Path) -> None:
    """Everything goes to the rule's log; what the user should see goes to the terminal too."""
    file.parent.mkdir(parents=True, exist_ok=True)
    logging.raiseExceptions = False  # A full disk is reported once, by the step itself.
    logging.basicConfig(filename=file, filemode="w", encoding="utf-8", format="%(asctime)s %(name)s: %(message)s")
    logging.captureWarnings(True)
    terminal = logging.StreamHandler(sys.stderr)
    terminal.setLevel(logging.WARNING)
    log.addHandler(terminal)
    log.setLevel(logging.INFO)


def _stop_on_signals() -> None:
    """In good order, which cancels any jobs."""
    signals = {*heeded_signals(), signal.SIGTERM}

    def stop(*_: Any) -> None:
        for number in signals:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in signals:
        signal.signal(number, stop)

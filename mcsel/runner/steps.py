"""One rule of the workflow, as a process of its own."""

import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from mcsel.base.processes import heeded_signals
from mcsel.storage.folder import Folder
from mcsel.storage.products import Products

if TYPE_CHECKING:
    from mcsel.runner.request import Request

log = logging.getLogger("mcsel")


def run_step(name: str, path: Path, log_file: Path, cores: int) -> None:
    _log_to(log_file)
    _stop_on_signals()
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    began = time.monotonic()
    try:
        if name == "index":
            from mcsel.report.pages import write_index

            write_index(path)
        else:
            from mcsel.runner.request import Request

            folder = Folder(path)
            request = Request.left_in(folder)
            if request.host == socket.gethostname():
                _stop_with(request.process)
            with folder.writing():
                (_simulate if name == "simulate" else _aggregate)(folder, request, cores)
    except BaseException as error:
        log.info("%s stopped: %s", name, str(error) or "interrupted", exc_info=True)
        raise
    log.info("%s took %.1f s", name, time.monotonic() - began)
    gc.freeze()  # Collecting the libraries' objects on the way out would take longer than some steps.


def _simulate(folder: Folder, request: "Request", cores: int) -> None:
    from mcsel.simulation.planning import make_plan
    from mcsel.simulation.tasks import simulate

    make_plan(request.admitted, folder)
    simulate(folder, request.cluster, cores)


def _aggregate(folder: Folder, request: "Request", cores: int) -> None:
    from mcsel.analysis.summary import summarise
    from mcsel.analysis.verdicts import judge
    from mcsel.report.images import draw_figures
    from mcsel.report.pages import write_report

    if not Products(folder).summary.is_intact():
        began = time.monotonic()
        summarise(folder, request.cluster, cores)
        log.info("the summary took %.1f s", time.monotonic() - began)
    judge(folder)
    write_report(folder, draw_figures(folder, cores))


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


def _stop_with(workflow: int) -> None:
    """Snakemake's steps would go on after it has been killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(workflow)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()

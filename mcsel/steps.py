"""One rule of the workflow, as a process of its own."""

import gc
import json
import logging
import os
import signal
import sys
import threading
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import psutil

from mcsel.cluster.settings import AnyCluster, Cluster
from mcsel.environment import CLUSTER_VARIABLE, DRIVER_VARIABLE, heeded_signals
from mcsel.storage.folder import Folder
from mcsel.validation import validated

log = logging.getLogger("mcsel")


def run_step(name: str, folder: Folder, log_file: Path, cores: int, study: Path | None) -> None:
    _log_to(log_file)
    _stop_when_told()
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    began = time.monotonic()
    try:
        with nullcontext() if name == "index" else folder.writing():
            _dispatch(name, folder, cores, study)
    except BaseException as error:
        log.info("%s stopped: %s", name, str(error) or "interrupted", exc_info=True)
        raise
    log.info("%s took %.1f s", name, time.monotonic() - began)
    gc.freeze()  # Collecting the libraries' objects on the way out would take longer than some steps.


def _dispatch(name: str, folder: Folder, cores: int, study: Path | None) -> None:
    match name:
        case "plan":
            from mcsel.simulation.planning import make_plan

            assert study
            make_plan(study, folder)
        case "simulate":
            from mcsel.simulation.tasks import simulate

            simulate(folder, _cluster(), cores)
        case "summarise":
            from mcsel.analysis.summary import summarise

            summarise(folder, _cluster(), cores)
        case "judge":
            from mcsel.analysis.verdicts import judge

            judge(folder)
        case "figures":
            from mcsel.report.drawing import draw_figures

            draw_figures(folder, cores)
        case "report":
            from mcsel.report.pages import write_report

            write_report(folder)
        case "index":
            from mcsel.report.pages import write_index

            write_index(folder.path)


def _cluster() -> Cluster:
    return validated(AnyCluster, json.loads(os.environ.get(CLUSTER_VARIABLE, '"local"')), "cluster")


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


def _stop_when_told() -> None:
    """Stop in good order, cancelling any jobs, on a signal or when the workflow has been killed."""
    signals = {*heeded_signals(), signal.SIGTERM}

    def stop(*_: Any) -> None:
        for number in signals:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    def watch(driver: int) -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(driver)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGTERM)

    for number in signals:
        signal.signal(number, stop)
    if DRIVER_VARIABLE in os.environ:
        threading.Thread(target=watch, args=(int(os.environ[DRIVER_VARIABLE]),), daemon=True).start()

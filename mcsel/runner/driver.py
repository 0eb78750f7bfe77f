"""What the Snakefile calls. It is imported on every run, so it stays clear of the numerical stack.

Checks and locks are made as the Snakefile is read. Hooks would not do: they never run in a module.
"""

import logging
import os
import re
import shutil
import signal
import sys
import uuid
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar

import psutil
from pydantic import AfterValidator, BeforeValidator

from mcsel.base.errors import InputError
from mcsel.base.processes import heeded_signals, tolerate_any_character
from mcsel.base.settings import Settings, Several
from mcsel.base.validation import validated
from mcsel.base.yaml_files import load_yaml
from mcsel.cluster.settings import PROCESS_BYTES, AnyCluster, Local, Queue
from mcsel.runner.request import Request
from mcsel.simulation.admission import admit
from mcsel.storage import locks
from mcsel.storage.folder import Folder
from mcsel.storage.products import Products, index_of
from mcsel.storage.written import write_atomically
from mcsel.study.costs import task_bytes


def _from_file(value: Any) -> Any:
    is_file = isinstance(value, str) and value.lower().endswith((".yaml", ".yml", ".json"))
    return load_yaml(AnyCluster, Path(value).expanduser()).model_dump() if is_file else value


Place = Annotated[Path, AfterValidator(Path.expanduser)]


class Config(Settings):
    """config/config.yaml. Paths are relative to the working directory."""

    studies: Several[Place]
    """The study files. Each is named by its stem."""
    results: Place = Path("results")
    """The folder that gets a subfolder for each study."""
    cluster: Annotated[AnyCluster, BeforeValidator(_from_file)] = Local()
    """`local`, a batch scheduler such as `slurm`, a scheduler's address, a section, or a file that holds one."""
    fresh: bool = False
    """Discard the studies' stored results and compute them again. Give it for one run, as `--config fresh=true`."""


class Run:
    """The studies of one call of Snakemake."""

    _handed_over: ClassVar["Run | None"] = None

    def __init__(self, config: dict[str, Any]) -> None:
        self.config: Config = validated(Config, config, "configuration")
        self.results = self.config.results
        self.files = {Folder.of_study(self.results, path).path.name: path for path in self.config.studies}
        name, count = Counter(path.stem for path in self.config.studies).most_common(1)[0]
        if count > 1:
            raise InputError(f"studies: {count} files are named {name}, and would share one results folder")
        if re.search(r"[{}]|<\w+>", str(self.results)):
            raise InputError(f"results: Snakemake cannot write to {self.results}, as it has brackets")
        self.names = list(self.files)
        self._finished: list[str] = []

    @classmethod
    def for_snakefile(cls, config: dict[str, Any], cores: int | None, *, is_main_process: bool) -> "Run":
        """A job that Snakemake starts elsewhere reads the Snakefile again, and must leave the folders alone."""
        run = cls._handed_over or cls(config)
        if is_main_process and not cls._handed_over:
            run.prepare(cores or 1)  # With a cluster executor, --cores may be absent.
        return run

    @contextmanager
    def handed_over(self) -> Iterator[None]:
        """To a Snakemake in this process, whose working directory is the results folder."""
        Run._handed_over, self.results = self, Path()
        try:
            yield
        finally:
            Run._handed_over, self.results = None, self.config.results

    def folder(self, name: str) -> Folder:
        return Folder(self.results / name)

    def prepare(self, cores: int) -> None:
        """Check every study, claim its folder until this process ends, and mark the steps that are due."""
        admitted = {name: admit(path, self.folder(name), fresh=self.config.fresh) for name, path in self.files.items()}
        for name, ready in admitted.items():
            self._claim(folder := self.folder(name))
            must_simulate = not ready.is_planned or folder.changed_since_simulated()
            memory = task_bytes(ready.design.studies) if must_simulate else 0  # It may read a table.
            if must_simulate and isinstance(self.config.cluster, Queue):
                self.config.cluster.job_bytes(memory)  # Refuses too little memory.
            request = Request(cluster=self.config.cluster, cores=cores, task_bytes=memory)
            write_atomically(folder.admitted, ready.model_dump_json())
            write_atomically(folder.request, request.model_dump_json())
            is_concluded = Products(folder).are_intact()
            _mark(folder.simulation_due, must_simulate)
            _mark(folder.aggregation_due, not is_concluded)
            if is_concluded and not must_simulate:
                self._finished.append(name)
        for damaged in index_of(self.results).lost():
            damaged.unlink(missing_ok=True)

    def _claim(self, folder: Folder) -> None:
        state = folder.state.absolute()
        created = [place for place in (state, *state.parents) if not place.exists()]
        lock = locks.acquire(folder.run_lock.absolute(), 1)
        if lock is None:
            raise InputError(
                f"another run is using {folder.path}. Wait for it or stop it; `mcsel status` shows how far it is."
                + locks.advice(folder.run_lock)
            )
        weakref.finalize(self, _let_go, lock, Folder(state.parent), created)

    @property
    def index(self) -> Path:
        return index_of(self.results).place_for(self.results / "index.html")

    @property
    def has_remote_workers(self) -> bool:
        """If so, a step only directs them. Otherwise it computes, and belongs wherever Snakemake sends its jobs."""
        return not isinstance(self.config.cluster, Local)

    def request(self, name: str) -> Request:
        """As the main process left it. A job that reads the Snakefile again is told of all its node's cores."""
        return Request.left_in(self.folder(name))

    def megabytes(self, name: str, threads: int) -> int:
        """For a step that Snakemake submits as a job: itself, and each worker with its task."""
        return (threads * self.request(name).task_bytes + (threads + 1) * PROCESS_BYTES) // 10**6

    def finished_figures(self) -> Iterator[tuple[str, Path]]:
        for name in self._finished:
            yield from ((name, file) for file in Products(self.folder(name)).report.files() if file.suffix == ".png")

    def stop_steps_on_signals(self) -> None:
        for number in heeded_signals():
            signal.signal(number, _stop_steps)

    def print_findings(self, *, verbose: bool = False) -> None:
        if self is Run._handed_over:  # `mcsel run` prints them itself, even if there was nothing to do.
            return
        from mcsel.report.text import print_study

        tolerate_any_character(sys.stdout)
        for folder in map(self.folder, self.names):
            if Products(folder).verdicts.is_intact():
                print_study(folder, verbose=verbose)
        if len(self.names) > 1:
            print(f"\nAll studies: {self.index}", flush=True)


def is_worth_showing(record: logging.LogRecord) -> bool:
    """Of Snakemake's messages, which even its `quiet` settings leave many of."""
    return record.levelno >= logging.WARNING or str(record.msg).startswith("Nothing to be done")


def _mark(step_input: Path, is_due: bool) -> None:
    """Renewing its input makes a step run. Snakemake would overlook a missing output, if asked only for a later one."""
    if is_due or not step_input.exists():
        write_atomically(step_input, uuid.uuid4().hex)  # Snakemake compares a small file's contents, too.


def _let_go(lock: Any, folder: Folder, created: list[Path]) -> None:
    """If no step was started, as in a dry run, the folders that were made for the lock go with it."""
    unused = created and not os.path.lexists(folder.logs / "simulate.log")
    lock.release()
    if unused:
        shutil.rmtree(folder.state, ignore_errors=True)
        for place in created:
            with suppress(OSError):
                place.rmdir()


def _stop_steps(*_: Any) -> None:
    """Left to itself, Snakemake would wait for a running step to finish."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if child.cmdline()[1:4] == ["-m", "mcsel", "step"]:
                child.terminate()
    raise KeyboardInterrupt

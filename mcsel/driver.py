"""What the Snakefile calls. It is imported on every run, so it stays clear of the numerical stack."""

import os
import re
import signal
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock, Timeout
from pydantic import AfterValidator, BeforeValidator

from mcsel.cluster.settings import AnyCluster, Local
from mcsel.environment import CLUSTER_VARIABLE, DRIVER_VARIABLE, QUIET_VARIABLE, heeded_signals
from mcsel.errors import InputError
from mcsel.settings import Settings, Several
from mcsel.simulation.admission import admit
from mcsel.storage.folder import Folder
from mcsel.study_file import load_yaml
from mcsel.validation import validated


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


def named_studies(config: Config) -> dict[str, Path]:
    name, count = Counter(path.stem for path in config.studies).most_common(1)[0]
    if count > 1:
        raise InputError(f"studies: {count} files are named {name}, and would share one results folder")
    return {Folder.of_study(config.results, path).path.name: path for path in config.studies}


class Run:
    """Checks every study before any work, and withdraws the markers of steps that are out of date."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.config: Config = validated(Config, config, "configuration")
        self.results, self.files = self.config.results, named_studies(self.config)
        if re.search(r"[{}]|<\w+>", str(self.results)):
            raise InputError(f"results: Snakemake cannot write to {self.results}, as it has brackets")
        self.names, self.pattern = list(self.files), self.results / "{study}"
        self._locks: list[FileLock] = []
        current = {name: admit(path, self.folder(name))[1] for name, path in self.files.items()}
        for name in self.names:
            folder = self.folder(name)
            if folder.is_running():
                raise InputError(_busy(folder))
            if not current[name]:
                folder.planned.unlink(missing_ok=True)
            if folder.changed_since_simulated():
                folder.simulated.unlink()

    def folder(self, name: str) -> Folder:
        return Folder(self.results / name)

    def begin(self) -> None:
        """Claim the folders until this process ends, however it ends."""
        for name in self.names:
            self._locks.append(FileLock(self.folder(name).run_lock))
            try:
                self._locks[-1].acquire(timeout=1)
            except Timeout:
                raise SystemExit(f"Error: {_busy(self.folder(name))}") from None
        os.environ[DRIVER_VARIABLE] = str(os.getpid())
        os.environ[CLUSTER_VARIABLE] = self.config.cluster.model_dump_json()
        for number in heeded_signals():
            signal.signal(number, _stop_steps)
        from mcsel import warm

        warm.start()

    def end(self) -> None:
        self.print_verdicts()
        # Snakemake's scheduler leaves timers behind, and the process would wait a second for them.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer) and thread.function.__module__.startswith("snakemake."):
                thread.cancel()

    def print_verdicts(self) -> None:
        from mcsel.report.text import describe_study

        for folder in map(self.folder, self.names):
            if folder.verdicts.exists() and QUIET_VARIABLE not in os.environ:
                print(describe_study(folder), flush=True)


def _busy(folder: Folder) -> str:
    return f"another run is using {folder.path}. Wait for it or stop it; `mcsel status` shows how far it is."


def _stop_steps(*_: Any) -> None:
    """Left to itself, Snakemake would wait for a running step to finish."""
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if child.cmdline()[1:4] == ["-m", "mcsel", "step"]:
                child.terminate()
    raise KeyboardInterrupt

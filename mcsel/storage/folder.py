"""Where each file of a study's results lies, and who may write there."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

from mcsel.base.errors import InputError
from mcsel.storage import locks
from mcsel.storage.plan import FORMAT, Plan
from mcsel.storage.written import write_atomically

log = logging.getLogger(__name__)

HOW_TO_FINISH = "Run the study to finish it; `mcsel status` shows how far it is."
# Wildcards and path variables; and the names that a results folder uses for itself.
SNAKEMAKE_SYNTAX = re.compile(r"[{}\n\\]|<(?=[a-z][a-z0-9_]*>)|^\.|(?<=^index)\.(?=(mcsel\.)*html$)")


@dataclass(init=False)
class Folder:
    path: Path

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.plan = self.path / "plan.json"
        self.trace = self.path / "trace.zarr"
        self.trace_metadata = self.trace / "zarr.json"
        self.records = self.path / "blocks"
        self.summary = self.path / "summary.zarr"
        self.batches = self.path / "batches.zarr"  # Format 1 kept the verdicts' working here.
        self.samples = self.path / "samples.zarr"
        self.verdicts = self.path / "verdicts.json"
        self.evidence = self.path / "evidence.json"
        self.failures = self.path / "failures.json"
        self.figures = self.path / "figures"
        self.tables = self.path / "tables"
        self.report = self.path / "report.html"
        self.logs = self.path / "logs"
        self.inputs = self.path / "inputs"
        self.state = self.path / ".state"
        # Snakemake deletes a rule's outputs before it runs, so the trace is never one: this marker is.
        self.simulated = self.state / "simulated"
        self.simulation_due = self.state / "simulation-due"
        self.aggregation_due = self.state / "aggregation-due"
        self.request = self.state / "request.json"
        self.admitted = self.state / "admitted.json"
        self.short_league = self.state / "league.json"
        self.findings = self.state / "findings.json"
        self.run_lock = self.state / "run.lock"
        self.step_lock = self.state / "step.lock"
        self.keys = self.state / "keys"

    @classmethod
    def of_study(cls, results: Path, study: Path) -> Self:
        """Named by the study file's stem, with percent escapes where Snakemake would misread it."""
        return cls(results / SNAKEMAKE_SYNTAX.sub(lambda found: f"%{ord(found[0]):02X}", study.stem))

    def read_plan(self) -> Plan:
        try:
            fields = json.loads(self.plan.read_bytes())
            if fields["format"] <= FORMAT:
                return Plan.of_any_format(fields)
        except (FileNotFoundError, NotADirectoryError):
            studies = sorted(str(plan.parent) for plan in self.path.glob("*/plan.json"))
            hint = f"Did you mean {' or '.join(studies)}?" if studies else "Give a folder such as results/polynomial."
            raise InputError(f"{self.path} holds no study's results. {hint}") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.plan} is damaged, or is not mcsel's; restore it, or move the folder away"
            ) from None
        raise InputError(f"{self.path} is in format {fields['format']}, which needs a newer mcsel")

    def write_plan(self, plan: Plan) -> None:
        write_atomically(self.plan, plan.model_dump_json(indent=1), durable=True)

    def plan_digest(self) -> str:
        return hashlib.sha256(self.plan.read_bytes()).hexdigest()

    def has_blocks(self) -> bool:
        return any(self.block_records())

    def block_records(self) -> Iterator[Path]:
        """With factors, each condition's are in a folder of their own."""
        for pattern in ("[0-9]*/[0-9]*.json", "condition-*/[0-9]*/[0-9]*.json"):
            yield from self.records.glob(pattern)

    def is_running(self) -> bool:
        return locks.is_held(self.run_lock)

    def changed_since_simulated(self) -> bool:
        """Whether a chunk or a record was written, replaced or removed after the simulation ended, if it has."""
        if not self.simulated.exists():
            return True
        ended = self.simulated.stat().st_mtime_ns
        places = [
            self.trace,
            self.records,
            *self.trace.glob("*/"),
            *self.records.glob("*/"),
            *self.records.glob("*/*/"),
        ]
        try:
            return any(entry.stat().st_ctime_ns > ended for place in places for entry in (place, *os.scandir(place)))
        except (FileNotFoundError, NotADirectoryError):
            return True

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Held by each step. A step can outlive a killed workflow, and the next run must wait for it."""
        lock = locks.acquire(self.step_lock, 2)
        if lock is None:
            log.warning("Waiting for another process to finish with %s.%s", self.path, locks.advice(self.step_lock))
        while lock is None:
            lock = locks.acquire(self.step_lock, 60)
        try:
            yield
        finally:
            lock.release()

"""Where each file of a study's results lies, and who may write there."""

import hashlib
import json
import logging
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from mcsel.errors import InputError
from mcsel.storage.plan import FORMAT, Plan

log = logging.getLogger(__name__)

# Wildcards and path variables; and the names that a results folder uses for itself.
SNAKEMAKE_SYNTAX = re.compile(r"[{}\n\\]|<(?=[a-z][a-z0-9_]*>)|^\.|(?<=^index)\.(?=html$)")


def write_atomically(path: Path, content: bytes | str) -> None:
    """A reader sees the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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
        self.batches = self.path / "batches.zarr"
        self.samples = self.path / "samples.zarr"
        self.verdicts = self.path / "verdicts.json"
        self.evidence = self.path / "evidence.json"
        self.failures = self.path / "failures.json"
        self.figures = self.path / "figures"
        self.tables = self.path / "tables"
        self.report = self.path / "report.html"
        self.logs = self.path / "logs"
        # Snakemake deletes a rule's outputs before it runs, so stores are never outputs: these markers are.
        self.planned = self.path / ".state" / "planned"
        self.simulated = self.path / ".state" / "simulated"
        self.run_lock = self.path / ".state" / "run.lock"
        self.keys = self.path / ".state" / "keys"

    @classmethod
    def of_study(cls, results: Path, study: Path) -> Self:
        """Named by the study file's stem, with percent escapes where Snakemake would misread it."""
        return cls(results / SNAKEMAKE_SYNTAX.sub(lambda found: f"%{ord(found[0]):02X}", study.stem))

    def read_plan(self) -> Plan:
        try:
            fields = json.loads(self.plan.read_bytes())
            if fields["format"] <= FORMAT:
                return Plan.model_validate(fields)
        except (FileNotFoundError, NotADirectoryError):
            studies = sorted(str(plan.parent) for plan in self.path.glob("*/plan.json"))
            hint = f"Did you mean {' or '.join(studies)}?" if studies else "Give a folder such as results/polynomial."
            raise InputError(f"{self.path} holds no study's results. {hint}") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.plan} is damaged; restore it, or move the folder away") from None
        raise InputError(f"{self.path} is in format {fields['format']}, which needs a newer mcsel")

    def write_plan(self, plan: Plan) -> None:
        write_atomically(self.plan, plan.model_dump_json(indent=1))

    def plan_digest(self) -> str:
        return hashlib.sha256(self.plan.read_bytes()).hexdigest()

    def has_blocks(self) -> bool:
        return any(self.records.glob("*/*.json"))

    def is_running(self) -> bool:
        if not self.run_lock.exists():
            return False
        try:
            with FileLock(self.run_lock, timeout=0.3):
                return False
        except Timeout:
            return True
        except PermissionError:
            return False

    def changed_since_simulated(self) -> bool:
        """Whether a chunk or a record was written, replaced or removed after the simulation ended."""
        if not self.simulated.exists():
            return False
        ended = self.simulated.stat().st_mtime_ns
        places = [self.trace, self.records, *self.trace.glob("*/"), *self.records.glob("*/")]
        try:
            return any(entry.stat().st_ctime_ns > ended for place in places for entry in (place, *os.scandir(place)))
        except (FileNotFoundError, NotADirectoryError):
            return True

    def discard_conclusions(self) -> None:
        """Remove what was derived from the trace, so that it cannot pass for a changed study's."""
        for file in (self.simulated, self.verdicts, self.evidence, self.failures, self.report):
            file.unlink(missing_ok=True)
        for store in (self.summary, self.batches, self.samples):
            shutil.rmtree(store, ignore_errors=True)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Held by each step. A step can outlive a killed workflow, and the next run must wait for it."""
        lock = FileLock(self.run_lock.with_name("step.lock"))
        try:
            lock.acquire(timeout=2)
        except Timeout:
            log.warning("Waiting for another process to finish writing to %s", self.path)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

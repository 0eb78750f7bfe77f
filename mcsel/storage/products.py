"""The sets of files that are derived from a trace, and whose files lie where they would go."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from mcsel.storage.folder import Folder
from mcsel.storage.written import Written

ZARR_KEY = re.compile(r"(\w+/)*(zarr\.json|c([./]\d+)*)")
SUMMARY_FIGURES = ("errors_against_t", "size_frequency", "errors_against_d", "league", "stopping_frequency")


def zarr_keys(store: Path) -> list[Path]:
    """A store's metadata and chunks, but nothing else that was put in its folder. Its root comes last."""
    keys = (path for path in store.rglob("*") if ZARR_KEY.fullmatch(path.relative_to(store).as_posix()))
    return sorted(filter(Path.is_file, keys), key=lambda key: key == store / "zarr.json")


def _is_page(path: Path) -> bool:
    """Whether it is one of mcsel's, by its title."""
    return path.is_file() and " · mcsel</title>".encode() in path.read_bytes()[:2000]


def index_of(results: Path) -> Written:
    page = results / "index.html"
    return Written(results, results / ".mcsel/written.json", lambda: [page] if _is_page(page) else [])


class Products:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.summary = self._set("summary", lambda: _keys_if_ours(folder.batches, folder.summary))
        self.verdicts = self._set("verdicts", lambda: iter((folder.failures, folder.evidence, folder.verdicts)))
        self.report = self._set("report", self._unrecorded_report)
        self.samples = self._set("samples", lambda: _keys_if_ours(folder.samples))

    def _set(self, name: str, recognise: Callable[[], Iterator[Path]]) -> Written:
        record = self.folder.state / f"written-{name}.json"
        return Written(self.folder.path, record, lambda: recognise() if self.folder.plan.exists() else [])

    def _unrecorded_report(self) -> Iterator[Path]:
        """The report is written last, so a figure or a table that is much newer has been edited."""
        folder, figures = self.folder, list(SUMMARY_FIGURES)
        if not _is_page(folder.report):
            return
        with suppress(OSError, ValueError):
            figures += [entry["figure"] for entry in json.loads(folder.evidence.read_bytes()) if entry["figure"]]
        files = [folder.figures / f"{name}.{suffix}" for name in figures for suffix in ("png", "svg")]
        files += [folder.tables / name for name in ("summary.csv", "league.md", "league.tex")]
        latest = folder.report.stat().st_mtime + 60
        yield from (file for file in (*files, folder.report) if file.exists() and file.stat().st_mtime <= latest)

    def are_intact(self) -> bool:
        return all(files.is_intact() for files in (self.summary, self.verdicts, self.report))

    def discard_conclusions(self) -> None:
        """So that they cannot pass for a changed study's."""
        for files in (self.report, self.verdicts, self.summary):
            files.discard()

    def in_the_way(self) -> list[Path]:
        """Other people's files, under names that a study cannot do without."""
        folder = self.folder
        needed = [(self.summary, folder.summary / "zarr.json")]
        needed += [(self.verdicts, file) for file in (folder.verdicts, folder.evidence, folder.failures)]
        found = [path for files, path in (*needed, (self.report, folder.report)) if files.is_foreign(path)]
        places = [folder.state, folder.logs, folder.records, folder.inputs, folder.figures, folder.tables]
        places += [folder.trace, folder.summary]
        found += [place for place in places if os.path.lexists(place) and not place.is_dir()]
        if not folder.plan.exists():
            logs = [] if folder.state.exists() else [folder.logs / f"{step}.log" for step in ("simulate", "aggregate")]
            found += filter(os.path.lexists, (folder.trace, *logs))
        return found


def _keys_if_ours(*stores: Path) -> Iterator[Path]:
    for store in stores:
        with suppress(OSError):
            if b'"method_version"' in (store / "zarr.json").read_bytes():
                yield from zarr_keys(store)

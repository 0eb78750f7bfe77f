"""Whether a worker is fit for a study: it runs the same mcsel, and shares the results folder."""

import hashlib
import importlib
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from mcsel.base.errors import InputError
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import Mapper, StoredStudy, Task


@cache
def code_digest() -> str:
    package = Path(__file__).parents[1]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(package.rglob("*.py")))).hexdigest()


@cache
def blas_libraries() -> Any:
    """NumPy's and SciPy's. The last bits of a decomposition depend on their number of threads."""
    importlib.import_module("scipy.linalg")
    return ThreadpoolController().select(user_api="blas")


def complaint(folder: Path, plan_digest: str, code: str) -> str | None:
    """Runs on the worker."""
    if code_digest() != code:
        return f"runs another version of mcsel, from {Path(__file__).parents[1]}. Install the same one for it"
    try:
        same = Folder(folder).plan_digest() == plan_digest
    except OSError:
        same = False
    if not same:
        return f"does not see the results folder {folder}. Put the results on a file system that all nodes share"
    return None if os.access(folder, os.W_OK) else f"cannot write to the results folder {folder}"


@lru_cache(maxsize=2)
def study_on_worker(folder: Path, plan_digest: str) -> StoredStudy:
    """It is read again only when its plan has changed."""
    return StoredStudy.read(Folder(folder))


def through(map_each: Callable[..., Iterator[Any]]) -> Mapper:
    """A mapper for this machine's own processes, which need no inspection."""

    def mapper(task: Task, stored: StoredStudy, jobs: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        return enumerate(map_each(partial(_do, task, stored.folder.path.absolute(), stored.folder.plan_digest()), jobs))

    return mapper


def _do(task: Task, folder: Path, plan_digest: str, job: Any) -> Any:
    return task(study_on_worker(folder, plan_digest), job)


class Inspection:
    def __init__(self, folder: Folder) -> None:
        # All that a task is told of its study.
        self._whereabouts = whereabouts = (folder.path.absolute(), folder.plan_digest())
        code = code_digest()
        self._passed: set[str] = set()

        # A closure travels by value, so it runs even where mcsel is not installed.
        def ask() -> str | None:
            try:
                from mcsel.cluster.inspection import complaint
            except ImportError as error:
                return f"cannot import this version of mcsel ({error}). Install it in the workers' environment"
            return complaint(*whereabouts, code)

        self._ask = ask

    def inspect(self, client: Any, workers: Iterable[str]) -> None:
        if new := sorted(set(workers) - self._passed):
            for address, answer in client.run(self._ask, workers=new, on_error="ignore").items():
                if answer:
                    raise InputError(f"cluster: the worker at {address} {answer}.")
                self._passed.add(address)

    def guard(self, task: Task) -> Callable[[Any], Any]:
        """A worker that joins late can be handed a task before it is inspected, so each task checks as well."""
        ask, whereabouts = self._ask, self._whereabouts

        def guarded(job: Any) -> Any:
            if answer := ask():
                raise InputError(f"cluster: a worker {answer}.")
            blas_libraries().limit(limits=1)
            return _do(task, *whereabouts, job)

        return guarded

"""numba's disk cache, made safe for many processes, processor types and closures at once.

numba writes an index and its numbered data files separately and with no lock, so two entries of one index can end up
with each other's machine code. Here each index has one entry, and the code carries a checksum that names it.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.registry import cpu_target

from mcsel.base import arrays

LONGEST_WAIT = 30  # seconds, for another process to compile a kernel


@cache
def _shared_by_all_kernels() -> bytes:
    """numba checks only a function's own file for changes, and kernels inline each other."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(inspect.getfile(arrays))]
    compiler = (numba.__version__, llvmlite.__version__, cpu_target.target_context.codegen().magic_tuple())
    return hashlib.sha256(b"".join(file.read_bytes() for file in files) + repr(compiler).encode()).digest()


def unique_name(function: Callable[..., Any], inlines: Sequence[Callable[..., Any]], options: dict[str, bool]) -> str:
    """Differs whenever the machine code could: with the sources, the captured values, the compiler or the processor."""
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    values = [value.__qualname__ if callable(value) else value for value in captured]
    particular = values, [inspect.getsource(inlined) for inlined in inlines], options
    digest = hashlib.sha256(_shared_by_all_kernels() + repr(particular).encode())
    return f"{function.__name__}_{digest.hexdigest()[:16]}"


class _SealedFiles:
    """Wraps numba's pair of files. Whatever is wrong with them, the kernel is simply compiled again."""

    def __init__(self, files: Any, name: str) -> None:
        self._files, self._name = files, name

    def _seal(self, code: bytes) -> bytes:
        return hashlib.sha256(self._name.encode() + code).digest()

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            seal, code = self._files.load(self._name)
            if seal == self._seal(code):
                return pickle.loads(code)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        with suppress(OSError):  # A full home folder only costs the next process a compilation.
            self._files.flush()
            self._files.save(self._name, (self._seal(code), code))


@contextmanager
def cached(dispatcher: Any) -> Iterator[None]:
    """For compiling a function that has its `unique_name`, and one signature. Other processes wait for the result."""
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # With no writable cache folder, every process compiles.
        yield
        return
    files = dispatcher._cache._cache_file
    dispatcher._cache._cache_file = _SealedFiles(files, dispatcher.py_func.__qualname__)
    with ExitStack() as stack:
        if not (index := Path(files._index_path)).exists():
            from filelock import FileLock

            with suppress(OSError):  # The lock only saves work.
                stack.enter_context(FileLock(index.with_suffix(".lock"), LONGEST_WAIT, fallback_to_soft=False))
        yield

"""Finding the class that a study file names, and knowing its code by content."""

import hashlib
import importlib
import importlib.util
import sys
import traceback
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from mcsel.base.errors import InputError, suggest

MOST_BYTES = 2**26

# The digest of the code that each top-level module was last imported from.
_imported: dict[str, str] = {}


def files_of(source: Path) -> list[Path]:
    """The file itself, or a package's files."""
    if not source.is_dir():
        return [source]
    files = [file for file in sorted(source.rglob("*")) if file.is_file() and not _is_hidden(file.relative_to(source))]
    if sum(file.stat().st_size for file in files) > MOST_BYTES:
        raise InputError(f"{source}: a package is copied into the results, and the limit is {MOST_BYTES // 2**20} MiB")
    return files


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__pycache__")) for part in path.parts)


def digest_of(source: Path) -> str:
    digest = hashlib.sha256()
    try:
        for file in files_of(source):
            with file.open("rb") as content:
                file_digest = hashlib.file_digest(content, "sha256").digest()
            digest.update(f"{file.relative_to(source)}\0".encode() + file_digest)
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None
    return digest.hexdigest()[:32]


def find_class(reference: str, folder: Path, code: Path | None = None) -> tuple[type, str, Path]:
    """The class named `file.py:Name` or `package.module:Name`, its reference within its code, and that code.

    A file is relative to `folder`, where a package is looked for first too. `code` is a stored copy to use instead.
    """
    where, _, name = reference.rpartition(":")
    if not name.isidentifier() or not (where or code):
        raise InputError(f"class: should look like my_file.py:MyClass or my_package.module:MyClass, not {reference!r}")
    is_file = not where or where.endswith(".py")
    if code:
        source = (folder / code).absolute()
    else:
        source = (folder / Path(where).expanduser() if is_file else _top_level(where, folder)).absolute()
    digest = digest_of(source)
    try:
        module = _import_file(source, digest) if is_file else _import_module(where, source, digest)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        in_source = [frame for frame in frames if Path(frame.filename).is_relative_to(source)]
        place = f"{in_source[-1].filename}, line {in_source[-1].lineno}" if in_source else source
        raise InputError(f"class: importing {place} failed with {type(error).__name__}: {error}") from None
    if not isinstance(found := getattr(module, name, None), type):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise InputError(f"class: {source} has no class {name}. {suggest(name, classes)}")
    return found, f"{'' if is_file else where}:{name}", source


def _top_level(module: str, folder: Path) -> Path:
    top = module.partition(".")[0]
    importlib.invalidate_caches()
    spec = PathFinder.find_spec(top, [str(folder.absolute()), *sys.path])
    spec = spec or (importlib.util.find_spec(top) if top.isidentifier() else None)
    if not spec or not (spec.submodule_search_locations or spec.has_location):
        raise InputError(f"class: no package {top} is installed, or lies in {folder.absolute()}")
    return Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))


def _import_file(source: Path, digest: str) -> ModuleType:
    name = f"mcsel_user_{digest}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(source)
        try:
            exec(compile(source.read_bytes(), source, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _import_module(module: str, source: Path, digest: str) -> ModuleType:
    top = module.partition(".")[0]
    # A long-lived worker may hold another study's version of the package.
    if _imported.get(top, digest) != digest:
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]
    sys.path.insert(0, str(source.parent))
    try:
        importlib.invalidate_caches()
        imported = importlib.import_module(module)
    finally:
        sys.path.remove(str(source.parent))
    _imported[top] = digest
    return imported

"""Writing among other people's files. mcsel replaces or removes only what its own records say that it wrote."""

import hashlib
import logging
import os
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

log = logging.getLogger(__name__)

# People touch these up, and a changed one is then theirs. Any other file that has changed is damaged.
EDITABLE = {".html", ".png", ".svg", ".csv", ".md", ".tex"}
# How these begin and end. One that has lost its end was not edited, but damaged.
ENDS = {".html": (b"<!doctype html>", b"</html>"), ".svg": (b"<?xml", b"</svg>"), ".png": (b"\x89PNG", b"IEND")}
# How zarr, and `write_atomically`, name a file that is still being written.
DRAFTS = f"*.{'[0-9a-f]' * 32}.partial"


def write_atomically(path: Path, content: bytes | memoryview | str, *, durable: bool = False) -> None:
    """A reader sees the old file or the new one, never a part. If `durable`, that holds after a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_cut_short(path: Path) -> bool:
    content = path.read_bytes()
    start, end = ENDS.get(path.suffix, (b"", b""))
    return not content or (content.startswith(start) and end not in content[-99:])


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class _Record(BaseModel):
    # By relative path, in the order of writing. While a file is being replaced, its old and new digests both count.
    digests: dict[str, list[str]] = {}
    complete: bool = False


@dataclass(frozen=True)
class Written:
    """A set of files under `root` that are made together, and the record of them."""

    root: Path
    record: Path
    # Which files are mcsel's where there is no record, as in the results of a release that kept none.
    recognise: Callable[[], Iterable[Path]]

    def _name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _read(self) -> _Record:
        try:
            return _Record.model_validate_json(self.record.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            files = filter(Path.is_file, self.recognise())
            return _Record(digests={self._name(file): [_digest(file.read_bytes())] for file in files})

    def _save(self, digests: dict[str, list[str]], *, complete: bool = False) -> None:
        write_atomically(self.record, _Record(digests=digests, complete=complete).model_dump_json(), durable=True)

    def _is_as_written(self, path: Path, record: _Record) -> bool:
        return path.is_file() and _digest(path.read_bytes()) in record.digests.get(self._name(path), [])

    def _is_ours(self, path: Path, record: _Record) -> bool:
        if self._name(path) not in record.digests or not path.is_file():
            return False
        return path.suffix not in EDITABLE or self._is_as_written(path, record) or _is_cut_short(path)

    def files(self) -> list[Path]:
        return [self.root / name for name in self._read().digests]

    def is_intact(self) -> bool:
        """Whether the whole set was written, and none of it has been removed or changed since."""
        record = self._read()
        return record.complete and all(self._is_as_written(self.root / name, record) for name in record.digests)

    def lost(self) -> list[Path]:
        """The files of a finished set that are missing or damaged. One that someone has edited is neither."""
        record = self._read()
        changed = [path for path in self.files() if record.complete and not self._is_as_written(path, record)]
        return [path for path in changed if not path.exists() or self._is_ours(path, record)]

    def is_foreign(self, path: Path) -> bool:
        return os.path.lexists(path) and not self._is_ours(path, self._read())

    def place_for(self, path: Path, content: bytes | None = None) -> Path:
        """`path`, or a name beside it if someone else's file is there, with other content than this."""
        while self.is_foreign(path) and not (path.is_file() and path.read_bytes() == content):
            path = path.with_stem(f"{path.stem}.mcsel")
        return path

    def write(self, contents: Mapping[Path, bytes]) -> None:
        """Make these the whole set."""
        placed = {}
        for wanted, content in contents.items():
            path = self.place_for(wanted, content) if wanted.suffix in EDITABLE else wanted
            if path != wanted:
                log.warning("%s is not as mcsel wrote it, so it is left alone; the new one is %s", wanted, path.name)
            placed[path] = content
        old = self._read()
        new = {self._name(path): [_digest(content)] for path, content in placed.items()}
        self._save({name: old.digests.get(name, []) + new.get(name, []) for name in old.digests | new})
        self._remove([name for name in old.digests if name not in new], old)
        for path, content in placed.items():
            write_atomically(path, content)
        self._save(new, complete=True)

    def move_in(self, drafts: Mapping[Path, Path]) -> None:
        """Like `write`, for files too large to hold or to check, and of a kind that nobody edits."""
        self.discard()
        self._save({self._name(path): [] for path in drafts})
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)

    def discard(self) -> None:
        record = self._read()
        self._remove(list(record.digests), record)
        self._save({})

    def _remove(self, names: list[str], record: _Record) -> None:
        for name in reversed(names):
            if self._is_ours(self.root / name, record):
                (self.root / name).unlink()
            with suppress(OSError):  # Folders go too, up to the first that is not empty.
                for parent in Path(name).parents[:-1]:
                    (self.root / parent).rmdir()

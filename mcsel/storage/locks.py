"""Locks on a study's folder, which end with their process however it ends."""

import errno
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

# What Lustre without its flock option, and NFS without a lock service, answer.
NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP}


def marker_of(path: Path) -> Path:
    """Stands in for flock. It names its process, so it lapses when that dies, but only as seen from the same host."""
    return path.with_suffix(".owner")


def acquire(path: Path, seconds: float) -> BaseFileLock | None:
    """The lock, held until it is released or dropped; or None if another process holds it all that time."""
    lock: BaseFileLock = FileLock(path, fallback_to_soft=False, is_singleton=True)
    try:
        try:
            lock.acquire(timeout=seconds)
        except OSError as error:
            if error.errno not in NO_FLOCK:
                raise
            lock = SoftFileLock(marker_of(path), is_singleton=True)
            lock.acquire(timeout=seconds)
    except Timeout:
        return None
    return lock


def is_held(path: Path) -> bool:
    """By another process. Someone who may only read the folder cannot tell."""
    if not path.parent.is_dir():
        return False
    try:
        lock = acquire(path, 0.3)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        return False
    if lock:
        lock.release()
    return lock is None


def advice(path: Path) -> str:
    """What to do about a lock that may have outlived its process."""
    if not marker_of(path).exists():
        return ""
    return f" This file system has no flock, so if that run was killed on another host, delete {marker_of(path)}."

"""One process at a time changes a model file. The system frees the lock of a killed one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bnnmc.storage.atomic import FilePath
from bnnmc.storage.partial import SUFFIX
from bnnmc.storage.permissions import set_permissions


def lock_path(path: FilePath) -> Path:
    """The lock file, which a model file shares with any link to it and with its partial file."""
    target = Path(os.path.realpath(path))
    return target.parent / f".{target.name.removesuffix(SUFFIX)}.lock"


@contextmanager
def locked(path: FilePath, on_wait: Callable[[], None]) -> Iterator[None]:
    file = lock_path(path)
    if not file.parent.is_dir():  # filelock would make it
        raise FileNotFoundError(f"there is no folder {Path(path).parent}")
    lock = FileLock(file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        set_permissions(file, path)
        yield
    finally:
        # Safe while it is held: filelock tries again if the file that it has locked is deleted.
        with suppress(OSError):
            file.unlink()
        lock.release()

"""Keeping a copy of a file that is about to be replaced."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bnnmc.storage.atomic import FilePath, atomic_write, followed, unused_name
from bnnmc.storage.permissions import RestrictedPath


@contextmanager
def backed_up(path: FilePath) -> Iterator[Path]:
    """Copy `path` to a backup on disk before the body, which replaces it, runs."""
    backup = unused_name(followed(path), "old")
    try:
        with open(path, "rb") as old, atomic_write(RestrictedPath(backup, like=path)) as copy:
            status = os.fstat(old.fileno())
            shutil.copyfileobj(old, copy)
    except OSError as error:
        raise OSError(
            f"{os.fspath(path)} is left as it was, since no copy of it can be kept: {error}"
        ) from None
    with suppress(OSError):
        os.utime(backup, ns=(status.st_atime_ns, status.st_mtime_ns))
    try:
        yield backup
    except OSError:  # the file is still there
        backup.unlink(missing_ok=True)
        raise

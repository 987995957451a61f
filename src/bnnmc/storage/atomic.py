"""Writing a file so that a kill or a full disk leaves the old one whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

FilePath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once it is complete and on disk."""
    with _naming(path):
        if _is_stream(path):
            with open(path, "wb") as stream:
                yield stream
            return
        with _draft_beside(path) as (draft, target):
            with open(draft, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # there is no old file, or this file system has no modes
                shutil.copymode(target, draft)
            os.replace(draft, target)
            _sync_folder(target.parent)


def check_writable(path: FilePath) -> None:
    """Raise now the OSError that writing `path` would raise later. Changes nothing."""
    with _naming(path):
        if not _is_stream(path):
            with _draft_beside(path):
                pass


def _is_stream(path: FilePath) -> bool:
    # A rename would replace a device such as /dev/null instead of writing to it.
    return Path(path).is_char_device() or Path(path).is_fifo()


@contextmanager
def _draft_beside(path: FilePath) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, "it is a folder; give a file name")
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, f"there is no folder {Path(path).parent}")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        draft.touch(exist_ok=False)
        yield draft, target
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    """Errors name the user's path, not the draft's."""
    try:
        yield
    except OSError as error:
        named = type(error)(f"cannot write {os.fspath(path)}: {error.strerror or error}")
        named.errno = error.errno
        raise named from None


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

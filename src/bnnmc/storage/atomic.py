"""Writing a file so that a kill or a full disk leaves the old one whole."""

import errno
import io
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from bnnmc.storage.permissions import FilePath, creation_mode, set_permissions

STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
# Windows cannot rename a file that is open, and its virus scanners open each new one for a moment.
RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5)
# Windows would accept a colon for the draft, as a stream within a file, and fail only to rename it.
FORBIDDEN_IN_NAMES = '<>:"|?*' if os.name == "nt" else ""


class KeptElsewhereError(PermissionError):
    """The old file could not be replaced. The new one is whole, at `kept`."""

    kept: Path


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once it is complete and on disk.

    It has the old file's permissions, and those that a `RestrictedPath` asks for, from the start.
    """
    with _naming(path):
        if is_stream(path):
            yield (content := io.BytesIO())  # a writer may seek, which a stream cannot
            descriptor = _descriptor(path)
            with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
                stream.write(content.getbuffer())
            return
        with _draft_beside(path) as (draft, target):
            with open(draft, "wb") as file:
                set_permissions(draft, path)
                yield file
                file.flush()
                os.fsync(file.fileno())
            _replace(draft, target)
            _sync_folder(target.parent)


def check_writable(path: FilePath) -> None:
    """Raise now the OSError that writing `path` would raise later. Changes nothing."""
    with _naming(path):
        if not is_stream(path):
            with _draft_beside(path):
                pass


def is_stream(path: FilePath) -> bool:
    """Whether `path` must be written to, not replaced: a device, a pipe or a redirection."""
    return _descriptor(path) is not None or Path(path).is_char_device() or Path(path).is_fifo()


def unused_name(path: Path, tag: str) -> Path:
    """A free name beside `path`, such as results.new.csv or else results.new2.csv."""
    names = (path.with_stem(f"{path.stem}.{tag}{n if n > 1 else ''}") for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


def has_content(path: FilePath) -> bool:
    return not is_stream(path) and os.path.isfile(path) and os.path.getsize(path) > 0


def followed(path: FilePath) -> Path:
    """The file that a link leads to. Any other path stays as the user wrote it."""
    return Path(os.path.realpath(path) if os.path.islink(path) else path)


def _descriptor(path: FilePath) -> int | None:
    name = os.path.abspath(path)
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", name)
    return int(numbered[1]) if numbered else STANDARD_STREAMS.get(name)


def _replace(draft: Path, target: Path) -> None:
    for pause in RETRY_SECONDS:
        with suppress(OSError):
            return os.replace(draft, target)
        time.sleep(pause)
    try:
        os.replace(draft, target)
    except OSError as error:
        kept = draft.rename(unused_name(target, "new"))
        refusal = KeptElsewhereError(
            f"cannot replace {target}, which may be open in another program "
            f"({error.strerror or error}); the result is kept as {kept}"
        )
        refusal.errno, refusal.kept = error.errno, kept
        raise refusal from None


@contextmanager
def _draft_beside(path: FilePath) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, "it is a folder; give a file name")
    if forbidden := sorted(set(target.name) & set(FORBIDDEN_IN_NAMES)):
        raise OSError(errno.EINVAL, f"Windows allows no {' or '.join(forbidden)} in a file's name")
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, f"there is no folder {Path(path).parent}")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        draft.touch(creation_mode(path), exist_ok=False)
        yield draft, target
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    """Reword errors to name the user's path, not the temporary file's."""
    try:
        yield
    except KeptElsewhereError:
        raise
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

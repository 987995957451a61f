"""Permissions of written files, which are never more readable than the files they come from."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

FilePath = str | os.PathLike[str]

OWNER_ONLY, EVERYONE = 0o600, 0o666
ACCESS_LIST = "system.posix_acl_access"


@dataclass(frozen=True)
class RestrictedPath:
    """A path to write to, which tells `atomic_write` how private the file must be."""

    path: FilePath
    like: FilePath | None = None  # the file that it stands in for, whose permissions it takes
    sources: tuple[FilePath, ...] = ()  # other files whose data it holds
    owner_only: bool = False

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def creation_mode(path: FilePath) -> int:
    """Create a restricted file as owner-only, since a later chmod does not revoke open handles."""
    is_closed = isinstance(path, RestrictedPath) and path.owner_only
    return OWNER_ONLY if is_closed or _precedents(path) else EVERYONE


def set_permissions(file: Path, path: FilePath) -> None:
    """Give `file` the owner, group and mode that a file written to `path` should have."""
    precedents = _precedents(path)
    if not precedents or os.name != "posix":  # on Windows a file has its folder's access list
        return
    first, status = next(iter(precedents.items()))
    for owner in (-1, status.st_uid):  # only root may give a file away
        with suppress(OSError):
            os.chown(file, owner, status.st_gid)
    mode, group = status.st_mode & EVERYONE | OWNER_ONLY, file.stat().st_gid
    for each in precedents.values():
        if not each.st_mode & stat.S_IROTH:
            mode &= ~stat.S_IRWXO
        if not each.st_mode & (stat.S_IRGRP if each.st_gid == group else stat.S_IROTH):
            mode &= ~stat.S_IRWXG
    with suppress(OSError, AttributeError):  # it has no list, or this is not Linux
        os.setxattr(file, ACCESS_LIST, os.getxattr(first, ACCESS_LIST))
    with suppress(OSError):  # this file system has no modes
        file.chmod(mode)


def _precedents(path: FilePath) -> dict[FilePath, os.stat_result]:
    """The files that limit who may read `path`. The first supplies the initial permissions."""
    if not isinstance(path, RestrictedPath):
        return _existing(path)
    if path.owner_only:
        return {}
    # A source that anyone may read leaves the choice to the user's umask.
    private = {k: v for k, v in _existing(*path.sources).items() if not v.st_mode & stat.S_IROTH}
    return _existing(path.path, path.like) | private


def _existing(*paths: FilePath | None) -> dict[FilePath, os.stat_result]:
    return {os.fspath(path): os.stat(path) for path in paths if path and os.path.isfile(path)}

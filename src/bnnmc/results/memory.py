"""Refuses a result that would not fit in memory, before the system kills the process for it."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# The rest is left for the model, the caller's data and the system.
USABLE_SHARE = 0.75
PROCESS = Path("/proc/self")
# By the file system of control groups, version 2 and version 1.
LIMIT_FILES = {"cgroup2": "memory.max", "cgroup": "memory.limit_in_bytes"}


def check_room(n_values: int, request: str, remedy: str) -> None:
    """`n_values` counts the float64 values that are held at once."""
    needed, limit = 8 * n_values, USABLE_SHARE * total_memory()
    if needed > limit:
        raise ValueError(
            f"{request} would need {needed / 1e9:,.1f} GB, and the limit is {limit / 1e9:,.1f} GB "
            f"({USABLE_SHARE:.0%} of the memory): {remedy}"
        )


def total_memory() -> float:
    """In bytes: the machine's, or the limit of a container, job or service if that is less."""
    if sys.platform == "win32":  # Windows does not overcommit, so NumPy raises at once
        return math.inf
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _limit_files():
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            limits.append(int(path.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """The limit files of this process's control group and of its ancestors, which bind it too."""
    groups = {}
    for line in _lines("cgroup"):
        _, controllers, name = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = Path(name)
    for kind, root, folder in _mounts():
        # A container's mount shows only the part of the hierarchy under `root`.
        group = groups.get(kind, root)
        own = group.relative_to(root) if group.is_relative_to(root) else Path()
        yield from (folder / each / LIMIT_FILES[kind] for each in (own, *own.parents))


def _mounts() -> list[tuple[str, Path, Path]]:
    """Each memory hierarchy's file system, the group at its top, and its folder."""
    mounts = []
    for line in _lines("mountinfo"):
        place, _, system = (part.split(" ") for part in line.partition(" - "))
        if system[0] == "cgroup2" or (system[0] == "cgroup" and "memory" in system[-1].split(",")):
            mounts.append((system[0], Path(place[3]), Path(place[4])))
    top, usual = Path("/"), Path("/sys/fs/cgroup")
    return mounts or [("cgroup2", top, usual), ("cgroup", top, usual / "memory")]


def _lines(name: str) -> list[str]:
    try:
        text = (PROCESS / name).read_text(sys.getfilesystemencoding(), "surrogateescape")
    except OSError:  # not Linux
        return []
    return [line for line in text.split("\n") if line]

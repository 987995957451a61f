"""A quick refusal of a result that would not fit in memory, where the system would kill instead."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

# The rest is left for the model, the caller's data and the system.
USABLE_SHARE = 0.75
CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def check_room(n_values: int, request: str, way_round: str) -> None:
    """`n_values` counts the float64 values that are held at once."""
    needed, limit = 8 * n_values, USABLE_SHARE * total_memory()
    if needed > limit:
        raise ValueError(
            f"{request} would need {needed / 1e9:,.1f} GB, and the limit is {limit / 1e9:,.1f} GB "
            f"({USABLE_SHARE:.0%} of the memory): {way_round}"
        )


def total_memory() -> float:
    """In bytes: the machine's, or its container's if that is less."""
    if sys.platform == "win32":  # it promises no memory that it lacks, so NumPy refuses at once
        return math.inf
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            limits.append(int(Path(path).read_text()))
    return min(limits)

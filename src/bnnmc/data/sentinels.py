"""The warning of values such as -999, which may stand for a missing one."""

from collections.abc import Sequence

import numpy as np

from bnnmc.data.checks import Floats, warn_of_data

_NINES = [10**digits - 1 + tail for digits in range(2, 10) for tail in (0, 0.9, 0.99)]
_CODES = [*_NINES, *(-nines for nines in _NINES), -32768, 32767, 65535, -(2**31), 2**31 - 1]
# What instruments and surveys write for "not known", also as it comes back from float32.
SENTINELS = np.union1d(_CODES, np.array(_CODES, np.float32)[np.abs(_CODES) < 1e6])
# Such a value is suspect if it lies this many times the range of the others away from them.
SENTINEL_GAP = 2
MAX_NAMED = 10  # columns in one warning


def warn_of_sentinels(table: Floats, places: Sequence[str]) -> None:
    """One warning for a (row, column) table. `places` has words for each column, such as "y"."""
    suspect = np.abs(table) >= min(_NINES)
    suspect[suspect] = np.isin(table[suspect], SENTINELS)
    found = []
    for j in np.flatnonzero(suspect.any(axis=0)).tolist():
        others = table[~suspect[:, j] & ~np.isnan(table[:, j]), j]
        low, high = float(others.min(initial=np.inf)), float(others.max(initial=-np.inf))
        if not low < high:
            continue
        gap = SENTINEL_GAP * (high - low)
        for value, count in zip(
            *np.unique(table[suspect[:, j], j], return_counts=True), strict=True
        ):
            if not low - gap <= value <= high + gap or value < 0 <= low:
                found.append(
                    f"{places[j]} is {np.float32(value) if value % 1 else int(value)!s} in "
                    f"{count_rows(count)}, and otherwise {low:g} to {high:g}"
                )
    if found:
        warn_of_data(
            f"{joined(found)}. Such a value is often a sentinel for a missing one: if so, "
            "replace it with NaN. It is used as a number"
        )


def count_rows(count: int) -> str:
    return f"{count:,} row{'s' * int(count != 1)}"


def joined(found: list[str]) -> str:
    more = [f"and {len(found) - MAX_NAMED:,} more"] if len(found) > MAX_NAMED else []
    return "; ".join(found[:MAX_NAMED] + more)

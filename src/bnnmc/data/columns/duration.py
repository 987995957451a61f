"""Columns of durations, as seconds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.data.columns.column import Column, accepted
from bnnmc.data.parsing.times import parse_durations

# The longest duration, in seconds, that 64-bit nanoseconds can hold.
NANOSECOND_REACH = 9e9


@dataclass(frozen=True)
class Duration(Column):
    kind = "duration"

    def _read(self, given: pd.Series) -> Floats:
        if given.dtype.kind != "m":
            given = accepted(given, parse_durations(given), "a duration")
        return to_seconds(given.to_numpy())

    def values(self, cells: Floats) -> pd.Series:
        is_long = (np.abs(cells) > NANOSECOND_REACH).any()
        return pd.Series(from_seconds(cells, "us" if is_long else "ns"))


def to_seconds(spans: np.ndarray) -> Floats:
    """Convert whole seconds and the fraction separately, so that all units round alike."""
    per_second = np.timedelta64(1, "s").astype(spans.dtype).astype(np.int64)
    ticks = spans.astype(np.int64)
    rest = np.fmod(ticks, per_second)
    return np.where(np.isnat(spans), np.nan, (ticks - rest) // per_second + rest / per_second)


def from_seconds(cells: Floats, unit: Literal["us", "ns"]) -> np.ndarray:
    per_second = np.timedelta64(1, "s") // np.timedelta64(1, unit)
    rest, whole = np.modf(np.nan_to_num(cells))
    ticks = whole.astype(np.int64) * per_second + np.round(rest * per_second).astype(np.int64)
    return np.where(np.isnan(cells), np.timedelta64("NaT", unit), ticks.astype(f"m8[{unit}]"))

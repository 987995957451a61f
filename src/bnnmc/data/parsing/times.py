"""Times of day and durations."""

import re
from datetime import time, timedelta

import numpy as np
import pandas as pd

from bnnmc.data.parsing.values import Parsed, distinct, spread, unread_rows
from bnnmc.data.parsing.words import with_ascii_signs

DAY = 86_400  # seconds
DURATION_TYPES = (timedelta, np.timedelta64)

TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])\.?m\.?)?", re.I)
DURATION = re.compile(
    r"(?:-?\d+ days?,? \+?|-)?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?|24:00|-?\d+ days?"
    r"|P(?:\d+D)?T(?=\d)(?:\d+H)?(?:\d+M)?(?:[\d.]+S)?"
)


def seconds_of_day(value: object) -> float:
    """Seconds since midnight, or NaN if `value` is not a time of day."""
    if isinstance(value, DURATION_TYPES):
        return np.nan
    text = value.replace(tzinfo=None).isoformat() if isinstance(value, time) else str(value)
    if not (parts := TIME.fullmatch(with_ascii_signs(text))):
        return np.nan
    hour = int(parts[1])
    if parts[4]:
        hour = hour % 12 + 12 * (parts[4].lower() == "p")
    return 3600 * hour + 60 * int(parts[2]) + float(parts[3] or 0)


def is_duration(value: object) -> bool:
    return isinstance(value, DURATION_TYPES) or bool(DURATION.fullmatch(str(value).strip()))


def parse_times(given: pd.Series) -> Parsed:
    codes, values = distinct(given)
    seconds = spread([seconds_of_day(value) for value in values], codes)
    times = pd.to_datetime(np.round(seconds * 1e6), unit="us").time
    unread = unread_rows(codes, values, np.isnan(seconds))
    return Parsed(pd.Series(times, given.index, object, given.name), unread)


def parse_durations(given: pd.Series) -> Parsed:
    codes, values = distinct(given)
    spans = pd.to_timedelta(pd.Series(map(_for_pandas, values), dtype=object), errors="coerce")
    found = pd.Series(spans.array.take(codes, allow_fill=True), given.index, name=given.name)
    return Parsed(found, unread_rows(codes, values, found.isna().to_numpy()))


def _for_pandas(value: object) -> object:
    """Prepare for `to_timedelta`, which refuses 12:30 and reads a bare number as nanoseconds."""
    if isinstance(value, DURATION_TYPES):
        return value
    if np.isfinite(seconds := DAY if value == "24:00" else seconds_of_day(value)):
        return timedelta(seconds=seconds)
    return value.strip() if isinstance(value, str) and re.search("[a-zA-Z:]", value) else None

"""Columns of dates, as seconds since 1970 on the wall clock, and of times of day."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timezone, tzinfo
from typing import Self

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.data.columns.column import Column, distinct, refuse_rows, spread
from bnnmc.data.columns.duration import from_seconds, refuse_unread, to_seconds
from bnnmc.data.columns.time_text import DAY, AmbiguousDates, day_order, parse_dates, parse_time
from bnnmc.data.stored import require

TYPES = (date, np.datetime64, pd.Period)
EPOCH = np.datetime64(0, "us")
ZONE_NAME = re.compile(r"(?!dateutil)[\w/:+-]+")  # pandas takes "dateutil/..." as a file's path


@dataclass(frozen=True)
class Date(Column):
    """Cells follow the clock of the training rows' `zone`, as people's days do.

    New dates in another zone are converted to it, and those without one are taken to be in it.
    `day_first` is the order that the training rows showed, if they were text.
    """

    zone: str | None = None
    day_first: bool | None = None

    kind = "date"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.day_first, bool | None), "columns' order of day and month")
        is_name = isinstance(self.zone, str) and ZONE_NAME.fullmatch(self.zone) is not None
        require(is_name or self.zone is None, "columns' time zones")
        try:
            pd.Timestamp(0, tz=self.zone)
        except (LookupError, OSError):
            raise ValueError(f"the time zone {self.zone!r} is not known here") from None

    @classmethod
    def of(cls, name: str | int, given: pd.Series) -> Self:
        day_first = day_order(given) if given.dtype.kind == "O" else None
        return cls(name, _zone_name(_as_dates(given, day_first).dt.tz), day_first)

    def _read(self, given: pd.Series) -> Floats:
        dates = _as_dates(given, self.day_first)
        if dates.dt.tz is not None:
            if self.zone is None:
                problem = "has a time zone, and the training data had none: convert the column to "
                problem += "the training data's local time, and remove its zone"
                refuse_rows(given, dates.notna().to_numpy(), problem)
            dates = dates.dt.tz_convert(self.zone).dt.tz_localize(None)
        cells = to_seconds(dates.to_numpy("M8[us]") - EPOCH)
        order = {None: "", True: ", read day first", False: ", read month first"}[self.day_first]
        zoned = " with a time zone, like the others" * (given.dtype.kind == "O" and bool(self.zone))
        refuse_unread(given, cells, f"a date{zoned}{order}")
        return cells

    def values(self, cells: Floats) -> pd.Series:
        dates = pd.Series(EPOCH + from_seconds(cells, "us"))
        return dates.dt.tz_localize(self.zone, ambiguous=True, nonexistent="shift_forward")

    def words(self, cells: Floats) -> list[str]:
        unit = "s" if np.nansum(cells % DAY) else "D"
        dates = (EPOCH + from_seconds(cells, "us")).astype(f"M8[{unit}]")
        return [str(moment).replace("T", " ") for moment in dates]

    def describe(self, cells: Floats) -> str:
        return super().describe(cells) + (f" ({self.zone})" if self.zone else "")


@dataclass(frozen=True)
class TimeOfDay(Column):
    """Cells are those of 1 January 1970: seconds since midnight."""

    kind = "date"
    time_of_day = True

    def _read(self, given: pd.Series) -> Floats:
        codes, values = distinct(given)
        texts = [v.replace(tzinfo=None).isoformat() if isinstance(v, time) else v for v in values]
        cells = spread(np.array([parse_time(str(text)) for text in texts]), codes)
        refuse_unread(given, cells, "a time of day")
        return cells

    def values(self, cells: Floats) -> pd.Series:
        return pd.Series(EPOCH + from_seconds(cells, "us")).dt.time


def _as_dates(given: pd.Series, day_first: bool | None) -> pd.Series:
    """A column of any type as one of pandas' dates, with NaT wherever it holds none."""
    if given.dtype.kind == "M":
        return given
    if isinstance(given.dtype, pd.PeriodDtype):
        return given.dt.to_timestamp()
    codes, values = distinct(given)
    # Text is the one form that all dates have, whatever mixture of types and zones they are in.
    texts = [str(v.start_time if isinstance(v, pd.Period) else v) for v in values]
    try:
        dates = parse_dates(pd.Series(texts, dtype=object), day_first)
    except AmbiguousDates as error:
        raise ValueError(
            f"X, column {given.name!r}: {error}. Say which, with "
            f"pandas.to_datetime(X[{given.name!r}], dayfirst=True) or dayfirst=False"
        ) from None
    zones = {_zone_name(value.tzinfo) for value in values if isinstance(value, datetime)} - {None}
    if len(zones) == 1 and dates.dt.tz is not None:  # the text kept only the offset
        dates = dates.dt.tz_convert(zones.pop())
    return pd.Series(dates.array.take(codes, allow_fill=True))


def _zone_name(zone: tzinfo | None) -> str | None:
    """A name that pandas knows, for a zone of zoneinfo, pytz or dateutil."""
    if zone is None:
        return None
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if path := re.search(r"zoneinfo/([\w/+-]+)", repr(zone)):
        return path[1]
    offset = zone.utcoffset(datetime(2000, 1, 1))
    return str(timezone(offset)) if offset else "UTC"

"""Columns of dates, as seconds since 1970 on the wall clock, and of times of day."""

import re
from dataclasses import dataclass
from datetime import datetime, timezone, tzinfo
from typing import Self

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.data.columns.column import Column, accepted, naming_rows, refuse_rows
from bnnmc.data.columns.duration import from_seconds, to_seconds
from bnnmc.data.parsing.conventions import Conventions
from bnnmc.data.parsing.dates import century_about, parse_dates
from bnnmc.data.parsing.times import DAY, parse_times, seconds_of_day
from bnnmc.data.parsing.values import Parsed, distinct, spread
from bnnmc.data.stored import require

EPOCH = np.datetime64(0, "us")
ZONE_NAME = re.compile(r"(?!dateutil)[\w/:+-]+")  # pandas takes "dateutil/..." as a file's path


@dataclass(frozen=True)
class Date(Column):
    """Cells are local time in the training rows' `zone`, since daily cycles follow the clock.

    New dates in another zone are converted to it, and those without one are taken to be in it.
    `day_first` is the order that the training rows showed, if they were text. Years of two digits
    lie in the century that starts with `first_year`.
    """

    zone: str | None = None
    day_first: bool | None = None
    first_year: int = 1969

    kind = "date"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.day_first, bool | None), "columns' order of day and month")
        require(isinstance(self.first_year, int), "columns' centuries")
        is_name = isinstance(self.zone, str) and ZONE_NAME.fullmatch(self.zone) is not None
        require(is_name or self.zone is None, "columns' time zones")
        try:
            pd.Timestamp(0, tz=self.zone)
        except (LookupError, OSError):
            raise ValueError(f"the time zone {self.zone!r} is not known here") from None

    @classmethod
    def of(cls, name: str | int, given: pd.Series, conventions: Conventions) -> Self:
        parsed = _parsed(given, None, conventions, None)
        dates = parsed.values.dropna().dt
        about = century_about(dates.year.to_numpy()) if len(dates.year) else cls.first_year
        return cls(name, _zone_name(dates.tz), parsed.day_first, parsed.first_year or about)

    def _read(self, given: pd.Series) -> Floats:
        parsed = _parsed(given, self.day_first, Conventions(pd.DataFrame()), self.first_year)
        order = {None: "", True: ", read day first", False: ", read month first"}[self.day_first]
        zoned = " with a time zone, like the others" * (given.dtype.kind == "O" and bool(self.zone))
        dates = accepted(given, parsed, f"a date{zoned}{order}")
        if dates.dt.tz is not None:
            if self.zone is None:
                problem = "has a time zone, and the training data had none: convert the column to "
                problem += "the training data's local time, and remove its zone"
                refuse_rows(given, dates.notna().to_numpy(), problem)
            dates = dates.dt.tz_convert(self.zone).dt.tz_localize(None)
        return to_seconds(dates.to_numpy("M8[us]") - EPOCH)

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
    """Cells are seconds since midnight, as for a date on 1 January 1970."""

    kind = "date"
    time_of_day = True

    def _read(self, given: pd.Series) -> Floats:
        codes, times = distinct(accepted(given, parse_times(given), "a time of day"))
        return spread(list(map(seconds_of_day, times)), codes)

    def values(self, cells: Floats) -> pd.Series:
        return pd.Series(EPOCH + from_seconds(cells, "us")).dt.time


def _parsed(
    given: pd.Series, day_first: bool | None, conventions: Conventions, first_year: int | None
) -> Parsed:
    """Parse a column of any dtype into pandas datetimes."""
    if isinstance(given.dtype, pd.PeriodDtype):
        given = given.dt.to_timestamp()
    if given.dtype.kind == "M":
        return Parsed(given, np.zeros(len(given), bool))
    with naming_rows(given):
        parsed = parse_dates(given, day_first, conventions.day_first, first_year)
    moments = (value for value in distinct(given)[1] if isinstance(value, datetime))
    zones = {_zone_name(moment.tzinfo) for moment in moments} - {None}
    if len(zones) == 1 and parsed.values.dt.tz is not None:  # the parser keeps only an offset
        return parsed._replace(values=parsed.values.dt.tz_convert(zones.pop()))
    return parsed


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

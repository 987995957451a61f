"""Reading a workbook's number as a date, time, duration or percentage, by its display format."""

import re
from datetime import datetime, time, timedelta
from enum import Enum, auto
from functools import lru_cache

from bnnmc.cli.extras import require
from bnnmc.data.parsing.numbers import Percentage

EPOCH_1900 = datetime(1899, 12, 30)
EPOCH_1904 = datetime(1904, 1, 1)
DAY = timedelta(days=1)
LONGEST_ON_A_CLOCK = 1000 * DAY  # anything longer is a timestamp that shows only its time
LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


class Shown(Enum):
    NUMBER = auto()
    PERCENTAGE = auto()
    DATE = auto()
    CLOCK = auto()
    DURATION = auto()


# The East Asian and Thai formats of ECMA-376, 18.8.30, which a file gives only by number. Some are
# a date in one language and a time in another; `_as_time` tells which from the number's size.
REGIONAL = {
    **dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], Shown.CLOCK),
    **dict.fromkeys([67, 68], Shown.PERCENTAGE),
    79: Shown.DURATION,
}


@lru_cache(maxsize=1024)
def shown_as(format_id: int, code: str | None) -> Shown:
    """The meaning of one of Excel's formats."""
    if format_id in REGIONAL and code in (None, "General"):
        return REGIONAL[format_id]
    formats = require("openpyxl", "reading Excel's formats").styles.numbers
    symbols = LITERAL.sub("", code or "").lower()
    if formats.is_timedelta_format(code):
        return Shown.DURATION
    if formats.is_date_format(code):
        is_clock = re.search("[hs]", symbols) and not re.search("[dy]", symbols)
        return Shown.CLOCK if is_clock else Shown.DATE
    return Shown.PERCENTAGE if "%" in symbols else Shown.NUMBER


def as_shown(number: float, shown: Shown, epoch: datetime = EPOCH_1900) -> object:
    """Dates and times are stored as days since the workbook's `epoch`."""
    if shown is Shown.NUMBER:
        return int(number) if float(number).is_integer() and abs(number) < 2**53 else number
    if shown is Shown.PERCENTAGE:
        return Percentage(number)
    try:
        return _as_time(timedelta(milliseconds=round(number * 86_400_000)), shown, epoch)
    except (OverflowError, ValueError):
        return "#VALUE!"


def _as_time(span: timedelta, shown: Shown, epoch: datetime) -> datetime | time | timedelta:
    if shown is Shown.DURATION:
        return span
    if timedelta() <= span < DAY:
        return (epoch + span).time()
    if shown is Shown.CLOCK and abs(span) < LONGEST_ON_A_CLOCK:
        return span
    # Excel counts a 29 February 1900, which never was.
    return epoch + span + DAY * (epoch == EPOCH_1900 and DAY <= span < 60 * DAY)

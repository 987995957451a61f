"""Parsing a column of dates, inferring the order of day and month, and the century."""

import re
from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.data.parsing.date_forms import Written, written_date
from bnnmc.data.parsing.date_numbers import NO_DATE, dates_of_numbers
from bnnmc.data.parsing.numbers import readings
from bnnmc.data.parsing.sentinels import are_codes
from bnnmc.data.parsing.values import Ambiguous, Parsed, distinct, spread, unread_rows
from bnnmc.data.parsing.words import is_missing_number, with_ascii_signs

BIRTH = re.compile(r"birth|born|(?<![a-z])d\.?o\.?b(?![a-z])|geburt|naissance|nacimiento", re.I)
# Two-digit years form one span if they leave a gap of YEARS in the century. The span is put in
# the past, unless it would start, or be centred, at most YEARS from now.
YEARS, LAST_POSIX_YEAR = 10, 2068


def as_written(value: object) -> Written | None:
    """Parse a date of any type or zone through its text."""
    value = value.start_time if isinstance(value, pd.Period) else value
    return written_date(" ".join(with_ascii_signs(str(value)).split()))


def evident_order(given: pd.Series) -> bool | None:
    """Whether dates such as 25/12/2024 show that the day comes first. None if none shows it."""
    return _evident_order(list(map(as_written, distinct(given)[1])))


def parse_dates(
    given: pd.Series,
    day_first: bool | None = None,
    likely_order: Callable[[], bool | None] = lambda: None,
    first_year: int | None = None,
) -> Parsed:
    """Parse dates. `likely_order` is called if the column leaves 03/04/2024 ambiguous.

    If any date has a UTC offset, all need one, and the result is in the offset of the earliest.
    """
    codes, values = distinct(given)
    numbers = np.fmax(*np.array([readings(value) for value in values]).reshape(-1, 2).T)
    is_gap = are_codes(numbers) | np.isin(numbers, NO_DATE)
    values = [None if gap else value for value, gap in zip(values, is_gap, strict=True)]
    written: list[Written | None] = [None] * len(values)
    if all(is_missing_number(values[k]) for k in np.flatnonzero(np.isnan(numbers))):
        dates = dates_of_numbers(numbers)
    else:
        written = [None if value is None else as_written(value) for value in values]
        if day_first is None:
            day_first = _order(written, likely_order, codes, values)
        short = [each for each in written if each and each.is_short]
        if short and first_year is None:
            _check_years(short, written.index(short[0]), codes, values)
            first_year = _first_year(short, is_past=bool(BIRTH.search(str(given.name))))
        dates = _moments(written, day_first, first_year or 0)
    found = pd.Series(dates.array.take(codes, allow_fill=True), given.index, name=given.name)
    found, remark = _unswapped(found, codes, values, written)
    unread = unread_rows(codes, values, found.isna().to_numpy())
    return Parsed(found, unread, day_first=day_first, first_year=first_year, remark=remark)


def century_about(years: Floats) -> int:
    """The start of a 100-year window around `years`, ignoring placeholders such as 1900."""
    years = years[np.abs(years - np.quantile(years, 0.5, method="lower")) < 100]
    if np.ptp(years) >= 100:
        return int(years.max()) + YEARS - 99
    return int(years.min() + years.max() - 98) // 2


def _evident_order(written: list[Written | None]) -> bool | None:
    doubtful = [each for each in written if each and each.may_swap and each.is_possible]
    if all(each.year <= 31 for each in doubtful):
        doubtful = [each for each in doubtful if not each.may_be_year_first]
    votes = sum(each.month > 12 for each in doubtful) - sum(each.day > 12 for each in doubtful)
    return votes > 0 if votes else None


def _order(
    written: list[Written | None],
    likely_order: Callable[[], bool | None],
    codes: np.ndarray,
    values: list[object],
) -> bool | None:
    if (order := _evident_order(written)) is not None:
        return order
    for k, each in enumerate(written):
        if each and each.may_swap and each.is_possible and each.month != each.day:
            if (order := likely_order()) is None:
                parts = (
                    "day, the month or the year" if each.may_be_year_first else "day or the month"
                )
                problem = f"the date {values[k]!r} is ambiguous: the {parts} may come first"
                raise Ambiguous(int((codes == k).argmax()), problem, "day_first")
            break
    return order


def _check_years(short: list[Written], first: int, codes: np.ndarray, values: list[object]) -> None:
    """Refuse dates such as Jan-01 to Mar-30, whose many numbers per month suggest days."""
    numbers, months = ({each[k] for each in short} for k in (0, 1))
    are_days = all(each.may_be_yearless and 1 <= each.year <= 31 for each in short)
    if are_days and len(numbers) >= max(4, 2 * len(months)):
        problem = f"{values[first]!r} may end in a day or in a year: write the year in full"
        raise Ambiguous(int((codes == first).argmax()), problem)


def _first_year(short: list[Written], is_past: bool) -> int:
    now, years = date.today().year, np.unique([each.year for each in short])
    gaps = np.diff(years, append=years[:1] + 100)
    if is_past or gaps.max(initial=0) < YEARS:
        return now - 99
    last = now + (years[gaps.argmax()] - now) % 100
    stretch = np.array([last - 100 + gaps.max(), last])
    is_ahead = stretch[0] <= now + YEARS and stretch[1] <= LAST_POSIX_YEAR  # e.g. maturities
    return century_about(stretch - 100 * (stretch.mean() > now + YEARS and not is_ahead))


def _moments(written: list[Written | None], day_first: bool | None, first_year: int) -> pd.Series:
    zoned = any(each and each.has_offset for each in written)
    iso = [
        each.iso(day_first, first_year) if each and each.has_offset == zoned else None
        for each in written
    ]
    # pandas would silently swap the month and day of 2024-25-03.
    texts = pd.Series([text if text and text[5:7] <= "12" else None for text in iso], dtype=object)
    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (others := dates.isna() & texts.notna()).any():  # a hundred times slower
        dates = dates.copy()  # pandas 2 warns of a change to what `.dt` returns
        moments = np.array([_in_utc(text) for text in texts[others]], "M8[us]")
        dates[others] = pd.DatetimeIndex(moments).tz_localize("UTC")
    zone = pd.Timestamp(texts[dates.idxmin()]).tz if dates.notna().any() else None
    return dates.dt.tz_convert(zone)


def _in_utc(text: str) -> np.datetime64 | None:
    """Parse one date, for years outside the 1678 to 2261 of pandas 2's `to_datetime`."""
    try:
        return pd.Timestamp(text).as_unit("us").to_datetime64()
    except ValueError:
        return None


def _unswapped(
    dates: pd.Series, codes: np.ndarray, values: list[object], written: list[Written | None]
) -> tuple[pd.Series, tuple[int, str] | None]:
    """Undo a spreadsheet's swap of day and month, if that puts the rows in order.

    One that expects the other order misreads days 1 to 12, and leaves later days as text.
    """
    typed = spread([isinstance(value, date) for value in values], codes, False)
    texts = [each for each in written if each and each.may_swap]
    if not (typed.any() and texts) or any(max(each.month, each.day) <= 12 for each in texts):
        return dates, None
    suspects = dates[typed].dropna()
    changes = typed & (dates.dt.day != dates.dt.month).to_numpy()
    if (suspects.dt.day > 12).any() or not changes.any() or _is_sorted(dates):
        return dates, None
    swapped = dates.copy()
    swapped[changes] = [each.replace(day=each.month, month=each.day) for each in dates[changes]]
    row = int(changes.argmax())
    cause = "the dates up to a 12th are stored as dates and all later ones as text"
    if _is_sorted(swapped):
        return swapped, (row, f"{cause}; swapped their day and month, which puts the rows in order")
    raise Ambiguous(
        row,
        f"{cause}, so a spreadsheet may have swapped the day and month of "
        f"{dates.iloc[row]:%Y-%m-%d}: import the column again as text, or make all of it dates",
    )


def _is_sorted(dates: pd.Series) -> bool:
    known = dates.dropna()
    return bool(known.is_monotonic_increasing or known.is_monotonic_decreasing)

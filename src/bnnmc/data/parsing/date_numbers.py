"""Dates that are written as numbers: 20210315, 202103, 1990.25 and a spreadsheet's 45000."""

import re

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.data.parsing.times import DAY

FIRST_YEAR, END_YEAR = 1800, 2200
NO_DATE = 0, 99991231  # what databases write for "never"
# How far a year's fraction may be from a month's start: it is often rounded to two digits.
MONTH_ROUNDING = 0.07
# VALID_SHARE of the numbers must be dates, which allows a few typos. Months and fractional years
# look more like amounts, so they also need FEWEST_MONTHS distinct values.
VALID_SHARE, FEWEST_MONTHS = 0.9, 6
# Spreadsheets count days from DAY_ZERO. Counts in this range (1982 to 2064) cannot be other
# programs' days since 1960 or 1970, but only a column's name tells them from amounts.
DAY_ZERO, FIRST_DAY, END_DAY = np.datetime64("1899-12-30", "us"), 30_000, 60_000
DATE_NAME = re.compile(r"(?<![a-z])(?<!to.)(date|datum|fecha|datetime|timestamp)(?![a-z])", re.I)


def are_dates(numbers: Floats, name: str) -> bool:
    """Whether a column of numbers holds dates."""
    values = numbers[~np.isnan(numbers) & (numbers != NO_DATE[0]) & (numbers != NO_DATE[1])]
    if len(values) == 0 or values.min() < FIRST_YEAR:
        return False
    values = np.unique(values)
    if values[0] >= FIRST_DAY and values[-1] < END_DAY:
        return bool(DATE_NAME.search(name))
    if values[-1] >= END_YEAR and (values % 1).any():
        return False
    if values[0] >= FIRST_YEAR * 10**4:
        return bool(np.mean(~np.isnat(_dates(values))) >= VALID_SHARE)
    if len(values) < FEWEST_MONTHS:
        return False
    if values[0] >= FIRST_YEAR * 100:  # months within one year look like serial ids
        return bool(not np.isnat(_dates(values)).any() and np.ptp(values // 100))
    months = np.round(12 * values)
    is_regular = np.isin(np.diff(months), (1, 3)).mean() >= VALID_SHARE
    on_months = np.abs(12 * values - months).max() < MONTH_ROUNDING
    return bool(values[-1] < END_YEAR and is_regular and on_months)


def dates_of_numbers(numbers: Floats) -> pd.Series:
    """Convert numbers to dates, with NaT where that fails."""
    return pd.Series(_dates(numbers))


def _dates(numbers: Floats) -> np.ndarray:
    stamps = np.full(len(numbers), np.nan)  # as 20210315123000
    for digits, rest in (2, 10**6), (4, 0), (8, 0), (10, 0):
        fits = (FIRST_YEAR * 10**digits <= numbers) & (numbers < END_YEAR * 10**digits)
        stamps[fits] = np.where(
            numbers[fits] % 1, np.nan, numbers[fits] * 10 ** (10 - digits) + rest
        )
    is_year = (numbers >= FIRST_YEAR) & (numbers < END_YEAR)
    months = 12 * np.where(is_year, numbers, 0)
    whole = np.floor(months + MONTH_ROUNDING)
    stamps[is_year] = (whole // 12 * 10**10 + (whole % 12 + 1) * 10**8 + 10**6)[is_year]
    known = np.nan_to_num(stamps).astype(np.int64)
    month, day, hour, minute, second = (known // 10**place % 100 for place in (8, 6, 4, 2, 0))
    start = (12 * (known // 10**10 - 1970) + month - 1).astype("M8[M]")
    seconds = (day - 1) * DAY + 3600 * hour + 60 * minute + second
    dates = start.astype("M8[us]") + seconds.astype("m8[s]")
    is_date = (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == start)
    dates[~(is_date & (hour < 24) & (minute < 60) & (second < 60))] = np.datetime64("NaT", "us")
    days = np.where(months - whole < MONTH_ROUNDING, 0, np.round((months - whole) * 365.25 / 12))
    is_count = (numbers >= FIRST_DAY) & (numbers < END_DAY)
    counted = DAY_ZERO + np.round(np.where(is_count, numbers, 0) * DAY).astype("m8[s]")
    return np.where(is_count, counted, dates + days.astype("m8[D]"))

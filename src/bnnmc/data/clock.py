"""The times of a column, counted in its usual steps: in calendar months where those are even."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnmc.data.checks import Floats
from bnnmc.data.encoding.features import DAY, PERIODS
from bnnmc.data.stored import require

HOUR, MONTH_END = 3600.0, 31
# Dates are monthly if they lie within this many days of each other in their months.
MONTHLY_SPREAD = 7
FINEST = 1 / 16  # of a step. Closer times are one
FURTHEST = 1e9  # in steps
FEWEST_CYCLES = 3  # in which a weekday or an hour must be absent to count as closed
LARGEST_SECONDS = 1e15
ONE_DAY, ONE_MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")


def months_and_days(seconds: Floats) -> tuple[Floats, Floats]:
    """Months since 1970, and the day of the month, where every month's last is 31. NaN stays."""
    known = np.clip(np.nan_to_num(seconds), -LARGEST_SECONDS, LARGEST_SECONDS)
    dates = (known // DAY).astype(np.int64).astype("M8[D]")
    months = dates.astype("M8[M]")
    is_last = (dates + ONE_DAY).astype("M8[M]") > months
    days = np.where(is_last, MONTH_END, (dates - months).astype(int) + 1)
    return months.astype(np.int64) + 0 * seconds, days + 0 * seconds


@dataclass(frozen=True)
class Clock:
    origin: float
    step: float  # the usual gap
    day: int = 0  # of the month, if the unit is months; otherwise it is the column's own
    resolution: float = FINEST
    # The weekdays, counted from Thursday, and the hours that never occur.
    closed_days: tuple[int, ...] = ()
    closed_hours: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        is_positive = 0 < self.step < np.inf and 0 < self.resolution < np.inf
        require(is_positive and np.isfinite(self.origin) and self.day in range(32), "clock")
        require(len(self.closed_days) < 7 and len(self.closed_hours) < 24, "clock")

    @classmethod
    def of(cls, cells: Floats, are_dates: bool) -> "Clock":
        """From two or more different times."""
        times = np.unique(cells[~np.isnan(cells)])
        if not are_dates:
            return cls(float(times[0]), _usual_gap(times))
        months, days = months_and_days(times)
        if np.diff(months).all() and np.ptp(days) < MONTHLY_SPREAD:
            return cls(float(months[0]), _usual_gap(months), int(np.median(days)))
        step, closed = _usual_gap(times), []
        for unit, n in (DAY, 7), (HOUR, 24):
            is_shown = step <= unit and np.ptp(times) >= FEWEST_CYCLES * n * unit
            closed.append(np.setdiff1d(range(n * bool(is_shown)), times // unit % n).astype(int))
        return cls(float(times[0]), step, 0, FINEST, *(tuple(each.tolist()) for each in closed))

    def times(self, cells: Floats) -> Floats:
        """Steps since the origin. NaN stays."""
        own = months_and_days(cells)[0] if self.day else cells
        with np.errstate(over="ignore"):
            steps = np.clip((own - self.origin) / self.step, -FURTHEST, FURTHEST)
        return np.round(steps / self.resolution) * self.resolution

    @property
    def step_in_cells(self) -> float:
        return self.step * (PERIODS["yearly"] / 12 if self.day else 1)

    def period(self, cycle: str) -> float:
        """In steps."""
        return PERIODS[cycle] / self.step_in_cells

    def after(self, last: float, n: int) -> Floats:
        """The cells of the next `n` times after that of the cell `last`."""
        if self.day:
            steps = round(self.step) * np.arange(1, n + 1)
            months = (months_and_days(np.array([last]))[0] + steps).astype(np.int64).astype("M8[M]")
            days = np.minimum(months + self.day * ONE_DAY, months + ONE_MONTH) - ONE_DAY
            return days.astype(np.int64) * DAY + last % DAY
        found = np.zeros(0)
        for _ in range(7 * 24):  # enough for one open hour in a week, and in case there is none
            cells = last + self.step * np.arange(1, max(n, int(self._steps_in_an_hour)) + 1)
            found, last = np.append(found, cells[self._are_open(cells)]), cells[-1]
            if len(found) >= n:
                break
        return np.append(found, last + self.step * np.arange(1, n - len(found) + 1))[:n]

    @property
    def _steps_in_an_hour(self) -> float:
        return min(HOUR / self.step, HOUR) * bool(self.closed_days or self.closed_hours)

    def _are_open(self, cells: Floats) -> NDArray[np.bool_]:
        is_closed = np.isin(cells // DAY % 7, self.closed_days)
        return ~(is_closed | np.isin(cells // HOUR % 24, self.closed_hours))


def _usual_gap(times: Floats) -> float:
    """Rounded, so that steps of 0.1 lead to the numbers that a user would type."""
    return float(f"{np.quantile(np.diff(times), 0.5, method='lower'):.10g}")

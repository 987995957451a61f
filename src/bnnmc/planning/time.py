"""The terms for rows that are ordered in time: a common process, one for each series, and days."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.data.clock import Clock
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import numbered
from bnnmc.data.encoding.features import DAY
from bnnmc.model.effects.effect import RandomEffect
from bnnmc.model.effects.levels import DaysOfMonth
from bnnmc.model.effects.process import Process, series_and_times
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.groups import levels_term
from bnnmc.planning.inputs import resolved_cycles
from bnnmc.planning.plan import STATED, Reasons
from bnnmc.planning.request import Settings

FEWEST_TIMES = 3
# A date that more of the rows lack is that of some event, and not the row's own.
MOST_UNDATED = 0.2
# Days of the month get effects once each has come up this often.
FEWEST_MONTHS = 4
# A category names series if this share of its rows are alone at their time.
ALONE_SHARE = 0.95
MOST_EPOCHS = 64
# The harmonics that the seasons share, from the shortest on, and the most of each.
ALL_HARMONICS, HARMONICS = 7, {"daily": 5, "weekly": 3, "yearly": 7}


def time_column(
    columns: Columns, cells: Floats, settings: Settings, reasons: Reasons
) -> int | None:
    roles, reasons["time"] = settings.roles, STATED
    if (column := roles.time) is None and roles.finds_time:
        dates = [
            j for j, each in enumerate(columns) if each.kind == "date" and not each.time_of_day
        ]
        if len(dates) != 1:
            reasons["time"] = f"the table has {len(dates) or 'no'} date columns"
        elif settings.why_plain:
            reasons["time"] = settings.why_plain
        elif dates[0] in (*settings.signs, *roles.named):
            reasons["time"] = "the table's date column has another role"
        elif np.isnan(cells[:, dates[0]]).mean() > MOST_UNDATED:
            reasons["time"] = "too many rows lack the table's date"
        else:
            column, reasons["time"] = dates[0], "the table's only date column"
    if column is not None and pd.Series(cells[:, column]).nunique() < FEWEST_TIMES:
        column, reasons["time"] = None, f"there are fewer than {FEWEST_TIMES} times"
    return column


@dataclass(frozen=True)
class TimeChoice:
    columns: Columns
    cells: Floats
    column: int
    groups: tuple[int, ...]
    is_alone: bool  # no other column is an input
    n_targets: int
    has_classes: bool
    defaults: Defaults

    def terms(self) -> list[RandomEffect]:
        """From the coarsest to the finest."""
        found: list[RandomEffect] = []
        own, clock = self.cells[:, self.column], self._clock
        is_daily = self.columns[self.column].kind == "date" and not clock.day and clock.step <= DAY
        if is_daily and np.nanmax(own) - np.nanmin(own) >= FEWEST_MONTHS * 30 * DAY:
            prior = self.defaults.time.days
            found.append(
                levels_term(DaysOfMonth, "day of month", (self.column,), self.cells, prior)
            )
        found.append(self._process(()))
        return found + ([self._process(self._by)] if self._by else [])

    @cached_property
    def _clock(self) -> Clock:
        return Clock.of(self.cells[:, self.column], self.columns[self.column].kind == "date")

    @cached_property
    def _by(self) -> tuple[int, ...]:
        """The stated groups, or else a category that tells apart the rows of each time."""
        times = np.nan_to_num(self._clock.times(self.cells[:, self.column]))

        def n_pairs(by: tuple[int, ...]) -> int:
            return int(numbered(np.column_stack([self.cells[:, by], times])).max()) + 1

        def has_series(by: tuple[int, ...]) -> bool:
            n_series = int(numbered(self.cells[:, by]).max()) + 1
            return n_series > 1 and n_pairs(by) >= (1.5 if self.groups else FEWEST_TIMES) * n_series

        if self.groups:
            return self.groups if has_series(self.groups) else ()
        if 1.5 * n_pairs(()) > len(times):
            return ()
        candidates = [(j,) for j, each in enumerate(self.columns) if each.kind == "category"]
        fitting = (by for by in candidates if n_pairs(by) >= ALONE_SHARE * len(times))
        return next(filter(has_series, fitting), ())

    def _process(self, by: tuple[int, ...]) -> Process:
        clock, own = self._clock, self.defaults.time
        most = float(own.most_knots)
        if self.has_classes:
            most = min(most, max(len(self.cells) / own.rows_a_knot, own.fewest_knots))
        while True:
            middle = float(np.nanmax(clock.times(self.cells[:, self.column]))) / 2
            keys, times = series_and_times(self.cells, self.column, by, clock, middle, apart=True)
            series = numbered(keys)
            knots = np.unique(series + 1j * times)
            # Every draw holds every knot, so beyond a budget neighbouring times are merged.
            if len(knots) <= max(most / self.n_targets, 4 * (series.max() + 1)):
                break
            clock = replace(clock, resolution=2 * clock.resolution)
        firsts, counts = (
            np.unique(series, return_index=True)[1],
            np.bincount(knots.real.astype(int)),
        )
        lengths = knots.imag[np.cumsum(counts) - 1] - knots.imag[np.cumsum(counts) - counts]
        length = max(float(lengths[lengths > 0].mean()) if lengths.any() else 0, 1)
        seasons = self._seasons(clock, length, 2 if by else 0)
        names = [str(self.columns[j].name) for j in (self.column, *by)]
        return Process(
            name=" by ".join([names[0], ":".join(names[1:])][: 1 + bool(by)]),
            priors=self._priors(length, seasons, bool(by)),
            column=self.column,
            clock=clock,
            last=float(np.nanmax(self.cells[:, self.column])),
            by=by,
            keys=keys[firsts],
            labels=self.cells[firsts][:, by],
            counts=counts.astype(np.int64),
            times=knots.imag.copy(),
            seasons=seasons,
            epoch=max(seasons[0][0], length / MOST_EPOCHS) if seasons else 4 * middle + 1,
            length=length,
            intercepts=":".join(names[1:]) if by and self.groups else None,
            input_factor=1.0 if by else own.alone_factor if self.is_alone else own.input_factor,
        )

    def _seasons(self, clock: Clock, length: float, fewest: int) -> tuple[tuple[float, int], ...]:
        """Those of which a typical series spans the `fewest` periods."""
        found, left, own = [], ALL_HARMONICS, self.cells[:, self.column]
        cycles = resolved_cycles(
            self.columns[self.column], own[~np.isnan(own)], self.defaults.inputs
        )
        for name, most in reversed(cycles.items()):
            period = clock.period(name)
            n = min(most, HARMONICS[name], left, int(period / clock.resolution / 2))
            if n and length >= fewest * period:
                found.append((period, n))
                left -= n
        return tuple(found)

    def _priors(
        self, length: float, seasons: tuple[tuple[float, int], ...], is_keyed: bool
    ) -> Floats:
        """Medians and widths, in the order of the process's parameters."""
        own = self.defaults.time
        found = [
            self.defaults.groups.spread,
            (own.level / math.sqrt(length), own.width),
            (own.slope / length, own.width),
            (own.slope_time * math.sqrt(length), own.time_width),
            (own.error, own.width),
            (own.error_time, own.time_width),
            (own.trend, own.width),
        ]
        for period, _ in seasons:
            size = own.season / 2 if is_keyed else own.season
            found += [(size, 1.0), own.harmonic_decay, (own.season_drift / math.sqrt(period), 1.0)]
        return np.array([(math.log(median), width) for median, width in found])

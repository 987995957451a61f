"""A column as dates, times of day or durations, with the day told from the month by evidence."""

import re
from datetime import timedelta
from functools import cached_property

import pandas as pd

from bnnmc.cli.messages import warn
from bnnmc.cli.reading.cells import Cell, is_date, is_missing_number
from bnnmc.cli.reading.table import Table
from bnnmc.data.columns.date import TimeOfDay
from bnnmc.data.columns.time_text import (
    DURATION,
    AmbiguousDates,
    day_order,
    parse_dates,
    parse_time,
    time_kind,
)

NOUNS = {"date": "a date", "time": "a time of day", "duration": "a duration"}
ORDERS = {True: "day first", False: "month first"}
# 2024年3月25日 and its Korean form; 25. 3. 2024 and 2024. 3. 25.
EAST_ASIAN_DATE = re.compile(r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]")
SPACED_DATE = re.compile(r"^(\d{1,4})\. (\d\d?)\. (\d{1,4})\.?")


class TimeReader:
    """`day_first` notes, by column, the order in which dates such as 03/04/2024 were read."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.day_first: dict[int, bool] = {}

    def kind(self, column: int) -> str | None:
        """One of the `NOUNS`, or None."""
        texts = self._texts(column)
        if any(isinstance(cell, timedelta) for cell in self.table.cells[column]):
            return "duration"
        if kind := time_kind(texts):
            return kind
        alike = texts[texts.isin(list(filter(is_date, texts.unique())))]  # without any slips
        return time_kind(alike) if 2 * len(alike) > len(texts) else None

    def read(self, column: int, kind: str, trained_day_first: bool | None = None) -> pd.Series:
        """Missing wherever a cell is not of that `kind`."""
        texts = self._texts(column)
        if kind == "date":
            values = self._dates(column, texts, trained_day_first)
        elif kind == "time":
            seconds = texts.map(parse_time).to_numpy(dtype=float)
            values = TimeOfDay(column).values(seconds).set_axis(texts.index)
        else:
            # pandas would take a bare number as nanoseconds.
            spans = texts.where([bool(DURATION.fullmatch(text)) for text in texts])
            values = pd.to_timedelta(spans, errors="coerce")
        return values.reindex(self.table.cells.index)

    def _texts(self, column: int) -> pd.Series:
        cells = self.table.cells[column]
        texts = {cell: _respelt(cell) for cell in set(cells) if not is_missing_number(cell)}
        return pd.Series([texts.get(cell) for cell in cells], cells.index, object).dropna()

    def _dates(self, column: int, texts: pd.Series, trained: bool | None) -> pd.Series:
        stated, evident = self.table.day_first, day_order(texts)
        day_first = next((o for o in (stated, evident, trained) if o is not None), None)
        if stated is None and evident is not None and trained not in (None, evident):
            warn(
                f"{self.table.source}, column {self.table.names[column]!r}: read its dates "
                f"{ORDERS[evident]}, as they show; in training they were {ORDERS[not evident]}"
            )
        try:
            dates = parse_dates(texts, day_first)
        except AmbiguousDates as error:
            if len(self._orders_in_table) != 1:
                place = self.table.place((texts == error.example).idxmax(), column)
                raise ValueError(f"{place}: {error}; pass --day-first or --month-first") from None
            (day_first,) = self._orders_in_table
            dates = parse_dates(texts, day_first)
        if day_first is not None:
            self.day_first[column] = day_first
        return dates

    @cached_property
    def _orders_in_table(self) -> set[bool]:
        dated = (column for column in self.table.cells if self.kind(column) == "date")
        return {order for column in dated if (order := day_order(self._texts(column))) is not None}


def _respelt(cell: Cell) -> str:
    return SPACED_DATE.sub(r"\1.\2.\3", EAST_ASIAN_DATE.sub(r"\1-\2-\3", str(cell)))

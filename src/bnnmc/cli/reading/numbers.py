"""A column as numbers, with the decimal mark settled by evidence and never by a silent guess."""

from functools import cached_property

import numpy as np
import pandas as pd

from bnnmc.cli.messages import warn
from bnnmc.cli.reading.cells import is_missing_number, readings
from bnnmc.cli.reading.table import Table
from bnnmc.data.checks import Floats
from bnnmc.data.columns import is_mostly_numbers

MARKS = (".", ",")


class NumberReader:
    def __init__(self, table: Table) -> None:
        self.table = table
        self._readings: dict[int, Floats] = {}
        self._has_warned = False

    def is_numeric(self, column: int) -> bool:
        is_word = np.isnan(np.fmax(*self._both_ways(column).T))
        is_missing = np.zeros_like(is_word)
        is_missing[is_word] = [is_missing_number(c) for c in self.table.cells[column][is_word]]
        return bool((~is_word).any()) and is_mostly_numbers(is_word[~is_missing])

    def read(self, column: int) -> pd.Series:
        """NaN where a cell is not a number in the column's notation."""
        mark = self.table.decimal or self._evident_mark(column) or self._likely_mark(column)
        values = self._both_ways(column)[:, MARKS.index(mark)]
        return pd.Series(values, index=self.table.cells.index)

    def _both_ways(self, column: int) -> Floats:
        if column not in self._readings:
            codes, cells = pd.factorize(self.table.cells[column].to_numpy(), use_na_sentinel=False)
            values = np.array([readings(cell) for cell in cells], dtype=float)
            self._readings[column] = values[codes]
        return self._readings[column]

    def _evident_mark(self, column: int) -> str | None:
        """The mark under which more of the column's cells are numbers."""
        with_point, with_comma = (~np.isnan(self._both_ways(column))).sum(axis=0)
        return None if with_point == with_comma else "." if with_point > with_comma else ","

    @cached_property
    def _marks_in_table(self) -> set[str]:
        numeric = filter(self.is_numeric, range(len(self.table.names)))
        return {mark for mark in map(self._evident_mark, numeric) if mark}

    def _likely_mark(self, column: int) -> str:
        """For a column whose cells, such as 1,234 or 1.234, can be read either way."""
        with_point, with_comma = self._both_ways(column).T
        differs = (with_point < with_comma) | (with_point > with_comma)
        if not differs.any():
            return "."
        row = int(differs.argmax())
        line, cell = self.table.cells.index[row], str(self.table.cells[column].iloc[row])
        marks = set(self._marks_in_table)
        if "." in cell and self.table.separator == ",":
            marks.add(".")
        if len(marks) == 1:
            return marks.pop()
        place = self.table.place(line, column)
        # Semicolons are what spreadsheets write where the point separates thousands.
        if "." in cell and not marks and self.table.separator != ";":
            if not self._has_warned:
                warn(f"{place}: took the point in {cell} as decimal; if not, pass --decimal comma")
            self._has_warned = True
            return "."
        raise ValueError(
            f"{place}: {cell} could be {with_point[row]:g} or {with_comma[row]:g}; "
            "pass --decimal point for the first or --decimal comma for the second"
        )

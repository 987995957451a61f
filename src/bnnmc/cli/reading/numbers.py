"""A column as numbers, with the decimal mark settled by evidence and never by a silent guess."""

from functools import cached_property

import numpy as np
import pandas as pd

from bnnmc.cli.messages import listed, warn
from bnnmc.cli.reading.cells import CURRENCY, is_missing_number, is_percentage, readings
from bnnmc.cli.reading.table import Table
from bnnmc.data.checks import Floats
from bnnmc.data.columns import is_mostly_numbers

MARKS = (".", ",")
SAME_SCALE = 2  # how far beyond a column's other numbers one may lie and still be like them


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
        self._check_one_currency(column, values)
        return pd.Series(self._on_one_scale(column, values), index=self.table.cells.index)

    def _check_one_currency(self, column: int, values: Floats) -> None:
        cells = self.table.cells[column][~np.isnan(values)]
        signs = set(CURRENCY.findall("".join(cell for cell in cells if isinstance(cell, str))))
        if len(signs) > 1:
            raise ValueError(
                f"{self.table.source}, column {self.table.names[column]!r} has amounts in "
                f"{listed(sorted(signs))}: convert them to one currency"
            )

    def _on_one_scale(self, column: int, values: Floats) -> Floats:
        """Among 10 and 12, 11% is a slip for 11; among 0.10 and 0.12 it is 0.11."""
        cells, tells = self.table.cells[column], np.isfinite(values) & (values != 0)
        signed = np.fromiter(map(is_percentage, cells), bool) & tells
        plain = tells & ~signed
        if not signed.any() or not plain.any():
            return values
        odd, factor = (signed, 100) if signed.sum() <= plain.sum() else (plain, 0.01)
        usual, typical = np.abs(values[tells & ~odd]), np.median(np.abs(values[odd]))
        low, high = usual.min() / SAME_SCALE, usual.max() * SAME_SCALE
        if low <= typical * factor <= high and not low <= typical <= high:
            values = values.copy()
            values[odd] = [float(f"{value * factor:.15g}") for value in values[odd]]
        row = int(odd.argmax())
        warn(
            f"{self.table.place(cells.index[row], column)}: only {signed.sum():,} of the column's "
            f"{tells.sum():,} numbers have a percent sign; read this one as {values[row]:g}, "
            f"beside others near {np.median(usual):g}"
        )
        return values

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

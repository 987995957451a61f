"""A table's columns as numbers or categories, with every bad cell noted by line and column."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from bnnmc.cli.messages import counted, listed, warn
from bnnmc.cli.reading.cells import (
    UNCALCULATED,
    Cell,
    is_missing_label,
    is_missing_number,
    is_number,
    loosely,
)
from bnnmc.cli.reading.numbers import NumberReader
from bnnmc.cli.reading.table import Table
from bnnmc.data.columns import unseen

NEVER_CALCULATED = "with no saved value (open the workbook in a spreadsheet and save it again)"


class ValueReader:
    """Read each column that is needed, then ask for `good_lines`."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._numbers = NumberReader(table)
        self._problems = {
            line: f"{table.place(line)}: {fault}" for line, fault in table.faults.items()
        }

    def is_numeric(self, column: int) -> bool:
        return self._numbers.is_numeric(column)

    def numbers(self, column: int, *, may_be_missing: pd.Series | bool = False) -> pd.Series:
        values = self._numbers.read(column)
        bad = ~np.isfinite(values)
        is_gap = self.table.cells[column][bad].map(_is_gap)
        excused = is_gap.astype(bool).reindex(bad.index, fill_value=False) & may_be_missing
        self._note(column, bad & ~excused, _why_not_a_number)
        return values

    def labels(self, column: int, *, as_written: bool = False) -> pd.Series:
        """Categories as text. Unless `as_written`, markers such as NA are missing values."""
        cells = self.table.cells[column]
        missing = cells.map(
            (lambda cell: cell in ("", None, UNCALCULATED)) if as_written else is_missing_label
        )
        self._note(column, missing, _why_missing)
        labels = pd.Series(map(_label, cells), cells.index, object).mask(missing)
        if set(labels.dropna().str.lower()) <= {"true", "false"}:
            return labels.str.lower()  # spreadsheets change their case on every save
        return labels

    def known_labels(self, column: int, known: Sequence[Hashable]) -> pd.Series:
        """Each cell as one of the `known` categories, matched loosely where that is clear."""
        exact = {_label(category): category for category in known}
        keys = [_loose_label(category) for category in known]
        loose = {key: c for key, c in zip(keys, known, strict=True) if keys.count(key) == 1}

        def match(cell: Cell) -> Hashable:
            if cell is None or _label(cell) in exact:
                return None if cell is None else exact[_label(cell)]
            return None if is_missing_label(cell) else loose.get(_loose_label(cell))

        def why(cell: Cell) -> str:
            return _why_missing(cell) if is_missing_label(cell) else unseen(cell, known)

        cells = self.table.cells[column]
        labels = pd.Series([match(cell) for cell in cells], index=cells.index, dtype=object)
        self._note(column, labels.isna(), why)
        return labels

    def good_lines(self, skip_bad_rows: bool) -> pd.Index:
        lines, bad = self.table.cells.index, sorted(self._problems)
        if not bad:
            return lines
        first = self._problems[bad[0]]
        if len(bad) == len(lines):
            raise ValueError(f"{first}; no row of the table can be used")
        if not skip_bad_rows:
            rows = "this row" if len(bad) == 1 else f"the {len(bad):,} bad rows"
            raise ValueError(f"{first}; correct it, or pass --skip-bad-rows to drop {rows}")
        warn(f"dropped {len(bad):,} of {counted(len(lines), 'row')} ({listed(bad)}); {first}")
        return lines.drop(bad)

    def _note(self, column: int, bad: pd.Series, why: Callable[[Cell], str]) -> None:
        reasons: dict[Cell, str] = {}
        for line, cell in self.table.cells[column][bad.astype(bool)].items():
            if cell not in reasons:
                reasons[cell] = why(cell)
            self._problems.setdefault(line, f"{self.table.place(line, column)}: {reasons[cell]}")


def _label(cell: Hashable) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _loose_label(cell: Hashable) -> str:
    text = loosely(cell)
    whole, _, fraction = text.partition(".")
    return whole if whole.lstrip("-").isdigit() and not fraction.strip("0") else text


def _is_gap(cell: Cell) -> bool:
    """A value that is unknown, as opposed to one that was lost in saving."""
    return cell not in (None, UNCALCULATED) and is_missing_number(cell)


def _why_missing(cell: Cell) -> str:
    if cell == UNCALCULATED:
        return f"it is a formula {NEVER_CALCULATED}"
    if cell is None:
        return "the line ends before this column"
    return f"the value is missing ({cell!r})" if cell else "the value is missing"


def _why_not_a_number(cell: Cell) -> str:
    if is_missing_number(cell):
        return _why_missing(cell)
    if is_number(cell):
        return f"{cell!r} is out of range, or has the wrong decimal mark (see --decimal)"
    return f"{str(cell)[:60]!r} is not a number"

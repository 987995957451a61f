"""A table's columns as numbers, times or categories, with bad cells noted by line and column."""

import re
from collections.abc import Callable, Hashable, Sequence
from enum import Enum, auto
from functools import partial

import numpy as np
import pandas as pd

from bnnmc.cli.messages import counted, listed, warn
from bnnmc.cli.reading.cells import (
    UNCALCULATED,
    Cell,
    is_error,
    is_missing_label,
    is_missing_number,
    is_number,
    loose_label,
)
from bnnmc.cli.reading.numbers import NumberReader
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.times import NOUNS, ORDERS, TimeReader
from bnnmc.data.columns import unseen

NEVER_CALCULATED = "with no saved value (open the workbook in a spreadsheet and save it again)"
DAY_NUMBER = re.compile(r"\d{5}(\.\d+)?")  # as spreadsheets count the days from 1927 to 2173
LOST = (None, UNCALCULATED)  # in saving, unlike a value that is missing because it is unknown


class Skip(Enum):
    """Which rows are dropped. An incomplete one lacks an input, or has a new category."""

    NOTHING = auto()  # bad rows are refused
    BAD = auto()
    INCOMPLETE = auto()  # and bad ones


class ValueReader:
    """Read each column that is needed, then ask for `good_lines`.

    Read the targets and `require` them first, since a missing input only makes a row incomplete.
    """

    def __init__(self, table: Table, *, learns_labels: bool = False) -> None:
        self.table = table
        self._learns_labels = learns_labels  # so a new category leaves its row complete
        self._numbers, self._times = NumberReader(table), TimeReader(table)
        self._bad = {line: f"{table.place(line)}: {fault}" for line, fault in table.faults.items()}
        self._incomplete: dict[int, str] = {}
        self._remarks: list[str] = []  # on incomplete rows, if they are kept

    @property
    def day_first(self) -> dict[str, bool]:
        return {self.table.names[c]: order for c, order in self._times.day_first.items()}

    def kind(self, column: int) -> str:
        """One of "number", "date", "time", "duration" and "category"."""
        if self._numbers.is_numeric(column):
            return "number"
        return self._times.kind(column) or "category"

    def numbers(self, column: int, if_word: str = "") -> pd.Series:
        values = self._numbers.read(column)
        self._note_unread(column, ~np.isfinite(values), partial(_why_not_a_number, if_word))
        return values

    def times(self, column: int, kind: str, trained_day_first: bool | None = None) -> pd.Series:
        values = self._times.read(column, kind, trained_day_first)
        order = self._times.day_first.get(column)
        wanted = NOUNS[kind] + ("" if order is None else f", read {ORDERS[order]}")

        def fault(cell: Cell) -> str:
            is_serial = kind == "date" and DAY_NUMBER.fullmatch(str(cell))
            hint = " (if it is a spreadsheet's day number, format the column as dates)"
            return f"{_shown(cell)} is not {wanted}" + hint * bool(is_serial)

        self._note_unread(column, values.isna(), fault)
        return values

    def labels(self, column: int, *, as_written: bool = False) -> pd.Series:
        """Categories as text. Unless `as_written`, markers such as NA are missing values."""
        cells = self.table.cells[column]
        missing = cells.map((lambda cell: cell in ("", *LOST)) if as_written else is_missing_label)
        self._note_missing(column, missing)
        labels = pd.Series(map(_label, cells), cells.index, object).mask(missing)
        if set(labels.dropna().str.lower()) <= {"true", "false"}:
            return labels.str.lower()  # spreadsheets change their case on every save
        return labels

    def known_labels(self, column: int, known: Sequence[Hashable]) -> pd.Series:
        """Each cell as one of the `known` categories where that is clear, or else as a new one."""
        exact = {_label(category): category for category in known}
        keys = pd.Series(list(known), [loose_label(category) for category in known], object)
        loose = keys[~keys.index.duplicated(keep=False)].to_dict()

        def match(cell: Cell) -> Hashable:
            if cell is not None and _label(cell) in exact:
                return exact[_label(cell)]
            return None if is_missing_label(cell) else loose.get(loose_label(cell), _label(cell))

        cells = self.table.cells[column]
        labels = pd.Series([match(cell) for cell in cells], index=cells.index, dtype=object)
        self._note_missing(column, labels.isna())
        if (is_new := labels.notna() & ~labels.isin(known)).any():
            line = is_new.idxmax()
            first = f"{self.table.place(line, column)}: {unseen(labels[line], known)}"
            if self._learns_labels:
                warn(f"{first}; took it as a new one")
                return labels
            self._incomplete = dict.fromkeys(labels.index[is_new], first) | self._incomplete
            self._remarks.append(
                f"{first}; predicted {counted(is_new.sum(), 'row')} with new categories"
            )
        return labels

    def refuse(self, column: int, rows: pd.Series, problem: str) -> None:
        self._note(self._bad, column, rows, lambda cell: f"{_shown(cell)} {problem}")

    def require(self, columns: Sequence[int], values: Sequence[pd.Series]) -> None:
        """A row needs one of these columns, and is complete even if it lacks the others."""
        lacks_all = pd.concat(values, axis=1).isna().all(axis=1)
        self._note(self._bad, columns[0], lacks_all, _why_missing)
        self._incomplete.clear()
        self._remarks.clear()

    def good_lines(self, skip: Skip) -> pd.Index:
        problems = self._incomplete | self._bad if skip is Skip.INCOMPLETE else self._bad
        lines, bad = self.table.cells.index, sorted(problems)
        n_incomplete = len(self._incomplete.keys() - self._bad.keys())
        if bad:
            first = problems[bad[0]]
            if len(self._bad) == len(lines):
                raise ValueError(f"{self._bad[bad[0]]}; no row of the table can be used")
            if skip is Skip.NOTHING:
                rows = "this row" if len(bad) == 1 else f"the {len(bad):,} bad rows"
                flags = "--skip-bad-rows" + " --keep-incomplete" * bool(n_incomplete)
                raise ValueError(f"{first}; correct it, or pass {flags} to drop {rows}")
            if skip is Skip.INCOMPLETE and n_incomplete:
                first += f"; --keep-incomplete would keep {n_incomplete:,} of them"
            if len(bad) == len(lines):
                raise ValueError(f"every row would be dropped: {first}")
            warn(f"dropped {len(bad):,} of {counted(len(lines), 'row')} ({listed(bad)}); {first}")
        for remark in self._remarks if skip is not Skip.INCOMPLETE else []:
            warn(remark)
        return lines.drop(bad)

    def _note_unread(self, column: int, unread: pd.Series, why: Callable[[Cell], str]) -> None:
        cells = self.table.cells[column]
        missing = cells.index.isin(
            [line for line, c in cells[unread].items() if is_missing_number(c)]
        )
        self._note(self._bad, column, unread & ~missing, why)
        self._note_missing(column, unread & missing)

    def _note_missing(self, column: int, missing: pd.Series) -> None:
        cells = self.table.cells[column][missing.astype(bool)]
        lost = self.table.cells.index.isin([line for line, c in cells.items() if c in LOST])
        self._note(self._bad, column, missing & lost, _why_missing)
        self._note(self._incomplete, column, missing, _why_missing)
        if errors := [line for line, cell in cells.items() if is_error(cell)]:
            self._remarks.append(
                f"{self.table.place(errors[0], column)} is {cells[errors[0]]}; took "
                f"{counted(len(errors), 'spreadsheet error')} in this column as missing"
            )

    def _note(
        self, notes: dict[int, str], column: int, rows: pd.Series, why: Callable[[Cell], str]
    ) -> None:
        for line, cell in self.table.cells[column][rows.astype(bool)].items():
            if line not in notes:
                notes[line] = f"{self.table.place(line, column)}: {why(cell)}"


def _label(cell: Hashable) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _shown(cell: Cell) -> str:
    return repr(str(cell)[:60])


def _why_missing(cell: Cell) -> str:
    if cell == UNCALCULATED:
        return f"it is a formula {NEVER_CALCULATED}"
    if cell is None:
        return "the line ends before this column"
    return f"the value is missing ({cell!r})" if cell else "the value is missing"


def _why_not_a_number(if_word: str, cell: Cell) -> str:
    if is_number(cell):
        return f"{cell!r} is out of range, or has the wrong decimal mark (see --decimal)"
    return f"{_shown(cell)} is not a number{if_word}"

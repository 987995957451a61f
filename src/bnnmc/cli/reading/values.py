"""Parsing a file's columns, and recording bad and incomplete rows by line and column."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmc.cli.messages import counted, listed, warn
from bnnmc.cli.reading.cells import UNCALCULATED, Cell
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.table import Table
from bnnmc.data.columns import Column, unseen
from bnnmc.data.parsing.conventions import Conventions
from bnnmc.data.parsing.date_numbers import are_dates
from bnnmc.data.parsing.dates import evident_order, parse_dates
from bnnmc.data.parsing.kinds import NOUNS, Kind, kind_of
from bnnmc.data.parsing.labels import as_label, parse_labels
from bnnmc.data.parsing.limits import ASK_FOR_LIMIT, is_non_detect
from bnnmc.data.parsing.numbers import either_reading, is_number, parse_numbers
from bnnmc.data.parsing.times import parse_durations, parse_times
from bnnmc.data.parsing.values import Ambiguous, Parsed
from bnnmc.data.parsing.words import is_error

NEVER_CALCULATED = "with no saved value (open the workbook in a spreadsheet and save it again)"
DAY_NUMBER = re.compile(r"\d{5}(\.\d+)?")  # as spreadsheets count the days from 1927 to 2173
LOST = (None, UNCALCULATED)  # cells lost when the file was saved, not merely unknown
ORDERS = {True: "day first", False: "month first"}
HOW_TO_SETTLE = {
    "decimal": "; pass --decimal point for the first or --decimal comma for the second",
    "day_first": "; pass --day-first or --month-first",
    None: "",
}


class Skip(NamedTuple):
    """Which rows are dropped. Bad ones are otherwise refused, and incomplete ones kept."""

    bad: bool = False
    incomplete: bool = False  # those that lack an input, or have a new category


class ValueReader:
    """Read each column that is needed, then ask for `good_lines`.

    Read the targets and `require` them first, since a missing input only makes a row incomplete.
    `trained` holds the training table's conventions, which settle ambiguous dates and numbers.
    """

    def __init__(
        self, table: Table, trained: TableNotes | None = None, *, learns_labels: bool = False
    ) -> None:
        self.table, self._trained = table, trained or TableNotes()
        self._learns_labels = learns_labels  # so a new category leaves its row complete
        self._conventions = Conventions(table.cells)
        self._day_first: dict[str, bool] = {}
        self._decimal: dict[str, str] = {}
        self._currency: dict[str, str] = {}
        self._bad = {line: f"{table.place(line)}: {fault}" for line, fault in table.faults.items()}
        self._incomplete: dict[int, str] = {}
        self._without_target: list[int] = []
        self._failed: set[int] = set()
        self._remarks: list[str] = []  # warnings about incomplete rows, given if those are kept

    @property
    def notes(self) -> TableNotes:
        trained = self._trained
        return replace(
            trained,
            day_first=trained.day_first | self._day_first,
            decimal=trained.decimal | self._decimal,
            currency=trained.currency | self._currency,
        )

    def kind(self, column: int, *, is_target: bool = False) -> Kind:
        cells = self.table.cells[column]
        kind = kind_of(cells, may_be_codes=not is_target)
        if kind != "number" or is_target:
            return kind
        return "date" if are_dates(either_reading(cells), self.table.names[column]) else kind

    def like(self, column: int, known: Column) -> pd.Series:
        """Read a column as the same kind as the model's input `known`."""
        if known.categories is not None:
            return self.known_labels(column, known)
        if known.kind == "number":
            return self.numbers(column, known)
        return self.times(column, "time" if known.time_of_day else known.kind, known)

    def numbers(
        self, column: int, known: Column | None = None, if_word: str = "", allow_inf: bool = False
    ) -> pd.Series:
        name = self.table.names[column] if known is None else str(known.name)
        trained = self._trained.decimal.get(name, getattr(known, "decimal", None))
        currency = self._trained.currency.get(name, getattr(known, "currency", None))

        def likely_mark(example: str) -> str | None:
            # Semicolons are what spreadsheets write where the point separates thousands.
            usual = "." if "." in example and self.table.separator != ";" else None
            return self._conventions.decimal_mark(
                example, trained or usual, is_csv=self.table.separator == ","
            )

        cells = self.table.cells[column]
        if allow_inf:
            cells = cells.map(
                lambda cell: cell.replace("∞", "inf") if isinstance(cell, str) else cell
            )
        with naming_lines(self.table, column):
            parsed = parse_numbers(cells, self.table.decimal, likely_mark, currency)
        if allow_inf:
            parsed = parsed._replace(unread=parsed.unread & ~np.isinf(parsed.values.to_numpy()))
        # Dropping such rows would leave only the high values.
        for line, cell in cells[parsed.unread].items():
            if is_non_detect(cell):
                place = self.table.place(line, column)
                raise ValueError(f"{place}: {cell!r} {ASK_FOR_LIMIT}{if_word}")
        if parsed.currency:
            self._currency[name] = parsed.currency
        if parsed.decimal:
            self._decimal[name] = parsed.decimal
        return self._noted(column, parsed, partial(_why_not_a_number, if_word))

    def times(self, column: int, kind: str, known: Column | None = None) -> pd.Series:
        if kind == "date":
            parsed = self._dates(column, known)
        else:
            parsed = (parse_times if kind == "time" else parse_durations)(self.table.cells[column])
        order = "" if parsed.day_first is None else f", read {ORDERS[parsed.day_first]}"

        def fault(cell: Cell) -> str:
            is_serial = kind == "date" and DAY_NUMBER.fullmatch(str(cell))
            hint = " (if it is a spreadsheet's day number, format the column as dates)"
            return f"{_shown(cell)} is not {NOUNS[kind]}{order}" + hint * bool(is_serial)

        return self._noted(column, parsed, fault)

    def labels(self, column: int, *, as_written: bool = False) -> pd.Series:
        """Categories as text, whatever their type in a workbook."""
        cells = self.table.cells[column]
        texts = [None if cell in LOST else str(as_label(cell)) for cell in cells]
        parsed = parse_labels(pd.Series(texts, cells.index, object), as_written=as_written)
        labels = self._noted(column, parsed, str)
        if set(labels.dropna().str.lower()) <= {"true", "false"}:
            return labels.str.lower()  # spreadsheets change their case on every save
        return labels

    def known_labels(self, column: int, known: Column) -> pd.Series:
        """Each cell as one of the `known` categories where that is clear, or else as a new one."""
        cells, levels = self.table.cells[column], known.categories or []
        codes = known.read(cells)
        is_new = pd.Series(codes >= len(levels), cells.index)
        labels = known.values(codes).set_axis(cells.index).astype(object)
        labels[is_new] = [str(as_label(cell)) for cell in cells[is_new]]
        self._note_missing(column, labels.isna())
        is_new &= ~cells.index.isin(self._without_target)
        if is_new.any():
            line = is_new.idxmax()
            first = f"{self.table.place(line, column)}: {unseen(labels[line], levels)}"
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

    def require(self, targets: Sequence[pd.Series]) -> None:
        """Skip rows that lack all of the `targets`. A row with only some counts as complete."""
        lacks_all = pd.concat(targets, axis=1).isna().all(axis=1)
        self._without_target = [
            line for line in lacks_all.index[lacks_all] if line not in self._bad
        ]
        self._incomplete.clear()

    def failed_lines(self, lines: pd.Index) -> pd.Index:
        """Of failed runs, those that can be read. They are no rows that lack a target."""
        self._failed = set(lines)
        return lines.difference(list(self._bad))

    def good_lines(self, skip: Skip) -> pd.Index:
        lines = self.table.cells.index.drop(self._without_target)
        if lines.empty and self._failed and self._learns_labels:
            return lines
        if lines.empty:
            raise ValueError(f"{self.table.source} has no row with a value of the target")
        bad = {line: self._bad[line] for line in lines.intersection(list(self._bad)).sort_values()}
        if len(bad) == len(lines):
            raise ValueError(f"{bad[min(bad)]}; no row of the table can be used")
        if bad and not skip.bad:
            rows = "this row" if len(bad) == 1 else f"the {len(bad):,} bad rows"
            raise ValueError(f"{bad[min(bad)]}; correct it, or pass --skip-bad-rows to drop {rows}")
        problems = self._incomplete | bad if skip.incomplete else bad
        if dropped := lines.intersection(list(problems)).sort_values().tolist():
            if len(dropped) == len(lines):
                raise ValueError(f"every row would be dropped: {problems[dropped[0]]}")
            count = f"{len(dropped):,} of {counted(len(lines), 'row')}"
            warn(f"dropped {count} ({listed(dropped)}); {problems[dropped[0]]}")
        if skipped := [line for line in self._without_target if line not in self._failed]:
            where = f"{self.table.line_words} {listed(skipped)}"
            warn(f"skipped {counted(len(skipped), 'row')} without a target ({where})")
        for remark in [] if skip.incomplete else self._remarks:
            warn(remark)
        return lines.drop(dropped)

    def _dates(self, column: int, known: Column | None) -> Parsed:
        own_name = self.table.names[column]
        name, cells = own_name if known is None else str(known.name), self.table.cells[column]
        trained = self._trained.day_first.get(name, getattr(known, "day_first", None))
        stated, first_year = self.table.day_first, getattr(known, "first_year", None)
        if stated is None and trained is not None and evident_order(cells) == (not trained):
            warn(
                f"{self.table.source}, column {own_name!r}: read its dates {ORDERS[not trained]}, "
                f"as they show; in training they were {ORDERS[trained]}"
            )
        likely = self._conventions.day_first if trained is None else lambda: trained
        with naming_lines(self.table, column):
            parsed = parse_dates(cells.rename(own_name), stated, likely, first_year)
        if parsed.day_first is not None:
            self._day_first[name] = parsed.day_first
        return parsed

    def _noted(self, column: int, parsed: Parsed, why_unread: Callable[[Cell], str]) -> pd.Series:
        if parsed.remark:
            row, remark = parsed.remark
            warn(f"{self.table.place(self.table.cells.index[row], column)}: {remark}")
        self._note(self._bad, column, parsed.unread, why_unread)
        self._note_missing(column, parsed.values.isna() & ~parsed.unread)
        return parsed.values

    def _note_missing(self, column: int, missing: pd.Series) -> None:
        cells = self.table.cells[column][missing]
        lost = self.table.cells.index.isin([line for line, c in cells.items() if c in LOST])
        self._note(self._bad, column, lost, _why_missing)
        self._note(self._incomplete, column, missing, _why_missing)
        if errors := [line for line, cell in cells.items() if is_error(cell)]:
            self._remarks.append(
                f"{self.table.place(errors[0], column)} is {cells[errors[0]]}; took "
                f"{counted(len(errors), 'spreadsheet error')} in this column as missing"
            )

    def _note(
        self,
        notes: dict[int, str],
        column: int,
        rows: pd.Series | np.ndarray,
        why: Callable[[Cell], str],
    ) -> None:
        for line, cell in self.table.cells[column][rows.astype(bool)].items():
            if line not in notes:
                notes[line] = f"{self.table.place(line, column)}: {why(cell)}"


@contextmanager
def naming_lines(table: Table, column: int) -> Iterator[None]:
    try:
        yield
    except Ambiguous as error:
        place = table.place(table.cells.index[error.row], column)
        raise ValueError(f"{place}: {error}{HOW_TO_SETTLE[error.convention]}") from None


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

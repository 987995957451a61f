"""Reading a lab book."""

import os
import zipfile
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import cast

import pandas as pd

from bnnmc.cli.book import settings_sheet
from bnnmc.cli.book.formulas import Formulas
from bnnmc.cli.book.settings import RUN, Settings
from bnnmc.cli.messages import in_table_terms, listed, warn
from bnnmc.cli.reading import workbook
from bnnmc.cli.reading.cells import UNCALCULATED, is_filled
from bnnmc.cli.reading.new_rows import columns_by_name
from bnnmc.cli.reading.table import SUMMARY_LABELS, FileFormat, Table, read_bytes, table_of
from bnnmc.cli.reading.values import Skip, ValueReader
from bnnmc.data.columns import Column
from bnnmc.data.parsing.limits import is_bound
from bnnmc.data.parsing.numbers import either_reading
from bnnmc.data.parsing.words import is_failure, loosely
from bnnmc.experiments.lab_book import LabBook

TITLE = "runs"
MAX_RUN = 10**15  # a larger number is no count


def is_book(path: str) -> bool:
    """Whether it is an xlsx workbook, with or without its settings."""
    if not os.path.isfile(path) or not zipfile.is_zipfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except zipfile.BadZipFile:
        return False


@dataclass(frozen=True)
class BookFile:
    path: str
    content: bytes
    sheet: str  # the title of the runs
    settings: Settings

    @staticmethod
    def is_at(path: str) -> bool:
        """Whether the file has a lab book's settings, and not just a sheet of that name."""
        if not is_book(path):
            return False
        content = read_bytes(path, path)
        if settings_sheet.TITLE not in map(loosely, workbook.sheet_titles(path, content)):
            return False
        rows = workbook.read_rows(path, content, settings_sheet.TITLE, ())
        return any(map(settings_sheet.is_header, rows))

    @classmethod
    def read(cls, path: str, sheet: str | None) -> "BookFile":
        content = read_bytes(path, path)
        titles = {loosely(title): title for title in workbook.sheet_titles(path, content)}
        if titles.pop(settings_sheet.TITLE, None) is None or not titles:
            raise ValueError(
                f"{path} is neither a model nor a lab book, which has a sheet of runs and one "
                f"named {settings_sheet.TITLE!r}: see `bnnmc design` and `bnnmc fit`"
            )
        if sheet is None and TITLE not in titles and len(titles) > 1:
            raise ValueError(f"{path} has no sheet {TITLE!r}: say which has the runs with --sheet")
        sheet = sheet or titles.get(TITLE, next(iter(titles.values())))
        rows = workbook.read_rows(path, content, settings_sheet.TITLE, ())
        settings = settings_sheet.read_settings(path, rows)
        return cls(path, content, titles.get(loosely(sheet), sheet), settings)

    def table(self, settings: Settings, stated: FileFormat) -> tuple[Table, dict[int, int]]:
        """The rows that are runs; and by line, the numbers of those below that await a run."""
        names = [*settings.inputs, *settings.results]
        stated = replace(stated, sheet=self.sheet, has_header=True)
        table = table_of(self.path, self.content, names, stated, may_be_empty=True)
        columns = columns_by_name(table, names)
        inputs, results = columns[: len(settings.inputs)], columns[len(settings.inputs) :]
        table = _without_idle_formulas(table, Formulas(self.content, self.sheet), inputs, results)
        runs = _only_runs(table, inputs, results)
        later = table.cells[table.cells.index > max(runs.cells.index, default=0)]
        later = later[~_has_any(later[columns])]
        numbers = run_numbers(replace(table, cells=later))
        return runs, numbers[numbers % 1 == 0].astype(int).to_dict()

    def runs(self, settings: Settings, stated: FileFormat, skip: Skip) -> "Runs":
        table, prepared = self.table(settings, stated)
        names = [*settings.inputs, *settings.results]
        columns = dict(zip(names, columns_by_name(table, names), strict=True))
        results, cells = [columns[name] for name in settings.results], table.cells.copy()
        is_word = cells[results].map(lambda cell: is_failure(cell) or is_bound(cell)).astype(bool)
        words, cells[results] = cells[results], cells[results].mask(is_word, "")
        reader, space = ValueReader(replace(table, cells=cells)), settings.space
        values = {
            str(own.name): _read(reader, columns[str(own.name)], own) for own in space.columns
        }
        for name, column in zip(settings.results, results, strict=True):
            numbers = reader.numbers(column, if_word=" (leave it empty, or write FAILED if it did)")
            values[name] = numbers.astype(object).mask(is_word[column], words[column])
        lines = reader.good_lines(skip) if len(cells) else cells.index
        frame = pd.DataFrame(values).loc[lines].reset_index(drop=True)
        book = LabBook(frame[list(settings.inputs)], frame[settings.results], space)
        return Runs(table, lines, book, prepared)


@dataclass(frozen=True)
class Runs:
    table: Table  # the sheet's rows that have an input
    lines: pd.Index  # those in the `book`
    book: LabBook
    prepared: dict[int, int]  # by line, the run numbers that stand ready below the last run

    def naming_lines(self) -> AbstractContextManager[None]:
        return in_table_terms(self.table.line_words, self.lines, list(self.book.Y))


def run_numbers(table: Table) -> pd.Series:
    """By line, those that are given."""
    names, cells = list(map(loosely, table.names)), table.cells
    if RUN not in names or not len(cells):
        return pd.Series(dtype=float)
    numbers = pd.Series(either_reading(cells[names.index(RUN)]), cells.index)
    return numbers[numbers.abs() < MAX_RUN]


def _without_idle_formulas(
    table: Table, formulas: Formulas, inputs: list[int], results: list[int]
) -> Table:
    cells, summaries = table.cells.copy(), []
    for place in formulas.in_columns(inputs + results):
        if place.line not in cells.index:
            continue
        cell, is_result = cells.loc[place.line, place.column], place.column in results
        if is_result and formulas.is_summary(place):
            summaries.append(place.line)
        elif formulas.lacks_data(place, inputs):
            cells.loc[place.line, place.column] = ""
        elif is_result and cell == 0 and formulas.is_lookup(place):
            cells.loc[place.line, place.column] = ""
            warn(
                f"{table.place(place.line, place.column)}: a lookup gives 0, as it does for an "
                "empty cell, so it counts as no result. If 0 is the result, type it in"
            )
    # A pending run's formulas have no values until a spreadsheet has opened the book.
    is_new = cells[results].isin(["", None, UNCALCULATED]).all(axis=1)
    if not is_new.all():
        cells.loc[is_new, results] = ""
    return replace(table, cells=cells.drop(summaries))


def _only_runs(table: Table, inputs: list[int], results: list[int]) -> Table:
    """Without notes, totals and rows that are only prepared."""
    cells = table.cells
    firsts = [next(filter(is_filled, row), "") for row in cells.to_numpy()]
    is_summary = pd.Series(
        [loosely(each).rstrip(":") in SUMMARY_LABELS for each in firsts], cells.index, bool
    )
    is_summary &= ~cells[inputs].isin(pd.Series(firsts, cells.index, object)).any(axis=1)
    is_run = _has_any(cells[inputs]) & ~is_summary
    for line in run_numbers(replace(table, cells=cells[_has_any(cells[results]) & ~is_run])).index:
        warn(f"{table.place(line)} has a result but no inputs, and is left out")
    # Cells beyond the header are the person's own notes.
    return replace(table, cells=cells[is_run], faults={})


def _has_any(cells: pd.DataFrame) -> pd.Series:
    return cells.map(is_filled).astype(bool).any(axis=1)


def _read(reader: ValueReader, column: int, known: Column) -> pd.Series:
    if known.categories is None:
        return reader.numbers(column)
    labels = reader.labels(column, as_written=True)
    if len(others := labels[known.read(labels) >= len(known.categories)]):
        warn(
            f"{reader.table.place(cast(int, others.index[0]), column)}: {others.iloc[0]!r} is not "
            f"among the settings' {listed(known.categories)}; took it as one more"
        )
    return labels

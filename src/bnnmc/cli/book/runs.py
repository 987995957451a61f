"""Reading a lab book."""

import io
import os
import re
import zipfile
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from typing import cast

import pandas as pd

from bnnmc.cli.book import settings_sheet
from bnnmc.cli.book.appending import sheet_parts
from bnnmc.cli.book.settings import Settings
from bnnmc.cli.extras import require
from bnnmc.cli.messages import in_table_terms, listed, warn
from bnnmc.cli.reading import workbook
from bnnmc.cli.reading.cells import is_filled
from bnnmc.cli.reading.new_rows import columns_by_name
from bnnmc.cli.reading.table import SUMMARY_LABELS, FileFormat, Table, read_bytes, table_of
from bnnmc.cli.reading.values import Skip, ValueReader
from bnnmc.data.columns import Column
from bnnmc.data.parsing.limits import is_bound
from bnnmc.data.parsing.words import is_failure, loosely
from bnnmc.experiments.lab_book import LabBook

TITLE = "runs"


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

    def runs(self, settings: Settings, stated: FileFormat, skip: Skip) -> "Runs":
        names = [*settings.inputs, *settings.results]
        stated = replace(stated, sheet=self.sheet, has_header=True)
        table = table_of(self.path, self.content, names, stated, may_be_empty=True)
        columns = dict(zip(names, columns_by_name(table, names), strict=True))
        table = _only_runs(table, [columns[name] for name in settings.inputs])
        results = [columns[name] for name in settings.results]
        cells = table.cells.copy()
        for line, column in self._unfed_formulas(table, results, list(columns.values())):
            cells.loc[line, column] = ""
        is_word = cells[results].map(lambda cell: is_failure(cell) or is_bound(cell)).astype(bool)
        words, cells[results] = cells[results], cells[results].mask(is_word, "")
        reader, space = ValueReader(replace(table, cells=cells)), settings.space
        values = {
            str(own.name): _read(reader, columns[str(own.name)], own) for own in space.columns
        }
        for name, column in zip(settings.results, results, strict=True):
            numbers = reader.numbers(column, if_word=" (for a run without a result, write FAILED)")
            values[name] = numbers.astype(object).mask(is_word[column], words[column])
        lines = reader.good_lines(skip) if len(cells) else cells.index
        frame = pd.DataFrame(values).loc[lines].reset_index(drop=True)
        book = LabBook(frame[list(settings.inputs)], frame[settings.results], space)
        return Runs(table, lines, book)

    def _unfed_formulas(
        self, table: Table, results: list[int], own: list[int]
    ) -> list[tuple[int, int]]:
        """The (line, column) of results whose formulas read only empty cells beside the inputs.

        Such a formula was filled down before its run was made, and its 0 is no result.
        """
        with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
            if not re.search(rb"<(\w+:)?f[ />]", archive.read(sheet_parts(archive)[self.sheet])):
                return []
        openpyxl, found = require("openpyxl", "reading xlsx"), []
        inputs, place = set(own) - set(results), openpyxl.utils.column_index_from_string
        with closing(openpyxl.load_workbook(io.BytesIO(self.content), read_only=True)) as book:
            (sheet := book[self.sheet]).reset_dimensions()
            formulas = [c for row in sheet.iter_rows() for c in row if c.data_type == "f"]
        for cell in formulas:
            if cell.column - 1 in results and cell.row in table.cells.index:
                pattern = (
                    rf"(?<![\w!$])\$?([A-Z]{{1,3}}){cell.row}(?::\$?([A-Z]{{1,3}}){cell.row})?\b"
                )
                spans = re.findall(pattern, str(getattr(cell.value, "text", cell.value)))
                read = {j for a, b in spans for j in range(place(a) - 1, place(b or a))} - inputs
                if read and not any(is_filled(table.cells.loc[cell.row].get(j)) for j in read):
                    found.append((cell.row, cell.column - 1))
        return found


@dataclass(frozen=True)
class Runs:
    table: Table  # the sheet's rows that have an input
    lines: pd.Index  # those in the `book`
    book: LabBook

    def naming_lines(self) -> AbstractContextManager[None]:
        return in_table_terms(self.table.line_words, self.lines, list(self.book.Y))


def _only_runs(table: Table, inputs: list[int]) -> Table:
    """Without notes, totals and rows that are only prepared."""
    cells = table.cells
    firsts = [next(filter(is_filled, row), "") for row in cells.to_numpy()]
    is_summary = pd.Series(
        [loosely(each).rstrip(":") in SUMMARY_LABELS for each in firsts], cells.index, bool
    )
    is_summary &= ~cells[inputs].isin(pd.Series(firsts, cells.index, object)).any(axis=1)
    is_run = cells[inputs].map(is_filled).astype(bool).any(axis=1) & ~is_summary
    # Cells beyond the header are the person's own notes.
    return replace(table, cells=cells[is_run], faults={})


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

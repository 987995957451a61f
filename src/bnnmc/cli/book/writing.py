"""Writing a lab book, so that nothing a person has put in it can be lost."""

import os
from pathlib import Path

import pandas as pd

from bnnmc.cli.book import runs, settings_sheet
from bnnmc.cli.book.appending import with_rows
from bnnmc.cli.book.settings import RUN, Settings
from bnnmc.cli.output import as_workbook
from bnnmc.cli.reading.table import read_bytes
from bnnmc.data.parsing.words import loosely
from bnnmc.storage.atomic import atomic_write, check_writable, followed

OWNER_FILES = "~${}", ".~lock.{}#"  # which Excel and LibreOffice keep beside an open workbook


def new_book(settings: Settings, design: pd.DataFrame) -> bytes:
    table = design.assign(**{RUN: range(1, len(design) + 1)}).reindex(columns=settings.columns)
    sheets = {
        runs.TITLE: [list(table), *table.astype(object).to_numpy().tolist()],
        settings_sheet.TITLE: list(settings_sheet.settings_rows(settings)),
    }
    return as_workbook(sheets, {runs.TITLE: 0, settings_sheet.TITLE: len(settings_sheet.HELP)})


def numbered(present: runs.Runs, new: pd.DataFrame) -> pd.DataFrame:
    """With the next run numbers in front: first any that stand ready."""
    ready = list(present.prepared.values())
    first = int(max([len(present.table.cells), *runs.run_numbers(present.table), *ready])) + 1
    numbers = [*ready, *range(first, first + len(new))][: len(new)]
    return pd.concat([pd.Series(numbers, new.index, name=RUN), new], axis=1)


def with_runs(file: runs.BookFile, present: runs.Runs, new: pd.DataFrame) -> bytes:
    """The book with these runs, in those of their columns that it has."""
    table, known = present.table, set(map(loosely, present.table.names))
    columns = {table.find_all(name)[0]: name for name in new if loosely(name) in known}
    rows = [{j: row[name] for j, name in columns.items()} for row in new.to_dict("records")]
    results = [table.find(name) for name in present.book.Y]
    after = max([table.header_line, *table.cells.index])
    return with_rows(file.content, file.sheet, after, rows, results, present.prepared)


def check_closed(path: str) -> None:
    """A spreadsheet may hold unsaved results, and would later save over the new runs."""
    book = followed(path)
    for owner in (book.with_name(form.format(book.name)) for form in OWNER_FILES):
        if os.path.lexists(owner):
            raise ValueError(
                f"{path} is open in a spreadsheet, so it is left as it is: save it, close it and "
                f"try again. If it is not open, delete {Path(owner)}"
            )
    check_writable(path)


def replace_book(file: runs.BookFile, content: bytes) -> None:
    with atomic_write(file.path) as draft:
        draft.write(content)
        check_closed(file.path)
        if read_bytes(file.path, file.path) != file.content:
            raise ValueError(
                f"{file.path} has just been changed, so it is left as it is: try again"
            )

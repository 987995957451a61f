"""A file's cells under their column names, with the line that each row came from."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import takewhile

import pandas as pd

from bnnmc.cli.messages import listed, warn
from bnnmc.cli.reading import limits, text_file, workbook
from bnnmc.cli.reading.cells import Cell, is_filled
from bnnmc.cli.reading.comments import without_comments
from bnnmc.cli.reading.header import Header, find_header
from bnnmc.cli.reading.row import Row
from bnnmc.cli.reading.subheader import subheader
from bnnmc.data.parsing.numbers import is_number
from bnnmc.data.parsing.words import loosely

SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "mean", "average"}
GZIP_SIGNATURE = b"\x1f\x8b"
UNNAMED = re.compile(r"Unnamed: \d+(\.\d+|_level_\d+)?")  # as pandas calls such a column
RULE = re.compile(r"[-:+ ]*")


@dataclass(frozen=True)
class FileFormat:
    """The format options that the user gave. None means that it is detected."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    has_header: bool = True
    day_first: bool | None = None


@dataclass(frozen=True)
class Table:
    source: str
    names: list[str]  # empty for a column without one; may repeat
    cells: pd.DataFrame  # columns by position, rows by line number
    faults: dict[int, str]  # what is wrong with a line as a whole
    separator: str | None  # None in a workbook
    decimal: str | None
    day_first: bool | None
    header_line: int = 0  # its last, with any notes on the columns

    @property
    def line_words(self) -> str:
        return f"{self.source}, {'line' if self.separator else 'row'}"

    def place(self, line: int, column: int | None = None) -> str:
        words = f"{self.line_words} {line}"
        return words if column is None else f"{words}, column {self.names[column]!r}"

    def find_all(self, name: str) -> list[int]:
        """The columns of this name or, failing that, those that match ignoring spaces and case."""
        for key in (str, loosely):
            if found := [i for i, own in enumerate(self.names) if own and key(own) == key(name)]:
                return found
        named = {loosely(own): own for own in self.names if own}
        close = get_close_matches(loosely(name), named, n=1)
        close = close or [key for key in named if loosely(name) in key]
        hint = f"did you mean {named[close[0]]!r}? It" if close else "it"
        advice = " (if that is one name too few, pass --sep)" if len(self.names) == 1 else ""
        if self.separator and not name.isascii() and not "".join(self.names).isascii():
            advice += " (if these names look garbled, pass --encoding)"
        raise ValueError(
            f"{self.source} has no column {name!r}; {hint} has "
            f"{listed(list(named.values()), at_most=12)}{advice}"
        )

    def find(self, name: str) -> int:
        first, *others = self.find_all(name)
        if others:
            raise ValueError(f"{self.source} has {len(others) + 1} columns {name!r}: rename them")
        return first


def read_table(
    path: str, expected: Collection[str], stated: FileFormat, *, every_row: bool = False
) -> Table:
    """Read a file. The `expected` names, if present, pick out the sheet, separator and header.

    `every_row` is for results that must line up with the file. It keeps rows that are all gaps,
    and those that might be either data or a comment.
    """
    source = "standard input" if path == "-" else path
    return table_of(source, read_bytes(path, source), expected, stated, every_row=every_row)


def table_of(
    source: str,
    content: bytes,
    expected: Collection[str],
    stated: FileFormat,
    *,
    every_row: bool = False,
    may_be_empty: bool = False,
) -> Table:
    separator = None
    if workbook.is_workbook(content):
        rows = workbook.read_rows(source, content, stated.sheet, expected)
    else:
        text = text_file.decode(source, content, stated.encoding)
        rows, separator = text_file.read_rows(source, text, stated.separator, expected)
    filled = [row for row in rows if not row.is_empty]
    if not filled:
        raise ValueError(f"{source} is empty")
    if stated.has_header:
        names, body, last_header_line = _below_header(source, filled, expected, every_row)
    else:
        names, body, last_header_line = _numbered(source, filled, expected, every_row)
    if _has_row_names(body, len(names)):
        names = ["", *names]
    width = len(names)
    faults = _faults(body, width)
    if every_row:
        below = [row for row in rows if row.line > last_header_line]
        body = _with_empty_rows(body, below, width, separator is None or width == 1)
    if not body and not may_be_empty:
        raise ValueError(f"{source} has a header but no rows")
    limits.check_cells(source, width * len(body))
    padding: list[Cell] = [None] * width
    cells = pd.DataFrame(
        [row.cells if len(row.cells) == width else (row.cells + padding)[:width] for row in body],
        index=[row.line for row in body],
        columns=range(width),
        dtype=object,
    )
    return Table(
        source, names, cells, faults, separator, stated.decimal, stated.day_first, last_header_line
    )


def read_bytes(path: str, source: str) -> bytes:
    try:
        if path == "-":
            content = sys.stdin.buffer.read(limits.MAX_FILE_BYTES + 1)
        else:
            limits.check_bytes(source, os.path.getsize(path))
            with open(path, "rb") as file:
                content = file.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise type(error)(f"cannot read {source}: {error.strerror}") from None
    limits.check_bytes(source, len(content))  # a pipe has no size until it is read
    return _unpacked(source, content) if content.startswith(GZIP_SIGNATURE) else content


def _unpacked(source: str, content: bytes) -> bytes:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise ValueError(f"{source} is a damaged or unfinished gzip file") from None
    limits.check_bytes(f"{source}, unpacked,", len(content))
    return content


def _below_header(
    source: str, rows: list[Row], expected: Collection[str], every_row: bool
) -> tuple[list[str], list[Row], int]:
    """The names, the rows of data, and the last line of the header and its notes."""
    header = find_header(rows, expected)
    if not header.n_expected and _is_data(rows, header):
        raise ValueError(
            f"{source} has no header: add a line of column names, or pass --no-header to call "
            "them column1, column2 and so on"
        )
    names = ["" if UNNAMED.fullmatch(name) else name for name in header.names]
    heading = rows[header.start : header.stop]
    body = [row for row in rows[header.stop :] if not _is_rule(row)]
    parts = _parts(body, heading)
    if described := subheader(parts[0], every_row):
        lines = listed([row.line for row in described])
        what = f"line {lines}, which looks" if len(described) == 1 else f"lines {lines}, which look"
        warn(f"{source}: left out {what} like units or other notes on the columns")
    notes = [row.cells for row in described]
    left_out = {
        row.line
        for part in parts
        for row in takewhile(lambda row: not row.has_quantity, part)
        if row.cells in notes
    }
    body = [row for part in parts for row in part if row.line not in left_out]
    body = without_comments(source, body, names, expected, every_row)
    # In a workbook, pandas leaves a row under several levels for the index's name, if only empty.
    has_spare_row = len(heading) > 1 and not names[0]
    return names, body, (described or heading)[-1].line + has_spare_row


def _is_data(rows: list[Row], header: Header) -> bool:
    """Whether the supposed header is mostly numbers, or comes straight after a row of them."""
    row, above = rows[header.start], rows[max(header.start - 1, 0)]
    follows_numbers = sum(map(is_number, above.cells)) == above.n_filled == row.n_filled
    return follows_numbers or 2 * sum(map(is_number, row.cells)) >= row.n_filled


def _parts(body: list[Row], heading: list[Row]) -> list[list[Row]]:
    """Split the rows where the heading repeats, as in joined files or a paged print-out."""
    repeats = [row.cells for row in heading if not row.has_number]
    parts: list[list[Row]] = [[]]
    for row in body:
        if row.cells not in repeats:
            parts[-1].append(row)
        elif parts[-1]:
            parts.append([])
    return parts


def _numbered(
    source: str, rows: list[Row], expected: Collection[str], every_row: bool
) -> tuple[list[str], list[Row], int]:
    unmarked = [row for row in rows if not row.has_comment_mark] or rows
    width = int(pd.Series([len(row.cells) for row in unmarked]).mode().max())
    names = [f"column{number}" for number in range(1, width + 1)]
    return names, without_comments(source, rows, names, expected, every_row), 0


def _with_empty_rows(body: list[Row], rows: list[Row], width: int, blanks_count: bool) -> list[Row]:
    """Put back rows of empty cells and, if `blanks_count`, blank lines above the last row."""
    lines = {row.line for row in rows if row.cells and row.is_empty}
    if blanks_count:
        end = max([*lines, *(row.line for row in body[-1:])], default=0)
        lines |= {row.line for row in rows if not row.cells and row.line < end}
    empty: list[Cell] = [""] * width
    return sorted(body + [Row(line, empty) for line in lines], key=lambda row: row.line)


def _is_rule(row: Row) -> bool:
    """A line drawn across the table, as in Markdown or a database's output."""
    is_drawn = all(isinstance(cell, str) and RULE.fullmatch(cell) for cell in row.cells)
    return is_drawn and "---" in str(row.cells)


def _has_row_names(rows: list[Row], width: int) -> bool:
    """Whether rows start with R's row numbers, for which the header has no cell."""
    return len(rows) > 2 and all(
        len(row.cells) == width + 1 and is_filled(row.cells[-1]) and row.cells[0] == str(number)
        for number, row in enumerate(rows, start=1)
    )


def _faults(rows: list[Row], width: int) -> dict[int, str]:
    faults = {
        row.line: f"it has {row.extent} cells where the header has {width}; "
        "put quotes around cells that contain the separator"
        for row in rows
        if len(row.cells) > width and row.extent > width
    }
    for row in rows[-3:]:
        column, label = next(cell for cell in enumerate(row.cells) if is_filled(cell[1]))
        if loosely(label).rstrip(":") in SUMMARY_LABELS and len(rows) > 3:
            n_alike = sum(other.cells[column : column + 1] == [label] for other in rows)
            if n_alike == 1:
                faults[row.line] = f"{label!r} looks like a summary of the rows above it"
    return faults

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

import pandas as pd

from bnnmc.cli.messages import counted, listed, warn
from bnnmc.cli.reading import limits, text_file, workbook
from bnnmc.cli.reading.cells import (
    Cell,
    as_bound,
    is_date,
    is_filled,
    is_missing_number,
    is_number,
    loosely,
)
from bnnmc.cli.reading.header import Row, find_header

SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "mean", "average"}
GZIP_SIGNATURE = b"\x1f\x8b"
ROWS_BELOW_UNITS = 5  # enough to see which columns hold numbers, despite gaps
NO_UNIT = re.compile(r"[(\[]?[-\u2013\u2014/]{1,2}[)\]]?")
RULE = re.compile(r"[-:+ ]*")


@dataclass(frozen=True)
class FileFormat:
    """What the user has stated about a file. None leaves it to be worked out."""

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

    @property
    def line_words(self) -> str:
        return f"{self.source}, {'line' if self.separator else 'row'}"

    def place(self, line: int, column: int | None = None) -> str:
        words = f"{self.line_words} {line}"
        return words if column is None else f"{words}, column {self.names[column]!r}"

    def find_all(self, name: str) -> list[int]:
        """The columns of this name or, failing that, of this name but for spaces and case."""
        for key in (str, loosely):
            if found := [i for i, own in enumerate(self.names) if own and key(own) == key(name)]:
                return found
        named = {loosely(own): own for own in self.names if own}
        close = get_close_matches(loosely(name), named, n=1)
        close = close or [key for key in named if loosely(name) in key]
        hint = f"did you mean {named[close[0]]!r}? It" if close else "it"
        advice = " (if that is one name too few, pass --sep)" if len(self.names) == 1 else ""
        raise ValueError(
            f"{self.source} has no column {name!r}; {hint} has "
            f"{listed(list(named.values()), at_most=12)}{advice}"
        )

    def find(self, name: str) -> int:
        first, *others = self.find_all(name)
        if others:
            raise ValueError(f"{self.source} has {len(others) + 1} columns {name!r}: rename them")
        return first


def read_table(path: str, expected: Collection[str], stated: FileFormat) -> Table:
    """`expected` names, which need not all be there, pick out the sheet, separator and header."""
    source = "standard input" if path == "-" else path
    content = _read_bytes(path, source)
    separator = None
    if workbook.is_workbook(content):
        rows = workbook.read_rows(source, content, stated.sheet, expected)
    else:
        text = text_file.decode(source, content, stated.encoding)
        rows, separator = text_file.read_rows(source, text, stated.separator, expected)
    if not rows:
        raise ValueError(f"{source} is empty")
    names, body = _below_header(source, rows, expected) if stated.has_header else _numbered(rows)
    body = _without_comments(source, body, len(names))
    if not body:
        raise ValueError(f"{source} has a header but no rows")
    if _has_row_names(body, len(names)):
        names = ["", *names]
    width = len(names)
    limits.check_cells(source, width * len(body))
    padding: list[Cell] = [None] * width
    cells = pd.DataFrame(
        [row.cells if len(row.cells) == width else (row.cells + padding)[:width] for row in body],
        index=[row.line for row in body],
        dtype=object,
    )
    return Table(
        source, names, cells, _faults(body, width), separator, stated.decimal, stated.day_first
    )


def _read_bytes(path: str, source: str) -> bytes:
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
    source: str, rows: list[Row], expected: Collection[str]
) -> tuple[list[str], list[Row]]:
    position, names, n_expected = find_header(rows, expected)
    header, body = rows[position], rows[position + 1 :]
    if not n_expected and 2 * sum(map(is_number, header.cells)) >= header.n_filled:
        raise ValueError(
            f"{source} has no header: add a line of column names, or pass --no-header to call "
            "them column1, column2 and so on"
        )
    # The header comes again where files were joined, or at each page of a print-out.
    body = [
        row for row in body if not _is_rule(row) and (row.cells != header.cells or row.has_number)
    ]
    if len(body) > 1 and _holds_units(body[0], body[1 : 1 + ROWS_BELOW_UNITS]):
        warn(f"{source}: left out line {body[0].line}, which looks like units")
        body = body[1:]
    return ["" if re.fullmatch(r"Unnamed: \d+(\.\d+)?", name) else name for name in names], body


def _numbered(rows: list[Row]) -> tuple[list[str], list[Row]]:
    width = int(pd.Series([len(row.cells) for row in rows]).mode().max())
    return [f"column{number}" for number in range(1, width + 1)], rows


def _is_rule(row: Row) -> bool:
    """A line drawn across the table, as in Markdown or a database's output."""
    is_drawn = all(isinstance(cell, str) and RULE.fullmatch(cell) for cell in row.cells)
    return is_drawn and "---" in str(row.cells)


def _holds_units(row: Row, below: list[Row]) -> bool:
    if row.has_number or row.has_comment_mark:
        return False
    if any(is_date(cell) or as_bound(cell) for cell in row.cells):
        return False
    numeric = {i for other in below for i, cell in enumerate(other.cells) if is_number(cell)}
    above_numbers = [cell for i, cell in enumerate(row.cells) if i in numeric]
    filled = [str(cell) for cell in row.cells if is_filled(cell)]
    if len(filled) > 1 and all(map(NO_UNIT.fullmatch, filled)):
        return True
    words = [str(cell) for cell in above_numbers if not is_missing_number(cell)]
    # A single word might be a slip in a row of data, unless it is bracketed as units are.
    return bool(words) and (len(above_numbers) > 1 or words[0].startswith(("(", "[")))


def _without_comments(source: str, rows: list[Row], width: int) -> list[Row]:
    """A full row that starts "#12" or "#N/A" is data; one that starts "# 12" is switched off."""

    def is_comment(row: Row) -> bool:
        if not row.has_comment_mark:
            return False
        if len(row.cells) != width or (row.n_filled == 1 and width > 1):
            return True
        return str(row.cells[0]).startswith(("# ", "// ", "```"))

    if switched_off := [row.line for row in rows if is_comment(row) and row.has_number]:
        lines = f"{counted(len(switched_off), 'line')} ({listed(switched_off)})"
        warn(f"{source}: left out {lines} marked as a comment")
    return [row for row in rows if not is_comment(row)]


def _has_row_names(rows: list[Row], width: int) -> bool:
    """R numbers its rows without leaving a place for the numbers in the header."""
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

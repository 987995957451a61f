"""Rows from a delimited text file, whatever its encoding and separator.

The csv module splits the lines, because pandas neither says which line a row came from nor takes
the uneven lines of a title.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice

import chardet

from bnnmc.cli.reading.header import find_header
from bnnmc.cli.reading.limits import check_cells
from bnnmc.cli.reading.row import COMMENT_MARKS, SEARCHED_ROWS, Row
from bnnmc.data.parsing.words import tidy

SEPARATORS = "\t;|,"  # a comma is the likeliest to be inside a cell, so it loses a tie
SPACES = " "
SPACED_MARK = re.compile("^# +")  # which must not count as a cell of its own
SAMPLE_CHARACTERS = 2_000_000
# A table has too few words to tell legacy code pages apart: with more of them as candidates, the
# commonest is often misread.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def decode(source: str, content: bytes, stated: str | None) -> str:
    encoding = (
        stated
        or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)[
            "encoding"
        ]
    )
    if encoding is None:
        raise ValueError(
            f"{source} is not a table that bnnmc reads: save it as CSV, TSV or xlsx, "
            "or name its encoding with --encoding"
        )
    try:
        return content.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown: try cp1252 or shift_jis") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{source}, line {line}: the text is not {encoding}; name its encoding with --encoding"
        ) from None


def read_rows(
    source: str, text: str, separator: str | None, expected: Collection[str]
) -> tuple[list[Row], str]:
    """Every row, and the separator."""
    text = text.lstrip("\ufeff").removesuffix("\x1a")  # a byte-order mark, and DOS's end of file
    if declared := re.match(r'"?sep=(.)"?(?=[\r\n])', text, re.IGNORECASE):
        text, separator = text[declared.end() :], separator or declared[1]
    with _cells_as_long_as(text):
        separator = separator or _find_separator(text[:SAMPLE_CHARACTERS], expected)
        n_lines = max(text.count("\n"), text.count("\r"))
        n_separators = text.count(separator) if separator != SPACES else 0
        check_cells(source, n_lines + n_separators)
        return list(_split(source, text, separator)), separator


@contextmanager
def _cells_as_long_as(text: str) -> Iterator[None]:
    """Raise the csv module's limit on a cell's length, and restore it: it is process-wide."""
    previous = csv.field_size_limit(len(text) + 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _find_separator(sample: str, expected: Collection[str]) -> str:
    merits = {separator: _merit(sample, separator, expected) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    fits, n_expected, _ = merits[best]
    if not fits and not n_expected and _merit(sample, SPACES, expected)[0]:
        return SPACES
    return best


def _merit(sample: str, separator: str, expected: Collection[str]) -> tuple[bool, int, bool]:
    """Whether most rows fit the header, how many expected names it has, and whether it splits."""
    rows: list[Row] = []
    with suppress(ValueError):  # if this separator wins, the full reading reports the error
        filled = (row for row in _split("", sample, separator) if not row.is_empty)
        rows.extend(islice(filled, SEARCHED_ROWS))
    if not rows:
        return False, 0, False
    start, stop, names, n_expected = find_header(rows, expected)
    width, body = rows[start].extent, rows[stop:]
    n_fitting = sum(width <= len(row.cells) and row.extent <= len(names) + 1 for row in body)
    splits = len(names) > 1
    return 2 * n_fitting >= len(body) and (splits or n_expected > 0), n_expected, splits


def _split(source: str, text: str, separator: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    start = n_cells = width = 0
    while start < len(lines):
        try:
            cells, n_lines = _record(lines, start, separator, width)
        except csv.Error:
            raise ValueError(
                f'{source}, line {start + 1}: a quotation mark (") is never closed'
            ) from None
        n_cells += len(cells)
        check_cells(source, n_cells)
        is_blank = len(cells) < 2 and not tidy(lines[start])
        yield Row(start + 1, [] if is_blank else [tidy(cell) for cell in cells])
        start += n_lines
        width = len(cells) if len(cells) > 1 else width


def _record(lines: list[str], start: int, separator: str, width: int) -> tuple[list[str], int]:
    """The cells of the row that begins at `start`, and how many lines they take up."""
    first = lines[start]
    if separator == SPACES:
        first = SPACED_MARK.sub("#\N{NO-BREAK SPACE}", first.replace("\t", " ").strip(" "))
    is_marked = first.startswith(COMMENT_MARKS)
    rest = map(lines.__getitem__, range(start + 1, len(lines)))
    split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader = split(chain([first], rest), strict=True)
    try:
        cells, n_lines = next(reader), reader.line_num
    except csv.Error:
        # Text after a closing quote is harmless; a quote left open would swallow rows.
        if not is_marked and (reader.line_num > 1 or first.count('"') % 2):
            raise
        cells, n_lines = next(split([first])), 1
    if n_lines > 1 and first.startswith(("# ", "// ")) and width not in (0, len(cells)):
        # A comment, whose stray quote matched one on a later line.
        cells, n_lines = next(split([first])), 1
    if is_marked and separator == SPACES:
        cells[0] = cells[0].replace("\N{NO-BREAK SPACE}", " ", 1)
    return cells, n_lines

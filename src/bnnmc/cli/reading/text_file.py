"""Rows from a delimited text file, whatever its encoding and separator.

The csv module splits the lines, because pandas neither says which line a row came from nor takes
the uneven lines of a title.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import chardet

from bnnmc.cli.messages import warn
from bnnmc.cli.reading.cells import tidy
from bnnmc.cli.reading.header import COMMENT_MARKS, SEARCHED_ROWS, Row, find_header
from bnnmc.cli.reading.limits import check_cells

SEPARATORS = "\t;|,"  # a comma is the likeliest to be inside a cell, so it loses a tie
SPACES = " "
SAMPLE_CHARACTERS = 2_000_000
# A table has too few words to tell one legacy code page from another, so only one is a candidate.
UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
WESTERN = "cp1252"
_detect = partial(chardet.detect, include_encodings=[*UNICODE, WESTERN], compat_names=False)


def decode(source: str, content: bytes, stated: str | None) -> str:
    n_bytes = max(len(content.rstrip(b"\0\x1a")), 1)  # without padding or DOS's end-of-file mark
    encoding = stated or _detect(content, max_bytes=n_bytes)["encoding"]
    if encoding is None:
        raise ValueError(
            f"{source} is not a table that bnnmc reads: save it as CSV, TSV or xlsx, "
            "or name its encoding with --encoding"
        )
    if is_guess := encoding == WESTERN and not stated:
        warn(f"read {source} as Western European Windows text; if that is wrong, pass --encoding")
    try:
        text = content.decode(encoding, "replace" if is_guess else "strict")
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown: try cp1252 or shift_jis") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{source}, line {line}: the text is not {encoding}; name another with --encoding"
        ) from None
    return text.lstrip("\ufeff").removesuffix("\x1a")


def read_rows(
    source: str, text: str, separator: str | None, expected: Collection[str]
) -> tuple[list[Row], str]:
    """The rows that are not empty, and the separator."""
    if declared := re.match(r'"?sep=(.)"?(?=[\r\n])', text, re.IGNORECASE):
        text, separator = text[declared.end() :], separator or declared[1]
    separator = separator or _find_separator(text[:SAMPLE_CHARACTERS], expected)
    n_lines = max(text.count("\n"), text.count("\r"))
    n_separators = text.count(separator) if separator != SPACES else 0
    check_cells(source, n_lines + n_separators)
    return list(_split(source, text, separator)), separator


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
        rows.extend(islice(_split("", sample, separator), SEARCHED_ROWS))
    if not rows:
        return False, 0, False
    position, names, n_expected = find_header(rows, expected)
    width, body = rows[position].extent, rows[position + 1 :]
    n_fitting = sum(width <= len(row.cells) and row.extent <= len(names) + 1 for row in body)
    splits = len(names) > 1
    return 2 * n_fitting >= len(body) and (splits or n_expected > 0), n_expected, splits


def _split(source: str, text: str, separator: str) -> Iterator[Row]:
    record: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text, newline=None):
            if not record and line.startswith(COMMENT_MARKS) and line.count('"') % 2:
                line = line.replace('"', "")  # a comment's lone quote must not swallow the table
            if not record and separator == SPACES:
                line = re.sub(r"^# +", "#", line.replace("\t", " ").strip(" "))
            record.append(line)
            yield line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    n_cells = 0
    while True:
        first_line = reader.line_num + 1
        record.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = _split_leniently(f"{source}, line {first_line}", record, separator)
        n_cells += len(cells)
        check_cells(source, n_cells)
        cells = [tidy(cell) for cell in cells]
        if separator == SPACES and cells and cells[0].startswith("#"):
            cells[0] = "# " + cells[0][1:]
        if any(cells):
            yield Row(first_line, list(cells))


def _split_leniently(place: str, record: list[str], separator: str) -> list[str]:
    """Text after a closing quote is harmless; a quote left open would swallow rows."""
    if len(record) > 1 or record[0].count('"') % 2:
        raise ValueError(f'{place}: a quotation mark (") is never closed')
    try:
        return next(csv.reader(record, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise ValueError(f"{place}: a cell is too long to be part of a table") from None

"""Rows from the right sheet of an xlsx workbook."""

import io
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from bnnmc.cli.extras import require
from bnnmc.cli.messages import listed
from bnnmc.cli.reading.cells import Cell, is_filled, loosely, tidy
from bnnmc.cli.reading.header import SEARCHED_ROWS, Row, find_header
from bnnmc.cli.reading.limits import check_bytes, check_cells

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

ZIP_SIGNATURE = b"PK\x03\x04"
OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((ZIP_SIGNATURE, OLD_EXCEL_SIGNATURE))


def read_rows(
    source: str, content: bytes, sheet_name: str | None, expected: Collection[str]
) -> list[Row]:
    """The rows that are not empty, all of one length."""
    if content.startswith(OLD_EXCEL_SIGNATURE):
        raise ValueError(f"{source} is an old or password-protected workbook: save it as xlsx")
    with _reporting_damage(source), zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
        is_model = "manifest.json" in archive.namelist()
    if is_model:
        raise ValueError(f"{source} is a model file, where a table is needed")
    check_bytes(f"{source}, unpacked,", unpacked_bytes)
    openpyxl = require("openpyxl", "reading xlsx")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        with _reporting_damage(source):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        rows = list(_rows(source, _choose_sheet(source, book.worksheets, sheet_name, expected)))
    width = max((len(row.cells) for row in rows), default=0)
    check_cells(source, width * len(rows))
    return [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]


@contextmanager
def _reporting_damage(source: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl lets through whatever zipfile and its XML parser raise
        raise ValueError(
            f"{source} is damaged or is not an xlsx workbook: save it again as xlsx or CSV"
        ) from error


def _choose_sheet(
    source: str, sheets: list["Worksheet"], name: str | None, expected: Collection[str]
) -> "Worksheet":
    titles = [sheet.title for sheet in sheets]
    if name is not None:
        for sheet in sheets:
            if loosely(sheet.title) == loosely(name):
                return sheet
        raise ValueError(f"{source} has no sheet {name!r}; it has {listed(titles)}")

    def merit(sheet: "Worksheet") -> tuple[int, bool, bool]:
        rows = list(islice(_rows(source, sheet), SEARCHED_ROWS))
        if not rows:
            return -1, False, False
        position, _, n_expected = find_header(rows, expected)
        has_data = any(row.has_number for row in rows[position + 1 :])
        return n_expected, has_data, sheet.sheet_state == "visible"

    merits = [merit(sheet) for sheet in sheets]
    if not merits or max(merits)[0] < 0:
        raise ValueError(f"{source} is empty")
    best = [title for title, found in zip(titles, merits, strict=True) if found == max(merits)]
    if len(best) > 1:
        raise ValueError(f"{source} has tables in the sheets {listed(best)}: pick one with --sheet")
    return sheets[titles.index(best[0])]


def _rows(source: str, sheet: "Worksheet") -> Iterator[Row]:
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    n_cells = 0
    for line, values in enumerate(_values(source, sheet), start=1):
        n_cells += max(len(values), 1)
        check_cells(source, n_cells)
        cells = [_cell(value) for value in values]
        if any(map(is_filled, cells)):
            yield Row(line, cells[: Row(line, cells).extent])


def _values(source: str, sheet: "Worksheet") -> Iterator[tuple[object, ...]]:
    with _reporting_damage(source):
        yield from sheet.iter_rows(values_only=True)


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return "" if value is None else tidy(str(value))

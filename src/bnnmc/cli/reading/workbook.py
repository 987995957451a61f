"""Rows from the right sheet of a workbook."""

import io
import warnings
import zipfile
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from itertools import islice

from bnnmc.cli.messages import listed
from bnnmc.cli.reading import ods, xls, xlsb, xlsx
from bnnmc.cli.reading.cells import UNCALCULATED, Cell, Temporal, is_filled
from bnnmc.cli.reading.header import find_header
from bnnmc.cli.reading.limits import check_bytes, check_cells
from bnnmc.cli.reading.row import SEARCHED_ROWS, Row
from bnnmc.cli.reading.sheet import Merge, Sheet
from bnnmc.data.parsing.words import loosely, tidy
from bnnmc.storage.model_file import MANIFEST

ZIP_SIGNATURE = b"PK\x03\x04"
OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((ZIP_SIGNATURE, OLD_EXCEL_SIGNATURE))


def read_rows(
    source: str, content: bytes, sheet_name: str | None, expected: Collection[str]
) -> list[Row]:
    """The rows down to the last filled one. All have one length, but an empty one has no cells."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        sheet = _choose_sheet(source, _open_sheets(source, content), sheet_name, expected)
        rows = list(_rows(source, sheet))
    width = max((len(row.cells) for row in rows), default=0)
    check_cells(source, width * len(rows))
    rows = [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    with _reporting_damage(source):
        merges = sheet.merges()
    if rows and merges:
        _fill_down(rows, merges, rows[find_header(rows, expected).start].line)
    filled = {row.line: row for row in rows}
    return [filled.get(line) or Row(line, []) for line in range(1, max(filled, default=0) + 1)]


def sheet_titles(source: str, content: bytes) -> list[str]:
    with warnings.catch_warnings(action="ignore"):
        return [sheet.title for sheet in _open_sheets(source, content)]


def _open_sheets(source: str, content: bytes) -> list[Sheet]:
    if not content.startswith(ZIP_SIGNATURE):
        with _reporting_damage(source):
            return xls.open_sheets(content)
    with _reporting_damage(source):
        archive = zipfile.ZipFile(io.BytesIO(content))
    if MANIFEST in archive.namelist():
        raise ValueError(f"{source} is a model file, where a table is needed")
    check_bytes(f"{source}, unpacked,", sum(part.file_size for part in archive.infolist()))
    with _reporting_damage(source):
        if ods.MAIN_PART in archive.namelist():
            return ods.open_sheets(archive)
        reader = xlsb if xlsb.MAIN_PART in archive.namelist() else xlsx
        return reader.open_sheets(archive, content)


@contextmanager
def _reporting_damage(source: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # the readers let through whatever their parsers raise
        raise ValueError(
            f"{source} is damaged, password-protected or not a workbook: "
            "save it again as xlsx or CSV"
        ) from error


def _choose_sheet(
    source: str, sheets: list[Sheet], name: str | None, expected: Collection[str]
) -> Sheet:
    titles = [sheet.title for sheet in sheets]
    if name is not None:
        for sheet in sheets:
            if loosely(sheet.title) == loosely(name):
                return sheet
        raise ValueError(f"{source} has no sheet {name!r}; it has {listed(titles)}")

    def merit(sheet: Sheet) -> tuple[int, bool, bool]:
        rows = list(islice(_rows(source, sheet), SEARCHED_ROWS))
        if not rows:
            return -1, False, False
        header = find_header(rows, expected)
        has_data = any(row.has_number for row in rows[header.stop :])
        return header.n_expected, has_data, sheet.is_visible

    merits = [merit(sheet) for sheet in sheets]
    if not merits or max(merits)[0] < 0:
        raise ValueError(f"{source} is empty")
    best = [title for title, found in zip(titles, merits, strict=True) if found == max(merits)]
    if len(best) > 1:
        raise ValueError(f"{source} has tables in the sheets {listed(best)}: pick one with --sheet")
    return sheets[titles.index(best[0])]


def _rows(source: str, sheet: Sheet) -> Iterator[Row]:
    n_cells = 0
    for line, values in enumerate(_values(source, sheet), start=1):
        n_cells += max(len(values), 1)
        check_cells(source, n_cells)
        cells = [_cell(value) for value in values]
        if any(map(is_filled, cells)):
            yield Row(line, cells[: Row(line, cells).extent])


def _values(source: str, sheet: Sheet) -> Iterator[Sequence[object]]:
    with _reporting_damage(source):
        yield from sheet.values()


def _cell(value: object) -> Cell:
    if type(value) is date:
        return datetime.combine(value, time())
    if isinstance(value, int | float | Temporal) and not isinstance(value, bool):
        return value
    if value is None or value is UNCALCULATED:
        return "" if value is None else UNCALCULATED
    return tidy(str(value).replace("\r\n", "\n").replace("\r", "\n"))


def _fill_down(rows: list[Row], merges: list[Merge], header_line: int) -> None:
    """Copy a cell that is merged over several rows into each of them."""
    # Under a name that spans columns come the columns' own names; under other headers, units.
    has_groups = any(merge.top == header_line and merge.right > merge.left for merge in merges)
    lines = [row.line for row in rows]
    for top, bottom, left, _ in merges:
        first = bisect_right(lines, top) - 1
        if lines[first] != top or left >= len(rows[0].cells):
            continue
        if top != header_line or has_groups:
            for row in rows[first + 1 : bisect_right(lines, bottom)]:
                row.cells[left] = rows[first].cells[left]

"""The sheets of an xlsb workbook.

calamine reads them, but leaves out errors and merged cells. Those are picked from the sheet's
records, which [MS-XLSB] describes.
"""

import io
import posixpath
import struct
import zipfile
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from bnnmc.cli.extras import require
from bnnmc.cli.reading.number_formats import Shown, as_shown
from bnnmc.cli.reading.sheet import ERRORS, Merge, Sheet

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

MAIN_PART = "xl/workbook.bin"
ROW, ERROR, FORMULA_ERROR, SHEET, MERGE = 0, 3, 11, 156, 176  # kinds of record


def open_sheets(archive: zipfile.ZipFile, content: bytes) -> list[Sheet]:
    calamine = require("python_calamine", "reading xlsb")
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    visible = calamine.SheetVisibleEnum.Visible
    return [
        XlsbSheet(book, sheet.name, sheet.visible == visible, zipfile.Path(archive, part))
        for sheet, part in zip(book.sheets_metadata, _sheet_parts(archive), strict=True)
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]


class XlsbSheet(Sheet):
    def __init__(
        self, book: "CalamineWorkbook", title: str, is_visible: bool, part: zipfile.Path
    ) -> None:
        self._book, self.title, self.is_visible, self._part = book, title, is_visible, part

    def values(self) -> Iterator[list[object]]:
        errors, _ = self._left_out
        rows = self._sheet.to_python(skip_empty_area=False)
        rows += [[]] * (max(errors, default=-1) + 1 - len(rows))
        for number, row in enumerate(rows):
            values = [as_shown(v, Shown.NUMBER) if type(v) is float else v for v in row]
            for column, error in errors.get(number, {}).items():
                values += [None] * (column + 1 - len(values))
                values[column] = error
            yield values

    def merges(self) -> list[Merge]:
        return self._left_out[1]

    @cached_property
    def _sheet(self) -> "CalamineSheet":
        return self._book.get_sheet_by_name(self.title)

    @cached_property
    def _left_out(self) -> tuple[dict[int, dict[int, str]], list[Merge]]:
        """The errors by row and column, and the merged cells."""
        errors: dict[int, dict[int, str]] = {}
        row, merges = 0, []
        for kind, record in _records(self._part.read_bytes()):
            if kind == ROW:
                (row,) = struct.unpack_from("<I", record)
            elif kind in (ERROR, FORMULA_ERROR):
                column, code = struct.unpack_from("<H6xB", record)
                errors.setdefault(row, {})[column] = ERRORS[code]
            elif kind == MERGE:
                top, bottom, left, right = struct.unpack_from("<4I", record)
                merges.append(Merge(top + 1, bottom + 1, left, right))
        return errors, merges


def _sheet_parts(archive: zipfile.ZipFile) -> Iterator[str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.bin.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    for kind, record in _records(archive.read(MAIN_PART)):
        if kind == SHEET:
            (length,) = struct.unpack_from("<8xi", record)
            if length > 0:  # a module of macros has no part
                target = targets[record[12 : 12 + 2 * length].decode("utf-16-le")]
                yield posixpath.join("xl", target).lstrip("/")


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    file = io.BytesIO(content)

    def number() -> int:
        """Seven bits to a byte, the lowest first; the eighth says that more follow."""
        (byte,) = file.read(1)
        return byte if byte < 128 else byte - 128 + 128 * number()

    while file.tell() < len(content):
        yield number(), file.read(number())

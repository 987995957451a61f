"""The sheets of an xlsx workbook.

openpyxl reads them, not calamine, which shows errors and uncalculated formulas as empty cells,
hides percent formats, and allocates a sheet's whole rectangle before its size can be checked.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from bnnmc.cli.extras import require
from bnnmc.cli.reading.cells import UNCALCULATED
from bnnmc.cli.reading.number_formats import as_shown, shown_as
from bnnmc.cli.reading.sheet import Merge, Sheet

if TYPE_CHECKING:
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

# Strict OOXML differs from the usual kind in its namespaces, which openpyxl does not know.
STRICT = b"http://purl.oclc.org/ooxml/"
STRICT_NAMESPACE = re.compile(re.escape(STRICT) + rb"(\w+)/")
USUAL_NAMESPACE = rb"http://schemas.openxmlformats.org/\1/2006/"

# A sheet that is streamed gives neither its merged cells, nor formulas beside their values.
MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
FORMULA = re.compile(rb' r="([A-Z]+\d+)"[^<>]*>\s*<(?:\w+:)?f[ />]')
NONZERO_FORMULA = re.compile(rb"(?:</f>|<f [^<>]*/>)<v>(?!0?<)")

# Of the escapes such as _x000D_, openpyxl decodes only this one, which turns the text after it
# into a false escape. Respelling it in lower case hides it from openpyxl.
ESCAPED_UNDERSCORE = b"_x005F_"


def open_sheets(archive: zipfile.ZipFile, content: bytes) -> list[Sheet]:
    openpyxl = require("openpyxl", "reading xlsx")
    books = [name for name in archive.namelist() if name.endswith("workbook.xml")]
    settings = archive.read(books[0]) if books else b""
    strings = (archive.read(name) for name in archive.namelist() if "sharedStrings" in name)
    is_misread = STRICT in settings or any(ESCAPED_UNDERSCORE in part for part in strings)
    file = _respelt(archive) if is_misread else io.BytesIO(content)
    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    book._date_formats = set()  # dates stay numbers, since openpyxl misses some and misreads others
    is_stale = b'fullCalcOnLoad="1"' in settings
    return [XlsxSheet(sheet, is_stale) for sheet in book.worksheets]


def _respelt(archive: zipfile.ZipFile) -> io.BytesIO:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as copy:
        for name in archive.namelist():
            part = STRICT_NAMESPACE.sub(USUAL_NAMESPACE, archive.read(name))
            copy.writestr(name, part.replace(ESCAPED_UNDERSCORE, ESCAPED_UNDERSCORE.lower()))
    return file


class XlsxSheet(Sheet):
    def __init__(self, sheet: "ReadOnlyWorksheet", is_stale: bool) -> None:
        self.title, self.is_visible = sheet.title, sheet.sheet_state == "visible"
        self._sheet, self._is_stale = sheet, is_stale
        sheet.reset_dimensions()  # the size that a sheet declares is often wrong

    def values(self) -> Iterator[list[object]]:
        for row in self._sheet.iter_rows():
            yield [self._value(cell) for cell in row]

    def merges(self) -> list[Merge]:
        from openpyxl.utils import range_boundaries

        corners = (range_boundaries(cells.decode()) for cells in MERGED.findall(self._xml()))
        return [Merge(top, bottom, left - 1, right - 1) for left, top, right, bottom in corners]

    def _value(self, cell: "ReadOnlyCell") -> object:
        value = cell.value
        # A formula that gave empty text has the type "str".
        is_blank = value is None and cell.data_type != "str" and hasattr(cell, "coordinate")
        if is_blank or value == 0:
            places, has_placeholders = self._formulas
            if places and (is_blank or has_placeholders) and cell.coordinate in places:
                return UNCALCULATED
        if type(value) in (int, float):
            shown = shown_as(cell.style_array.numFmtId, cell.number_format)
            return as_shown(value, shown, self._sheet.parent.epoch)
        return _unescaped(value) if isinstance(value, str) and "_x" in value else value

    @cached_property
    def _formulas(self) -> tuple[set[str], bool]:
        """The formulas' coordinates, and whether a library wrote zeros in place of their values."""
        xml = self._xml()
        has_placeholders = self._is_stale and not NONZERO_FORMULA.search(xml)
        return {place.decode() for place in FORMULA.findall(xml)}, has_placeholders

    def _xml(self) -> bytes:
        with self._sheet._get_source() as file:
            return bytes(file.read())


def _unescaped(text: str) -> str:
    from openpyxl.utils.escape import unescape

    # Each escape is a unit of UTF-16, so an emoji takes two.
    return str(unescape(text).encode("utf-16", "surrogatepass"), "utf-16", "replace")

"""The sheets of an xls workbook.

xlrd reads them, not calamine, which shows errors as empty cells and hides number formats.
"""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bnnmc.cli.extras import require
from bnnmc.cli.reading.number_formats import EPOCH_1900, EPOCH_1904, Shown, as_shown, shown_as
from bnnmc.cli.reading.sheet import ERRORS, Merge, Sheet

if TYPE_CHECKING:
    import xlrd


def open_sheets(content: bytes) -> list[Sheet]:
    book = require("xlrd", "reading xls").open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    styles = {
        style.xf_index: shown_as(style.format_key, book.format_map[style.format_key].format_str)
        for style in book.xf_list
    }
    return [XlsSheet(sheet, styles) for sheet in book.sheets()]


class XlsSheet(Sheet):
    def __init__(self, sheet: "xlrd.sheet.Sheet", styles: dict[int, Shown]) -> None:
        self.title, self.is_visible = sheet.name, not sheet.visibility
        self._sheet, self._styles = sheet, styles
        self._epoch = EPOCH_1904 if sheet.book.datemode else EPOCH_1900

    def values(self) -> Iterator[list[object]]:
        import xlrd

        def value(cell: xlrd.sheet.Cell) -> object:
            if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                shown = self._styles.get(cell.xf_index, Shown.NUMBER)
                return as_shown(cell.value, shown, self._epoch)
            if cell.ctype == xlrd.XL_CELL_ERROR:
                return ERRORS[cell.value]
            return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

        return (list(map(value, row)) for row in self._sheet.get_rows())

    def merges(self) -> list[Merge]:
        ranges = self._sheet.merged_cells
        return [Merge(top + 1, bottom, left, right - 1) for top, bottom, left, right in ranges]

"""The sheets of xls, xlsb and ods workbooks, read by calamine."""

import io
from collections.abc import Iterator
from datetime import date, datetime, time
from functools import cached_property
from typing import TYPE_CHECKING

from bnnmc.cli.extras import require
from bnnmc.cli.reading.sheet import Merge, Sheet

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


def open_sheets(content: bytes) -> list[Sheet]:
    calamine = require("python_calamine", "reading xls, xlsb and ods")
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    return [
        OtherSheet(book, sheet.name, sheet.visible == calamine.SheetVisibleEnum.Visible)
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]


class OtherSheet(Sheet):
    def __init__(self, book: "CalamineWorkbook", title: str, is_visible: bool) -> None:
        self._book, self.title, self.is_visible = book, title, is_visible

    @cached_property
    def _sheet(self) -> "CalamineSheet":
        return self._book.get_sheet_by_name(self.title)

    def values(self) -> Iterator[list[object]]:
        for row in self._sheet.to_python(skip_empty_area=False):
            yield [_as_in_xlsx(value) for value in row]

    def merges(self) -> list[Merge]:
        corners = self._sheet.merged_cell_ranges or []
        return [Merge(top + 1, bottom + 1, left, right) for (top, left), (bottom, right) in corners]


def _as_in_xlsx(value: object) -> object:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return datetime.combine(value, time()) if type(value) is date else value

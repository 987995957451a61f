"""The sheets of an OpenDocument spreadsheet.

Its XML is streamed here. calamine drops merges, errors and formats, and the libraries that keep
them hold a whole document's tree in memory.
"""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from itertools import repeat
from xml.etree.ElementTree import Element, fromstring, iterparse

from bnnmc.cli.reading.cells import UNCALCULATED
from bnnmc.cli.reading.number_formats import Shown, as_shown
from bnnmc.cli.reading.sheet import Merge, Sheet

MAIN_PART = "content.xml"
MAX_ROWS, MAX_COLUMNS = 2**24, 2**14  # of the largest sheet that LibreOffice makes
MAX_SPACES = 1000
DURATION = re.compile(r"(-?)P(?:0+Y)?(?:0+M)?(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")

OFFICE, STYLE, TABLE, TEXT, NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "table", "text", "datastyle")
)
CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"


def open_sheets(archive: zipfile.ZipFile) -> list[Sheet]:
    sheets: list[OdsSheet] = []
    styles = _Styles()
    if "styles.xml" in archive.namelist():
        for style in fromstring(archive.read("styles.xml")).iter():
            styles.note(style)
    depth = 0  # a drawing may hold a table of its own
    with archive.open(MAIN_PART) as file:
        for event, element in iterparse(file, ("start", "end")):
            if element.tag == TABLE + "table":
                depth += 1 if event == "start" else -1
                if event == "start" and depth == 1:
                    sheets.append(OdsSheet(element, styles))
            elif event == "start":
                continue
            elif depth == 0:
                styles.note(element)
            elif depth == 1 and element.tag == TABLE + "table-column":
                sheets[-1].add_columns(element)
            elif depth == 1 and element.tag == TABLE + "table-row":
                sheets[-1].add_rows(element)
                element.clear()
    return list(sheets)


class _Styles:
    """The names of the styles that hide a sheet, and of those that count hours beyond 24."""

    def __init__(self) -> None:
        self.hidden: set[str] = set()
        self.elapsed: set[str] = set()

    def note(self, style: Element) -> None:
        if name := style.get(STYLE + "name"):
            if any(part.get(TABLE + "display") == "false" for part in style):
                self.hidden.add(name)
            is_elapsed = style.get(NUMBER + "truncate-on-overflow") == "false"
            if is_elapsed or style.get(STYLE + "data-style-name") in self.elapsed:
                self.elapsed.add(name)


class OdsSheet(Sheet):
    """Equal rows and cells are stored once with a count, and often fill the sheet to its edges."""

    def __init__(self, table: Element, styles: _Styles) -> None:
        self.title = table.get(TABLE + "name", "")
        self.is_visible = table.get(TABLE + "style-name") not in styles.hidden
        self._elapsed = styles.elapsed
        self._column_styles: list[str | None] = []
        self._rows: list[tuple[range, list[tuple[range, object]]]] = []
        self._merges: list[Merge] = []
        self._n_rows = 0

    def add_columns(self, column: Element) -> None:
        count = min(_count(column, "columns-repeated"), MAX_COLUMNS - len(self._column_styles))
        self._column_styles += [column.get(TABLE + "default-cell-style-name")] * count

    def add_rows(self, row: Element) -> None:
        rows = range(self._n_rows, self._n_rows + _count(row, "rows-repeated"))
        columns, filled = range(0), []
        for cell in row:
            columns = range(columns.stop, columns.stop + _count(cell, "columns-repeated"))
            if cell.tag != TABLE + "table-cell":
                continue  # a merged cell covers it
            if (value := _value(cell, self._clock(cell, row, columns.start))) is None:
                continue
            if rows.stop > MAX_ROWS or columns.stop > MAX_COLUMNS:
                raise ValueError("a cell lies outside the sheet")
            filled.append((columns, value))
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                top, left = rows.start + 1, columns.start
                self._merges.append(Merge(top, top + height - 1, left, left + width - 1))
        if filled:
            self._rows.append((rows, filled))
        self._n_rows = rows.stop

    def values(self) -> Iterator[list[object]]:
        n_given = 0
        for rows, filled in self._rows:
            values: list[object] = []
            for columns, value in filled:
                values += [None] * (columns.start - len(values)) + [value] * len(columns)
            yield from repeat([], rows.start - n_given)
            yield from repeat(values, len(rows))
            n_given = rows.stop

    def merges(self) -> list[Merge]:
        return self._merges

    def _clock(self, cell: Element, row: Element, column: int) -> Shown:
        """Whether the cell's style shows a time as a clock time or as a duration."""
        style = cell.get(TABLE + "style-name") or row.get(TABLE + "default-cell-style-name")
        if style is None and column < len(self._column_styles):
            style = self._column_styles[column]
        return Shown.DURATION if style in self._elapsed else Shown.CLOCK


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{TABLE}number-{what}", 1))


def _value(cell: Element, clock: Shown) -> object:
    kind, is_formula = cell.get(OFFICE + "value-type"), TABLE + "formula" in cell.attrib
    paragraphs = [_text(part) for part in cell if part.tag in (TEXT + "p", TEXT + "h")]
    text = "\n".join(paragraphs)
    # An error is saved as an empty text or as a zero, and only the text on show tells which it is.
    is_failed_zero = cell.get(OFFICE + "value") == "0" and text.startswith(("#", "Err:"))
    if cell.get(CALC + "value-type") == "error" or (is_formula and is_failed_zero):
        return text
    match kind:
        case "float" | "currency" | "percentage":
            shown = Shown.PERCENTAGE if kind == "percentage" else Shown.NUMBER
            return as_shown(float(cell.attrib[OFFICE + "value"]), shown)
        case "date":
            return datetime.fromisoformat(cell.attrib[OFFICE + "date-value"])
        case "time":
            return as_shown(_days(cell.attrib[OFFICE + "time-value"]), clock)
        case "boolean":
            return cell.attrib[OFFICE + "boolean-value"].lower() in ("true", "1")
        case None if is_formula and not paragraphs:
            return UNCALCULATED
    return cell.get(OFFICE + "string-value") or text or None


def _days(duration: str) -> float:
    """Parse an ISO 8601 duration, since pandas cannot read one of 100 hours or more."""
    if not (found := DURATION.fullmatch(duration)):
        raise ValueError(f"{duration!r} is not a duration")
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
    return (-1 if found[1] else 1) * (days + (hours + (minutes + seconds / 60) / 60) / 24)


def _text(element: Element) -> str:
    if element.tag == TEXT + "s":
        return " " * min(int(element.get(TEXT + "c", 1)), MAX_SPACES)
    if element.tag in (TEXT + "tab", TEXT + "line-break"):
        return "\t" if element.tag == TEXT + "tab" else "\n"
    if element.tag == OFFICE + "annotation":
        return ""
    return (element.text or "") + "".join(_text(part) + (part.tail or "") for part in element)

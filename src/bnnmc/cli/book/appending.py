"""Adding rows to one sheet of a workbook, and touching nothing else in it.

openpyxl would rewrite the whole file, without the values of its formulas or any of the shapes and
extensions that it does not know. minidom, unlike ElementTree, keeps the prefixes that Excel needs.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from xml.dom import minidom

from bnnmc.cli.extras import require
from bnnmc.cli.output import MAX_SHEET_ROWS

Element = Any  # minidom's own types make every step optional


def sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's part of the archive, by its title."""
    parts, found = _related(archive, "xl/workbook.xml"), {}
    for sheet in _all(minidom.parseString(archive.read("xl/workbook.xml")), "sheet"):
        key = next(own.value for own in sheet.attributes.values() if own.localName == "id")
        found[sheet.getAttribute("name")] = parts[key]
    return found


def with_rows(
    content: bytes,
    title: str,
    after: int,
    rows: Sequence[Mapping[int, object]],
    kept: Collection[int],
    prepared: Collection[int] = (),
) -> bytes:
    """The workbook with values, by column from 0, in the first free rows below the line `after`.

    A free row has nothing but formulas outside the columns to be written, and in
    the `kept` columns none that shows a result. A `prepared` line may have anything but formulas in
    the columns to be written.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        part = sheet_parts(old)[title]
        sheet = _Sheet(minidom.parseString(old.read(part)))
        lines: list[int] = []
        for values in rows:
            line = max([after, *lines[-1:]]) + 1
            while not sheet.is_free(line, values, kept, line in prepared):
                line += 1
            if line > MAX_SHEET_ROWS:
                raise ValueError(f"the sheet {title!r} has no free row left")
            sheet.write(line, values, like=after)
            lines.append(line)
        documents = {part: sheet.document}
        _lengthen(sheet.document, ["dimension"], None, lines[-1])
        tables = (name for name in _related(old, part).values() if "/tables/" in name)
        documents |= {name: minidom.parseString(old.read(name)) for name in tables}
        if lines[-1] == after + len(lines):  # a table or a filter that ended there grows with them
            for document in documents.values():
                _lengthen(document, ["table", "autoFilter"], after, lines[-1])
        with zipfile.ZipFile(new := io.BytesIO(), "w") as archive:
            for entry in old.infolist():
                changed = documents.get(entry.filename)
                data = changed.toxml("UTF-8", standalone=True) if changed else old.read(entry)
                archive.writestr(entry, data)
    return new.getvalue()


class _Sheet:
    def __init__(self, document: minidom.Document) -> None:
        self.document, (self.data,) = document, _all(document, "sheetData")
        self.utils = require("openpyxl", "writing xlsx").utils
        self.rows, line = dict[int, Element](), 0
        for row in _all(self.data, "row"):
            row.setAttribute("r", str(line := int(row.getAttribute("r") or line + 1)))
            self.rows[line] = row

    def cells(self, line: int) -> dict[int, Element]:
        found, column = {}, -1
        for cell in _all(self.rows[line], "c") if line in self.rows else ():
            letters = cell.getAttribute("r").rstrip("0123456789")
            column = self.utils.column_index_from_string(letters) - 1 if letters else column + 1
            cell.setAttribute("r", self._place(line, column))
            found[column] = cell
        return found

    def is_free(
        self, line: int, written: Collection[int], kept: Collection[int], is_prepared: bool
    ) -> bool:
        for merged in _all(self.document.documentElement, "mergeCell") if line in self.rows else ():
            _, top, _, bottom = self.utils.range_boundaries(merged.getAttribute("ref"))
            if top <= line <= bottom:
                return False
        for column, cell in self.cells(line).items():
            shown = "".join(n.data for tag in "vt" for e in _all(cell, tag) for n in e.childNodes)
            if _all(cell, "f"):
                is_result = (
                    column in kept and shown not in ("", "0") and cell.getAttribute("t") != "e"
                )
                if column in written or (is_result and not is_prepared):
                    return False
            elif shown and not is_prepared:
                return False
        return True

    def write(self, line: int, values: Mapping[int, object], like: int) -> None:
        """A new cell takes its format from the line that it is to be `like`."""
        if line not in self.rows:
            self._insert(self.data, self.rows, line, self._new("row", r=str(line)))
        row, cells, above = self.rows[line], self.cells(line), self.cells(like)
        if row.hasAttribute("spans"):
            row.removeAttribute("spans")
        # The row's formulas were calculated without its inputs. A spreadsheet will do so again.
        for cell in (own for own in cells.values() if _all(own, "f")):
            for stale in _all(cell, "v"):
                cell.removeChild(stale)
            if cell.hasAttribute("t"):
                cell.removeAttribute("t")
        for column, value in values.items():
            cell = self._new("c", r=self._place(line, column))
            if (model := cells.get(column) or above.get(column)) and model.hasAttribute("s"):
                cell.setAttribute("s", model.getAttribute("s"))
            if isinstance(value, str):
                cell.setAttribute("t", "inlineStr")  # never a formula
                holder = cell.appendChild(self._new("is")).appendChild(self._new("t"))
            else:
                holder = cell.appendChild(self._new("v"))
            holder.appendChild(
                self.document.createTextNode(re.sub(r"[\0-\b\v-\x1f]", "\ufffd", str(value)))
            )
            if column in cells:
                row.removeChild(cells.pop(column))
            self._insert(row, cells, column, cell)

    def _place(self, line: int, column: int) -> str:
        return f"{self.utils.get_column_letter(column + 1)}{line}"

    def _new(self, tag: str, **attributes: str) -> Element:
        prefix = f"{self.data.prefix}:" if self.data.prefix else ""
        element = self.document.createElementNS(self.data.namespaceURI, prefix + tag)
        for name, value in attributes.items():
            element.setAttribute(name, value)
        return element

    @staticmethod
    def _insert(parent: Element, siblings: dict[int, Element], place: int, new: Element) -> None:
        later = [each for each in siblings if each > place]
        parent.insertBefore(new, siblings[min(later)] if later else None)
        siblings[place] = new


def _all(parent: Element, tag: str) -> list[Element]:
    return list(parent.getElementsByTagNameNS("*", tag))


def _related(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """The parts that one refers to, by their ids."""
    folder, name = posixpath.split(part)
    if (listing := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return {}
    links = _all(minidom.parseString(archive.read(listing)), "Relationship")
    return {
        link.getAttribute("Id"): posixpath.normpath(
            posixpath.join("/", folder, link.getAttribute("Target"))
        ).lstrip("/")
        for link in links
        if link.getAttribute("TargetMode") != "External"
    }


def _lengthen(document: minidom.Document, tags: list[str], end: int | None, last: int) -> None:
    """Make ranges reach the `last` line, if they stop at the `end` or none is given."""
    for element in (each for tag in tags for each in _all(document, tag)):
        ends = re.fullmatch(r"(.+:[A-Z]+)(\d+)", element.getAttribute("ref"))
        if ends and int(ends[2]) < last and end in (None, int(ends[2])):
            element.setAttribute("ref", f"{ends[1]}{last}")

"""Formulas that were filled down before their runs were made. What they show is no result."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

from bnnmc.cli.book.appending import sheet_parts
from bnnmc.cli.extras import require

# A formula that tests its cells has allowed for empty ones. A lookup turns an empty cell into 0.
TEST = re.compile(r"\b(IFS?|ISBLANK|ISNUMBER|COUNTA?)\(", re.IGNORECASE)
LOOKUP = re.compile(r"\b([HVX]?LOOKUP|INDEX|OFFSET|INDIRECT|SUMIFS?)\(", re.IGNORECASE)
REFERENCE = re.compile(
    r"(?:'?(?P<sheet>.+?)'?!)?(?P<cells>\$?[A-Z]{1,3}\$?\d+(:\$?[A-Z]{1,3}\$?\d+)?)"
)
LARGEST_RANGE, DEEPEST = 1000, 8  # of the cells, and the chains of formulas, that are followed


class Place(NamedTuple):
    sheet: str
    line: int
    column: int  # from 0


class Operand(NamedTuple):
    places: list[Place]
    is_term: bool  # of arithmetic, which takes an empty cell as 0. Functions pass over it


class Formulas:
    """Those of a workbook, with the cells that they may read."""

    def __init__(self, content: bytes, sheet: str) -> None:
        self.sheet, self.texts, self.filled = sheet, dict[Place, str](), set[Place]()
        self._openpyxl, self._lacks = require("openpyxl", "reading xlsx"), dict[Place, bool]()
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if not re.search(rb"<(\w+:)?f[ />]", archive.read(sheet_parts(archive)[sheet])):
                return
        with closing(self._openpyxl.load_workbook(io.BytesIO(content), read_only=True)) as book:
            self._read(book[sheet])
            text = " ".join(self.texts.values())
            for other in book.worksheets:
                if other.title != sheet and other.title.replace("'", "''") in text:
                    self._read(other)

    def _read(self, sheet: Any) -> None:
        sheet.reset_dimensions()
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.value is not None):
            self.filled.add(place := Place(sheet.title, cell.row, cell.column - 1))
            if cell.data_type == "f":
                self.texts[place] = str(getattr(cell.value, "text", cell.value))

    def in_columns(self, columns: list[int]) -> list[Place]:
        return [own for own in self.texts if own.sheet == self.sheet and own.column in columns]

    def is_summary(self, place: Place) -> bool:
        """Whether it reads other rows of its own column, as a maximum or a mean does."""
        return any(
            sum(own.sheet == place.sheet and own.column == place.column for own in places) > 1
            for places, _ in self._operands(place)
        )

    def is_lookup(self, place: Place) -> bool:
        return bool(LOOKUP.search(self.texts[place]))

    def lacks_data(self, place: Place, inputs: list[int], depth: int = 0) -> bool:
        """Whether a term is empty, or all that it reads beside constants and the `inputs`."""
        if place not in self.texts or depth > DEEPEST:
            return place not in self.filled
        if place not in self._lacks:
            self._lacks[place] = False  # should it refer to itself
            is_tested, measured, is_short = TEST.search(self.texts[place]), [], False
            for places, is_term in self._operands(place):
                lacking = [self.lacks_data(own, inputs, depth + 1) for own in places]
                is_short |= is_term and all(lacking) and not is_tested
                measured += [
                    is_lacking
                    for own, is_lacking in zip(places, lacking, strict=True)
                    if own.sheet != place.sheet
                    or (own.line == place.line and own.column not in inputs)
                ]
            self._lacks[place] = is_short or (bool(measured) and all(measured))
        return self._lacks[place]

    def _operands(self, place: Place) -> Iterator[Operand]:
        formula = self._openpyxl.formula
        try:
            tokens = [t for t in formula.Tokenizer(self.texts[place]).items if t.type != t.WSPACE]
        except (formula.tokenizer.TokenizerError, IndexError):
            return
        for i, token in enumerate(tokens):
            if token.subtype != token.RANGE or not (parts := REFERENCE.fullmatch(token.value)):
                continue
            left, top, right, bottom = self._openpyxl.utils.range_boundaries(parts["cells"])
            sheet = (parts["sheet"] or place.sheet).replace("''", "'")
            lines, columns = range(top, bottom + 1), range(left - 1, right)
            if "[" not in sheet and 0 < len(lines) * len(columns) <= LARGEST_RANGE:
                is_term = any(t.type == t.OP_IN for t in tokens[max(i - 1, 0) : i + 2])
                yield Operand([Place(sheet, k, j) for k in lines for j in columns], is_term)

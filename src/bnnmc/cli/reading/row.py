"""A row of a file, and what a sample of rows shows about their columns."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bnnmc.cli.reading.cells import Cell, is_filled
from bnnmc.data.parsing.kinds import looks_like_time
from bnnmc.data.parsing.numbers import as_bound, is_number
from bnnmc.data.parsing.words import is_missing_number

SEARCHED_ROWS = 200
COMMENT_MARKS = ("#", "//", "```")


class Row(NamedTuple):
    """A row with its number in the file. A blank line has no cells."""

    line: int
    cells: list[Cell]

    @property
    def is_empty(self) -> bool:
        return not any(map(is_filled, self.cells))

    @property
    def n_filled(self) -> int:
        return sum(map(is_filled, self.cells))

    @property
    def extent(self) -> int:
        """The number of cells up to the last filled one."""
        extent = len(self.cells)
        while extent and not is_filled(self.cells[extent - 1]):
            extent -= 1
        return extent

    @property
    def has_comment_mark(self) -> bool:
        return str(self.cells[0]).startswith(COMMENT_MARKS)

    @property
    def has_number(self) -> bool:
        return any(map(is_number, self.cells))

    @property
    def has_quantity(self) -> bool:
        return any(map(is_quantity, self.cells))


def is_quantity(cell: Cell) -> bool:
    """A number, a bound on one, a date or a time."""
    return is_number(cell) or looks_like_time(cell) or bool(as_bound(cell))


def is_word(cell: Cell) -> bool:
    return is_filled(cell) and not is_quantity(cell) and not is_missing_number(cell)


def quantity_columns(rows: Iterable[Row]) -> set[int]:
    """The columns that hold more quantities than words."""
    lead: Counter[int] = Counter()
    for row in rows:
        for column, cell in enumerate(row.cells):
            lead[column] += 1 if is_quantity(cell) else -is_word(cell)
    return set(+lead)


def pattern_of(cell: Cell) -> str:
    """The text with each number replaced by 0, so that labels such as S1 and S27 match."""
    return re.sub(r"\d+", "0", str(cell))

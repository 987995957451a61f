"""The rows between a header and its data: units, types, a logger's "Avg", a survey's questions."""

import re
from itertools import takewhile

from bnnmc.cli.reading.cells import is_filled
from bnnmc.cli.reading.row import SEARCHED_ROWS, Row, is_word, pattern_of, quantity_columns
from bnnmc.data.parsing.words import is_missing_number

MAX_ROWS = 8
NO_UNIT = re.compile(r"[(\[]?[-\u2013\u2014/]{1,2}[)\]]?")
NOT_A_VALUE = re.compile(
    r"\(.*\)|\[.*\]|\{.*\}|<.*>|(?i:(u?int|float)\d*|integer|double|real|numeric|number|continuous)"
)


def subheader(body: list[Row], every_row: bool) -> list[Row]:
    """The leading rows of `body` that describe the columns instead of holding data."""
    rows = [row for row in body[:SEARCHED_ROWS] if row.has_quantity or not row.has_comment_mark]
    top = list(takewhile(lambda row: not row.has_quantity, rows[:MAX_ROWS]))
    if not top or len(top) == len(rows):
        return []
    data = rows[len(top) :]
    quantities = quantity_columns(row for row in data if row.has_quantity)
    seen = {
        (column, pattern_of(cell))
        for row in data
        for column, cell in enumerate(row.cells)
        if is_word(cell)
    }

    def words_above_quantities(row: Row) -> list[str]:
        return [str(c) for column, c in enumerate(row.cells) if column in quantities and is_word(c)]

    def could_describe(row: Row) -> bool:
        # A label or a word such as "failed" that comes again further down belongs to the data.
        if any((column, pattern_of(cell)) in seen for column, cell in enumerate(row.cells)):
            return False
        if every_row and all(map(is_missing_number, row.cells)):
            return False
        return bool(words_above_quantities(row)) or _says_no_units(row)

    def surely_describes(row: Row) -> bool:
        # A single word might be a typo in a row of data, unless it is bracketed or names a type.
        words = words_above_quantities(row)
        n_above = sum(is_filled(c) for column, c in enumerate(row.cells) if column in quantities)
        n_said = sum(is_filled(cell) and not NO_UNIT.fullmatch(str(cell)) for cell in row.cells)
        is_alone = n_said <= 1 < len(row.cells)
        return n_above > 1 or is_alone or any(map(NOT_A_VALUE.fullmatch, words))

    top = list(takewhile(could_describe, top))
    return top if any(map(surely_describes, top)) else []


def _says_no_units(row: Row) -> bool:
    filled = [str(cell) for cell in row.cells if is_filled(cell)]
    return len(filled) > 1 and all(map(NO_UNIT.fullmatch, filled))

"""Telling comments and commented-out rows from rows whose first cell happens to start with #."""

import re
from collections.abc import Collection

from bnnmc.cli.messages import counted, listed, warn
from bnnmc.cli.reading.row import (
    COMMENT_MARKS,
    SEARCHED_ROWS,
    Row,
    is_quantity,
    is_word,
    pattern_of,
    quantity_columns,
)
from bnnmc.data.parsing.words import is_missing_number, loosely

MARK = re.compile(rf"(?:{'|'.join(COMMENT_MARKS)})+\s*")
LABEL = re.compile(r"#\w\S*|# \d+")  # such as #12, # 12 and #ff8800
SERIAL = re.compile(r"# ?\d+")


def without_comments(
    source: str, rows: list[Row], names: list[str], expected: Collection[str], every_row: bool
) -> list[Row]:
    marked = [row for row in rows if row.has_comment_mark]
    if not marked:
        return rows
    table = _Context(rows, len(names))
    needs_first = loosely(names[0]) in map(loosely, expected)
    comments = [
        row
        for row in marked
        if not table.could_hold(row) or table.is_commented_out(row, every_row, needs_first)
    ]
    if with_data := [row.line for row in comments if row.has_number or is_quantity(_bare(row))]:
        lines = f"{counted(len(with_data), 'line')} ({listed(with_data)})"
        warn(f"{source}: left out {lines} marked as a comment")
    left_out = {row.line for row in comments}
    return [row for row in rows if row.line not in left_out]


class _Context:
    """Evidence from the whole table for judging a row that starts with a comment mark."""

    def __init__(self, rows: list[Row], width: int) -> None:
        self._width = width
        plain = [row for row in rows if not row.has_comment_mark]
        full = [row for row in rows if row.has_comment_mark and len(row.cells) == width]
        self._quantities = quantity_columns(
            row for row in (plain or full)[:SEARCHED_ROWS] if row.has_quantity
        )
        self._patterns = {pattern_of(row.cells[0]) for row in plain}
        self._outlines = {_outline(row) for row in full if row.n_filled > 1 and row.has_quantity}
        self._is_mostly_marked = len(full) > len(plain)
        self._has_labels = any(LABEL.fullmatch(str(row.cells[0])) for row in full)

    def could_hold(self, row: Row) -> bool:
        """Whether the row is shaped as data, and not as a remark."""
        first = str(row.cells[0])
        is_label = bool(LABEL.fullmatch(first)) or is_missing_number(first)
        if len(row.cells) != self._width:
            return is_label and self._has_labels and row.has_quantity
        if is_label:
            return True
        if 0 in self._quantities:
            return False
        if self._width == 1:
            is_usual = self._is_mostly_marked and not self._has_labels
            return is_usual or not first.startswith(("# ", "// ", "```"))
        if row.n_filled == 1:  # a row of gaps, or a remark that a spreadsheet has padded
            return _outline(row) in self._outlines
        cells = [row.cells[column] for column in self._quantities if column < self._width]
        return sum(map(is_word, cells)) <= sum(map(is_quantity, cells))

    def is_commented_out(self, row: Row, every_row: bool, needs_first: bool) -> bool:
        """Whether this is commented-out data: unmarked, its first cell would look like the rest."""
        first = str(row.cells[0])
        if 0 not in self._quantities:
            is_alike = bool(_bare(row)) and pattern_of(_bare(row)) in self._patterns
            return is_alike and " " in first[:3] and not (every_row or self._is_mostly_marked)
        if not SERIAL.fullmatch(first):
            return is_quantity(_bare(row))
        could_be_id = first[1] != " " or self._is_mostly_marked or (every_row and not needs_first)
        return not could_be_id


def _bare(row: Row) -> str:
    return MARK.sub("", str(row.cells[0]), count=1)


def _outline(row: Row) -> str:
    """The first cell, with every word that contains a digit replaced by 0."""
    return re.sub(r"\w+", lambda word: word[0] if word[0].isalpha() else "0", str(row.cells[0]))

"""The user's own columns, as `predict --keep-columns` copies them."""

import re
from contextlib import suppress
from datetime import datetime

import pandas as pd

from bnnmc.cli.reading.cells import UNCALCULATED, Cell
from bnnmc.cli.reading.table import Table
from bnnmc.data.parsing.numbers import readings
from bnnmc.data.parsing.words import is_missing_label, loosely

EXACT_DIGITS = 15  # a spreadsheet rounds longer numbers, which are identifiers
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?([eE][-+]\d\d?)?")
ISO_DATE = re.compile(r"(19|2\d)\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")


def kept_columns(table: Table, numbers: pd.DataFrame, for_workbook: bool) -> pd.DataFrame:
    """The table as it was written, but with the `numbers` read from it in the output's notation."""
    kept = {}
    for column, name in enumerate(table.names):
        cells = ["" if cell in (None, UNCALCULATED) else cell for cell in table.cells[column]]
        if column in numbers:
            read = numbers[column].reindex(table.cells.index)
            cells = [c if pd.isna(x) else _plain(x) for c, x in zip(cells, read, strict=True)]
        elif for_workbook:
            cells = _typed(table, cells)
        if name or any(cell != "" for cell in cells):
            kept[column] = pd.Series(cells, index=table.cells.index, dtype=object)
    return pd.DataFrame(kept, dtype=object).set_axis([table.names[c] for c in kept], axis=1)


def set_column(kept: pd.DataFrame, name: str, value: object, lines: pd.Index) -> None:
    """Give every line this value, in the table's own column of that name if it has one."""
    if name not in kept:
        name = next((own for own in kept.columns if loosely(own) == loosely(name)), name)
    cell = _plain(value) if isinstance(value, float) else "" if value is None else str(value)
    kept[name] = pd.Series(cell, lines, object)


def _plain(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 10**EXACT_DIGITS else number


def _typed(table: Table, cells: list[Cell]) -> list[Cell]:
    """Text becomes numbers, dates or truth values if the whole column can, with nothing lost."""
    texts = {str(cell) for cell in cells if not is_missing_label(cell)}
    values: dict[Cell, Cell] = {}
    if {text.lower() for text in texts} <= {"true", "false"}:
        values = {text: text.lower() == "true" for text in texts}
    elif table.separator is None:
        return cells  # a workbook's cells have their types
    elif all(map(ISO_DATE.fullmatch, texts)):
        with suppress(ValueError):
            values = {text: datetime.fromisoformat(text) for text in texts}
    elif all(map(_is_plain_number, texts)):
        values = _numbers(table, texts)
    return [values.get(cell, cell) for cell in cells]


def _is_plain_number(text: str) -> bool:
    return bool(PLAIN_NUMBER.fullmatch(text)) and not (text.isdigit() and len(text) > EXACT_DIGITS)


def _numbers(table: Table, texts: set[str]) -> dict[Cell, Cell]:
    """Map each text to its number. Empty if the decimal mark is in doubt."""
    ways = pd.DataFrame([readings(text) for text in texts], list(texts), [".", ","]).dropna(axis=1)
    mark = table.decimal or ("." if table.separator == "," and "." in ways else None)
    if mark is None and len(ways.columns) and (ways.min(axis=1) == ways.max(axis=1)).all():
        mark = ways.columns[0]
    return ways[mark].to_dict() if mark in ways else {}

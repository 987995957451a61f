"""The rows to predict: a table's columns matched to a fitted model's inputs."""

from collections.abc import Sequence
from itertools import compress

import pandas as pd

from bnnmc.cli.messages import counted
from bnnmc.cli.reading.cells import is_filled
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import Skip, ValueReader
from bnnmc.data.columns import Column, Columns


def new_rows(
    table: Table,
    inputs: Columns | Sequence[Column],
    by_name: bool,
    notes: TableNotes,
    skip: Skip,
) -> pd.DataFrame:
    """The inputs that the model uses, in its order, labelled by their position in the table."""
    used = [known for known in inputs if known.kind != "unused"]
    if by_name:
        columns = columns_by_name(table, [str(known.name) for known in used])
    else:
        columns = _by_position(table, [known.kind != "unused" for known in inputs])
    reader = ValueReader(table, notes)
    values = {c: reader.like(c, known) for c, known in zip(columns, used, strict=True)}
    return pd.DataFrame(values, table.cells.index).loc[reader.good_lines(skip)]


def columns_by_name(table: Table, names: Sequence[str]) -> list[int]:
    columns = [table.find(name) for name in names]
    for name, column in zip(names, columns, strict=True):
        # Inputs such as T and t must not both settle for the one column that is there.
        if columns.count(column) > 1 and table.names[column] != name:
            raise ValueError(f"{table.source} has no column {name!r}")
    return columns


def _by_position(table: Table, is_used: list[bool]) -> list[int]:
    named = [column for column, name in enumerate(table.names) if name]
    filled = [column for column in named if any(map(is_filled, table.cells[column]))]
    for columns in named, filled:  # an input may be missing in every row
        if len(columns) == len(is_used):
            return list(compress(columns, is_used))
    if len(filled) != sum(is_used):
        raise ValueError(
            f"the model was fitted without column names, so {table.source} must have exactly its "
            f"{counted(len(is_used), 'input')}, in order, not {counted(len(filled), 'column')}"
        )
    return filled

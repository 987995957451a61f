"""The rows to predict: a table's columns matched to a fitted model's inputs."""

from collections.abc import Mapping, Sequence

import pandas as pd

from bnnmc.cli.messages import counted
from bnnmc.cli.reading.cells import is_filled
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import Skip, ValueReader
from bnnmc.data.columns import Column, Columns


def new_rows(
    table: Table,
    inputs: Columns | Sequence[Column],
    by_name: bool,
    day_first: Mapping[str, bool],
    skip: Skip,
) -> pd.DataFrame:
    """The inputs that the model uses, in its order, labelled by their position in the table."""
    used = [known for known in inputs if known.kind != "unused"]
    if by_name:
        columns = columns_by_name(table, [str(known.name) for known in used])
    else:
        pairs = zip(_by_position(table, len(inputs)), inputs, strict=True)
        columns = [column for column, known in pairs if known.kind != "unused"]
    reader = ValueReader(table)
    values = {
        c: read_as(reader, c, known, day_first) for c, known in zip(columns, used, strict=True)
    }
    return pd.DataFrame(values, table.cells.index).loc[reader.good_lines(skip)]


def read_as(
    reader: ValueReader, column: int, known: Column, day_first: Mapping[str, bool]
) -> pd.Series:
    if known.categories is not None:
        return reader.known_labels(column, known.categories)
    if known.kind == "number":
        return reader.numbers(column)
    order = day_first.get(str(known.name), getattr(known, "day_first", None))
    return reader.times(column, "time" if known.time_of_day else known.kind, order)


def columns_by_name(table: Table, names: Sequence[str]) -> list[int]:
    columns = [table.find(name) for name in names]
    for name, column in zip(names, columns, strict=True):
        # Inputs such as T and t must not both settle for the one column that is there.
        if columns.count(column) > 1 and table.names[column] != name:
            raise ValueError(f"{table.source} has no column {name!r}")
    return columns


def _by_position(table: Table, n_inputs: int) -> list[int]:
    named = [column for column, name in enumerate(table.names) if name]
    columns = [column for column in named if any(map(is_filled, table.cells[column]))]
    if len(named) == n_inputs:  # an input may be missing in every row
        return named
    if len(columns) != n_inputs:
        raise ValueError(
            f"the model was fitted without column names, so {table.source} must have exactly its "
            f"{counted(n_inputs, 'input')}, in order, not {counted(len(columns), 'column')}"
        )
    return columns

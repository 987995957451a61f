"""The rows to predict: a table's columns matched to a fitted model's inputs."""

from collections.abc import Hashable, Sequence

import pandas as pd

from bnnmc.cli.messages import counted
from bnnmc.cli.reading.cells import is_filled
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import ValueReader


def new_rows(
    table: Table,
    names: Sequence[str] | None,
    categories: Sequence[Sequence[Hashable] | None],
    skip_bad_rows: bool = False,
) -> pd.DataFrame:
    """Columns in the model's order, labelled by their position in the table."""
    columns = _by_position(table, len(categories)) if names is None else _by_name(table, names)
    reader = ValueReader(table)
    values = {
        column: reader.numbers(column) if known is None else reader.known_labels(column, known)
        for column, known in zip(columns, categories, strict=True)
    }
    return pd.DataFrame(values).loc[reader.good_lines(skip_bad_rows)]


def _by_name(table: Table, names: Sequence[str]) -> list[int]:
    columns = [table.find(name) for name in names]
    for name, column in zip(names, columns, strict=True):
        # Inputs such as T and t must not both settle for the one column that is there.
        if columns.count(column) > 1 and table.names[column] != name:
            raise ValueError(f"{table.source} has no column {name!r}")
    return columns


def _by_position(table: Table, n_inputs: int) -> list[int]:
    named = [column for column, name in enumerate(table.names) if name]
    columns = [column for column in named if any(map(is_filled, table.cells[column]))]
    if len(columns) != n_inputs:
        raise ValueError(
            f"the model was fitted without column names, so {table.source} must have exactly its "
            f"{counted(n_inputs, 'input')}, in order, not {counted(len(columns), 'column')}"
        )
    return columns

"""The rows to add to a fitted model: a table's columns matched to its inputs and targets."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from bnnmc.cli.messages import counted
from bnnmc.cli.reading import censoring
from bnnmc.cli.reading.failures import without_failures
from bnnmc.cli.reading.field_columns import FieldColumns, at_lines
from bnnmc.cli.reading.new_rows import columns_by_name
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.table_rows import TableRows
from bnnmc.cli.reading.training import read_column
from bnnmc.cli.reading.values import Skip, ValueReader
from bnnmc.data.columns import Columns, Label
from bnnmc.data.columns.category import Category
from bnnmc.data.columns.column import Unused
from bnnmc.data.parsing.words import loosely


class Expected(NamedTuple):
    """What the model was fitted to."""

    inputs: Columns
    input_names: list[str]
    target_names: list[str]
    classes: list[Label] | None
    notes: TableNotes
    codes: Collection[int] = ()  # the inputs that its settings declare to be labels


def further_rows(
    table: Table,
    expected: Expected,
    by_name: bool,
    observed: FieldColumns,
    skip: Skip,
) -> TableRows:
    classes = expected.classes
    if by_name:
        inputs, targets = _by_name(table, expected)
    else:
        columns = _in_order(table, expected, set(observed.columns))
        inputs, targets = (
            dict(enumerate(columns[: len(expected.inputs)])),
            columns[len(expected.inputs) :],
        )
    table, failed = without_failures(table, [] if classes else targets, are_numbers=True)
    table, sides = censoring.without_bounds(table, [] if classes else targets, are_numbers=True)

    reader = ValueReader(table, expected.notes, learns_labels=True)

    def read_target(column: int) -> pd.Series:
        return reader.like(column, Category(column, classes)) if classes else reader.numbers(column)

    y, fields = observed.read(reader, targets, read_target, sides, classes is not None)
    values = {}
    for j, column in inputs.items():
        known, name = expected.inputs[j], expected.input_names[j]
        if not isinstance(known, Unused):
            values[name] = reader.like(column, known)
        elif known.is_empty:
            is_code = j in expected.codes
            kind = "category" if is_code else reader.kind(column)
            values[name] = read_column(reader, column, kind, is_code)
        else:
            values[name] = table.cells[column]
    failed, lines = reader.failed_lines(failed), reader.good_lines(skip)
    X = pd.DataFrame(values).reindex(columns=expected.input_names)
    notes = replace(reader.notes, n_dropped=len(table.cells) - len(lines))
    return TableRows.of(
        X.loc[lines],
        pd.DataFrame(dict(zip(expected.target_names, y, strict=True))).loc[lines],
        at_lines(fields, lines),
        notes=observed.noted(notes, table) if observed.options else notes,
        line_words=table.line_words,
        failed=X.loc[failed],
    )


def _by_name(table: Table, expected: Expected) -> tuple[dict[int, int], list[int]]:
    """The column of each input, and of each target. One that the model leaves out may be absent."""
    present = Counter(map(loosely, table.names))
    inputs = {
        j: name
        for j, name in enumerate(expected.input_names)
        if expected.inputs[j].kind != "unused" or present[loosely(name)] == 1
    }
    columns = columns_by_name(table, [*inputs.values(), *expected.target_names])
    return dict(zip(inputs, columns, strict=False)), columns[len(inputs) :]


def _in_order(table: Table, expected: Expected, others: set[int]) -> list[int]:
    columns = [c for c, name in enumerate(table.names) if name and c not in others]
    n_inputs, n_targets = len(expected.inputs), len(expected.target_names)
    if len(columns) != n_inputs + n_targets:
        raise ValueError(
            f"without names to match, {table.source} must have the model's "
            f"{counted(n_inputs, 'input')} and then its {counted(n_targets, 'target')}, not "
            f"{counted(len(columns), 'column')}"
        )
    return columns

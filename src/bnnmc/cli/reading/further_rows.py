"""The rows to add to a fitted model: a table's columns matched to its inputs and targets."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from bnnmc.cli.messages import counted
from bnnmc.cli.reading import censoring
from bnnmc.cli.reading.new_rows import columns_by_name, read_as
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.training import TrainingData, shaped_as_y, with_markers
from bnnmc.cli.reading.values import Skip, ValueReader
from bnnmc.data.columns import Columns


class Expected(NamedTuple):
    """What the model was fitted to."""

    inputs: Columns
    input_names: list[str]
    target_names: list[str]
    classes: Sequence[Hashable] | None
    day_first: Mapping[str, bool]


def further_rows(
    table: Table, expected: Expected, by_name: bool, censored: Sequence[str], skip: Skip
) -> TrainingData:
    used = [j for j, known in enumerate(expected.inputs) if known.kind != "unused"]
    markers = [censoring.find_marker(table, option) for option in censored]
    if by_name:
        names = [expected.input_names[j] for j in used]
        columns = columns_by_name(table, names + expected.target_names)
        inputs, targets = columns[: len(used)], columns[len(used) :]
    else:
        columns = _in_order(table, expected, {column for column, _ in markers})
        inputs, targets = [columns[j] for j in used], columns[len(expected.inputs) :]
    classes = expected.classes
    table, sides = censoring.without_bounds(table, targets if classes is None else [])

    reader = ValueReader(table, learns_labels=True)
    y = [reader.numbers(c) if classes is None else reader.known_labels(c, classes) for c in targets]
    reader.require(targets, y)
    if markers:
        sides = with_markers(reader, sides, targets, markers, classes is not None)
    values = {
        expected.input_names[j]: read_as(reader, column, expected.inputs[j], expected.day_first)
        for j, column in zip(used, inputs, strict=True)
    }
    lines = reader.good_lines(skip)
    return TrainingData(
        pd.DataFrame(values).reindex(columns=expected.input_names).loc[lines],
        pd.DataFrame(dict(zip(expected.target_names, y, strict=True))).loc[lines],
        censored=shaped_as_y(sides, targets, lines),
        n_dropped=len(table.cells) - len(lines),
        day_first={**expected.day_first, **reader.day_first},
        line_words=table.line_words,
    )


def _in_order(table: Table, expected: Expected, markers: set[int]) -> list[int]:
    columns = [c for c, name in enumerate(table.names) if name and c not in markers]
    n_inputs, n_targets = len(expected.inputs), len(expected.target_names)
    if len(columns) != n_inputs + n_targets:
        raise ValueError(
            f"without names to match, {table.source} must have the model's "
            f"{counted(n_inputs, 'input')} and then its {counted(n_targets, 'target')}, not "
            f"{counted(len(columns), 'column')}"
        )
    return columns

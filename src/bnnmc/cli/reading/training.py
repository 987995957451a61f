"""Which of a table's columns are inputs and targets, and how each is read."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bnnmc.cli.messages import warn
from bnnmc.cli.reading import censoring, review
from bnnmc.cli.reading.cells import UNCALCULATED, is_filled
from bnnmc.cli.reading.failures import without_failures
from bnnmc.cli.reading.field_columns import FieldColumns, FieldOptions, at_lines
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.table_rows import TableRows
from bnnmc.cli.reading.values import NEVER_CALCULATED, Skip, ValueReader
from bnnmc.data.columns.category import Category
from bnnmc.data.columns.missing_values import MissingValues
from bnnmc.data.fields import observe
from bnnmc.data.parsing.kinds import NOUNS
from bnnmc.data.parsing.numbers import either_reading
from bnnmc.data.parsing.words import is_missing_label
from bnnmc.data.targets import without_sentinel_targets

KEEP_ALL = Skip()


@dataclass(frozen=True)
class Roles:
    targets: Sequence[str]
    ignored: Sequence[str] = ()
    categorical: Sequence[str] = ()
    monotone: Sequence[tuple[str, int]] = ()
    fields: FieldOptions = field(default_factory=dict)
    missing_values: MissingValues = "auto"
    groups: Sequence[str] = ()
    order: Sequence[str] = ()  # of the target's classes


def training_data(table: Table, roles: Roles, skip: Skip = KEEP_ALL) -> TableRows:
    targets = list(dict.fromkeys(map(table.find, roles.targets)))
    ignored = {column for name in roles.ignored for column in table.find_all(name)}
    declared = set(map(table.find, roles.categorical))
    declared |= set(targets if roles.order else ())
    declared |= {c for c in map(table.find, roles.groups) if holds_codes(table, c)}
    if both := ignored.intersection(targets):
        raise ValueError(f"{table.names[both.pop()]!r} is given to both --target and --ignore")
    observed = FieldColumns.find(table, roles.fields)
    inputs = _input_columns(table, ignored.union(targets, observed.columns))
    undeclared = [c for c in targets if c not in declared]
    table, failed = without_failures(table, undeclared)
    table, sides = censoring.without_bounds(table, undeclared)

    reader = ValueReader(table)
    kinds = {
        c: "category" if c in declared else reader.kind(c, is_target=c in targets)
        for c in (*targets, *inputs)
    }
    _check_targets(table, {column: kinds[column] for column in targets})
    has_classes = kinds[targets[0]] == "category"

    def read(column: int) -> pd.Series:
        if roles.order and column in targets:
            return _ordered_classes(reader, column, list(roles.order))
        return read_column(reader, column, kinds[column], column in declared)

    of_targets, by_line = observed.read(reader, targets, read, sides, has_classes)
    if has_classes:
        review.check_classes(table, targets[0], of_targets[0], targets[0] in declared)
    values = dict(zip(targets, of_targets, strict=True)) | {c: read(c) for c in inputs}
    failed = reader.failed_lines(failed)
    fields = at_lines(by_line, lines := reader.good_lines(skip))

    def frame(columns: list[int], lines: pd.Index = lines) -> pd.DataFrame:
        texts = {table.names[c]: "category" for c in columns if kinds[c] == "category"}
        return pd.DataFrame({table.names[c]: values[c].loc[lines] for c in columns}).astype(texts)

    y = frame(targets)
    if not has_classes:
        y[:] = without_sentinel_targets(
            observe(y.to_numpy(), fields), list(y), roles.missing_values
        )
    has_target = y.notna().any(axis=1).to_numpy()
    n_dropped = len(table.cells) - int(has_target.sum())
    settings = {
        "monotone": _directions(table, roles.monotone, inputs),
        "categorical": [table.names[c] for c in inputs if c in declared],
    }
    notes = observed.noted(replace(reader.notes, n_dropped=n_dropped), table)
    settings = {name: value for name, value in settings.items() if value}
    data = TableRows.of(
        frame(inputs), y, fields, notes=notes, line_words=table.line_words, settings=settings
    )
    data = replace(data, failed=frame(inputs, failed)).take(has_target).pruned()
    review.warn_of_row_numbers(data.X)
    review.review_targets(data.y_frame, has_classes)
    return data


def read_column(reader: ValueReader, column: int, kind: str, declared: bool = False) -> pd.Series:
    if kind == "number":
        flag = f"--categorical {shlex.quote(reader.table.names[column])}"
        return reader.numbers(column, if_word=f" (for labels, pass {flag})")
    if kind != "category":
        return reader.times(column, kind)
    labels = reader.labels(column, as_written=declared)
    if not declared:
        review.check_text(reader.table, column, labels)
    return labels


def holds_codes(table: Table, column: int) -> bool:
    """Dates and plain numbers go by value, so that 7 and 7.0 are one group.

    Longer codes would lose digits.
    """
    kind = ValueReader(table).kind(column)
    known = [cell for cell in table.cells[column] if not is_missing_label(cell)]
    is_exact = (np.abs(either_reading(pd.Series(known, dtype=object))) < 2**53).all()
    return kind == "category" or (kind == "number" and not is_exact)


def _ordered_classes(reader: ValueReader, column: int, order: list[str]) -> pd.Series:
    labels = reader.labels(column, as_written=True)
    codes = pd.Series(Category(column, [*order]).read(labels), labels.index)
    reader.refuse(column, codes >= len(order), "is not among the classes of --ordered")
    codes = codes.where(codes < len(order), -1).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, order, ordered=True), labels.index)


def _input_columns(table: Table, taken: set[int]) -> list[int]:
    inputs = []
    for column, name in enumerate(table.names):
        if column in taken:
            continue
        is_filled_in = any(map(is_filled, table.cells[column]))
        if name and is_filled_in and set(table.cells[column]) <= {UNCALCULATED, ""}:
            warn(f"left out column {name!r}, which holds formulas {NEVER_CALCULATED}")
        elif name and is_filled_in:
            inputs.append(table.find(name))
        elif name and table.names.count(name) == 1 and None not in set(table.cells[column]):
            inputs.append(column)  # the model leaves it out until an update brings values
        elif is_filled_in:
            warn(f"left out column {column + 1}, which has no name")
    if not inputs:
        raise ValueError(f"{table.source} has no column left to predict from")
    return inputs


def _directions(
    table: Table, monotone: Sequence[tuple[str, int]], inputs: list[int]
) -> dict[str, int]:
    directions: dict[str, int] = {}
    for name, direction in monotone:
        if (column := table.find(name)) not in inputs:
            raise ValueError(f"--monotone names {name!r}, which is not an input")
        if directions.setdefault(table.names[column], direction) != direction:
            raise ValueError(f"--monotone gives {name!r} both up and down")
    return directions


def _check_targets(table: Table, kinds: Mapping[int, str]) -> None:
    for column, kind in kinds.items():
        name = table.names[column]
        if not any(map(is_filled, table.cells[column])):
            raise ValueError(f"{table.source}: the target {name!r} has no values")
        if kind not in ("number", "category"):
            raise ValueError(f"the target {name!r} is {NOUNS[kind]}: give it as a number instead")
        if kind == "category" and len(kinds) > 1:
            raise ValueError(f"the target {name!r} holds classes, so it must be the only --target")

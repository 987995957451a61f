"""Which of a table's columns are inputs and targets, and whether they are fit to learn from."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmc.cli.messages import counted, listed, warn
from bnnmc.cli.reading.cells import UNCALCULATED, is_date, is_filled, loosely, unit_of
from bnnmc.cli.reading.table import Table
from bnnmc.cli.reading.values import NEVER_CALCULATED, ValueReader
from bnnmc.data.checks import Floats
from bnnmc.data.columns import MAX_CATEGORIES

ENOUGH_ROWS_TO_JUDGE = 10
ROW_NUMBER_NAMES = {"#", "id", "index", "no", "no.", "nr", "nr.", "row"}


@dataclass(frozen=True)
class Roles:
    targets: Sequence[str]
    ignored: Sequence[str] = ()
    categorical: Sequence[str] = ()


@dataclass(frozen=True)
class TrainingData:
    """Rows are indexed by their line in the file. Text columns have a categorical dtype."""

    inputs: pd.DataFrame
    targets: pd.DataFrame
    # Only a model that was fitted in Python has these.
    weights: Floats | None = None
    errors: Floats | None = None
    n_dropped: int = 0  # by --skip-bad-rows

    @property
    def has_classes(self) -> bool:
        return isinstance(self.targets.dtypes.iloc[0], pd.CategoricalDtype)

    @property
    def y(self) -> pd.Series | pd.DataFrame:
        return self.targets.iloc[:, 0] if self.targets.shape[1] == 1 else self.targets


def training_data(table: Table, roles: Roles, skip_bad_rows: bool = False) -> TrainingData:
    targets = list(dict.fromkeys(map(table.find, roles.targets)))
    ignored = {column for name in roles.ignored for column in table.find_all(name)}
    declared = set(map(table.find, roles.categorical))
    if both := ignored.intersection(targets):
        raise ValueError(f"{table.names[both.pop()]!r} is given to both --target and --ignore")
    inputs = _input_columns(table, ignored.union(targets))

    reader = ValueReader(table)
    text = {c for c in (*inputs, *targets) if c in declared or not reader.is_numeric(c)}
    _check_targets(table, targets, text)
    values = {}
    for column in sorted((*inputs, *targets)):
        if column in text:
            values[column] = reader.labels(column, as_written=column in declared)
            _check_labels(table, column, values[column].dropna(), column in declared)
        elif column in inputs:
            values[column] = reader.numbers(column)
    if not text.intersection(targets):
        values |= _numeric_targets(reader, targets)
    lines = reader.good_lines(skip_bad_rows)

    def frame(columns: list[int]) -> pd.DataFrame:
        kinds = {table.names[c]: "category" if c in text else float for c in columns}
        return pd.DataFrame({table.names[c]: values[c].loc[lines] for c in columns}).astype(kinds)

    data = TrainingData(frame(inputs), frame(targets), n_dropped=len(table.cells) - len(lines))
    _warn_of_row_numbers(data.inputs)
    _review_targets(data)
    return data


def _input_columns(table: Table, taken: set[int]) -> list[int]:
    inputs = []
    for column, name in enumerate(table.names):
        if column in taken:
            continue
        if not any(map(is_filled, table.cells[column])):
            if name:
                warn(f"left out column {name!r}, which is empty")
        elif name and set(table.cells[column]) <= {UNCALCULATED, ""}:
            warn(f"left out column {name!r}, which holds formulas {NEVER_CALCULATED}")
        elif not name:
            warn(f"left out column {column + 1}, which has no name")
        else:
            inputs.append(table.find(name))
    if not inputs:
        raise ValueError(f"{table.source} has no column left to predict from")
    return inputs


def _check_targets(table: Table, targets: list[int], text: set[int]) -> None:
    for column in targets:
        name = table.names[column]
        if not any(map(is_filled, table.cells[column])):
            raise ValueError(f"{table.source}: the target {name!r} has no values")
        if column in text and len(targets) > 1:
            raise ValueError(f"the target {name!r} holds classes, so it must be the only --target")


def _numeric_targets(reader: ValueReader, targets: list[int]) -> dict[int, pd.Series]:
    """A row that lacks some targets still teaches the others."""
    values = {column: reader.numbers(column, may_be_missing=True) for column in targets}
    reader.numbers(targets[0], may_be_missing=pd.DataFrame(values).notna().any(axis=1))
    return values


def _check_labels(table: Table, column: int, labels: pd.Series, declared: bool) -> None:
    """Refuse text that is really something else, which as categories would teach nothing."""
    name, distinct = table.names[column], list(labels.unique())
    where, quoted = f"{table.source}, column {name!r}", shlex.quote(name)
    if len(distinct) > MAX_CATEGORIES and declared:
        raise ValueError(f"{where} has more than the limit of {MAX_CATEGORIES} categories")
    ways_out = f"pass --ignore {quoted}"
    if len(distinct) <= MAX_CATEGORIES:
        ways_out += f", or --categorical {quoted} if these are categories"
    if not declared and distinct:
        if np.mean([is_date(label) for label in distinct]) > 0.5:
            raise ValueError(
                f"{where} holds dates or times, such as {distinct[0]!r}: "
                f"turn them into numbers, or {ways_out}"
            )
        units = pd.Series([unit_of(label) for label in distinct], dtype=object).value_counts()
        if len(units) and units.iloc[0] > max(1, len(distinct) / 2):
            raise ValueError(
                f"{where} holds numbers with the unit {units.index[0]!r}: "
                f"move the unit to the header, or {ways_out}"
            )
        names_rows = len(labels) >= ENOUGH_ROWS_TO_JUDGE and len(distinct) > 0.9 * len(labels)
        if names_rows or len(distinct) > MAX_CATEGORIES:
            raise ValueError(
                f"{where} has {len(distinct):,} different texts in {len(labels):,} rows, such as "
                f"{distinct[0]!r}, too many to learn from: {ways_out}"
            )
    spellings = pd.Series(distinct, dtype=object)
    for _, alike in spellings.groupby(spellings.map(lambda label: loosely(label).rstrip("."))):
        if len(alike) > 1:
            warn(f"{where} has {listed(list(alike))}, which count as different categories")


def _warn_of_row_numbers(inputs: pd.DataFrame) -> None:
    for name, values in inputs.select_dtypes(float).items():
        if len(values) < 3 or not values.is_unique or (values % 1 != 0).any():
            continue
        counts_up = len(values) >= ENOUGH_ROWS_TO_JUDGE and np.mean(np.diff(values) == 1) > 0.8
        if counts_up or loosely(name) in ROW_NUMBER_NAMES:
            warn(f"{name!r} looks like a row number; if it is, pass --ignore {shlex.quote(name)}")


def _review_targets(data: TrainingData) -> None:
    for name, values in data.targets.items():
        if data.has_classes and values.nunique() < 2:
            raise ValueError(f"the target {name!r} has only one class, {values.iloc[0]!r}")
        if n_missing := int(values.isna().sum()):
            warn(f"{name!r} is missing in {counted(n_missing, 'row')}, kept for the other targets")
        is_binary = values.nunique() == 2 and len(values) >= ENOUGH_ROWS_TO_JUDGE
        if is_binary and not data.has_classes and data.targets.shape[1] == 1:
            flag = f"--categorical {shlex.quote(name)}"
            warn(f"the target {name!r} has only two values; if they are classes, pass {flag}")

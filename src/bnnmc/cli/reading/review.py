"""Checks for columns that parse, but probably as the wrong kind: ids, row numbers, units."""

import shlex

import numpy as np
import pandas as pd

from bnnmc.cli.messages import counted, warn
from bnnmc.cli.reading.table import Table
from bnnmc.data.columns.detection import ROW_NUMBER_NAME
from bnnmc.data.parsing.kinds import doubt_of_labels

ENOUGH_ROWS_TO_JUDGE = 10
MAX_CLASSES = 200
NAMING_SHARE = 0.9  # a target with more distinct labels per row than this holds ids


def check_text(table: Table, column: int, labels: pd.Series) -> None:
    if doubt := doubt_of_labels(labels):
        name = table.names[column]
        raise ValueError(
            f"{table.source}, column {name!r} {doubt}, or pass --ignore {shlex.quote(name)}, or "
            f"--categorical {shlex.quote(name)} if these are categories"
        )


def check_classes(table: Table, column: int, labels: pd.Series, declared: bool) -> None:
    n_rows, n_classes = labels.count(), labels.nunique()
    names_rows = n_rows >= ENOUGH_ROWS_TO_JUDGE and n_classes > NAMING_SHARE * n_rows
    if n_classes > MAX_CLASSES or (names_rows and not declared):
        raise ValueError(
            f"{table.source}: the target {table.names[column]!r} has {n_classes:,} different texts "
            f"in {n_rows:,} rows, such as {labels.dropna().iloc[0]!r}: too many classes to learn "
            f"(at most {MAX_CLASSES}, with several rows each)"
        )


def warn_of_row_numbers(inputs: pd.DataFrame) -> None:
    """Warn of counters that the model keeps, because by their names they might be times."""
    for name, values in inputs.select_dtypes(float).items():
        if len(values) < ENOUGH_ROWS_TO_JUDGE or ROW_NUMBER_NAME.fullmatch(name):
            continue
        if values.is_unique and (values % 1 == 0).all() and np.mean(np.diff(values) == 1) > 0.8:
            warn(f"{name!r} looks like a row number; if it is, pass --ignore {shlex.quote(name)}")


def review_targets(targets: pd.DataFrame, has_classes: bool) -> None:
    for name, values in targets.items():
        if has_classes and values.nunique() < 2:
            raise ValueError(f"the target {name!r} has only one class, {values.iloc[0]!r}")
        if n_missing := int(values.isna().sum()):
            warn(f"{name!r} is missing in {counted(n_missing, 'row')}, kept for the other targets")
        is_binary = values.nunique() == 2 and len(values) >= ENOUGH_ROWS_TO_JUDGE
        if is_binary and not has_classes and targets.shape[1] == 1:
            flag = f"--categorical {shlex.quote(name)}"
            warn(f"the target {name!r} has only two values; if they are classes, pass {flag}")

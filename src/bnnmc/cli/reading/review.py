"""Columns that can be read, but are probably not what they were taken for."""

import shlex

import numpy as np
import pandas as pd

from bnnmc.cli.messages import counted, listed, warn
from bnnmc.cli.reading.cells import is_date, loosely, unit_of
from bnnmc.cli.reading.table import Table

ENOUGH_ROWS_TO_JUDGE = 10
ROW_NUMBER_NAMES = {"#", "id", "index", "no", "no.", "nr", "nr.", "row"}
MAX_CLASSES = 200
NAMING_SHARE = 0.9  # a target with this many different texts for each row names its rows
MOST_SPELLINGS_SHOWN = 3


def check_text(table: Table, column: int, labels: pd.Series) -> None:
    """Refuse text that is really something else, which as categories would teach nothing."""
    name, distinct = table.names[column], list(labels.dropna().unique())
    where, quoted = f"{table.source}, column {name!r}", shlex.quote(name)
    ways_out = f"pass --ignore {quoted}, or --categorical {quoted} if these are categories"
    if 2 * len(dates := list(filter(is_date, distinct))) > len(distinct):
        raise ValueError(
            f"{where} holds dates or times in a form that is not known, such as {dates[0]!r}: "
            f"write them like 2024-03-25 14:30:00, or {ways_out}"
        )
    units = pd.Series([unit_of(label) for label in distinct], dtype=object).value_counts()
    if len(units) and units.iloc[0] > max(1, len(distinct) / 2):
        raise ValueError(
            f"{where} holds numbers with the unit {units.index[0]!r}: "
            f"move the unit to the header, or {ways_out}"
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


def warn_of_spellings(table: Table, column: int, labels: pd.Series) -> None:
    spellings = pd.Series(labels.dropna().unique(), dtype=object)
    keys = spellings.map(lambda label: loosely(label).rstrip("."))
    groups = [list(alike) for _, alike in spellings[keys.duplicated(keep=False)].groupby(keys)]
    for alike in groups[:MOST_SPELLINGS_SHOWN]:
        where = f"{table.source}, column {table.names[column]!r}"
        warn(f"{where} has {listed(alike)}, which count as different categories")


def warn_of_row_numbers(inputs: pd.DataFrame) -> None:
    for name, values in inputs.select_dtypes(float).items():
        if len(values) < 3 or not values.is_unique or (values % 1 != 0).any():
            continue
        counts_up = len(values) >= ENOUGH_ROWS_TO_JUDGE and np.mean(np.diff(values) == 1) > 0.8
        if counts_up or loosely(name) in ROW_NUMBER_NAMES:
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

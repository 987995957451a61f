"""A table's columns once it has more rows: each keeps its kind, and may gain levels."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from bnnmc.data.checks import Floats
from bnnmc.data.columns.category import (
    Category,
    Ordered,
    as_label,
    sorted_levels,
    whole_if_possible,
)
from bnnmc.data.columns.column import Column, Label, Unused, distinct, refuse_rows
from bnnmc.data.columns.detection import detect
from bnnmc.data.columns.opening import open_table
from bnnmc.data.columns.table import Columns
from bnnmc.data.frames import TableLike
from bnnmc.data.sentinels import warn_of_sentinels


def grown_columns(
    columns: Columns,
    n_rows: int,
    estimator: BaseEstimator,
    X: TableLike,
    categorical: object,
    auto: bool,
) -> tuple[Columns, Floats]:
    """The columns of `n_rows` earlier rows and of X together, and the cells of X."""
    frame = open_table(X)
    validate_data(estimator, frame, reset=False, skip_check_array=True)
    codes, grown = columns._positions(categorical, "categorical"), list(columns)
    for j, column in enumerate(columns):
        if isinstance(column, Category):
            grown[j] = _with_new_levels(column, frame.iloc[:, j])
        elif isinstance(column, Unused):
            grown[j] = _if_now_of_use(column, n_rows, frame.iloc[:, j], j in codes, auto)
    found = Columns(grown)
    cells = found._cells(frame)
    numbers = [j for j, column in enumerate(found) if column.kind == "number"]
    warn_of_sentinels(cells[:, numbers], [f"X, column {found[j].name!r}" for j in numbers])
    return found, cells


def level_positions(before: list[Label], after: list[Label]) -> np.ndarray:
    """Where each earlier level is now."""
    positions = {level: k for k, level in enumerate(after)}
    return np.array([positions[level] for level in before])


def recoded(cells: Floats, before: Columns, after: Columns) -> Floats:
    """Earlier rows' cells, with each level's present code."""
    cells = cells.copy()
    for own, old, new in zip(cells.T, before.categories, after.categories, strict=True):
        if old and new and old != new:
            seen = ~np.isnan(own)
            own[seen] = level_positions(old, new)[own[seen].astype(np.intp)]
    return cells


def _with_new_levels(column: Category, given: pd.Series) -> Category:
    is_new = column.read(given) >= len(column.levels)
    if not is_new.any():
        return column
    if not isinstance(column, Ordered):
        new = (whole_if_possible(as_label(value)) for value in distinct(given[is_new])[1])
        return replace(column, levels=sorted_levels([*column.levels, *new]))
    is_ordered = isinstance(given.dtype, pd.CategoricalDtype) and given.cat.ordered
    levels = list(map(as_label, given.cat.categories.tolist())) if is_ordered else []
    if [level for level in levels if level in column.levels] != column.levels:
        problem = "is a new level with no known place in the column's order: give the column as "
        refuse_rows(given, is_new, problem + "an ordered categorical of all levels, old and new")
    return replace(column, levels=levels)


def _if_now_of_use(
    column: Unused, n_rows: int, given: pd.Series, is_code: bool, auto: bool
) -> Column:
    """A column that was empty may now have values. Those of any other were never kept."""
    if column.n_missing == n_rows and given.notna().any():
        found = detect(column.name, given, is_code=is_code, auto=auto)
        if not isinstance(found, Unused):
            return found
        return replace(found, n_missing=n_rows + found.n_missing)
    return replace(column, n_missing=column.n_missing + int(given.isna().sum()))

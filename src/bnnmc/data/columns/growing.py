"""A table's columns once it has more rows: each may gain levels, or come into use."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.data.columns.category import Category, Ordered, sorted_levels
from bnnmc.data.columns.column import Column, Unused, refuse_rows
from bnnmc.data.columns.detection import MIN_ID_ROWS, as_ids, detect, reviewed_number
from bnnmc.data.columns.missing_values import MissingValues, with_sentinels, without_sentinels
from bnnmc.data.columns.table import Columns
from bnnmc.data.notices import muted
from bnnmc.data.overlap.joining import Joined
from bnnmc.data.parsing.conventions import Conventions
from bnnmc.data.parsing.labels import Label, as_label, loose_label, parse_labels
from bnnmc.data.parsing.words import is_missing_label


def grown_columns(
    columns: Columns, earlier: Floats, frame: pd.DataFrame, missing_values: MissingValues
) -> tuple[Columns, Floats, Floats]:
    """The columns with any new levels and sentinels, the `earlier` cells, and the frame's."""
    grown = Columns(
        _with_new_levels(column, frame.iloc[:, j]) if isinstance(column, Category) else column
        for j, column in enumerate(columns)
    )
    cells = np.vstack([recoded(earlier, columns, grown), grown._cells(frame)])
    grown = Columns(with_sentinels(grown, without_sentinels(grown, cells), missing_values))
    cells = without_sentinels(grown, cells)
    return grown, cells[: len(earlier)], cells[len(earlier) :]


def id_columns(columns: Columns, frame: pd.DataFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The earlier rows' labels and the frame's, in each column that was left out as ids."""

    def keys(labels: Iterable[object]) -> np.ndarray:
        found = [None if pd.isna(v) or is_missing_label(v) else loose_label(v) for v in labels]
        return np.array(found, object)

    for j, column in enumerate(columns):
        if isinstance(column, Unused) and column.labels is not None:
            yield keys(column.labels), keys(frame.iloc[:, j].tolist())


def reconsidered(
    columns: Columns, joined: Joined, frame: pd.DataFrame, codes: set[int], amounts: set[int]
) -> tuple[Columns, Floats]:
    """Decide again, on all the rows, which columns are used. Returns them and their cells."""
    conventions = Conventions(frame)
    found, cells = [*columns], joined.rows.X.copy()
    for j, column in enumerate(columns):
        if isinstance(column, Unused):
            given = _all_values(column, frame.iloc[:, j], joined)
            found[j] = _judged_again(column, given, conventions, j in codes)
            cells[:, j] = found[j].read(given)
        elif len(columns) > 1 and j not in amounts and (ids := as_ids(column, cells[:, j])):
            found[j], cells[:, j] = ids, np.nan
    return Columns(found), cells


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
    is_declared = isinstance(given.dtype, pd.CategoricalDtype)
    if not isinstance(column, Ordered):
        new = parse_labels(given[is_new], as_written=is_declared).values.dropna()
        return replace(column, levels=sorted_levels([*column.levels, *new]))
    is_ordered = is_declared and given.cat.ordered
    levels = list(map(as_label, given.cat.categories.tolist())) if is_ordered else []
    if [level for level in levels if level in column.levels] != column.levels:
        problem = "is a new level with no known place in the column's order: give the column as "
        refuse_rows(given, is_new, problem + "an ordered categorical of all levels, old and new")
    return replace(column, levels=levels)


def _all_values(column: Unused, given: pd.Series, joined: Joined) -> pd.Series:
    values = pd.Series(given.array.take(joined.in_table, allow_fill=True), name=given.name)
    if column.labels is None:
        return values
    earlier = np.array([*column.labels, None], object)[joined.in_earlier]
    return values.astype(object).where(values.notna(), pd.Series(earlier, dtype=object))


def _judged_again(
    column: Unused, given: pd.Series, conventions: Conventions, is_code: bool
) -> Column:
    with muted():
        found = detect(column.name, given, conventions, is_code)
        if found.kind == "number":
            found = reviewed_number(found, found.read(given), is_amount=False)
    if found.kind == "number" and not column.is_empty:  # as when each file numbers its rows anew
        return replace(column, labels=None)
    if column.labels is not None or column.is_empty:
        return found if given.notna().any() else replace(column, n_missing=len(given))
    # The earlier values were not kept, and a few ids would pass for categories.
    is_sure = found.kind == "category" and given.count() >= MIN_ID_ROWS
    return found if is_sure else column

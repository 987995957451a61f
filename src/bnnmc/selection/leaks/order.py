"""Columns that put the rows in an order: dates along which the target drifts, and counters."""

import numpy as np
from scipy import stats

from bnnmc.data.checks import Floats
from bnnmc.selection.leaks.groups import FEWEST_GROUPS, LEAST_SHARED
from bnnmc.selection.leaks.shared_error import shared_error
from bnnmc.selection.leaks.table import Table

FEWEST_ROWS, ROWS_IN_A_SPAN, MOST_TRIED = 20, 5, 4
# A sorted table may have had a few rows added.
STRAY_SHARE = 0.05
# Sorted classes change from row to row at least this many times less often than shuffled ones.
FEWER_CHANGES = 4
# Neighbouring gaps in a sorted sample typically differ by half their sum; in a smooth trend, by
# less.
IRREGULAR = 0.33


def find_time(table: Table) -> int | None:
    """The date or counter whose neighbouring rows share the most error, if any do."""
    inputs = np.flatnonzero(table.n_values > 1).tolist()
    # A counter that is the only input is the x of a curve.
    times = [j for j in inputs if table.is_date(j) or (len(inputs) > 1 and _counts_rows(table, j))]
    shared = {}
    for j in [j for j in times if table.n_values[j] >= FEWEST_GROUPS][:MOST_TRIED]:
        some = table.take(np.flatnonzero(~np.isnan(table.X[:, j])))
        spans = stats.rankdata(some.X[:, j], "min").astype(np.intp) // ROWS_IN_A_SPAN
        shared[j] = shared_error(some, spans, without=times)
    drifting = [j for j in shared if shared[j] > LEAST_SHARED]
    return max(drifting, key=shared.__getitem__, default=None)


def _counts_rows(table: Table, j: int) -> bool:
    """Whether a counter steps by 1. With larger steps it may be a sorted measurement."""
    return table.is_counter(j) and np.median(np.diff(np.unique(table.X[:, j]))) == 1


def find_sorting(table: Table) -> int | None:
    """Find a counter, id or date that leaks the target because the table is sorted by it."""
    if (table.n_values > 1).sum() < 2:  # a sole input is the x of a curve
        return None
    for j in np.flatnonzero(table.n_values >= FEWEST_GROUPS).tolist():
        is_id = table.is_named_id(j) and table.is_whole(j)
        if is_id or table.is_date(j) or table.is_counter(j):
            rows = np.argsort(table.X[:, j], kind="stable")[: np.isfinite(table.X[:, j]).sum()]
            if any(_is_sorted(y[~np.isnan(y)], table.has_classes) for y in table.y[rows].T):
                return j
    return None


def sorting_problem(table: Table, column: int) -> str:
    return (
        f"Column {table.columns[column].name!r} puts the rows in the order of their target, so it "
        "gives the answer away, as it will not for new rows. Leave it out of the inputs; or, if it "
        "is time, test on later rows with cv=TimeSeriesSplit()."
    )


def _is_sorted(y: Floats, has_classes: bool) -> bool:
    counts, steps = np.unique(y, return_counts=True)[1], np.diff(y)
    if len(y) < FEWEST_ROWS or len(counts) < 2:
        return False
    n_changes, n_if_shuffled = np.count_nonzero(steps), len(y) - (counts**2).sum() / len(y)
    if FEWER_CHANGES * n_changes < n_if_shuffled and n_changes <= 2 * len(counts):
        return True
    if has_classes or min((steps > 0).sum(), (steps < 0).sum()) > STRAY_SHARE * n_changes:
        return False
    gaps = np.abs(steps[steps != 0])
    if len(gaps) < FEWEST_GROUPS:
        return False
    is_rounded = n_changes < (1 - IRREGULAR) * len(steps)
    return bool(is_rounded or np.median(np.abs(np.diff(gaps)) / (gaps[1:] + gaps[:-1])) > IRREGULAR)

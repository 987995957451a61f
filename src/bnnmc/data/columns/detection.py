"""Which kind a column of the training table is."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.data.columns.category import MAX_CATEGORIES, Category, Ordered, sorted_levels
from bnnmc.data.columns.column import EMPTY, Column, Unused, accepted, naming_rows, refuse_rows
from bnnmc.data.columns.date import Date, TimeOfDay
from bnnmc.data.columns.duration import Duration
from bnnmc.data.columns.number import Number, holds_numbers, refuse_non_detects
from bnnmc.data.parsing.conventions import Conventions
from bnnmc.data.parsing.date_numbers import are_dates
from bnnmc.data.parsing.kinds import doubt_of_labels, kind_of
from bnnmc.data.parsing.labels import parse_labels
from bnnmc.data.parsing.numbers import parse_numbers
from bnnmc.data.parsing.values import distinct
from bnnmc.data.parsing.words import is_missing_number

# A column holds ids if its distinct labels are at least this fraction of its rows.
ID_SHARE = 0.95
# With fewer rows, real categories might not have come up twice yet.
MIN_ID_ROWS = 10
# Such labels are kept for an update unless they are too many, or too long, to be categories.
MOST_KEPT_LABELS, LONGEST_KEPT_LABEL = 1000, 100
# Row numbers are in order, or else their range is under this many times their count.
SPARSEST_COUNTER = 4

ROW_NUMBER_NAME = re.compile(
    r"(?i:#|index|idx|n[or]\.?|row[ _.]?(names?|no\.?|nr|num|number)?|unnamed: \d+|(.*[\W_])?id)"
    r"|.*[a-z]I[Dd]"
)
SUBJECT_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|(subject|subj|patient|participant|person|animal|batch|lot|site"
    r"|specimen|cluster)[ _.]?(id|no\.?|nr|num|number|code|#)?)|.*[a-z]I[Dd]"
)
AMOUNT_NAME = re.compile("(?i)batch|lot")
FEWEST_SUBJECTS = 5


def detect(name: str | int, given: pd.Series, conventions: Conventions, is_code: bool) -> Column:
    """Detect a column's kind. `is_code` means that the user declared it categorical."""
    is_declared = is_code or isinstance(given.dtype, pd.CategoricalDtype)
    if not is_declared:
        if given.dtype.kind == "M" or isinstance(given.dtype, pd.PeriodDtype):
            return Date.of(name, given, conventions)
        if given.dtype.kind == "m":
            return Duration(name)
        if holds_numbers(given):
            return Number(name)
    if not is_declared and (column := _other_kind(name, given, conventions)):
        return column
    parsed = parse_labels(given, as_written=is_declared)
    labels = parsed.values.dropna()
    if labels.empty:
        return empty(name, len(given))
    if isinstance(given.dtype, pd.CategoricalDtype) and given.cat.ordered:
        declared = parse_labels(given.cat.categories.to_series(), as_written=True)
        return Ordered(name, declared.values.dropna().tolist())
    if not is_declared and (doubt := doubt_of_labels(labels)):
        raise ValueError(f"X, column {name!r} {doubt}, or name the column in categorical=")
    if are_ids(labels):
        return _ids(name, parsed.values)
    return Category(name, sorted_levels(accepted(given, parsed, "a label").dropna()))


def reviewed_number(column: Column, cells: Floats, is_amount: bool) -> Column:
    """Reclassify a numeric column that holds dates; or, unless it `is_amount`, ids or row numbers.

    In a table sorted by its target, a row's number leaks the target, and says nothing of new rows.
    """
    if are_dates(cells, str(column.name)):
        return Date.of(column.name, pd.Series(cells), Conventions(pd.DataFrame()))
    return column if is_amount else as_ids(column, cells) or _as_subjects(column, cells) or column


def _as_subjects(column: Column, cells: Floats) -> Category | None:
    """Whole numbers that repeat under the name of an id are labels."""
    if not SUBJECT_NAME.fullmatch(name := str(column.name)):
        return None
    values = np.unique(cells[~np.isnan(cells)])
    if not FEWEST_SUBJECTS <= len(values) <= MAX_CATEGORIES or (values % 1).any():
        return None
    # A bare word may name an amount too, as a batch's size does.
    is_numbered = np.ptp(values) < SPARSEST_COUNTER * len(values) or not AMOUNT_NAME.fullmatch(name)
    labels = parse_labels(column.values(cells), as_written=True).values.dropna()
    return (
        Category(column.name, sorted_levels(labels))
        if is_numbered and not are_ids(labels)
        else None
    )


def as_ids(column: Column, cells: Floats) -> Unused | None:
    """The column as an unused one if it only identifies rows, or else None."""
    is_numbering = column.kind == "number" and ROW_NUMBER_NAME.fullmatch(str(column.name))
    if not (is_numbering or column.kind == "category"):
        return None
    known = pd.Series(cells).dropna()
    if (known % 1).any() or not are_ids(known):
        return None
    is_counter = known.is_monotonic_increasing or np.ptp(known) < SPARSEST_COUNTER * len(known)
    if is_numbering and not (is_counter or known.is_monotonic_decreasing):  # "NO" may be a gas
        return None
    found = _ids(column.name, parse_labels(column.values(cells), as_written=True).values)
    return replace(found, reason="it numbers the rows") if is_numbering else found


def empty(name: str | int, n_rows: int) -> Unused:
    return Unused(name, EMPTY, n_rows)


def are_ids(labels: pd.Series) -> bool:
    return len(labels) >= MIN_ID_ROWS and labels.nunique() >= ID_SHARE * len(labels)


def _ids(name: str | int, labels: pd.Series) -> Unused:
    known = labels.dropna()
    reason = f"a different value in {'nearly ' * (not known.is_unique)}every row"
    are_few = len(labels) <= MOST_KEPT_LABELS
    is_kept = are_few and max(len(str(label)) for label in known) <= LONGEST_KEPT_LABEL
    kept = labels.tolist() if is_kept else None
    return Unused(name, f"{reason}, like an id or free text", len(labels) - len(known), kept)


def _other_kind(name: str | int, given: pd.Series, conventions: Conventions) -> Column | None:
    """The kind of a column of text or objects. None if it holds labels."""
    if all(map(is_missing_number, distinct(given)[1])):
        return empty(name, len(given))
    kind = kind_of(given)
    if kind == "date":
        return Date.of(name, given, conventions)
    if kind != "number":
        return {"time": TimeOfDay(name), "duration": Duration(name)}.get(kind)
    with naming_rows(given):
        parsed = parse_numbers(given, None, conventions.decimal_mark_in_python)
    refuse_non_detects(given, parsed.unread)
    advice = "correct it, or name the column in categorical="
    is_word = parsed.unread & parsed.values.isna().to_numpy()
    refuse_rows(given, is_word, f"is not a number, unlike most of the column; {advice}")
    return Number(name, parsed.decimal, currency=parsed.currency)

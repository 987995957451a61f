"""Which kind a column of the training table is."""

import re
from datetime import time

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnnmc.data.checks import warn_of_data
from bnnmc.data.columns import date, duration
from bnnmc.data.columns.category import (
    Category,
    Ordered,
    as_label,
    is_blank,
    sorted_levels,
    whole_if_possible,
)
from bnnmc.data.columns.column import Column, Label, Unused, distinct, means_missing, refuse_rows
from bnnmc.data.columns.number import Number, holds_numbers, is_number
from bnnmc.data.columns.time_text import time_kind

# A column with this many different labels for each row names its rows, a few repeats aside,
ID_SHARE = 0.95
# unless it has so few rows that real categories might not have come up twice yet.
MIN_ID_ROWS = 10
# Words among numbers are labels, as in "1", "2", "3+" or ticket numbers, only from this share and
# count of the rows up, and only if the numbers are few or the words many.
MIN_WORD_SHARE, MIN_WORD_ROWS, FEW_VALUES = 0.1, 3, 12
# Without `auto`, any text with up to this many levels is a category.
MAX_PLAIN_CATEGORIES = 200

DRESSED_NUMBER = re.compile(r"[-+]?[$€£¥]? ?[-+]?\d[\d.,' ]*[%$€£¥]?")


def detect(name: str | int, given: pd.Series, *, is_code: bool, auto: bool) -> Column:
    """`is_code`: the user said that the column holds categories."""
    declared = isinstance(given.dtype, pd.CategoricalDtype)
    if not (declared or is_code):
        if given.dtype.kind == "M" or isinstance(given.dtype, pd.PeriodDtype):
            return date.Date.of(name, given)
        if given.dtype.kind == "m":
            return duration.Duration(name)
        if holds_numbers(given):
            return Number(name)
    codes, values = distinct(given)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    if not auto and _is_plain_category(values, counts, declared):
        return Category(name, sorted_levels(map(as_label, values)))
    if not (declared or is_code) and (column := _other_kind(name, given, codes, values)):
        return column
    labels = [as_label(value) for value in values]
    present = np.array([not is_blank(label) for label in labels], bool)
    n_levels, n_rows = int(present.sum()), int(counts[present].sum())
    if n_rows == 0:
        return empty(name, len(given))
    if declared and given.cat.ordered:
        return Ordered(name, _filled([as_label(v) for v in given.cat.categories.tolist()]))
    if not (declared or is_code):
        _warn_of_dressed_numbers(name, _filled(labels))
    is_plain = not auto and n_levels <= MAX_PLAIN_CATEGORIES
    if n_rows >= MIN_ID_ROWS and n_levels >= ID_SHARE * n_rows and not is_plain:
        reason = f"a different value in {'nearly ' * (n_levels < n_rows)}every row"
        return Unused(name, f"{reason}, like an id or free text", len(given) - n_rows)
    return Category(name, sorted_levels(map(whole_if_possible, _filled(labels))))


def empty(name: str | int, n_rows: int) -> Unused:
    return Unused(name, "missing in every row", n_rows)


def _filled(labels: list[Label]) -> list[Label]:
    return [label for label in labels if not is_blank(label)]


def _is_plain_category(values: list[object], counts: NDArray[np.intp], declared: bool) -> bool:
    """The simple rule, under which even empty text is a level, and order is ignored."""
    if not 0 < len(values) <= MAX_PLAIN_CATEGORIES or not all(isinstance(v, Label) for v in values):
        return False
    return declared or not is_mostly_numbers(np.repeat(_are_words(values), counts))


def _other_kind(
    name: str | int, given: pd.Series, codes: NDArray[np.intp], values: list[object]
) -> Column | None:
    """The kind of a column of text or objects. None if it holds labels."""
    present = np.array([not means_missing(value) for value in values], bool)
    if not present.any():
        return empty(name, len(given))
    types = {type(value) for value, kept in zip(values, present, strict=True) if kept}
    if types == {bool} and pd.api.types.infer_dtype(given) != "mixed-integer":  # True hides 1
        return None
    written = time_kind(given) if str in types else None
    if written == "date" or all(issubclass(one, date.TYPES) for one in types):
        return date.Date.of(name, given)
    if written == "time" or types == {time}:
        return date.TimeOfDay(name)
    if written == "duration" or all(issubclass(one, duration.TYPES) for one in types):
        return duration.Duration(name)
    is_word = _are_words(values) & present
    if not is_word.any():
        return Number(name)
    word_rows, present_rows = (np.append(flags, False)[codes] for flags in (is_word, present))
    common = word_rows.sum() >= max(MIN_WORD_ROWS, MIN_WORD_SHARE * present_rows.sum())
    like_labels = (present & ~is_word).sum() <= FEW_VALUES or is_word.sum() > FEW_VALUES
    if is_mostly_numbers(word_rows[present_rows]) and not (common and like_labels):
        advice = "correct it, or name the column in categorical="
        refuse_rows(given, word_rows, f"is not a number, unlike most of the column; {advice}")
    return None


def _are_words(values: list[object]) -> NDArray[np.bool_]:
    return np.array([isinstance(v, str) and not is_number(v) for v in values], bool)


def is_mostly_numbers(is_word: NDArray[np.bool_]) -> bool:
    """Whether a column's words are slips among numbers, rather than its categories."""
    return bool(2 * is_word.sum() <= len(is_word))


def _warn_of_dressed_numbers(name: str | int, labels: list[Label]) -> None:
    if len(labels) > FEW_VALUES and all(DRESSED_NUMBER.fullmatch(str(label)) for label in labels):
        example = next(label for label in labels if not is_number(str(label)))
        warn_of_data(
            f"X, column {name!r} is text such as {example!r}, and is not read as numbers. If it "
            "holds amounts, convert it; if codes, name it in categorical="
        )

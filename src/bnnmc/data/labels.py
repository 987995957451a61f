"""Class labels of any type, as numbers."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from pandas import Categorical, Interval, Series, isna, notna
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from bnnmc.data.checks import as_array, check_given, check_length, refuse_cells
from bnnmc.data.columns.column import accepted
from bnnmc.data.columns.missing_values import MissingValues, stated_sentinels
from bnnmc.data.frames import TableLike, category_order, is_categorical
from bnnmc.data.parsing.labels import Spellings, parse_labels
from bnnmc.data.parsing.numbers import either_reading


def _as_column(y: TableLike, n_rows: int) -> np.ndarray:
    check_given(y)
    labels = column_or_1d(as_array("y", y), warn=True)
    check_length("y", labels, n_rows)
    return labels


def encode_labels(y: TableLike, n_rows: int) -> tuple[np.ndarray, NDArray[np.intp]]:
    """The sorted classes, and each row's position among them."""
    labels = _as_column(y, n_rows)
    refuse_cells("y", isna(labels), "a missing label (NaN) is not allowed")
    if labels.dtype == object:
        is_text = np.array([isinstance(label, str) for label in labels])
        refuse_cells("y", is_text != is_text[0], "labels must be all text or all numbers")
        labels = labels if is_text[0] else np.array(labels.tolist())
    if labels.dtype.kind == "f":
        refuse_cells("y", np.isinf(labels), "infinity is not allowed")
    check_classification_targets(labels)
    classes, numbers = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}: at least two are needed")
    return classes, numbers


def read_labels(
    y: TableLike,
    n_rows: int,
    known: np.ndarray | None = None,
    missing_values: MissingValues = "auto",
) -> np.ndarray:
    """Labels with variant spellings merged, preferring the `known` ones, and missing marks as NaN.

    The labels of a categorical are taken as they are written.
    """
    labels = _as_column(y, n_rows)
    if stated := stated_sentinels(missing_values):  # none is guessed, since 99 may be "other"
        is_gap = np.isin(either_reading(Series(labels)), stated)
        labels = np.where(is_gap, np.array(None), labels) if is_gap.any() else labels
    if labels.dtype.kind not in "OUT":
        return labels
    # The bins of `pandas.cut` go by their text.
    given = Series(
        [str(v) if isinstance(v, Interval) else v for v in labels.tolist()], dtype=object
    )
    classes = [] if known is None else known.tolist()
    position = cache(Spellings(classes).position)
    found = [position(label) if isinstance(label, str) else None for label in given]
    others = given.where([isinstance(label, str) for label in given]).mask(notna(found))
    read = accepted(others, parse_labels(others, as_written=is_categorical(y)), "a label", "y")
    given = given.mask(others.notna(), read)
    given[notna(found)] = [classes[k] for k in found if k is not None]
    is_text = labels.dtype.kind == "U" and all(isinstance(label, str) for label in given)
    return np.array(given, str if is_text else object)


def read_order(y: TableLike, known: np.ndarray | None) -> list[object] | None:
    """An ordered categorical's labels from the lowest up, as `read_labels` gives them."""
    if not (order := category_order(y)):
        return None
    return [
        each for each in read_labels(Categorical(order), len(order), known).tolist() if notna(each)
    ]


def encode_classes(
    labels: np.ndarray, known: np.ndarray | None = None
) -> tuple[np.ndarray, NDArray[np.intp], NDArray[np.bool_]]:
    """The classes, including any `known`; each row's class code; and which rows have a label.

    `labels` come from `read_labels`.
    """
    has_label = ~isna(labels)
    if not has_label.any():
        raise ValueError("y has no label in any row: all are missing (NaN)")
    filled = np.where(has_label, labels, labels[has_label][:1]) if not has_label.all() else labels
    if known is None:
        return *encode_labels(filled, len(filled)), has_label
    is_text = isinstance(known[0], str)
    differs = np.array([isinstance(label, str) != is_text for label in filled]) & has_label
    kind = "text" if is_text else "numbers"
    refuse_cells("y", differs, f"labels must be {kind}, as the model's classes are")
    # The new rows come first, so that row numbers in an error match the user's.
    both = np.concatenate([filled.astype(object), known.astype(object)])
    classes, numbers = encode_labels(both, len(both))
    return known if len(classes) == len(known) else classes, numbers[: len(labels)], has_label

"""Class labels of any type, as numbers."""

import numpy as np
from numpy.typing import NDArray
from pandas import isna
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from bnnmc.data.checks import as_array, check_given, check_length, refuse_cells
from bnnmc.data.frames import TableLike


def check_labels(y: TableLike, n_rows: int) -> np.ndarray:
    check_given(y)
    labels = column_or_1d(as_array("y", y), warn=True)
    check_length("y", labels, n_rows)
    refuse_cells("y", isna(labels), "a missing label (NaN) is not allowed")
    if labels.dtype == object:
        is_text = np.array([isinstance(label, str) for label in labels])
        refuse_cells("y", is_text != is_text[0], "labels must be all text or all numbers")
        labels = labels if is_text[0] else np.array(labels.tolist())
    if labels.dtype.kind == "f":
        refuse_cells("y", np.isinf(labels), "infinity is not allowed")
    check_classification_targets(labels)
    return labels


def encode_labels(y: TableLike, n_rows: int) -> tuple[np.ndarray, NDArray[np.intp]]:
    """The sorted classes, and each row's position among them."""
    classes, numbers = np.unique(check_labels(y, n_rows), return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}: at least two are needed")
    return classes, numbers


def encode_more_labels(
    known: np.ndarray, y: TableLike, n_rows: int
) -> tuple[np.ndarray, NDArray[np.intp], NDArray[np.intp]]:
    """The classes with any new ones; and the positions of the `known`, and of each row."""
    check_given(y)
    labels = column_or_1d(as_array("y", y), warn=True).astype(object)
    check_length("y", labels, n_rows)
    is_text = isinstance(known[0], str)
    differs = np.array([isinstance(label, str) != is_text for label in labels]) & ~isna(labels)
    kind = "text" if is_text else "numbers"
    refuse_cells("y", differs, f"labels must be {kind}, as the model's classes are")
    # The new rows lead, so that a message counts them as the user does.
    both = np.concatenate([labels, known.astype(object)])
    classes, numbers = encode_labels(both, len(both))
    return known if len(classes) == len(known) else classes, numbers[n_rows:], numbers[:n_rows]

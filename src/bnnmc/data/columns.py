"""From the user's table to cells: one number for each of its rows and columns."""

from collections.abc import Hashable, Sequence
from difflib import get_close_matches
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from bnnmc.data.checks import Floats, as_numbers, check_inputs, check_table_shape
from bnnmc.data.frames import TableLike, as_pandas

MAX_CATEGORIES = 200

Label = str | int | float  # a category, as the user wrote it
Categories = list[list[Label] | None]  # for each column; None where it holds numbers
Objects = NDArray[np.object_]


class Columns:
    """How each column is read: a number as it is, a category as its position in `categories`."""

    def __init__(self, categories: Categories) -> None:
        for known in categories:
            if known is not None and not (isinstance(known, list) and known):
                raise ValueError("a column's categories must be None or a list of them")
            if known is not None and len(set(known)) < len(known):
                raise ValueError("a column's categories must differ from each other")
        self.categories = categories

    @classmethod
    def of_categories(cls, categories: Categories) -> Self:
        return cls(categories)

    from_saved = of_categories

    def to_saved(self) -> Categories:
        return self.categories

    @classmethod
    def fit(cls, estimator: BaseEstimator, X: TableLike) -> tuple[Self, Floats]:
        """How X's columns are read, and its cells. Notes the columns on the estimator."""
        if (frame := as_pandas(X)) is None:
            cells = check_inputs(estimator, X, reset=True)
            return cls([None] * cells.shape[1]), cells
        validate_data(estimator, frame, reset=True, skip_check_array=True)
        columns = cls([_find_categories(name, column) for name, column in frame.items()])
        return columns, columns._cells(frame)

    def read(self, estimator: BaseEstimator, X: TableLike) -> Floats:
        """New rows, which must have the columns and only the categories of the training rows."""
        if (frame := as_pandas(X)) is None:
            if all(known is None for known in self.categories):
                return check_inputs(estimator, X, reset=False)
            check_table_shape((array := np.asarray(X, dtype=object)).shape)
            frame = pd.DataFrame(array, dtype=object)
        validate_data(estimator, frame, reset=False, skip_check_array=True)
        return self._cells(frame)

    def _cells(self, frame: pd.DataFrame) -> Floats:
        check_table_shape(frame.shape)
        pairs = zip(frame.items(), self.categories, strict=True)
        return np.column_stack([_read(name, column, known) for (name, column), known in pairs])


def _read(name: Hashable, column: pd.Series, known: list[Label] | None) -> Floats:
    if known is not None:
        return _codes(name, _objects(column), known)
    if np.asarray(column).dtype.kind in "mM":
        raise ValueError(f"X, column {name!r}: convert dates and durations to numbers")
    return as_numbers("X", column.to_frame(name))


def _objects(column: pd.Series) -> Objects:
    """A column as plain Python values, with None wherever one is missing."""
    cells = np.fromiter((v.item() if isinstance(v, np.generic) else v for v in column), object)
    return np.where(column.isna(), np.array(None), cells)


def _find_categories(name: Hashable, column: pd.Series) -> list[Label] | None:
    declared = column.dtype == "category"
    if not declared and np.asarray(column).dtype.kind not in "OUb":
        return None
    cells = _objects(column)
    if not declared and not _holds_labels(name, cells):
        return None
    found = {cell for cell in cells if cell is not None}
    if not all(isinstance(cell, str | int | float) for cell in found):
        raise ValueError(
            f"X, column {name!r}: categories must be text or numbers; convert them with astype(str)"
        )
    if len(found) > MAX_CATEGORIES:
        raise ValueError(
            f"X, column {name!r} has {len(found):,} different values, above the limit of "
            f"{MAX_CATEGORIES} categories: drop it if it identifies rows, or merge rare values"
        )
    # A bool column that happens to be constant must still accept the other value later.
    if found and all(isinstance(cell, bool) for cell in found):
        return [False, True]
    return sorted(found, key=lambda cell: (isinstance(cell, str), cell)) or None


def _holds_labels(name: Hashable, cells: Objects) -> bool:
    rows = np.flatnonzero([cell is not None for cell in cells])
    if all(isinstance(cell, bool) for cell in cells[rows]):
        return True
    is_word = np.array([isinstance(cell, str) and not _is_number(cell) for cell in cells[rows]])
    if is_word.any() and is_mostly_numbers(is_word):
        row = rows[is_word.argmax()]
        raise ValueError(
            f"X, row {row}, column {name!r}: {cells[row]!r} is not a number, unlike most of the "
            "column; correct it, or give the column a categorical dtype"
        )
    return bool(is_word.any())


def is_mostly_numbers(is_word: NDArray[np.bool_]) -> bool:
    """Whether a column's words are slips among numbers, rather than its categories."""
    return bool(2 * is_word.sum() <= len(is_word))


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return "_" not in text  # Python reads the label "1_2" as 12


def _codes(name: Hashable, cells: Objects, known: list[Label]) -> Floats:
    position = {category: code for code, category in enumerate(known)}
    codes = np.array([position.get(cell, -1) for cell in cells], dtype=np.float64)
    if (codes < 0).any():
        row = int((codes < 0).argmax())
        missing = cells[row] is None
        problem = "a missing value is not allowed" if missing else unseen(cells[row], known)
        raise ValueError(f"X, row {row}, column {name!r}: {problem}")
    return codes


def unseen(value: object, known: Sequence[Hashable]) -> str:
    """Words for a category that the training data did not have."""
    close = get_close_matches(str(value).casefold(), [str(c).casefold() for c in known], n=1)
    nearest_first = sorted(known, key=lambda category: str(category).casefold() not in close)
    listed = ", ".join(map(repr, nearest_first[:6])) + (", ..." if len(known) > 6 else "")
    return f"the category {value!r} was not in the training data, which had {listed}"

"""From a frame with text, categorical or true/false columns to a table of numbers."""

from difflib import get_close_matches
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from bnnmc.data.checks import Floats, as_numbers, check_inputs, check_table_shape

MAX_CATEGORIES = 200

Cells = NDArray[np.object_]


class InputColumns:
    """How each input column is encoded: as it is, or as one 0/1 column for each category.

    `categories` has an entry for each input column: None, or a list of its categories.
    `source` gives, for each encoded column, the index of the input column it came from.
    """

    def __init__(self, categories: list[list[Any] | None]) -> None:
        for known in categories:
            if known is not None and not (isinstance(known, list) and known):
                raise ValueError("a column's categories must be None or a list of them")
            if known is not None and len(set(known)) < len(known):
                raise ValueError("a column's categories must differ from each other")
        self.categories = categories
        widths = [1 if known is None else len(known) for known in categories]
        self.source = np.repeat(np.arange(len(categories)), widths)

    @classmethod
    def fit(cls, estimator: Any, X: Any) -> tuple[Self, Floats]:
        """The encoding that X calls for, and X encoded. Notes X's columns on the estimator."""
        if not _is_frame(X):
            table = check_inputs(estimator, X, reset=True)
            return cls([None] * table.shape[1]), table
        validate_data(estimator, X, reset=True, skip_check_array=True)
        check_table_shape(X.shape)
        columns = cls([_find_categories(name, column) for name, column in _named_columns(X)])
        return columns, columns._encode(X)

    def encode(self, estimator: Any, X: Any) -> Floats:
        """New rows, which must have the columns and only the categories of the training rows."""
        if not _is_frame(X):
            if all(known is None for known in self.categories):
                return check_inputs(estimator, X, reset=False)
            X = np.asarray(X, dtype=object)
            check_table_shape(X.shape)
        validate_data(estimator, X, reset=False, skip_check_array=True)
        check_table_shape(X.shape)
        return self._encode(X)

    def _encode(self, X: Any) -> Floats:
        table = np.zeros((X.shape[0], len(self.source)))
        starts = np.searchsorted(self.source, np.arange(len(self.categories)))
        for (name, column), known, start in zip(
            _named_columns(X), self.categories, starts, strict=True
        ):
            if known is None:
                table[:, start] = as_numbers("X", _OneColumn(name, column))[:, 0]
            else:
                table[np.arange(len(table)), start + _codes(name, _cells(column), known)] = 1
        return table


class _OneColumn:
    """A frame of one column, whatever library it came from, so that errors give its name."""

    def __init__(self, name: Any, column: Any) -> None:
        self.columns = [name]
        self._values = np.asarray(column).reshape(-1, 1)
        if self._values.dtype.kind in "mM":
            raise ValueError(f"X, column {name!r}: convert dates and durations to numbers")

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return self._values


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and (hasattr(X, "iloc") or hasattr(X, "get_columns"))


def _named_columns(X: Any) -> list[tuple[Any, Any]]:
    if isinstance(X, np.ndarray):
        return list(enumerate(X.T))
    if hasattr(X, "iloc"):
        return list(X.items())
    return [(column.name, column) for column in X.get_columns()]


def _cells(column: Any) -> Cells:
    """A column as plain Python values, with None wherever one is missing."""
    from pandas import isna

    values = column.to_list() if hasattr(column, "to_list") else column
    cells = np.fromiter((v.item() if isinstance(v, np.generic) else v for v in values), object)
    cells[isna(cells)] = None
    return cells


def _find_categories(name: Any, column: Any) -> list[Any] | None:
    declared = str(column.dtype).lower().startswith(("categor", "enum"))
    if not declared and np.asarray(column).dtype.kind not in "OUb":
        return None
    cells = _cells(column)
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


def _holds_labels(name: Any, cells: Cells) -> bool:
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


def _codes(name: Any, cells: Cells, known: list[Any]) -> NDArray[np.intp]:
    position = {category: code for code, category in enumerate(known)}
    codes = np.array([position.get(cell, -1) for cell in cells], dtype=np.intp)
    if (codes < 0).any():
        row = int((codes < 0).argmax())
        missing = cells[row] is None
        problem = "a missing value is not allowed" if missing else unseen(cells[row], known)
        raise ValueError(f"X, row {row}, column {name!r}: {problem}")
    return codes


def unseen(value: Any, known: list[Any]) -> str:
    """Words for a category that the training data did not have."""
    close = get_close_matches(str(value).casefold(), [str(c).casefold() for c in known], n=1)
    nearest_first = sorted(known, key=lambda category: str(category).casefold() not in close)
    listed = ", ".join(map(repr, nearest_first[:6])) + (", ..." if len(known) > 6 else "")
    return f"the category {value!r} was not in the training data, which had {listed}"

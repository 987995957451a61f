"""The checks of data that all estimators share. Errors name the argument, row and column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from bnnmc.data.frames import TableLike, as_pandas, column_names
from bnnmc.data.notices import warn_user

Floats = NDArray[np.float64]

OTHER_NAMES = "_column_labels_"  # the trailing underscore gets it saved with a model


class DataWarning(UserWarning):
    """Something in a table that is allowed, but may not be what was meant.

    It says that a column or a row was left out, that a sentinel such as -999 was taken as missing,
    that spellings were merged or weights rescaled; and it points out a category that the training
    data did not have, and rows far outside the training range.

    Examples
    --------
    >>> import warnings
    >>> import bnnmc
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", bnnmc.DataWarning)
    """


def warn_of_data(message: str) -> None:
    """A `DataWarning` that points at the user's own line, however deep it is raised."""
    warn_user(message, DataWarning)


def listed(values: Sequence[object], most: int = 6) -> str:
    return ", ".join(map(repr, values[:most])) + (", ..." if len(values) > most else "")


def count_rows(count: int) -> str:
    return f"{count:,} row{'s' * int(count != 1)}"


def joined(found: list[str], most: int = 10) -> str:
    more = [f"and {len(found) - most:,} more"] if len(found) > most else []
    return "; ".join(found[:most] + more)


def place(name: str, index: tuple[int, ...], source: object = None) -> str:
    """Words for one cell of an argument, with the column's name if `source` is a frame."""
    words = f"{name}, row {index[0]}" if index else name
    if len(index) > 1:
        columns = column_names(source)
        words += f", column {int(index[1]) if columns is None else columns[index[1]]!r}"
    return words


def refuse_cells(name: str, bad: NDArray[np.bool_], problem: str, source: object = None) -> None:
    """Raise at the first cell where `bad` holds."""
    if bad.any():
        others = f" (and {bad.sum() - 1:,} more)" if bad.sum() > 1 else ""
        raise ValueError(f"{place(name, tuple(np.argwhere(bad)[0]), source)}: {problem}{others}")


def as_array(name: str, values: TableLike) -> np.ndarray:
    """An array in which masked entries are missing, whatever value they hid."""
    rows = values if isinstance(values, list | tuple) else [values]
    try:
        if not any(isinstance(row, np.ma.MaskedArray) for row in rows):
            return np.asarray(values)
        masked: np.ma.MaskedArray = np.ma.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None
    if not np.ma.is_masked(masked):
        return np.asarray(masked)
    kind = masked.dtype.kind
    array = np.array(masked.data, float if kind in "fiub" else None if kind in "mMc" else object)
    array[masked.mask] = "NaT" if kind in "mM" else np.nan
    return array


def as_numbers(
    name: str, values: TableLike, *, allow_nan: bool = False, allow_inf: bool = False
) -> Floats:
    """A float64 array, which may share memory with `values` and must not be changed."""
    if issparse(values):
        raise TypeError(f"{name} is sparse, and dense data is required: pass {name}.toarray()")
    array = as_array(name, values)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} holds complex numbers")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations: convert them to numbers")
    try:
        numbers = array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        numbers = _convert_cells(name, array, values)
    if not np.isfinite(numbers).all():
        if not allow_inf:
            refuse_cells(name, np.isinf(numbers), "infinity is not allowed", values)
        if not allow_nan:
            refuse_cells(name, np.isnan(numbers), "a missing value (NaN) is not allowed", values)
    return numbers


def _convert_cells(name: str, array: np.ndarray, source: object) -> Floats:
    numbers = np.full(array.shape, np.nan)
    for index, cell in np.ndenumerate(array.astype(object)):
        try:
            numbers[index] = float(cell)
        except ValueError:
            raise ValueError(f"{place(name, index, source)}: {cell!r} is not a number") from None
        except TypeError as error:
            if pd.isna(cell) is not True:
                raise TypeError(f"{place(name, index, source)}: {error}") from None
    return numbers


def check_table_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must be a 2D array of rows and columns, not of shape {shape}. "
            "Reshape your data: X.reshape(-1, 1) is one column, X.reshape(1, -1) one row"
        )
    if shape[0] == 0:
        raise ValueError(f"X has no rows (shape={shape})")
    if shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def check_names(estimator: BaseEstimator, table: pd.DataFrame | np.ndarray, *, reset: bool) -> None:
    """Fitting (`reset`) notes a table's columns on the estimator; later tables must match them."""
    validate_data(estimator, table, reset=reset, skip_check_array=True)
    # scikit-learn notes only names that are text, and not years or the tuples of a MultiIndex.
    names = table.columns.tolist() if isinstance(table, pd.DataFrame) else []
    labels = [] if any(isinstance(name, str) for name in names) else list(map(str, names))
    if reset:
        vars(estimator).pop(OTHER_NAMES, None)
        if labels:
            setattr(estimator, OTHER_NAMES, labels)
    elif names != list(range(len(names))):  # default labels are only positions
        known = getattr(estimator, OTHER_NAMES, labels)
        moved = {new for new, old in zip(labels, known, strict=False) if new != old}
        if moved.intersection(known):
            raise ValueError(
                f"X has the columns {listed(labels)}, but they must be in the same order as in "
                f"the training data: {listed(known)}"
            )


def check_aligned(X: TableLike, **others: object) -> None:
    """Rows are paired by position, which pandas' own labels must not contradict."""
    for name, other in others.items():
        if isinstance(X, pd.DataFrame) and isinstance(other, pd.Series | pd.DataFrame):
            own, index = X.index, other.index
            is_alike = len(own) == len(index) and own.nlevels == index.nlevels
            differs = is_alike and not own.equals(index)
            if differs and own.isin(index).all() and index.isin(own).all():
                raise ValueError(
                    f"{name} has the index of X in another order, so it is unclear which rows "
                    f"belong together: pass {name}.loc[X.index], or {name}.to_numpy() to pair them "
                    "by position"
                )


def check_inputs(
    estimator: BaseEstimator, X: TableLike, *, reset: bool, allow_nan: bool = False
) -> Floats:
    """X as a table. Fitting (`reset`) notes its columns on the estimator; later calls match."""
    if (frame := as_pandas(X)) is not None:
        check_names(estimator, frame, reset=reset)
    table = as_numbers("X", X, allow_nan=allow_nan)
    check_table_shape(table.shape)
    if frame is None:
        check_names(estimator, table, reset=reset)
    return table


def check_length(name: str, values: np.ndarray, n_rows: int) -> None:
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows but {name} has {len(values)}")


def check_given(y: object) -> None:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")


def check_targets(y: TableLike, n_rows: int, *, allow_nan: bool = False) -> Floats:
    """Real targets, in the shape given: (rows,) or (rows, outputs)."""
    check_given(y)
    targets = as_numbers("y", y, allow_nan=allow_nan)
    if targets.ndim not in (1, 2) or targets.shape[1:] == (0,):
        raise ValueError(f"y must have shape (rows,) or (rows, outputs), not {targets.shape}")
    check_length("y", targets, n_rows)
    return targets


def check_sample_weight(sample_weight: TableLike | None, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_numbers("sample_weight", sample_weight)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must have shape ({n_rows},), not {weights.shape}")
    check_length("sample_weight", weights, n_rows)
    refuse_cells("sample_weight", weights < 0, "a negative weight is not allowed")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row, which leaves nothing to fit")
    return weights

"""Whatever the user passed as X, as a pandas frame of ordinary types."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from bnnmc.data.checks import as_array, check_table_shape
from bnnmc.data.frames import TableLike, as_pandas, as_series

# A sparse table is stored densely, and this many cells take 400 MB.
MAX_SPARSE_CELLS = 50_000_000


def open_table(X: TableLike) -> pd.DataFrame:
    if (frame := as_pandas(X)) is not None:
        check_table_shape(frame.shape)
        return _without_arrow_types(frame)
    array = _dense(X) if issparse(X) else as_array("X", X)
    if array.dtype.names and array.ndim == 1:
        return open_table(pd.DataFrame(array))
    check_table_shape(array.shape)
    if array.dtype.kind == "T":
        array = array.astype(object)
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.array(X, dtype=object)  # one word in a list makes text of its numbers
    if array.dtype.kind in "OUS":
        return pd.DataFrame(array.astype(object), dtype=object)
    is_plain = array.dtype.kind in "fb"
    native = array.astype(np.float64 if is_plain else array.dtype.newbyteorder("="), copy=False)
    return pd.DataFrame(native, copy=False)


def _dense(X: csr_array) -> np.ndarray:
    check_table_shape(X.shape)
    n_rows, n_columns = map(int, X.shape)
    if n_rows * n_columns > MAX_SPARSE_CELLS:
        raise ValueError(
            f"X is sparse with {n_rows:,} rows and {n_columns:,} columns, above the limit of "
            f"{MAX_SPARSE_CELLS:,} cells, zeros included: use fewer rows at a time, or fewer "
            "columns, as from sklearn.decomposition.TruncatedSVD"
        )
    return X.toarray()


def _without_arrow_types(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas handles dates and categories differently when Arrow stores them."""
    arrow = [j for j, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.ArrowDtype)]
    frame = frame.copy(deep=False) if arrow else frame
    for j in arrow:
        frame.isetitem(j, as_series(frame.iloc[:, j].array.__arrow_array__()).array)
    return frame

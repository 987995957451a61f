"""Frames of any library as pandas frames, so that one code path reads their names and types."""

from collections.abc import Hashable
from typing import cast

import narwhals as nw
import pandas as pd
from narwhals.typing import IntoDataFrame, IntoSeries
from numpy.typing import ArrayLike

TableLike = ArrayLike | IntoDataFrame  # what a user may pass as X or y


def column_names(table: object) -> list[Hashable] | None:
    """The names of a frame's columns, or a list of one for a series. None for an array."""
    if isinstance(table, pd.DataFrame):  # whose names may repeat, which narwhals refuses
        return list(table.columns)
    found = nw.from_native(_with_rows(table), allow_series=True, pass_through=True)
    if isinstance(found, nw.Series):
        return [found.name]
    return list(found.columns) if isinstance(found, nw.DataFrame) else None


def as_pandas(table: object) -> pd.DataFrame | None:
    """A frame of any library as a pandas frame. None for what is not a frame."""
    table = _with_rows(table)
    if isinstance(table, pd.DataFrame):
        return table
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("a lazy frame has no rows yet: pass its .collect(), or a pandas frame")
    if not isinstance(frame, nw.DataFrame):
        return None
    return pd.DataFrame({name: as_series(frame[name].to_native()) for name in frame.columns})


def _with_rows(table: object) -> object:
    """Materialise Dask frames and Arrow batches, whose column names NumPy would drop."""
    library = type(table).__module__.partition(".")[0]
    if library in ("dask", "dask_expr") and hasattr(table, "compute"):
        return table.compute()
    if library == "pyarrow" and type(table).__name__ == "RecordBatch":
        return nw.dependencies.get_pyarrow().table(table)
    return table


def as_series(column: IntoSeries) -> pd.Series:
    """Any series as a pandas one. Polars goes through NumPy, so as not to need pyarrow."""
    series = nw.from_native(column, series_only=True)
    dtype = series.dtype
    if dtype in (nw.Int128, nw.UInt128):  # NumPy has none
        return pd.Series(series.to_list(), dtype=object)
    if dtype.is_integer() and series.null_count():  # as floats, long codes would lose digits
        known, missing = series.fill_null(0).to_numpy(), series.is_null().to_numpy()
        return pd.Series(pd.arrays.IntegerArray(known, missing))
    if series.implementation.is_pyarrow():  # narwhals' own conversion drops categories
        return series.to_arrow().to_pandas()
    if not series.implementation.is_polars():
        return series.to_pandas()
    values = series.to_numpy()
    if isinstance(dtype, nw.Enum):
        return pd.Series(pd.Categorical(values, dtype.categories, ordered=True))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    if values.ndim > 1:  # a cell that holds several values, which is refused later, by name
        return pd.Series(series.to_list(), dtype=object)
    return pd.Series(values, dtype="category" if dtype == nw.Categorical else None)


def is_categorical(y: object) -> bool:
    """Whether a series, or a frame of one column, is declared to hold categories."""
    found = nw.from_native(_with_rows(y), allow_series=True, pass_through=True)
    if isinstance(found, nw.Series | nw.DataFrame):
        types = [found.dtype] if isinstance(found, nw.Series) else found.schema.dtypes()
        return all(each in (nw.Categorical, nw.Enum) for each in types)
    return isinstance(y, pd.Categorical) or type(y).__name__ == "DictionaryArray"


def category_order(y: object) -> list[object] | None:
    """The labels of an ordered categorical, or of a frame of one, from the lowest up."""
    if not is_categorical(y) or type(y).__name__ == "DictionaryArray":
        return None
    if (frame := as_pandas(y)) is not None:
        y = frame.iloc[:, 0]
    own = (
        pd.Series(y)
        if isinstance(y, pd.Categorical | pd.Series)
        else as_series(cast(IntoSeries, y))
    )
    return own.cat.categories.tolist() if getattr(own.dtype, "ordered", False) else None


def target_names(y: TableLike) -> list[str] | None:
    """The names of a frame's or a series' targets, if each has one."""
    names = column_names(y) or [None]
    return list(map(str, names)) if all(isinstance(name, str) and name for name in names) else None


def numbered_targets(n: int) -> list[str]:
    """The names of targets that came without any."""
    return ["y"] if n == 1 else [f"y{number}" for number in range(1, n + 1)]


def check_target_names(y: TableLike, known: list[str] | None) -> None:
    if (names := target_names(y)) and known and names != known:
        raise ValueError(f"y has the columns {names}, but the model has {known}, in that order")

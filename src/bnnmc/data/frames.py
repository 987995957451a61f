"""Frames of any library as pandas frames, so that one code path reads their names and types."""

from collections.abc import Hashable

import narwhals as nw
import pandas as pd
from narwhals.typing import IntoDataFrame
from numpy.typing import ArrayLike

TableLike = ArrayLike | IntoDataFrame  # what a user may pass as X or y


def column_names(table: object) -> list[Hashable] | None:
    """The names of a frame's columns, or a list of one for a series. None for an array."""
    if isinstance(table, pd.DataFrame):  # whose names may repeat, which narwhals refuses
        return list(table.columns)
    found = nw.from_native(table, allow_series=True, pass_through=True)
    if isinstance(found, nw.Series):
        return [found.name]
    return list(found.columns) if isinstance(found, nw.DataFrame) else None


def as_pandas(table: object) -> pd.DataFrame | None:
    """A frame of any library as a pandas frame. None for what is not a frame."""
    if isinstance(table, pd.DataFrame) or not nw.dependencies.is_into_dataframe(table):
        return table if isinstance(table, pd.DataFrame) else None
    # A column at a time, since polars' own conversion needs pyarrow.
    frame = nw.from_native(table, eager_only=True)
    declared = {n: "category" for n, t in frame.schema.items() if t in (nw.Categorical, nw.Enum)}
    return pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns}).astype(declared)


def target_names(y: TableLike) -> list[str] | None:
    """The names of a frame's or a series' targets, if each has one."""
    names = column_names(y) or [None]
    return list(map(str, names)) if all(isinstance(name, str) and name for name in names) else None

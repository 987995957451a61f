"""Short ways to fit and read columns."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import BaseEstimator

from bnnmc.data.columns import Columns

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
each_library = pytest.mark.parametrize("frame", LIBRARIES.values(), ids=LIBRARIES)


def fit(X, *args, **kwargs):
    return Columns.fit(BaseEstimator(), X, *args, **kwargs)


def fit_one(values, **kwargs):
    """The column and the cells of a table that has another column too."""
    columns, cells = fit(pd.DataFrame({"c": values}).assign(other=1.0), **kwargs)
    return columns[0], cells[:, 0]


def read(train, new, **kwargs):
    """The cells of new rows, by columns that have been through a file."""
    estimator = BaseEstimator()
    columns, _ = Columns.fit(estimator, train, **kwargs)
    return Columns.from_saved(json.loads(json.dumps(columns.to_saved()))).read(estimator, new)


def read_one(train, new, **kwargs):
    return read(pd.DataFrame({"c": train}), pd.DataFrame({"c": new}), **kwargs)[:, 0]

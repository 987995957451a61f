"""Frames with text columns become tables of numbers, or errors that name the cell."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import BaseEstimator

from bnnmc.data.columns import MAX_CATEGORIES, Columns
from bnnmc.data.frames import target_names

DATA = {"size": [1.5, 2.0, 3.0], "steel": ["b", "a", "b"], "coated": [True, True, True]}
CELLS = [[1.5, 1, 1], [2, 0, 1], [3, 1, 1]]


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])
def frame(request):
    return request.param


def fit(X):
    return Columns.fit(BaseEstimator(), X)


def encode(train, new):
    estimator = BaseEstimator()
    columns, _ = Columns.fit(estimator, train)
    return Columns.from_saved(columns.to_saved()).read(estimator, new)


def test_each_category_gets_a_code(frame):
    estimator = BaseEstimator()
    columns, table = Columns.fit(estimator, frame(DATA))
    assert table.tolist() == CELLS
    assert columns.categories == [None, ["a", "b"], [False, True]]
    assert estimator.n_features_in_ == 3
    assert list(estimator.feature_names_in_) == list(DATA)


def test_one_new_row_is_encoded_like_the_training_rows(frame):
    assert encode(pd.DataFrame(DATA), frame(DATA)[1:2]).tolist() == CELLS[1:2]


def test_new_rows_may_be_lists():
    with pytest.warns(UserWarning, match="feature names"):
        assert encode(pd.DataFrame(DATA), [[2.0, "a", True]]).tolist() == CELLS[1:2]


def test_arrays_pass_through():
    columns, table = fit(np.eye(2, dtype=int))
    assert columns.categories == [None, None]
    assert table.dtype == np.float64


@pytest.mark.parametrize(
    ("X", "categories"),
    [
        (pd.DataFrame({"c": pd.Categorical([3, 1, 3], categories=[1, 2, 3])}), [1, 3]),
        (pl.DataFrame({"c": pl.Series(["3", "1"], dtype=pl.Categorical)}), ["1", "3"]),
        (pd.DataFrame({"c": ["1_1", "1_2"]}), ["1_1", "1_2"]),
        (pd.DataFrame({"c": ["1.5", "2"]}), None),
        (pd.DataFrame({"c": pd.array([1, 2], dtype="Int64")}), None),
    ],
)
def test_what_counts_as_a_category(X, categories):
    assert fit(X)[0].categories == [categories]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steel": ["a", "c", "a"]}, "row 1, column 'steel': the category 'c' was not .* 'a', 'b'"),
        ({"steel": ["a", "a", None]}, "row 2, column 'steel': a missing value"),
        ({"size": [1.0, None, 2.0]}, "row 1, column 'size': a missing value"),
        ({"size": ["1", "big", "2"]}, "row 1, column 'size': 'big' is not a number"),
        ({"coated": [None, True, False]}, "row 0, column 'coated': a missing value"),
    ],
)
def test_bad_new_cells_are_named(frame, change, message):
    with pytest.raises(ValueError, match=message):
        encode(frame(DATA), frame(DATA | change))


def test_reordered_columns_are_refused(frame):
    with pytest.raises(ValueError, match="same order"):
        encode(frame(DATA), frame(dict(reversed(DATA.items()))))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2.5", "oops"], "row 2, column 'c': 'oops' is not a number"),
        ([f"id{i}" for i in range(MAX_CATEGORIES + 1)], "column 'c' has 201 different values"),
        (np.array(["2020-01-01"], dtype="datetime64[ms]"), "column 'c': convert dates"),
    ],
)
def test_columns_that_are_not_categories_are_refused(frame, cells, message):
    with pytest.raises(ValueError, match=message):
        fit(frame({"c": cells}))


def test_targets_keep_their_names(frame):
    assert target_names(frame({"a": [1], "b": [2]})) == ["a", "b"]
    assert target_names(pd.Series([1], name="a")) == target_names(pl.Series("a", [1])) == ["a"]
    assert target_names(pl.Series([1])) is target_names([1]) is None

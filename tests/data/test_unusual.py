"""Sentinels and far rows are named, and ordinary values are not."""

import warnings

import numpy as np
import pandas as pd
import pytest

import bnnmc
from bnnmc import DataWarning
from bnnmc.data.sentinels import warn_of_sentinels
from bnnmc.data.unusual import far_cells, warn_if_far
from tests.data.columns.reading import fit, fit_one, read

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([-2, 2, np.nan, -999], "-999 in 1 row, and otherwise -2 to 2"),
        ([0, 5000, -999, -999], "-999 in 2 rows"),
        ([1, 5, 99], "99 in 1 row"),
        ([0, 1, -9999, 9999], "-9999 in 1 row.* is 9999 in 1 row"),
        (np.float32([0, 30, -99.9]), "-99.9 in 1 row"),
    ],
)
def test_a_sentinel_is_named_with_its_column(values, words):
    with pytest.warns(DataWarning, match=f"X, column 'c' is {words}.*sentinel") as caught:
        cells = fit_one(values)[1]
    assert len(caught) == 1
    np.testing.assert_array_equal(cells, values)


@pytest.mark.parametrize("values", [range(100), [9, 19, 49, 99], [999, 999], [-2000, -999, 10]])
def test_nines_among_their_like_are_no_sentinel(values):
    column = np.array(values, float)[:, None]
    with pytest.warns(DataWarning, match="^second is 99999999 ") as caught:
        warn_of_sentinels(
            np.block([[column, column * 0], [np.full((2, 1), np.nan), np.c_[[1, 99999999]]]]),
            ["first", "second"],
        )
    assert "first" not in str(caught[0].message)


def test_far_rows_are_named_in_the_columns_own_terms():
    train = pd.DataFrame({"x": [0, 1], "day": ["2024-01-01", "2024-01-31"], "soil": ["a", "a"]})
    new = pd.DataFrame({"x": [1.9, 10, None], "day": ["2024-02-10", None, "2023-01-01"]})
    columns, training = fit(train)
    with pytest.warns(DataWarning, match="not in the training data"):
        cells = read(train, new.assign(soil="b"))
    assert np.argwhere(far_cells(columns, training, cells)).tolist() == [[1, 0], [2, 1]]
    warn_if_far(columns, training, cells[:1])
    words = "2 rows far outside.*'x' is 10 in row 1, but training saw 0 to 1; .*'day' is 2023-01-01"
    with pytest.warns(DataWarning, match=words) as caught:
        warn_if_far(columns, training, cells)
    assert len(caught) == 1


def test_any_real_change_of_a_constant_is_far():
    columns, training = fit([[0.1], [0.1]])
    new = np.array([[np.float32(0.1)], [0.11]])
    assert far_cells(columns, training, new).tolist() == [[False], [True]]


@pytest.mark.parametrize(
    "model", [bnnmc.BayesianLinearRegression(), bnnmc.BNNRegressor(1, n_warmup=0, n_draws=1)]
)
def test_weights_that_are_not_counts_are_told_what_they_are_taken_for(model):
    def said(weights):
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.fit(np.linspace(0, 1, 20)[:, None], np.linspace(0, 1, 20), weights)
        return "".join(str(each.message) for each in caught if each.category is bnnmc.DataWarning)

    assert "20 rows are taken as 1 observations, and the fit is less" in said([0.05] * 20)
    assert "20 rows are taken as 20,000 observations, and the fit is more" in said([900, 1100] * 10)
    assert not said([0, 1, 2, 30] * 5)
    assert not said([0, 0.3, 1, 1.9] * 5)

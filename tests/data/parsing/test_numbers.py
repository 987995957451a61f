"""Numbers as text, and numbers that mean that there is none."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

import bnnmc
from bnnmc import DataWarning
from tests.data.columns.reading import fit, fit_one, read_one
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws, noisy_curve, tiny

pytestmark = pytest.mark.filterwarnings("error", IGNORE_SHORT_RUNS)


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["$4,800", "$950", "($1,200)"], [4800, 950, -1200]),
        (["1.200,50 €", "3 €", "#DIV/0!"], [1200.5, 3, nan]),
        (["12%", "7.5 %", "-"], [0.12, 0.075, nan]),
        (["1,234,567", "\u22124,800"], [1234567, -4800]),
        (["1.250", "2"], [1.25, 2]),
    ],
)
def test_amounts_are_numbers(texts, numbers):
    assert_array_equal(fit_one(texts)[1], numbers)


def test_a_doubtful_comma_follows_the_training_rows_or_the_other_columns():
    assert read_one(["1,5", "2,25"], ["1,250"]).tolist() == [1.25]
    assert fit(pd.DataFrame({"a": ["1,250"], "b": ["0,5"]}))[1][0, 0] == 1.25
    assert fit(pd.DataFrame({"a": ["1,250"], "b": [0.5]}))[1][0, 0] == 1250
    with pytest.raises(ValueError, match=r"row 1, column 'c': 1,250 could be 1250 or 1\.25"):
        fit_one(["7", "1,250"])


def test_new_amounts_must_be_in_the_currency_of_the_training_rows():
    with pytest.raises(ValueError, match=r"row 1, column 'c': there are amounts in '\$', '¥'"):
        read_one(["$5", "$7"], ["6", "¥150"])


@pytest.mark.parametrize("form", ["{}th", "{}A", "{}/2024"])
def test_labels_that_start_with_a_number(form):
    labels = [form.format(k) for k in range(4, 20)] + [f"{k}B" for k in range(16) if "A" in form]
    assert fit_one(labels * 2)[0].kind == "category"


def test_quantities_with_a_unit_are_refused_unless_they_are_a_few_levels():
    with pytest.raises(ValueError, match=r"'c' holds numbers with the unit 'kg'.*categorical="):
        fit_one([f"{k} kg" for k in range(20)])
    assert fit_one(["10 mg", "20 mg"] * 2)[0].kind == "category"


@pytest.mark.parametrize(
    ("others", "sentinel"),
    [
        ([-2, 2], -999),
        ([0, 0], -999),
        ([0, 5000], -999),
        ([1, 5], 99),
        ([0, 1], 9999),
        ([0, 30], np.float32(-99.9)),
    ],
)
def test_a_sentinel_is_missing_at_fit_and_later(others, sentinel):
    table = np.array([*others, sentinel], float)
    with pytest.warns(DataWarning, match=f"column 'c' is {sentinel!s} in 1 row.*missing_values"):
        assert_array_equal(read_one(table, table[::-1]), [nan, *others[::-1]])
    assert table[-1] == sentinel


@pytest.mark.parametrize(
    "values",
    [range(100), [9, 19, 99], [999, 999], [-2000, -999, 10], [95, 96, 99.9], [100, 300, 999]],
)
def test_nines_among_their_like_are_numbers(values):
    assert_array_equal(fit_one(values)[1], values)


def test_a_fit_with_sentinels_is_the_fit_with_gaps():
    X, y = noisy_curve(20)
    X[3, 0] = y[5] = nan
    coded = np.nan_to_num(X, nan=-999), np.nan_to_num(y, nan=-999)
    with pytest.warns(DataWarning, match="-999 in 1 row") as caught:
        model = tiny().fit(*coded)
    assert [str(each.message)[0] for each in caught[:2]] == ["X", "y"]
    assert_same_draws(model, tiny().fit(X, y))
    assert_array_equal(model.predict(coded[0]), model.predict(X))


def test_a_sentinel_that_only_new_rows_have():
    X, y = noisy_curve()
    model = tiny().fit(8 * abs(X), y)
    with pytest.warns(DataWarning, match="column 1 is -999 in 1 row"):
        assert model.predict([[1, -999]]) == model.predict([[1, nan]])
    with pytest.warns(DataWarning, match="far outside"):  # as on a grid that runs past the data
        assert model.predict([[1, 99]]) == pytest.approx(model.predict([[1, 99.001]]), abs=0.01)


def test_sentinels_can_be_stated_or_ruled_out():
    X, y = np.array([[1.0], [2], [3], [-1], [999]]), np.arange(5.0)
    assert tiny(missing_values=[]).fit(X, y).input_range_.tolist() == [[-1, 999]]
    assert tiny(missing_values=[-1]).fit(X, y).input_range_.tolist() == [[1, 999]]
    with pytest.raises(ValueError, match="missing_values must be"):
        tiny(missing_values="NA").fit(X, y)


def test_a_censored_value_is_no_sentinel():
    model = tiny().fit(np.eye(4), [1, 2, 3, 999], censored=[0, 0, 0, 1])
    assert model._fit.model.given.y[-1] == 999


def test_a_target_of_amounts_is_read_as_an_input_is():
    X, y = noisy_curve()
    amounts = np.round(1000 * y)
    assert_same_draws(tiny().fit(X, [f"${a:,.0f}" for a in amounts]), tiny().fit(X, amounts))
    with pytest.raises(ValueError, match="y, row 1: 'big' is not a number"):
        bnnmc.BNNRegressor().fit(X[:3], ["1", "big", "2"])

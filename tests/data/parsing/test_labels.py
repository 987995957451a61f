"""One label, however it is spelt."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

import bnnmc
from bnnmc import DataWarning
from tests.data.columns.reading import fit, fit_one, read_one
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws, noisy_curve, tiny

pytestmark = pytest.mark.filterwarnings("error", IGNORE_SHORT_RUNS)


def test_spellings_merge_into_the_commonest():
    with pytest.warns(DataWarning, match="took 'Mild', 'mild', 'MILD ' as one label"):
        column, cells = fit_one(["Mild", "mild", "hard", "mild", "MILD "])
    assert (column.categories, cells.tolist()) == (["hard", "mild"], [1, 1, 0, 1, 1])
    assert read_one(["+ve", "-ve"], ["-VE", "'+ve"]).tolist() == [1, 0]


@pytest.mark.parametrize("values", [["--", "AA", "Aa", "aa"], pd.Categorical(["A", "a", "b"])])
def test_case_stands_in_genotypes_and_where_it_was_declared(values):
    assert read_one(values, values).tolist() == list(range(len(values)))


def test_marks_for_a_missing_label():
    assert_array_equal(fit_one(["YES", "NA", "NO", "#N/A", "null"])[1], [1, nan, 0, nan, nan])
    assert fit_one(["None", "Na", "K"])[0].categories == ["K", "Na", "None"]
    assert fit_one(["NA", "APAC", "EU"])[0].categories == ["APAC", "EU", "NA"]
    assert fit_one(["NA", "x"], categorical="c")[0].categories == ["NA", "x"]


@pytest.mark.parametrize("name", ["id", "Row", "Unnamed: 0", "PassengerId", "order_id", "#"])
def test_a_column_that_numbers_the_rows_is_left_out(name):
    with pytest.warns(DataWarning, match="it numbers the rows"):
        assert fit(pd.DataFrame({name: range(12), "x": 1.0}))[0][0].kind == "unused"


@pytest.mark.parametrize("name", ["day", "acid", "Reynolds number", "price index"])
def test_other_whole_numbers_stay(name):
    assert fit(pd.DataFrame({name: range(12), "x": 1.0}))[0][0].kind == "number"


def test_measurements_under_the_name_of_a_row_number_stay():
    readings = np.random.default_rng(0).choice(900, 30, replace=False)
    assert fit(pd.DataFrame({"NO": readings, "NO2": 1.0}))[0][0].kind == "number"


def test_a_stated_code_is_no_class():
    with pytest.warns(DataWarning, match="Left out 2 rows"):
        model = tiny(bnnmc.BNNClassifier, missing_values=[-1]).fit(np.eye(6), [0, 1, -1] * 2)
    assert model.classes_.tolist() == [0, 1]


def test_classes_merge_too_and_rows_without_one_are_left_out():
    X, clean = noisy_curve(18)[0], np.array(["no", "yes"] * 8)
    typed = [*clean[:14], "No", " YES", None, "NA"]
    with pytest.warns(DataWarning) as caught:
        model = tiny(bnnmc.BNNClassifier).fit(X, typed)
    assert "Left out 2 rows" in str(caught[1].message)
    assert model.classes_.tolist() == ["no", "yes"]
    assert_same_draws(model, tiny(bnnmc.BNNClassifier).fit(X[:16], clean))
    assert model.score(X, typed) == np.mean(model.predict(X[:16]) == clean)
    assert model.update(X[:1] + 1, ["Yes"]).classes_.tolist() == ["no", "yes"]


def test_declared_classes_stand_and_predictions_keep_their_spelling():
    X = noisy_curve(6)[0]
    for y in pd.Categorical([*"AabAab"]), pl.Series([*"AabAab"], dtype=pl.Categorical):
        assert len(tiny(bnnmc.BNNClassifier).fit(X, y).classes_) == 3
    assert tiny(bnnmc.BNNClassifier).fit(X, [" a", " b"] * 3).classes_.tolist() == [" a", " b"]

"""Which columns are categories, their codes, and levels that were never seen."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from bnnmc import DataWarning
from bnnmc.data.columns import MAX_CATEGORIES
from tests.data.columns.reading import each_library, fit, fit_one, read, read_one

pytestmark = pytest.mark.filterwarnings("error")

IDS = [f"id{i}" for i in range(40)]
GRADES = ["low", "medium", "high"]


@pytest.mark.parametrize(
    ("values", "categories"),
    [
        (pd.Categorical([3, 1, 3], categories=[1, 2, 3]), [1, 3]),
        (pd.Categorical(["3", "1"]), ["1", "3"]),
        (["1_1", "1_2"], ["1_1", "1_2"]),
        (["1", "2", "3+"] * 3, ["1", "2", "3+"]),
        (["May", "June"], ["June", "May"]),
        (["1.2.3", "1.2.10"], ["1.2.10", "1.2.3"]),
        (["2011-12", "2012-13"], ["2011-12", "2012-13"]),
        (IDS[:4], IDS[:4]),
        (["1.5", "2"], None),
        ([True, 1], None),
        (pd.array([1, 2], dtype="Int64"), None),
    ],
)
def test_what_counts_as_a_category(values, categories):
    assert fit_one(values)[0].categories == categories


def test_a_word_among_measurements_is_a_slip():
    with pytest.raises(ValueError, match=r"row 20, column 'c': '<0.1' is not a .*categorical="):
        fit_one([str(i / 7) for i in range(20)] + ["<0.1"] * 5)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(pd.Categorical(["high", None, "low"], GRADES, ordered=True)),
        pl.Series(["high", None, "low"], dtype=pl.Enum(GRADES)),
        pa.chunked_array([pa.DictionaryArray.from_arrays([2, None, 0], GRADES, ordered=True)]),
    ],
)
def test_an_order_is_kept_with_all_its_levels(column):
    frame = {pd.Series: pd.DataFrame, pl.Series: pl.DataFrame}.get(type(column), pa.table)
    columns, cells = fit(frame({"c": column}))
    assert (columns[0].kind, columns[0].categories) == ("ordered", GRADES)
    assert_array_equal(cells[:, 0], [2, nan, 0])
    assert read(frame({"c": column}), frame({"c": ["medium"]})).tolist() == [[1]]


def test_categoricals_of_polars_and_arrow_have_no_order():
    labels = ["3", None, "1"]
    for table in [
        pl.DataFrame({"c": pl.Series(labels, dtype=pl.Categorical)}),
        pa.table({"c": pa.array(labels).dictionary_encode()}),
    ]:
        columns, cells = fit(table)
        assert (columns[0].kind, columns[0].categories) == ("category", ["1", "3"])
        assert_array_equal(cells[:, 0], [1, nan, 0])


def test_bins_are_ordered_categories():
    bins = pd.cut([15, 5], [0, 10, 20])
    assert fit_one(bins)[0].categories == ["(0, 10]", "(10, 20]"]
    assert read_one(bins, bins[:1]).tolist() == [1]


@pytest.mark.parametrize("categorical", [[1], 1, np.array([-1]), [False, True]])
def test_numbers_can_be_marked_as_codes(categorical):
    X = np.array([[0.5, 30], [1.5, nan], [2.5, 7]])
    columns, cells = fit(X, categorical)
    assert repr(columns.categories) == "[None, [7, 30]]"
    assert_array_equal(cells, [[0.5, 1], [1.5, nan], [2.5, 0]])
    assert X[0, 1] == 30
    with pytest.raises(ValueError, match="row 0, column 1: inf is not allowed"):
        read(X, [[0, np.inf]], categorical=categorical)


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_long_codes_keep_their_digits_beside_a_missing_cell(frame):
    table = frame({"site": [2**60, None, 2**60 + 1]})
    columns, cells = fit(table, "site")
    assert columns.categories == [[2**60, 2**60 + 1]]
    assert_array_equal(read(table, columns.frame(cells), categorical="site"), [[0], [nan], [1]])


def test_labels_match_whether_they_were_read_as_text_or_numbers():
    assert read_one(["1", "x", "y"], [1.0]).tolist() == [0]
    assert read_one(pd.Categorical([5, 7]), ["7"]).tolist() == [1]


@each_library
def test_new_levels_get_codes_of_their_own_and_one_warning(frame):
    train = frame({"soil": ["clay", "sand"], "site": [1, 2]})
    new = frame({"soil": ["peat", "sand", "silt", "peat"], "site": [1, 1, 9, 2]})
    with pytest.warns(DataWarning, match="'soil': 'peat', 'silt'; column 'site': 9") as caught:
        cells = read(train, new, categorical="site")
    assert len(caught) == 1
    assert caught[0].filename.endswith("reading.py")
    assert cells[0, 0] == cells[3, 0] != cells[2, 0] >= 2
    with pytest.warns(DataWarning):
        alone = read(train, frame({"soil": ["silt"], "site": [9.0]}), categorical="site")
    assert_array_equal(alone, cells[2:3])
    with pytest.warns(DataWarning):
        again = read(train, fit(train, "site")[0].frame(cells), categorical="site")
    assert_array_equal(again, cells)


def test_the_code_of_a_new_level_is_the_same_in_every_process():
    with pytest.warns(DataWarning):
        assert read_one(["clay"], ["peat"]).tolist() == [252356833883484]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (IDS, "in every row"),
        (pd.Categorical(IDS), "in every row"),
        ([*IDS, IDS[0], None], "in nearly every row"),
        ([None, ""], "missing in every row"),
        ([pd.NaT, pd.NaT], "missing in every row"),
    ],
)
def test_a_column_that_can_teach_nothing_is_left_out(values, reason):
    table = pd.DataFrame({"c": values, "x": 1.0})
    with pytest.warns(DataWarning, match=f"left out: 'c' .*{reason}"):
        cells = read(table, pd.DataFrame({"c": [np.inf], "x": 2}))
    assert_array_equal(cells, [[nan, 2]])
    with pytest.raises(ValueError, match="no column to learn from: 'c'"):
        fit(table[["c"]])


def test_levels_have_a_limit():
    codes = np.arange(MAX_CATEGORIES + 1).repeat(2)[:, None]
    assert_array_equal(fit(codes[:-2], [0])[1], codes[:-2])
    with pytest.raises(ValueError, match="column 0 has 50,001 different values"):
        fit(codes, [0])

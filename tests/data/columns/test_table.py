"""Tables of any form become the same cells, or errors that name the cell."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator

from bnnmc import DataWarning
from bnnmc.data.columns import Columns
from tests.data.columns.reading import LIBRARIES, each_library, fit, fit_one, read

pytestmark = pytest.mark.filterwarnings("error", "ignore::bnnmc.DataWarning")

DATA = {"size": [1.5, 2.0, 3.0], "steel": ["b", "a", "b"], "coated": [True, True, True]}
CELLS = [[1.5, 1, 1], [2, 0, 1], [3, 1, 1]]

MOMENTS = st.datetimes(datetime(1980, 1, 1), datetime(2030, 1, 1))
VALUES = [
    st.floats(allow_infinity=False),
    st.integers(-(2**62), 2**62),
    st.booleans(),
    st.sampled_from(["clay", "Löss", "NA", "", " "]),
    st.dates(),
    MOMENTS,
    MOMENTS.map(lambda moment: moment.replace(tzinfo=UTC).astimezone(ZoneInfo("Europe/Paris"))),
    MOMENTS.map(str),
    st.times(),
    st.timedeltas(timedelta(-9999), timedelta(9999)),
]


@st.composite
def tables(draw):
    n_rows = draw(st.integers(1, 14))
    kinds = draw(st.lists(st.sampled_from(VALUES), min_size=1, max_size=4))
    columns = [draw(st.lists(kind | st.none(), min_size=n_rows, max_size=n_rows)) for kind in kinds]
    return {"row": list(range(n_rows))} | {f"c{j}": values for j, values in enumerate(columns)}


@given(tables())
def test_every_library_gives_the_same_cells(data):
    columns, cells = fit(pd.DataFrame(data))
    others = [
        pl.DataFrame(data),
        pa.table(data),
        pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
        pd.DataFrame(data, dtype=object),
    ]
    for table in others:
        assert fit(table)[0].to_saved() == columns.to_saved()
        assert_array_equal(fit(table)[1], cells)
        assert_array_equal(read(pd.DataFrame(data), table[-1:]), cells[-1:])


@given(tables())
def test_a_frame_of_cells_is_read_back_as_those_cells(data):
    columns, cells = fit(pd.DataFrame(data))
    assert_array_equal(read(pd.DataFrame(data), columns.frame(cells)), cells)
    assert list(columns.summary(cells).index) == list(data)


@each_library
def test_each_column_gives_one_column_of_cells(frame):
    estimator = BaseEstimator()
    columns, cells = Columns.fit(estimator, frame(DATA))
    assert cells.tolist() == CELLS
    assert columns.categories == [None, ["a", "b"], [False, True]]
    assert estimator.n_features_in_ == 3
    assert list(estimator.feature_names_in_) == columns.names == list(DATA)
    assert columns.frame(cells).to_dict("list") == DATA


@pytest.mark.parametrize("form", [list, lambda rows: np.array(rows, object)])
def test_lists_and_arrays_with_text_are_read_like_frames(form):
    rows = form([list(row) for row in zip(*DATA.values(), strict=True)])
    assert fit(rows)[1].tolist() == CELLS
    assert fit(rows)[0].categories == fit(pd.DataFrame(DATA))[0].categories
    with pytest.warns(UserWarning, match="feature names"):
        assert read(pd.DataFrame(DATA), rows).tolist() == CELLS


def test_a_structured_array_has_names():
    assert fit(pd.DataFrame(DATA).to_records(index=False))[0].names == list(DATA)


@pytest.mark.parametrize("dtype", [int, bool, np.float16, ">f8", ">i4", "U1"])
def test_arrays_of_numbers_pass_through(dtype):
    columns, cells = fit(np.eye(2, dtype=int).astype(dtype))
    assert columns.categories == [None, None]
    assert cells.dtype == np.float64
    assert_array_equal(cells, np.eye(2))


@pytest.mark.parametrize("names", [[5, 3, 4], [("a", 1), ("a", 2), ("b", 1)]])
def test_columns_whose_names_are_not_text_go_by_position(names):
    table = pd.DataFrame(DATA).set_axis(names, axis=1)
    columns, cells = fit(table)
    assert columns.names == [0, 1, 2]
    assert read(table, columns.frame(cells)).tolist() == CELLS


@pytest.mark.parametrize("gap", [None, nan, pd.NA, pd.NaT, "", "  "])
@pytest.mark.parametrize(
    "value", [2.5, "2.5", "clay", True, datetime(2024, 1, 2), "2024-01-02", time(3), timedelta(2)]
)
def test_every_spelling_of_missing_is_nan_at_fit_and_later(value, gap):
    full, holed = (pd.DataFrame({"c": [value, last]}, dtype=object) for last in (value, gap))
    wanted = [[fit(full)[1][0, 0]], [nan]]
    assert_array_equal(fit(holed)[1], wanted)
    assert_array_equal(read(full, holed), wanted)
    assert_array_equal(read(full, pd.DataFrame({"c": [gap]})), [[nan]])


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "boolean", "string", "Sparse[float]"])
def test_the_missing_values_of_pandas_own_types_are_nan(dtype):
    assert_array_equal(fit_one(pd.Series([1, None, 0]).astype(dtype))[1], [1, nan, 0])


def test_markers_are_missing_among_numbers_but_labels_among_words():
    assert_array_equal(fit_one(["1", "?", "NA", " n/a", "2"])[1], [1, nan, nan, nan, 2])
    assert fit_one(["EU", "NA"])[0].categories == ["EU", "NA"]


@pytest.mark.parametrize(
    "values", [[1, 7, 2], [1, np.inf, 2], ["a", "z", "b"], np.array([1, 7, 2], "M8[D]")]
)
def test_the_value_under_a_mask_is_never_used(values):
    masked = np.ma.array(values, mask=[0, 1, 0])[:, None]
    wanted = np.insert(fit(np.array(values)[::2, None])[1], 1, nan, axis=0)
    assert_array_equal(fit(masked)[1], wanted)
    assert_array_equal(fit(list(masked))[1], wanted)
    assert_array_equal(masked.data[:, 0], values)


@each_library
@pytest.mark.parametrize(
    ("size", "message"),
    [
        (["1", "big", "2"], "row 1, column 'size': 'big' is not a number"),
        ([1.0, 2.0, -np.inf], "row 2, column 'size': infinity"),
        (["1", "inf", "2"], "row 1, column 'size': infinity"),
    ],
)
def test_bad_cells_are_named(frame, size, message):
    with pytest.raises(ValueError, match=message):
        fit(frame(DATA | {"size": size}))
    with pytest.raises(ValueError, match=message):
        read(frame(DATA), frame(DATA | {"size": size}))


@each_library
def test_dates_are_not_taken_for_numbers(frame):
    with pytest.raises(ValueError, match=r"row 0, column 'size': 2024.* is not a number"):
        read(frame(DATA), frame(DATA | {"size": [datetime(2024, 1, 1)] * 3}))


@each_library
@pytest.mark.parametrize("cell", [[1, 2], {"a": 1, "b": 2}])
def test_a_cell_of_several_values_is_named(frame, cell):
    with pytest.raises(TypeError, match="row 0, column 'size'"):
        fit(frame(DATA | {"size": [cell] * 3}))


@each_library
@pytest.mark.parametrize("later", LIBRARIES)
def test_reordered_columns_are_refused(frame, later):
    with pytest.raises(ValueError, match="same order"):
        read(frame(DATA), LIBRARIES[later](dict(reversed(DATA.items()))))


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match="collect"):
        fit(pl.LazyFrame(DATA))


@pytest.mark.parametrize("form", ["csr_array", "csc_matrix", "coo_array", "dok_array"])
def test_a_sparse_table_is_its_dense_self(form):
    dense = np.array([[0, 2, nan], [1, 0, 0]])
    assert_array_equal(fit(getattr(scipy.sparse, form)(dense))[1], dense)


def test_a_vast_sparse_table_is_refused():
    with pytest.raises(ValueError, match="above the limit of 50,000,000 cells"):
        fit(scipy.sparse.coo_array((10**6, 10**6)))


def test_the_summary_says_how_each_column_was_read():
    table = pd.DataFrame(DATA | {"size": [1.5, None, 3], "day": ["2024-03-01", "2024-01-31", ""]})
    with pytest.warns(DataWarning, match="left out: 'note' .missing in every row"):
        columns, cells = fit(table.assign(note=nan))
    assert columns.summary(cells).to_records().tolist() == [
        ("size", "number", 1, "1.5 to 3"),
        ("steel", "category", 0, "2 levels: 'a', 'b'"),
        ("coated", "category", 0, "2 levels: False, True"),
        ("day", "date", 1, "2024-01-31 to 2024-03-01"),
        ("note", "unused", 3, "missing in every row"),
    ]


def test_a_column_is_found_by_name_or_position():
    columns, _ = fit(pd.DataFrame(DATA))
    assert [columns.position(one, "monotone") for one in ("steel", np.int8(1), -2)] == [1, 1, 1]


@pytest.mark.parametrize(
    ("reference", "message"),
    [("stel", "did you mean 'steel'"), ("q", "only 'size', "), (3, "0 to 2"), (True, "names or")],
)
def test_a_wrong_reference_names_its_setting(reference, message):
    with pytest.raises(ValueError, match=f"monotone.*{message}"):
        fit(pd.DataFrame(DATA))[0].position(reference, "monotone")


@pytest.mark.parametrize(
    "entry",
    [
        None,
        {"type": ["number"], "name": "a"},
        {"type": "number"},
        {"type": "number", "name": None},
        {"type": "category", "name": "a", "levels": []},
        {"type": "category", "name": "a", "levels": [1, 1.0]},
        {"type": "category", "name": "a", "levels": [[1]]},
        {"type": "date", "name": "a", "zone": "Mars/Olympus", "day_first": None},
        {"type": "date", "name": "a", "zone": "dateutil/UTC", "day_first": None},
        {"type": "date", "name": "a", "zone": None, "day_first": "yes"},
    ],
)
def test_damaged_columns_are_refused(entry):
    with pytest.raises(ValueError, match=r"column|zone"):
        Columns.from_saved([entry])


def test_columns_can_be_made_from_their_categories():
    columns = Columns.of_categories([None, ["", "a"]])
    assert columns.read(BaseEstimator(), [[2, ""], [3, "a"]]).tolist() == [[2, 0], [3, 1]]

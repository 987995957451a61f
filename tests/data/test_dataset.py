"""A dataset's fields stay with their rows, whatever is done to it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import bnnmc
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import FIELDS, check_fields

ROW = st.tuples(
    st.integers(0, 2), st.integers(0, 2), st.integers(0, 3), st.integers(-1, 1), st.integers(0, 1)
)
TABLES = st.lists(ROW, min_size=1, max_size=12).filter(lambda rows: any(row[2] for row in rows))


def dataset(table, names=("censored", "y_err")):
    x, y, weights, *values = np.array(table, float).T[..., None]
    fields = {n: v for n, v in zip(("censored", "y_err"), values, strict=True) if n in names}
    return Dataset(x, y, weights[:, 0], check_fields(fields, y))


def as_table(rows):
    fields = [rows.fields.get(name, np.zeros(rows.y.shape)) for name in ("censored", "y_err")]
    return np.column_stack([rows.X, rows.y, rows.weights, *fields])


@given(TABLES, st.randoms())
def test_taking_and_joining_keep_rows_whole(table, random):
    order = np.array(random.sample(range(len(table)), len(table)))
    rows = dataset(table)
    assert_array_equal(
        as_table(rows.take(order[:1]).joined(rows.take(order[1:]))), as_table(rows)[order]
    )


@given(TABLES, TABLES)
def test_a_field_that_one_side_lacks_is_neutral_there(first, second):
    both = dataset(first, ["censored"]).joined(dataset(second, ["y_err"]))
    assert not both.fields["y_err"][: len(first)].any()
    assert not both.observed.is_interval[len(first) :].any()


@given(TABLES, st.randoms())
def test_merging_sums_the_weights_of_rows_that_agree_in_every_field(table, random):
    wanted = {}
    for x, y, weight, *fields in table:
        wanted[x, y, *fields] = wanted.get((x, y, *fields), 0) + weight
    merged, shuffled = (
        as_table(dataset(each).merged(np.zeros(1, bool)))
        for each in (table, random.sample(table, len(table)))
    )
    assert {(x, y, *f): w for x, y, w, *f in merged.tolist()} == {
        k: w for k, w in wanted.items() if w
    }
    assert_array_equal(shuffled, merged)


@given(TABLES)
def test_it_is_saved_whole(table):
    rows = dataset(table)
    assert_array_equal(as_table(Dataset.from_saved(rows.to_saved(), 1)), as_table(rows))


@pytest.mark.parametrize("name", [name for name in FIELDS if name != "trials"])
def test_a_neutral_field_passes_its_own_check_and_leaves_values_exact(name):
    y = np.array([[1.0], [np.nan], [-2.0]])
    rows = Dataset.of_cells(y, y, {name: FIELDS[name].neutral(y)})
    assert_array_equal(rows.observed.exact, y)
    assert rows.fields.keys() <= {"y_err"}


def test_a_misspelt_field_is_refused():
    X, y = np.arange(6.0)[:, None], np.arange(6.0)
    line = bnnmc.BayesianLinearRegression()
    with pytest.raises(TypeError, match="unexpected keyword argument 'censor'"):
        bnnmc.evidence(line, X, y, censor=y > 3)
    with pytest.raises(TypeError, match="unexpected keyword argument 'censor'"):
        bnnmc.scorers.log_likelihood(line.fit(X, y), X, y, censor=y > 3)

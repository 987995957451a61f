"""Folds allow for rows that are related, and leave an ordinary table alone."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold

import bnnmc
from bnnmc.estimators.arguments import given_rows
from bnnmc.planning.request import Roles
from bnnmc.selection.arguments import planner_of
from bnnmc.selection.dependence import choose_folds
from bnnmc.selection.leaks.overlap import overlap_problems
from bnnmc.selection.leaks.table import Table
from tests.selection.small_models import classifier, regressor

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")

RNG, N = np.random.default_rng(0), 120
X, NOISE = RNG.normal(size=(2, N))
Y, COUNT, DAYS = X + 0.3 * NOISE, np.arange(N), pd.date_range("2024-01-01", periods=N)
WHO, EFFECTS = COUNT // 5, RNG.normal(size=N)
AGES, HEIGHTS = RNG.integers(20, 80, N), RNG.integers(150, 200, N)
SUBJECTS = {
    "named id": {"PatientID": WHO},
    "label": {"hen": [f"h{k}" for k in WHO]},
    "number": {"hen": WHO},
    "traits": {"age": AGES[WHO], "height": HEIGHTS[WHO]},
}


def model_of(data):
    return planner_of(classifier() if data.y.dtype.kind == "U" else regressor(), data).draft


def folds_of(columns, y, rows=slice(None), cv=3, groups=None, weights=None):
    data = given_rows(regressor(), pd.DataFrame(columns).iloc[rows], y[rows], weights, {})
    return choose_folds(model_of(data), data, cv, groups, 0, Roles())


def splits(found, labels):
    return any(set(labels[train]) & set(labels[test]) for train, test in found.folds)


def overlap(columns, y, is_tested):
    model = model_of(given_rows(regressor(), pd.DataFrame(columns), y, None, {}))
    table = Table.of(model.columns, model.given, y.dtype.kind == "U")
    fitted = table.take(np.flatnonzero(~is_tested))
    return " ".join(overlap_problems(fitted, table.X[is_tested], table.y[is_tested]))


@pytest.mark.parametrize("rows", [COUNT, RNG.permutation(N)], ids=["sorted", "shuffled"])
@pytest.mark.parametrize("y", [Y + EFFECTS[WHO], np.where(EFFECTS[WHO] > 0, "ill", "well")])
@pytest.mark.parametrize("kind", SUBJECTS)
def test_subjects_stay_in_one_fold(kind, y, rows):
    found = folds_of({"x": X, **SUBJECTS[kind]}, y, rows)
    assert not splits(found, WHO[rows])
    assert repr(next(iter(SUBJECTS[kind]))) in found.notes[0]


@pytest.mark.parametrize("kind", SUBJECTS)
def test_groups_that_share_no_error_are_dealt_at_random(kind):
    found = folds_of({"x": X, **SUBJECTS[kind]}, Y)
    assert (found.groups, found.notes, found.problems) == (None, [], [])


@pytest.mark.parametrize("rows", [np.r_[COUNT, :15], RNG.integers(0, 40, N)], ids=["few", "all"])
@pytest.mark.parametrize("y", [Y, np.where(Y > 0, "ill", "well")])
def test_copies_stay_in_one_fold(y, rows):
    found = folds_of({"x": X, "z": EFFECTS}, y, rows)
    assert not splits(found, rows)
    assert f"{len(rows) - len(set(rows))} rows repeat another" in found.notes[0]


def test_copies_do_not_hide_the_subjects_around_them():
    rows = np.r_[COUNT, COUNT]
    assert not splits(folds_of({"x": X, **SUBJECTS["traits"]}, Y + EFFECTS[WHO], rows), WHO[rows])


def test_rows_without_a_target_or_a_weight_are_in_no_group():
    y, weights = np.where(COUNT % 7, Y + EFFECTS[WHO], np.nan), COUNT % 11 > 0
    found = folds_of({"x": X, **SUBJECTS["label"]}, y, weights=weights)
    assert not splits(found, WHO)
    assert sum(len(fold.test) for fold in found.folds) == (weights & ~np.isnan(y)).sum()


@pytest.mark.parametrize("column", [COUNT, (1 + AGES).cumsum(), DAYS], ids=["+1", "gaps", "dates"])
@pytest.mark.parametrize("y", [Y, Y.round(), -Y, np.where(Y > 0, "ill", "well")])
def test_a_column_that_gives_the_order_of_the_target_is_a_problem(column, y):
    order = np.argsort(Y)
    columns = {"x": X[order], "entry": column}
    assert "'entry' puts the rows in the order" in folds_of(columns, y[order]).problems[0]
    assert "'entry' puts the rows in the order" in overlap(columns, y[order], COUNT % 3 == 0)
    assert not folds_of({"x": X, "entry": column}, y).problems


def test_a_counter_is_known_in_a_shuffled_sample_of_its_table():
    rows = np.random.default_rng(0).permutation(N)[:50]
    assert folds_of({"x": X, "entry": Y.argsort().argsort()}, Y, rows).problems


def test_stated_groups_do_not_hide_numbers_that_were_given_out_by_class():
    y = np.where(WHO < 12, "ill", "well")
    assert folds_of({"x": X, "entry": np.arange(N)}, y, groups=WHO).problems


@pytest.mark.parametrize("times", [DAYS, COUNT, DAYS[WHO]], ids=["dates", "counter", "panel"])
def test_a_target_that_drifts_is_predicted_from_earlier_rows(times):
    rows = np.random.default_rng(0).permutation(N)
    found = folds_of({"x": X, "t": times}, Y + 2 * np.sin(COUNT / 12), rows)
    assert all(times[rows][train].max() < times[rows][test].min() for train, test in found.folds)
    assert "drifts with 't'" in found.notes[0]


def test_subjects_come_before_a_drift_that_they_all_follow():
    days = 24 * (COUNT % 5) + WHO
    columns = {"x": X, "day": DAYS[days], **SUBJECTS["label"]}
    found = folds_of(columns, Y + EFFECTS[WHO] + days / 20)
    assert not splits(found, WHO)
    assert "own span of 'day'" in found.notes[1]


GRID = np.array([*itertools.product(range(10), range(4))] * 3)
ORDINARY = {
    "a design": ({"variety": GRID[:, 0].astype(str), "dose": GRID[:, 1]}, EFFECTS[GRID[:, 0]]),
    "a curve along a counter": ({"x": COUNT}, 2.0 * COUNT),
    "a step in a whole number": ({"x": X, "age": AGES // 2}, 3.0 * (AGES > 50)),
    "doses": ({"x": X, "dose": 2.0 ** GRID[:, 0]}, 3 * np.tanh(GRID[:, 0] - 4)),
    "a category": ({"x": X, "shop": [f"s{k}" for k in AGES // 4]}, EFFECTS[AGES // 4]),
    "an idle date": ({"x": X, "day": DAYS}, X),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_table_is_left_alone(kind):
    columns, means = ORDINARY[kind]
    found = folds_of(columns, means + 0.3 * NOISE)
    assert (found.groups, found.problems) == (None, [])
    assert not overlap(columns, means + 0.3 * NOISE, COUNT % 7 < 2)


def test_equal_rows_of_a_coarse_table_are_not_copies():
    bits = np.random.default_rng(0).integers(0, 2, (300, 5))
    y = np.where(bits.sum(axis=1) > 2, "yes", "no")
    assert folds_of(bits, y).groups is None
    assert not overlap(bits, y, np.arange(300) > 200)
    twice = np.arange(600) % 300
    assert "300 of the 300 rows are also" in overlap(bits[twice], y[twice], np.arange(600) >= 300)


def test_stated_folds_and_groups_stand():
    columns, y = {"x": X, **SUBJECTS["named id"]}, Y + EFFECTS[WHO]
    for stated in {"cv": KFold(3, shuffle=True, random_state=0)}, {"groups": COUNT % 10}:
        found = folds_of(columns, y, **stated)
        assert splits(found, WHO)
        assert not found.notes + found.problems


@pytest.mark.parametrize("kind", SUBJECTS)
def test_test_rows_must_be_of_new_subjects_or_later(kind):
    columns, y = {"x": X, **SUBJECTS[kind]}, Y + EFFECTS[WHO]
    assert "24 of the 24 rows are of subjects" in overlap(columns, y, COUNT % 5 == 4)
    assert not overlap(columns, y, WHO % 3 == 0)
    assert not overlap(columns | {"day": DAYS[COUNT % 5]}, y, COUNT % 5 == 4)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=30)
@given(st.integers(2, 60), st.integers(1, 30), st.floats(0, 0.9), st.integers(0, 1000))
def test_any_table_gets_folds_that_test_no_row_twice(n, n_values, missing, seed):
    rng = np.random.default_rng(seed)
    a, b, c, y = rng.integers(0, n_values, (4, n))
    frame = pd.DataFrame({"id": a, "b": pd.Categorical(b), "day": DAYS[c], "n": COUNT[:n]})
    frame = frame.mask((rng.random(frame.shape) < missing) & (COUNT[:n, None] > 0))
    y = y + 9.0 * (a, b, c)[seed % 3]
    tested = np.concatenate([fold.test for fold in folds_of(frame, y).folds])
    assert 0 < len(tested) == len(set(tested))
    overlap(frame, y, COUNT[:n] % 2 == 0)


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
def test_compare_holds_subjects_out_and_says_so():
    frame, model = pd.DataFrame({"x": X, "hen": WHO}), regressor(n_chains=1, n_warmup=5, n_draws=5)
    found = bnnmc.compare({"net": model}, frame, Y + EFFECTS[WHO], n_folds=2, effort=0.001)
    assert (found.criterion, found.held_out_method) == ("held_out", "2-fold grouped")
    assert "24 groups by 'hen'" in str(found)

"""Folds from a number, from groups and from any splitter; and what `compare` makes of them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, RepeatedKFold, TimeSeriesSplit

import bnnmc
from bnnmc import BayesianLinearRegression
from bnnmc.estimators.arguments import given_rows
from bnnmc.selection.arguments import planner_of
from bnnmc.selection.held_out import cross_validate
from bnnmc.selection.splitting import group_numbers, make_folds
from tests.selection.small_models import regressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(24, 2))
Y = X[:, 0] + RNG.normal(0, 0.5, 24)
SUBJECTS = [f"s{row % 6}" for row in range(24)]
LINES = {"loose": BayesianLinearRegression(0.1), "tight": BayesianLinearRegression(100)}


def rows_of(X, y):
    return given_rows(regressor(), X, y, None, {})


def by_refitting(alpha, pairs):
    """Each row's mean log density over the folds that test it; NaN if none does."""
    sums, counts = np.zeros((2, len(Y)))
    for train, test in pairs:
        model = BayesianLinearRegression(alpha).fit(X[train], Y[train])
        sums[test] += model.predictive(X[test]).logpdf(Y[test])
        counts[test] += 1
    return sums / np.where(counts, counts, np.nan)


@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(3, max_train_size=8, gap=1),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        [([0, 0, 1, 2, 3, 3, 4, 5], [6, 7, 8]), (np.arange(24) < 12, np.arange(24) > 19)],
    ],
    ids=["time", "repeated", "pairs"],
)
def test_compare_scores_the_folds_that_it_is_given(cv):
    pairs = cv if isinstance(cv, list) else list(cv.split(X))
    result = bnnmc.compare(LINES, X, Y, cv=iter(cv) if isinstance(cv, list) else cv)
    assert result.held_out["loose"] == pytest.approx(np.nansum(by_refitting(0.1, pairs)))
    assert result.criterion == "held_out"
    assert "the evidence knows nothing of the chosen folds" in str(result)


def test_the_error_of_a_gap_counts_groups_and_not_rows():
    result = bnnmc.compare(LINES, X, Y, cv=GroupKFold(3), groups=SUBJECTS)
    pairs = list(GroupKFold(3).split(X, Y, SUBJECTS))
    gaps = (by_refitting(0.1, pairs) - by_refitting(100, pairs)).reshape(4, 6).sum(axis=0)
    assert result.held_out["loose"] - result.held_out["tight"] == pytest.approx(gaps.sum())
    assert result.held_out_stderr["tight"] == pytest.approx(gaps.std() * 6**0.5)


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), max_size=40), st.integers(2, 12))
def test_each_used_row_is_tested_once_and_never_beside_its_group(rows, n_folds):
    labels, used = map(np.array, zip((-1, True), (-2, True), *rows, strict=True))
    data = rows_of(labels[:, None], np.where(used, 1.0, np.nan))
    folds = make_folds(n_folds, data, group_numbers(labels, len(labels)), None, 0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(np.flatnonzero(used))
    assert len(folds) == min(n_folds, len(set(labels[used])))
    for train, test in folds:
        assert not set(labels[train]) & set(labels[test])
        assert len(train) + len(test) == used.sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be"),
        ({"cv": GroupKFold}, "cv must be a number of folds, a splitter"),
        ({"cv": "time"}, "cv must be a number of folds, a splitter"),
        ({"cv": GroupKFold(2)}, "groups"),
        ({"cv": []}, "tests no row"),
        ({"cv": [([0, 1], [1, 2])]}, "fold 0: row 1 is both"),
        ({"cv": [([], [1, 2])]}, "no row with a target is left"),
        ({"cv": [([0, 1], [24])]}, "two lists of row numbers, each under 24"),
        ({"cv": [0, 1]}, "two lists of row numbers"),
        ({"groups": SUBJECTS[1:]}, "24 rows but groups has 23"),
        ({"groups": "subject"}, "one label for each row"),
        ({"groups": ["a"] * 24}, "holding groups out needs at least 2"),
        ({"groups": [*SUBJECTS[1:], np.nan]}, "groups, row 23: a missing label"),
    ],
)
def test_bad_folds_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        bnnmc.compare(LINES, X, Y, **options)


def test_folds_have_the_network_of_the_full_fit():
    rows = np.random.default_rng(0).normal(size=(600, 2))
    estimator = regressor("auto", n_chains=1, n_warmup=0, n_draws=1, noise="gaussian")
    data = rows_of(rows, rows[:, 0] + rows[::-1, 1])
    whole, folds = planner_of(estimator, data).plan().model, make_folds(2, data, None, None, 0)
    fitted = cross_validate(estimator, whole, data, folds, None, None).models
    assert [model._fitted.model.layout.hidden for model in fitted] == [whole.layout.hidden] * 2
    assert planner_of(estimator, data.take(folds[0].train)).draft.layout != whole.layout


def test_a_fold_without_the_only_fraction_does_not_take_it_to_be_impossible():
    y = np.append(0.5, np.arange(1, 24) % 4)
    data, estimator = rows_of(X, y), regressor(1, n_chains=1, n_warmup=20, n_draws=20)
    folds = make_folds([(np.arange(1, 24), [0])], data, None, None, 0)
    held_out = cross_validate(
        estimator, planner_of(estimator, data).plan().model, data, folds, None, None
    )
    assert np.isfinite(held_out.log_densities).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("inputs", ["auto", "standard"])
def test_a_level_that_only_the_held_rows_have_is_predicted_as_a_new_one(inputs):
    rng, subjects = np.random.default_rng(0), np.arange(120) // 10
    frame = pd.DataFrame({"x": rng.normal(size=120), "subject": [f"s{k}" for k in subjects]})
    y = frame["x"] + rng.normal(size=12)[subjects] + rng.normal(0, 0.1, 120)
    estimator = regressor(3, n_chains=2, n_warmup=100, n_draws=100, inputs=inputs)
    data, held = rows_of(frame, y), subjects == 0
    folds = make_folds([(~held, held)], data, None, None, 0)
    held_out = cross_validate(
        estimator, planner_of(estimator, data).plan().model, data, folds, None, None
    )
    width = held_out.predictions[0].std.mean()
    assert width > 3 * held_out.models[0].predictive(frame[~held]).std.mean()
    never_seen = estimator.fit(frame[~held], y[~held]).predictive(frame[held])
    assert 0.6 < width / never_seen.std.mean() < 1.6

"""Which features a column gets, and what the network is then given."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bnnmc
from bnnmc.data.encoding.imputation import Imputation
from bnnmc.planning.defaults import DEFAULTS
from tests.estimators.small_fits import planner

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")


def encoding_of(X, y=None, kind=bnnmc.BNNRegressor, **settings):
    y = np.random.default_rng(9).normal(size=len(X)) if y is None else y
    return planner(kind(**settings), X, y).draft.encoding


def words(column, y=None, **settings):
    """But for the bins, which every number gets."""
    features = encoding_of(pd.DataFrame({"x": column}), y, **settings).features
    return [str(each) for each in features if each.kind != "ramps"]


def steps_of(X, y, kind=bnnmc.BNNRegressor):
    return [each for each in encoding_of(X, y, kind).features if each.kind == "steps"]


RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=400)
HOURS = pd.date_range("2024-01-01", periods=400, freq="5h")
COLUMNS = {
    "normal": (NORMAL, ["scaled"]),
    "wild": (np.r_[NORMAL, -20], ["scaled, wild values drawn in"]),
    "log-normal": (np.exp(2 * NORMAL), ["scaled, wild values drawn in", "logarithm"]),
    "doses": (np.resize([0, 0.01, 0.1, 1, 10, 100], 400), ["scaled", "logarithm"]),
    "rare flag": (np.arange(400) % 100 == 0, ["effects of 2 levels"]),
    "gaps": (np.where(NORMAL > 1, np.nan, RNG.random(400)), ["scaled", "missing flag"]),
    "ordered": (pd.cut(NORMAL, 4, labels=list("abcd")), ["effects of 4 levels", "scaled"]),
    "weeks of hours": (HOURS, ["scaled", "weekly cycle", "daily cycle"]),
    "years of days": (
        pd.date_range("2020-01-01", periods=400, freq="3D"),
        ["scaled", "yearly cycle", "weekly cycle"],
    ),
    "years of Mondays": (
        pd.date_range("2020-01-06", periods=400, freq="7D"),
        ["scaled", "yearly cycle"],
    ),
    "years": (
        pd.to_datetime([f"{1900 + k % 100}-01-01" for k in range(400)]),
        ["scaled"],
    ),
    "months": (pd.date_range("1990-01-01", periods=400, freq="MS"), ["scaled", "yearly cycle"]),
    "clock": (HOURS.time, ["scaled", "daily cycle"]),
}


@pytest.mark.parametrize("case", COLUMNS)
def test_a_column_gets_the_features_that_suit_it(case):
    column, expected = COLUMNS[case]
    assert words(column, time=None) == expected


@pytest.mark.parametrize(
    "settings",
    [
        {"inputs": "standard"},
        {"sampler": "metropolis"},
        {"prior": "gaussian"},
        {"standardize": False},
    ],
)
def test_a_closely_specified_model_keeps_plain_inputs(settings):
    assert words(np.exp(NORMAL), **settings) == ["scaled"]


@given(st.sampled_from([1e-6, 3.7, 1e6]), st.floats(-1e3, 1e3), st.integers(0, 99))
def test_the_inputs_do_not_depend_on_the_units(scale, shift, seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.exp(2 * rng.normal(size=80)), rng.standard_cauchy(80)])
    X[::9, 1], y = np.nan, rng.normal(size=80)
    moved = (X + shift) * scale
    assert_allclose(
        encoding_of(moved, y).encode(moved)[0], encoding_of(X, y).encode(X)[0], atol=1e-5
    )


@given(st.integers(0, 99))
def test_every_feature_of_a_monotone_column_rises(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_cauchy(500) ** 2
    encoding = encoding_of(x[:, None], (x > 1) + 0.1 * rng.normal(size=500), monotone={0: -1})
    assert [each.sign for each in encoding.features] == [-1] * 4
    grid = np.sort(np.r_[x, -x, 1e9])[:, None]
    assert (np.diff(encoding.encode(grid)[0], axis=0) >= 0).all()


def test_a_threshold_is_found_where_only_some_rows_take_it():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(15, 45, 1000), rng.random(1000) < 0.2, rng.normal(size=1000)])
    y = X[:, 1] * (2 + 2 * (X[:, 0] > 30)) + np.sin(X[:, 2]) + 0.3 * rng.normal(size=1000)
    steps = steps_of(X, y)[0]
    assert steps.column == 0
    assert np.abs(np.array(steps.thresholds) - 30).min() < 0.3


def test_each_busy_hour_gets_a_step_up_and_a_step_down():
    rng = np.random.default_rng(0)
    hour = rng.integers(24, size=1500)
    [steps] = steps_of(hour[:, None], np.isin(hour, [8, 12, 17]) + 0.3 * rng.normal(size=1500))
    assert_allclose(steps.thresholds, [7.5, 8.5, 11.5, 12.5, 16.5, 17.5], atol=0.2)


def test_crisp_classes_get_steps_at_their_rules_and_oblique_ones_get_none():
    rng, has_steps = np.random.default_rng(0), 0
    for _ in range(5):
        X = rng.uniform(0, 10, (600, 3))
        first, second = steps_of(X, 1 * (X[:, 0] > 3) * (1 + (X[:, 2] > 6)), bnnmc.BNNClassifier)
        assert (first.column, second.column) == (0, 2)
        assert_allclose([*first.thresholds, *second.thresholds], [3, 6], atol=0.1)
        has_steps += bool(steps_of(X, X[:, 0] > 3 + X[:, 1] / 3, bnnmc.BNNClassifier))
    assert has_steps <= 1


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_bins"), [(600, 1, 6), (600, 9, 4), (600, 14, 0), (400, 1, 0)]
)
def test_columns_share_a_budget_of_bins(n_rows, n_columns, n_bins):
    X = np.random.default_rng(0).lognormal(size=(n_rows, n_columns))
    ramps = [each for each in encoding_of(X).features if each.kind == "ramps"]
    assert [each.width for each in ramps] == [n_bins] * n_columns * (n_bins > 0)
    for each in ramps:
        assert_allclose(np.histogram(X[:, each.column], each.edges)[0], n_rows / n_bins, atol=2)


@pytest.mark.parametrize("noise", [0.1, 1])
def test_smooth_functions_seldom_get_steps(noise):
    found = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        a, b = (X := rng.uniform(-2, 2, (400, 2))).T
        y = [np.exp(a) + b, np.sin(2 * a) * b, a * a - b][seed % 3] + noise * rng.normal(size=400)
        found += len(steps_of(X, y))
    assert found <= (2 if noise == 1 else 8)  # of 24 columns


@pytest.mark.parametrize("is_smooth", [True, False])
def test_a_smooth_function_without_noise_gets_no_bins_or_steps(is_smooth):
    a, b = (X := np.random.default_rng(0).uniform(-2, 2, (150, 2))).T
    y = np.sin(a) + b / 2 + 2 * (a > 0.3) * (b > -1) * (not is_smooth)
    plan = planner(bnnmc.BNNRegressor(), X, y).plan()
    assert ({each.kind for each in plan.model.encoding.features} == {"value"}) == is_smooth


def test_a_step_across_a_wide_gap_is_flat_near_both_ends():
    rng = np.random.default_rng(0)
    x = rng.choice(np.r_[0:46, 55:101], 600)[:, None]
    y = 3 * (x[:, 0] > 50) + np.sin(x[:, 0] / 30) + 0.1 * rng.normal(size=600)
    [steps] = steps_of(x, y)
    inputs = steps.inputs(np.array([[46.0], [54.0]]))[:, np.isclose(steps.thresholds, 50)][:, 0]
    assert_allclose(inputs, [-1, 1], atol=1e-4)


def test_imputation_is_the_normal_conditional():
    rng = np.random.default_rng(0)
    cov = np.array([[4, 1.6, 0.4], [1.6, 1, 0], [0.4, 0, 1]])
    inputs = rng.multivariate_normal([1, 2, 3], cov, 2000)
    inputs[rng.random(inputs.shape) < 0.2] = np.nan
    imputation = Imputation.of(inputs, np.ones(2000), np.ones(3, bool))
    means, sds = imputation.conditional(np.array([[np.nan, 3, 2], [np.nan, np.nan, 4]]))
    assert_allclose(means, [[2.2, 3, 2], [1.4, 2, 4]], atol=0.15)
    assert_allclose(sds[[0, 1, 1], [0, 0, 1]], np.sqrt([1.28, 3.84, 1]), rtol=0.1)


def test_sampled_cells_are_limited(monkeypatch):
    monkeypatch.setattr(
        bnnmc.BNNRegressor, "_defaults", DEFAULTS.changed({"inputs.most_sampled_cells": 35})
    )
    X = np.random.default_rng(0).random((100, 4))
    X[:10, 0] = X[:20, 1] = X[:30, 2] = X[:60, 3] = np.nan
    encoding = encoding_of(X)
    assert (encoding.filled, encoding.n_missing) == ([2, 3], 30)
    assert sorted(encoding.encode(X, training=True)[1].indices) == list(range(30))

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


def encoding_of(X, y=None, **settings):
    y = np.random.default_rng(9).normal(size=len(X)) if y is None else y
    return planner(bnnmc.BNNRegressor(**settings), X, y).draft.encoding


def words(column, y=None, **settings):
    return [str(each) for each in encoding_of(pd.DataFrame({"x": column}), y, **settings).features]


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
    assert words(column) == expected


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
    x = rng.standard_cauchy(300) ** 2
    encoding = encoding_of(x[:, None], (x > 1) + 0.1 * rng.normal(size=300), monotone={0: -1})
    assert [each.sign for each in encoding.features] == [-1] * 3
    grid = np.sort(np.r_[x, -x, 1e9])[:, None]
    assert (np.diff(encoding.encode(grid)[0], axis=0) >= 0).all()


def test_a_threshold_is_found_where_only_some_rows_take_it():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(15, 45, 1000), rng.random(1000) < 0.2, rng.normal(size=1000)])
    y = X[:, 1] * (2 + 2 * (X[:, 0] > 30)) + np.sin(X[:, 2]) + 0.3 * rng.normal(size=1000)
    [steps] = [each for each in encoding_of(X, y).features if each.kind == "steps"]
    assert steps.column == 0
    assert np.abs(np.array(steps.thresholds) - 30).min() < 0.3


def test_a_rough_hour_gets_every_step():
    rng = np.random.default_rng(0)
    hour = rng.integers(24, size=1500)
    assert words(hour, np.isin(hour, [8, 12, 17]) + 0.3 * rng.normal(size=1500))[-1] == "23 steps"


@pytest.mark.parametrize("noise", [0, 0.1, 1])
def test_smooth_functions_seldom_get_steps(noise):
    found = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        a, b = (X := rng.uniform(-2, 2, (400, 2))).T
        y = [np.exp(a) + b, np.sin(2 * a) * b, np.sin(9 * a)][seed % 3] + noise * rng.normal(
            size=400
        )
        found += len(encoding_of(X, y).features) - 2
    assert found <= 2


def test_a_target_that_a_smooth_fit_leaves_no_room_in_gets_no_steps():
    """It lies in the small difference between two columns, which a ridge shrinks away."""
    rng = np.random.default_rng(0)
    lever = rng.integers(9, size=2000)
    rough = np.array([0, 3, 1, 4, 1, 5, 9, 2, 6])[lever] + rng.normal(0, 0.1, 2000)
    X = np.column_stack([lever, 100 * lever + rough, 100 * lever - rough])
    assert "steps" not in [each.kind for each in encoding_of(X, rough).features]


def test_a_step_across_a_wide_gap_is_flat_near_both_ends():
    rng = np.random.default_rng(0)
    x = rng.choice([0, 1, 2, 3, 4, 5, 15, 16, 17, 18, 19, 20], 600)[:, None]
    y = 3 * (x[:, 0] > 10) + np.sin(x[:, 0] / 3) + 0.1 * rng.normal(size=600)
    [steps] = [each for each in encoding_of(x, y).features if each.kind == "steps"]
    inputs = steps.inputs(np.array([[6.0], [14.0]]))[:, steps.thresholds.index(10)]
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

"""Repeats that share an error count for less than independent rows."""

import numpy as np
import pytest

import bnnmc
from bnnmc.data.dataset import Dataset
from bnnmc.data.repeats import Repeats
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.weights import repeat_correlation, scattered_repeats
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)


def experiment(shared_sd, n_designs=60, n_repeats=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n_designs, 3))
    means = X[:, 0] + X[:, 1] ** 2 + rng.normal(0, shared_sd, n_designs)
    return X.repeat(n_repeats, 0), rng.normal(means.repeat(n_repeats), 0.1)


def repeats(X, y):
    return Repeats.of(Dataset(X, y[:, None], np.ones(len(y))))


def test_the_correlation_is_that_of_the_variances():
    found = repeats(*experiment(0.1, n_designs=4000))
    assert repeat_correlation(found, np.array([0.1**2 + 0.1**2 / 6]), DEFAULTS) == pytest.approx(
        0.5, abs=0.02
    )
    assert repeat_correlation(found, np.array([0.1**2 / 6]), DEFAULTS) == pytest.approx(0, abs=0.01)


def test_only_scattered_designs_with_repeats_are_looked_at():
    X, y = experiment(0.1)
    assert scattered_repeats(repeats(X, y).rows, DEFAULTS)
    assert not scattered_repeats(repeats(X.round(1), y).rows, DEFAULTS)
    assert not scattered_repeats(repeats(X[::6], y[::6]).rows, DEFAULTS)


def test_intervals_cover_new_designs_and_the_allowance_is_saved(tmp_path):
    model = bnnmc.BNNRegressor(hidden=12, random_state=0).fit(*experiment(0.3))
    assert "Repeats of one design" in str(model.posterior_.summary())
    X, y = experiment(0.3, n_designs=1000, n_repeats=1, seed=1)
    lower, upper = model.predictive(X).interval(0.9)
    assert 0.8 < np.mean((lower < y) & (y < upper)) < 0.97
    model.save(tmp_path / "m.bnn")
    assert_same_draws(bnnmc.load(tmp_path / "m.bnn").resume(3), model.resume(3))


def test_independent_repeats_keep_their_weight():
    model = bnnmc.BNNRegressor(hidden=12, n_draws=4, random_state=0).fit(*experiment(0, 200))
    assert model._fit.model.distinct.weights.sum() == 1200


def test_weights_and_copies_make_no_repeats():
    X, y = experiment(0.1)
    slight = np.where(np.arange(len(y)) % 6, 1e-6, 1)
    assert not scattered_repeats(Repeats.of(Dataset(X, y[:, None], slight)).rows, DEFAULTS)
    assert not scattered_repeats(repeats(X, y[::6].repeat(6)).rows, DEFAULTS)


def test_inexact_rows_and_a_target_without_noise_leave_the_correlation_alone():
    X, y = experiment(0.1, n_designs=500)
    both = np.column_stack([y, X[:, 0] / 3])
    both[:7, 0] = np.nan
    found = Repeats.of(Dataset(X, both, np.ones(len(y))))
    assert scattered_repeats(found.rows, DEFAULTS)
    assert len(found.means()) == 499
    wanted = repeat_correlation(repeats(X, y), np.array([0.02]), DEFAULTS)
    assert repeat_correlation(found, np.array([0.02, 1]), DEFAULTS) == pytest.approx(
        wanted, abs=0.01
    )

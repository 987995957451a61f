"""Repeats that share an error have a term for it."""

import numpy as np
import pytest

import bnnmc
from bnnmc.data.dataset import Dataset
from bnnmc.data.repeats import Repeats
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.groups import scattered_repeats
from tests.estimators.small_fits import IGNORE_SHORT_RUNS

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)


def experiment(shared_sd, n_designs=60, n_repeats=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n_designs, 3))
    means = X[:, 0] + X[:, 1] ** 2 + rng.normal(0, shared_sd, n_designs)
    return X.repeat(n_repeats, 0), rng.normal(means.repeat(n_repeats), 0.1)


def repeats(X, y):
    return Repeats.of(Dataset(X, y[:, None], np.ones(len(y))))


def test_only_scattered_designs_with_repeats_are_looked_at():
    X, y = experiment(0.1)
    assert scattered_repeats(repeats(X, y).rows, DEFAULTS)
    assert not scattered_repeats(repeats(X.round(1), y).rows, DEFAULTS)
    assert not scattered_repeats(repeats(X[::6], y[::6]).rows, DEFAULTS)


def test_intervals_cover_new_designs():
    model = bnnmc.BNNRegressor(hidden=12, random_state=0).fit(*experiment(0.3))
    X, y = experiment(0.3, n_designs=1000, n_repeats=1, seed=1)
    lower, upper = model.predictive(X).interval(0.9)
    assert 0.8 < np.mean((lower < y) & (y < upper)) < 0.97


def test_independent_repeats_share_next_to_nothing():
    model = bnnmc.BNNRegressor(hidden=6, n_chains=2, random_state=0).fit(*experiment(0))
    assert model.variance_components_.share["repeats"] < 0.15


def test_weights_and_copies_make_no_repeats():
    X, y = experiment(0.1)
    slight = np.where(np.arange(len(y)) % 6, 1e-6, 1)
    assert not scattered_repeats(Repeats.of(Dataset(X, y[:, None], slight)).rows, DEFAULTS)
    assert not scattered_repeats(repeats(X, y[::6].repeat(6)).rows, DEFAULTS)

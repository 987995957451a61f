"""A mixture would learn copied rows by heart, so under it even a few of them count for less."""

import numpy as np
import pytest

import bnnmc
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)

RNG = np.random.default_rng(0)
# No column alone tells the rows apart, and the target is a rating.
X = RNG.integers(0, 30, (200, 12)).astype(float)
Y = np.round(X[:, 0] / 10 + RNG.normal(size=200))
COPIED = np.r_[0:200, 0:50]


def fitted(X, y, noise="mixture", **data):
    model = bnnmc.BNNRegressor(4, noise=noise, n_warmup=4, n_draws=4, random_state=0)
    return model.fit(X, y, **data)


def total_weight(model):
    return model._fit.model.distinct.weights.sum()


def test_each_distinct_row_counts_once_on_average():
    model = fitted(X[COPIED], Y[COPIED])
    assert total_weight(model) == pytest.approx(200)
    assert "very same targets" in model.plan_["weights"].reason
    assert_same_draws(model, fitted(X, Y, sample_weight=np.bincount(COPIED)))


def test_other_noise_and_fewer_copies_are_left_alone():
    assert total_weight(fitted(X[COPIED], Y[COPIED], noise="gaussian")) == 250
    assert total_weight(fitted(X[COPIED[:205]], Y[COPIED[:205]])) == 205


def test_copies_of_incomplete_rows_still_fit_and_load(tmp_path):
    gappy, rows = X.copy(), np.r_[0:200, 0:40, 0:40]
    gappy[::7, 1] = np.nan
    fitted(gappy[rows], Y[rows]).save(tmp_path / "m.bnn")
    assert np.isfinite(bnnmc.load(tmp_path / "m.bnn").predict(gappy)).all()

"""Rows count as the observations that they can be."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnnmc
from bnnmc import DataWarning
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws, noisy_curve, tiny

pytestmark = pytest.mark.filterwarnings("error", IGNORE_SHORT_RUNS)

X, Y = noisy_curve(32)


@pytest.mark.parametrize(
    "model", [bnnmc.BayesianLinearRegression(), tiny(), tiny(prior="gaussian")]
)
def test_weights_that_sum_to_one_are_relative(model):
    with pytest.warns(DataWarning, match="it is relative, .* 32 rows are taken as 32 obs"):
        weighted = model.fit(X, Y, np.full(32, 1 / 32)).predictive(X)
    plain = model.fit(X, Y).predictive(X)
    assert_allclose([weighted.mean, weighted.std], [plain.mean, plain.std])


@pytest.mark.parametrize(("kind", "y"), [(bnnmc.BNNRegressor, Y), (bnnmc.BNNClassifier, Y > 0)])
def test_rows_that_a_join_multiplied_count_once(kind, y, tmp_path):
    with pytest.warns(DataWarning, match="128 rows are taken as 32 observations"):
        tiny(kind).fit(np.tile(X, (4, 1)), np.tile(y, 4)).save(tmp_path / "m.bnn")
    assert_same_draws(bnnmc.load(tmp_path / "m.bnn").resume(2), tiny(kind, n_draws=12).fit(X, y))


def test_one_row_that_a_join_multiplied_does_not_outweigh_the_rest(tmp_path):
    rows = [0] * 200 + list(range(32))
    with pytest.warns(DataWarning, match="232 rows are taken as 35 observations"):
        tiny().fit(X[rows], Y[rows]).save(tmp_path / "m.bnn")
    assert sorted(bnnmc.load(tmp_path / "m.bnn")._fit.model.distinct.weights) == [1] * 31 + [4]


def test_the_many_zeros_among_claims_count_in_full():
    rng = np.random.default_rng(0)
    claims = (rng.random(1000) < 0.1) * rng.gamma(2, 500, 1000)
    model = tiny(noise="gaussian", outcome="real").fit(rng.integers(0, 4, (1000, 2)), claims)
    assert model._fit.model.distinct.weights.sum() == 1000


def test_results_that_can_recur_count_in_full():
    rng = np.random.default_rng(0)
    sites = X.repeat(10, axis=0)
    rare_events, ratings = rng.random(320) < 0.02, rng.integers(1, 6, 320)
    for model in tiny(bnnmc.BNNClassifier).fit(sites, rare_events), tiny().fit(sites, ratings):
        assert model._fit.model.weighting.scale == 1


def test_large_weights_that_stand_are_pointed_out():
    with pytest.warns(DataWarning, match="32 rows are taken as 32,000 observations"):
        bnnmc.BayesianLinearRegression().fit(X, Y, [900, 1100] * 16)
    bnnmc.BayesianLinearRegression().fit(X, Y, [0, 1, 2, 30] * 8)

"""The paper's equation 14: the distribution over accepted and rejected points."""

import numpy as np
import pytest

from bnnmc import Metropolis
from tests.selection.small_models import MODELS, X, Y, exact, regressor

N_PAIRS = 4 * 15_000


@pytest.fixture(scope="module")
def points():
    sampler = Metropolis("sampled", step=0.25, adapt=False, n_steps=16, keep_rejected=True)
    model = regressor(**MODELS["known noise"], sampler=sampler, n_draws=N_PAIRS // 4)
    return model.fit(X, Y)._ensemble(rejected=True)


def test_a_pair_is_split_by_its_chance_of_acceptance(points):
    shares = points.weights * N_PAIRS
    rises = np.diff(np.sum(points.model.target().evaluate(points.states), axis=0))
    is_split = (abs(shares[:-1] + shares[1:] - 1) < 1e-12) & (abs(shares[1:] - 0.5) < 0.49)
    assert is_split.sum() > N_PAIRS / 10
    np.testing.assert_allclose(shares[1:][is_split], np.exp(rises[is_split]), rtol=1e-3)


def test_the_mean_log_likelihood_is_the_posteriors(points):
    # Counting the posterior twice would raise it by 0.7.
    fit = points.average(points.log_densities(points.model.given).sum(axis=1))
    assert fit == pytest.approx(exact("known noise").log_likelihood, abs=0.08)

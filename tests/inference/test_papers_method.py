"""The paper's synthetic experiments, at its own settings. The gallery draws their figures."""

import numpy as np
import pytest

import bnnmc

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")

X = np.linspace(0, 1, 100)[:, None]
SINE, DECAY = 0.5 + 0.4 * np.sin(2 * np.pi * X[:, 0]), np.exp(-5 * X[:, 0])


def network(hidden, n_warmup, n_draws, seed):
    sampler = bnnmc.Metropolis("least_squares", step=0.01, adapt=False, n_steps=1)
    run = {"n_chains": 1, "n_warmup": n_warmup, "n_draws": n_draws, "random_state": seed}
    return bnnmc.BNNRegressor(hidden, prior="jeffreys", sampler=sampler, dtype="float64", **run)


@pytest.mark.parametrize(
    ("signal", "sd", "settings"),
    [(SINE, 0.2, (2, 500, 500)), (DECAY, 0.05, (1, 1500, 8500))],
    ids=["sine", "exponential"],
)
def test_the_synthetic_problems_recover_their_noise(signal, sd, settings):
    # A sample of 100 rows is itself off by 7%, and the median of 15 samples by 2%.
    found = [
        network(*settings, seed).fit(X, np.random.default_rng(seed).normal(signal, sd))
        for seed in range(15)
    ]
    sds = [model.posterior_.draws["noise_sd"].mean() for model in found]
    assert np.median(sds) == pytest.approx(sd, rel=0.1)


def test_the_exponentials_posterior_has_two_equal_branches():
    y = np.random.default_rng(0).normal(DECAY, 0.05)
    grid = bnnmc.grid_posterior(network(1, 1500, 8500, 0), X, y)
    weights = grid.points[:, grid.names.index("hidden_weights[0, 0]")]
    assert grid.probabilities[weights > 0.5].sum() == pytest.approx(0.5, abs=0.005)
    assert grid.probabilities[weights < -0.5].sum() == pytest.approx(0.5, abs=0.005)

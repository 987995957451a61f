"""The estimator on a 1-1-1 network, against a sum over a grid of its four weights."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchmarks.quadrature import integrate
from bnnmc import HMC, BNNRegressor, GaussianNoise, GaussianPrior, JeffreysPrior, Metropolis
from tests.inference.monte_carlo import assert_mean

X = np.array([0.0, 1, 2, 4, 5, 7])
Y = np.array([3.0, 9, 5, 21, 14, 23])
PROBES = np.array([0.0, 3, 7])
KNOWN_SD = 5.0
JEFFREYS = JeffreysPrior(0.2, 3, noise_cutoff=0.1, noise_maximum=2)
MODELS = {
    "gaussian": (GaussianPrior(1.2), GaussianNoise(KNOWN_SD)),
    "hierarchical": ("hierarchical", "gaussian"),
    "jeffreys": (JEFFREYS, "gaussian"),
    "jeffreys with gaussian outputs": (replace(JEFFREYS, output_scale=0.7), "gaussian"),
}
SAMPLERS = {
    "hmc": HMC(n_steps=20),
    "integrated by unit": Metropolis("integrated", proposal="unit", n_steps=4),
    "integrated jointly": Metropolis("integrated", proposal="joint", n_steps=4),
    "sampled by unit": Metropolis("sampled", proposal="unit", n_steps=16),
    "sampled jointly": Metropolis("sampled", proposal="joint", n_steps=32),
}


@cache
def exact_moments(model):
    """Of the standardised function at the probes, its square, and the noise sd."""
    prior, noise = MODELS[model]
    estimator = BNNRegressor(1, prior=prior, noise=noise)
    exact = integrate(estimator, X[:, None], Y, PROBES)
    mean = (exact.mean - Y.mean()) / Y.std()
    return mean, mean**2 + exact.std**2 / Y.var(), exact.noise_sd / Y.std()


def fit(model, sampler):
    prior, noise = MODELS[model]
    lengths = {"n_warmup": 300, "n_draws": 5000, "n_jobs": 1, "random_state": 0}
    plain = {"prior": prior, "noise": noise, "inputs": "standard", "outcome": "real"}
    return BNNRegressor(1, sampler=sampler, **plain, **lengths).fit(X[:, None], Y)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("model", ["gaussian", "hierarchical", "jeffreys"])
def test_the_posterior_is_that_of_quadrature(model, sampler):
    if model == "jeffreys" and sampler.startswith("integrated"):
        model = "jeffreys with gaussian outputs"
    mean, square, sd = exact_moments(model)
    fitted = fit(model, SAMPLERS[sampler])
    functions = (fitted.function_draws(PROBES[:, None]) - Y.mean()) / Y.std()
    assert_mean(functions, mean, 0.02)
    assert_mean(functions**2, square, 0.035)
    if model != "gaussian":
        assert_mean(fitted.posterior_.draws["noise_sd"] / Y.std(), sd, 0.015)


@pytest.mark.parametrize("output_weights", ["integrated", "sampled"])
def test_rejected_points_give_the_same_posterior(output_weights):
    mean, square, _ = exact_moments("gaussian")
    fitted = fit("gaussian", Metropolis(output_weights, proposal="joint", keep_rejected=True))
    predictive = fitted.predictive(PROBES[:, None], noise=False, rejected=True)
    # The standard errors are about 0.004.
    np.testing.assert_allclose((predictive.mean - Y.mean()) / Y.std(), mean, atol=0.02)
    np.testing.assert_allclose(predictive.std / Y.std(), np.sqrt(square - mean**2), atol=0.02)

import numpy as np
import pytest

import bnnmc
from tests._core import reference
from tests._core.models import make_model, tame_states
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, noisy_curve, tiny
from tests.inference.invariance import assert_invariant

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)

INCOMPLETE = {"noise": "laplace", "n_targets": 2, "missing": True}


def test_energy_and_gradient(instruction_set):
    rng = np.random.default_rng(0)
    model = make_model(rng, 37, prior=bnnmc.GaussianPrior(1), weighted=True, **INCOMPLETE)
    state, n = tame_states(model, rng), model.layout.n_weights

    def energies(states):
        fit = reference.log_likelihood(model, states)
        return (states[:, :n] ** 2).sum(axis=1) / 2 - fit

    energy, gradient = model.target().energy_and_gradient(state[0])
    steps = 1e-7 * np.eye(n, model.state_size)
    assert energy == pytest.approx(energies(state)[0])
    differences = (energies(state + steps) - energies(state - steps)) / 2e-7
    np.testing.assert_allclose(gradient, differences, atol=1e-5)


@pytest.mark.parametrize("prior", ["hierarchical", bnnmc.JeffreysPrior(0.3, 2.5, 0.3, 4, True)])
def test_hmc_keeps_the_posterior(prior):
    rng = np.random.default_rng(1)
    assert_invariant(make_model(rng, prior=prior, **INCOMPLETE), bnnmc.HMC(n_steps=8), rng)


def test_the_predictive_agrees_with_itself_after_saving(tmp_path):
    X, y = noisy_curve()
    tiny(noise="laplace", n_draws=100).fit(X, 50 * y + 7).save(tmp_path / "model.bnn")
    predictive = bnnmc.load(tmp_path / "model.bnn").predictive(X[:4])
    at, h, drawn = predictive.quantile(0.3), 1e-4, predictive.sample(40_000, random_state=0)
    np.testing.assert_allclose(predictive.cdf(at), 0.3)
    slope = (predictive.cdf(at + h) - predictive.cdf(at - h)) / (2 * h)
    np.testing.assert_allclose(np.exp(predictive.logpdf(at)), slope, rtol=1e-4)
    np.testing.assert_allclose((drawn <= at).mean(axis=0), 0.3, atol=0.012)
    np.testing.assert_allclose(drawn.std(axis=0), predictive.std, rtol=0.04)


def test_measurement_errors_are_refused():
    with pytest.raises(ValueError, match="y_err cannot be added"):
        tiny(noise="laplace").fit(*noisy_curve(), y_err=0.1)

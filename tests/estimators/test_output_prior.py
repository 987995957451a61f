"""The user is told when the method, not their settings, decides the prior of output weights."""

import warnings

import numpy as np
import pytest

import bnnmc
from bnnmc import JeffreysPrior, Metropolis
from tests.selection.small_models import X, Y, regressor

QUICK = {"tolerance": 1, "effort": 0.02}
USES = {
    "fit": lambda model: model.fit(X, Y),
    "prior_predictive": lambda model: bnnmc.prior_predictive(model, X, Y, n_draws=5),
    "importance_sample": lambda model: bnnmc.importance_sample(
        model, X, Y, n_draws=20, proposal="prior"
    ),
    "evidence": lambda model: bnnmc.evidence(model, X, Y, **QUICK),
    "compare": lambda model: bnnmc.compare(
        {"net": model, "line": bnnmc.BayesianLinearRegression()}, X, Y, n_folds=2, **QUICK
    ),
    "grid": lambda model: bnnmc.grid_posterior(model, X, Y, max_points=5000),
}


def said(use, prior="jeffreys", **settings):
    with warnings.catch_warnings(record=True, action="always") as caught:
        USES[use](regressor(prior=prior, n_chains=2, n_warmup=10, n_draws=10, **settings))
    return [str(each.message) for each in caught if "Jeffreys" in str(each.message)]


@pytest.mark.parametrize("use", USES)
def test_gaussian_output_weights_are_named_once(use):
    [message] = said(use, sampler="metropolis")
    assert "Metropolis('integrated')" in message


def test_a_grid_integrates_whatever_the_sampler():
    assert len(said("grid")) == 1
    assert said("grid", JeffreysPrior(output_scale=1)) == []


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sampler": Metropolis("integrated")},
        {"sampler": Metropolis("sampled")},
        {"sampler": Metropolis("least_squares")},
        {"sampler": "metropolis", "prior": JeffreysPrior(output_scale=1)},
        {"sampler": "metropolis", "noise": "student"},
    ],
)
def test_a_prior_that_is_the_one_asked_for_is_not_remarked_on(settings):
    assert said("fit", **settings) == []


def test_an_output_scale_that_is_not_used_is_named():
    [message] = said("fit", JeffreysPrior(output_scale=1))
    assert "output_scale has no effect" in message


def test_sampled_output_weights_have_the_prior_that_hmc_has():
    models = (
        regressor(8, prior="jeffreys", sampler=each) for each in ("hmc", Metropolis("sampled"))
    )
    np.testing.assert_array_equal(*(bnnmc.prior_predictive(m, X, Y).functions for m in models))

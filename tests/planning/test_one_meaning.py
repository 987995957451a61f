"""A setting changes what it names, and nothing else of a fit."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bnnmc
from bnnmc import Constraint, HierarchicalPrior, JeffreysPrior, Metropolis
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, planner

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS, "ignore::bnnmc.DataWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 2))
SIGNAL, NOISE = np.sin(X[:, 0]) + X[:, 1] / 2, RNG.normal(size=900)
SOME = slice(120)


def fitted(X, y, **settings):
    return bnnmc.BNNRegressor(hidden=4, n_chains=2, n_jobs=1, random_state=0, **settings).fit(X, y)


def assert_same_fit(first, second):
    assert_array_equal(first.function_draws(X[:5]), second.function_draws(X[:5]))
    assert_array_equal(*(each.predictive(3 * X[:5]).interval(0.99) for each in (first, second)))


def test_standard_inputs_change_only_the_encoding():
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "note": [f"n{k}" for k in range(900)]})
    auto, standard = (
        planner(bnnmc.BNNRegressor(inputs=inputs), table, SIGNAL + NOISE).plan()
        for inputs in ("auto", "standard")
    )
    changed = {name for name in auto if auto[name].value != standard[name].value}
    assert {"inputs", "terms"} <= changed <= {"inputs", "terms", "sampler", "n_warmup"}
    assert auto.moves.persistence == standard.moves.persistence > 0
    assert [*auto.model.columns] == [*standard.model.columns]


def test_standard_inputs_count_copied_rows_as_automatic_ones_do():
    rows = np.arange(40).repeat(3)
    for inputs in ("auto", "standard"):
        draft = planner(bnnmc.BNNRegressor(inputs=inputs), X[rows], SIGNAL[rows]).draft
        assert draft.distinct.weights.sum() == pytest.approx(40)


@pytest.mark.parametrize("group", ["input", "bias", "output", "output_bias"])
def test_a_bound_that_is_never_reached_changes_no_draw(group):
    y, prior = np.exp(SIGNAL + NOISE / 4)[SOME], HierarchicalPrior([Constraint(group, -1e3, 1e3)])
    assert_same_fit(fitted(X[SOME], y), fitted(X[SOME], y, prior=prior))


def test_a_bound_that_fixes_a_sign_is_not_escaped_and_the_plan_says_so():
    prior = HierarchicalPrior([Constraint("input", lower=0), Constraint("output", lower=0)])
    model = fitted(X[SOME], -X[SOME, 0], prior=prior)
    assert (model.gradient_draws(X[:5]) >= -1e-12).all()  # a saturated unit's slope is rounded
    assert "constraints" in model.plan_["inputs"].reason


@pytest.mark.parametrize(
    ("rows", "y", "noise", "words"),
    [
        (np.arange(120), SIGNAL, "gaussian", "Gaussian"),
        (np.arange(20), SIGNAL + NOISE / 2, bnnmc.MixtureNoise(2), "a mixture"),
        (np.arange(200), SIGNAL + NOISE**3 / 4, bnnmc.MixtureNoise(2), "a mixture"),
    ],
)
def test_stating_the_noise_that_auto_picks_changes_nothing(rows, y, noise, words):
    auto = fitted(X[rows], y[rows])
    assert auto.plan_["noise"].value.startswith(words)
    assert_same_fit(auto, fitted(X[rows], y[rows], noise=noise))


def test_stating_the_noise_keeps_the_allowance_for_repeats():
    designs = np.arange(50).repeat(4)
    y = (SIGNAL + NOISE)[designs] + NOISE[-200:] / 4
    plan = planner(bnnmc.BNNRegressor(4, noise="gaussian"), X[designs], y).plan()
    assert [term.kind for term in plan.model.effects.terms] == ["repeats"]


@pytest.mark.parametrize("output_scale", [None, 2.0])
def test_the_jeffreys_prior_is_one_prior_under_every_default_sampler(output_scale):
    prior = JeffreysPrior(output_scale=output_scale)
    models = [
        bnnmc.BNNRegressor(1, prior=prior, sampler=sampler, random_state=0)
        for sampler in ("hmc", "metropolis", Metropolis("sampled"))
    ]
    first, *others = (bnnmc.prior_predictive(m, X[:9, :1], SIGNAL[:9]).functions for m in models)
    for functions in others:
        assert_array_equal(functions, first)
    grid = bnnmc.grid_posterior(models[0], X[:9, :1], SIGNAL[:9], max_points=40_000)
    assert grid._model.prior == planner(models[0], X[:9, :1], SIGNAL[:9]).draft.prior
    assert grid._model.prior.groups[-1].jeffreys == (output_scale is None)


def test_only_asking_for_it_integrates_jeffreys_output_weights_out():
    def plan(sampler):
        return planner(bnnmc.BNNRegressor(2, prior="jeffreys", sampler=sampler), X, SIGNAL).plan()

    assert plan("metropolis")["output weights"].value == "sampled"
    assert not plan(Metropolis("integrated")).model.prior.groups[-1].jeffreys

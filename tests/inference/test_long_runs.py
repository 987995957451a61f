from types import SimpleNamespace

import numpy as np
import pytest

import bnnmc
from bnnmc.inference.smc import long_runs
from bnnmc.inference.smc.long_runs import N_RUNS, LongRuns
from bnnmc.inference.smc.tempering import estimate_log_normalizer
from bnnmc.selection.arguments import model_of
from tests.selection.small_models import X, Y, regressor


def mean_over_prior(model, n_draws):
    """The evidence, in standardised units, by plain Monte Carlo over all but the output weights."""
    model, rng = model.with_output_weights("integrated"), np.random.default_rng(0)
    target = model.target()
    logs = [target.evaluate(model.draw_prior(rng, 1000))[1] for _ in range(n_draws // 1000)]
    return estimate_log_normalizer(np.nan_to_num(np.concatenate(logs), nan=-np.inf, neginf=-np.inf))


def runs_of(rises):
    populations = [SimpleNamespace(log_evidence=total) for total in rises.sum(axis=1)]
    return LongRuns(populations, rises, rises, np.zeros(1))


@pytest.mark.parametrize("spread", [0.3, 1.4])
def test_the_stated_error_is_the_scatter_about_the_truth(spread):
    # The mean weight is 1.
    rises = np.random.default_rng(0).normal(-(spread**2) / 32, spread / 4, (400, N_RUNS, 16))
    found = [runs for runs in map(runs_of, rises) if runs.agree]
    assert len(found) > 250
    scores = np.array([runs.log_evidence / runs.stderr for runs in found])
    assert 0.75 < np.sqrt(np.mean(scores**2)) < 1.15


def test_runs_whose_totals_agree_by_chance_are_not_believed():
    assert not runs_of(np.outer(np.linspace(-3, 3, N_RUNS), [1, -1] * 4)).agree


@pytest.mark.parametrize(
    "settings", [{}, {"activation": "logistic", "noise": bnnmc.GaussianNoise(4.0)}]
)
def test_a_wide_layer_has_the_mean_likelihood_of_prior_draws(settings):
    estimator = regressor(21, inputs="standard", **settings)
    model = model_of(estimator, X, Y, None, {})[1]
    assert long_runs.suits(model, 0.03)
    answer = mean_over_prior(model, 30_000)
    runs = long_runs.anneal(model, np.random.SeedSequence(0), 0.03, 0.08, 1, False, False)
    assert runs.stderr < 0.5
    assert abs(runs.log_evidence - answer.value) < 4 * np.hypot(runs.stderr, answer.stderr)


def test_threads_change_nothing():
    model = model_of(regressor(21), X, Y, None, {})[1]
    one, two = (
        long_runs.anneal(model, np.random.SeedSequence(0), 0.03, 0.003, n_jobs, False, False)
        for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(one.rises, two.rises)

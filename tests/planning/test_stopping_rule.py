"""The default run stops when more draws would change little, whatever the threads or timing."""

import numpy as np
import pytest

import bnnmc
from bnnmc.estimators.fit import Fit
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.results import diagnostics
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws, noisy_curve

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)


def fitted(sd=0.5, defaults=DEFAULTS, **settings):
    settings = {"hidden": 8, "random_state": 0, "n_jobs": 1, "noise": "gaussian"} | settings
    model = bnnmc.BNNRegressor(**settings)
    model._defaults = defaults
    return model.fit(*noisy_curve(60, sd=sd))


def n_draws(model):
    return model.posterior_.stats["accept_rate"].shape[1]


def test_a_noisy_table_stops_early_and_predicts_as_a_long_run_does():
    quick, long = fitted(), fitted(n_draws=1000, random_state=1)
    assert n_draws(quick) < DEFAULTS.run.most_draws
    assert n_draws(long) == 1000
    X = noisy_curve(200, seed=1)[0]
    found, wanted = quick.predictive(X), long.predictive(X)
    assert (
        np.sqrt(np.mean(((found.mean - wanted.mean) / wanted.std) ** 2))
        < 2 * DEFAULTS.run.enough_error
    )


def test_a_smaller_error_takes_more_draws():
    strict = DEFAULTS.changed({"run.enough_error": 1e-9})
    assert n_draws(fitted(defaults=strict)) > n_draws(fitted())


def test_the_draws_are_those_of_a_run_of_that_length_on_any_threads():
    model = fitted()
    assert_same_draws(model, fitted(n_jobs=3))
    assert_same_draws(model, fitted(n_draws=n_draws(model)))
    assert_same_draws(model.resume(7), fitted(n_draws=n_draws(model)))


def test_a_run_that_was_stopped_at_a_check_ends_where_it_would_have(tmp_path, monkeypatch):
    def interrupt(fit):
        raise KeyboardInterrupt

    path = tmp_path / "m.bnn"
    with monkeypatch.context() as patched:
        patched.setattr(Fit, "is_enough", interrupt)
        with pytest.raises(KeyboardInterrupt):
            fitted(checkpoint=path)
    assert_same_draws(bnnmc.load(path).resume(), fitted())
    assert_same_draws(bnnmc.load(path).resume(5), fitted().resume(5))


def test_a_cheap_run_waits_for_its_chains_to_mix(monkeypatch):
    usual = n_draws(fitted(defaults=DEFAULTS.changed({"run.cheap_share": 0})))
    monkeypatch.setattr(diagnostics, "LARGEST_RHAT", 0.5)
    assert usual < n_draws(fitted())

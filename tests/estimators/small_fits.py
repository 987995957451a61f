"""Small data sets, and estimators that fit them in a blink."""

import warnings

import numpy as np

import bnnmc
from bnnmc.estimators.arguments import given_rows

# Enough to test shapes and identities, but not to predict well.
TINY = {"hidden": 3, "n_chains": 2, "n_warmup": 10, "n_draws": 10, "sampler": bnnmc.HMC(n_steps=5)}
# Enough to learn a smooth function of a few inputs.
SHORT = TINY | {"hidden": 6, "n_warmup": 150, "n_draws": 150, "sampler": bnnmc.HMC(n_steps=60)}
IGNORE_SHORT_RUNS = "ignore::bnnmc.SamplingWarning"
IGNORE_FAR_ROWS = "ignore:X has .* far outside:bnnmc.DataWarning"


def tiny(kind=bnnmc.BNNRegressor, **settings):
    return kind(**TINY | {"n_jobs": 1, "random_state": 0} | settings)


def short(kind=bnnmc.BNNRegressor, **settings):
    return kind(**SHORT | {"n_jobs": 1, "random_state": 0} | settings)


def fit_quietly(model, *data, **more):
    with warnings.catch_warnings(action="ignore", category=bnnmc.SamplingWarning):
        return model.fit(*data, **more)


def curve(X):
    return np.sin(2 * X[:, 0]) + 0.5 * X[:, -1]


def noisy_curve(n_rows=16, n_inputs=2, sd=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n_rows, n_inputs))
    return X, curve(X) + sd * rng.standard_normal(n_rows)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors), axis=0))


def assert_same_draws(one, other):
    for group in ("draws", "stats"):  # as plain dicts, which warn of no latent weights
        np.testing.assert_equal(*(dict(getattr(m.posterior_, group).items()) for m in (one, other)))


def planner(estimator, X, y, sample_weight=None, **fields):
    """Notes the columns and classes on the estimator."""
    return estimator._check(given_rows(estimator, X, y, sample_weight, fields))

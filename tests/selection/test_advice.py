"""A verdict advises only what the fit lacks, and what it would accept."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import bnnmc
from tests.selection.small_models import classifier, regressor

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(-2, 2, (160, 1)), RNG.normal(0, 0.3, 160)
Y, SKEWED = X[:, 0] + NOISE, X[:, 0] + np.exp(5 * NOISE) * np.sign(RNG.random(160) - 0.1) / 5
SHORT = {"n_chains": 1, "n_warmup": 20, "n_draws": 20}
LOOK = "Look for wrong values and for rows of another kind, "


def about_intervals(verdict):
    (problem,) = (each for each in verdict.problems if each.startswith("The intervals"))
    return problem


@pytest.mark.parametrize(
    ("settings", "y", "y_err", "advice"),
    [
        ({}, Y, None, None),
        ({}, SKEWED, None, None),
        ({}, X[:, 0], None, 'noise="mixture"'),
        ({"noise": "mixture"}, Y, None, None),
        ({"noise": "student"}, Y, None, 'noise="auto"'),
        ({"noise": "gaussian"}, Y, 0.1, 'noise="mixture"'),
        ({"sampler": "metropolis"}, Y, None, "the default sampler"),
        ({"sampler": "metropolis"}, Y, 0.1, 'noise="mixture"'),
        ({"prior": "jeffreys", "noise": "laplace"}, Y, None, 'noise="auto" and the default prior'),
        ({"standardize": False}, Y, None, "standardize=True"),
        ({"outcome": "real", "noise": "mixture"}, np.maximum(Y, 0), None, 'outcome="auto"'),
    ],
)
def test_advice_on_intervals_is_new_and_possible(settings, y, y_err, advice):
    model = regressor(2, **SHORT | settings).fit(X[:100], y[:100], y_err=y_err)
    found = about_intervals(bnnmc.verdict(model, X[100:], y[100:] + 9))
    assert found.endswith(LOOK + (f"or try {advice}." if advice else "and for further inputs."))
    if advice == 'noise="mixture"':
        advised = clone(model).set_params(noise="mixture").fit(X, y, y_err=y_err)
        assert "mixture" in str(advised.outcome_)


@pytest.mark.parametrize(("dtype", "advice"), [("category", "add more"), (float, "make their")])
def test_a_label_that_is_a_category_is_not_asked_to_become_one(dtype, advice):
    hens = np.arange(160) // 4
    frame = pd.DataFrame({"x": X[:, 0], "hen": pd.Series(hens, dtype=dtype)})
    model = regressor(2, noise=bnnmc.GaussianNoise(5), **SHORT).fit(frame, Y)
    assert advice in about_intervals(bnnmc.verdict(model, cv=2, groups=hens))


@pytest.mark.parametrize("weight", [1, 2])
def test_weights_are_suspected_only_if_there_are_any(weight):
    model = classifier(2, **SHORT).fit(X[:100], Y[:100] > 0, np.full(100, weight))
    assert ("weights" in str(bnnmc.verdict(model, X[100:], Y[100:] < 0))) == (weight > 1)

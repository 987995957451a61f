"""Values that were seen only because they exceeded their `entry`."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bnnmc import GaussianPrior
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset
from bnnmc.families.noise import NOISES
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.network_predictive import NetworkPredictive
from tests._core import reference
from tests._core.models import draft, make_model, tame_states
from tests.families.test_prediction import SHOWN, WEIGHTS

# An exact value, one above y, one below y, each with an entry; then two without; then none.
Y = np.array([[2.0], [3], [3], [2], [2], [np.nan]])
SIDES = np.array([[0.0], [1], [-1], [0], [-1], [0]])
ENTRY = np.array([[1.0], [2], [1], [-np.inf], [-np.inf], [-np.inf]])


def truncated(noise, name, y=Y, **fields):
    rng = np.random.default_rng(0)
    rows = Dataset.of_cells(rng.normal(size=(len(y), 2)), y, fields)
    settings = {"noise": NOISES[noise](), "prior": GaussianPrior(), "hidden": 2}
    model = draft(Columns.of_categories([None] * 2), rows, **settings)
    model = replace(model, family=replace(model.family, transformations=[SHOWN[name][0]]))
    return Ensemble(model, tame_states(model, rng, len(WEIGHTS)), WEIGHTS), rows


@pytest.mark.parametrize("name", ["logarithm", "counts"])
@pytest.mark.parametrize("noise", ["gaussian", "student", "laplace"])
def test_the_sampler_the_ensemble_and_the_predictive_have_the_truncated_density(noise, name):
    ensemble, rows = truncated(noise, name, censored=SIDES, entry=ENTRY)
    model, states, half = ensemble.model, ensemble.states, 0.5 * (name == "counts")
    means, scales = reference.means_and_scales(model, states, replace(rows, fields={}))

    def cdf(y):
        return reference.standard_noise(model).cdf((SHOWN[name][2](y) - means) / scales)

    gap, unseen = half or 1e-5, cdf(ENTRY + half)
    at_y = (cdf(Y + gap) - cdf(Y - gap)) / (2 * gap)
    chances = np.select([SIDES > 0, SIDES < 0], [1 - cdf(Y + half), cdf(Y - half) - unseen], at_y)
    expected = np.where(np.isnan(Y), 1, chances / (1 - unseen))[..., 0]

    assert_allclose(np.exp(ensemble.log_densities(rows)), expected, rtol=1e-6)
    fit = model.target().evaluate(states)[1] + model.log_jacobian
    assert_allclose(fit, np.log(expected).sum(axis=1), rtol=1e-6)
    found = NetworkPredictive.at(ensemble, rows.X, True).logpdf(Y, censored=SIDES, entry=ENTRY)
    assert_allclose(np.exp(found), WEIGHTS @ expected, rtol=1e-6)


@pytest.mark.parametrize(("name", "side"), [("counts", 0), ("counts", -1), ("logarithm", -1)])
def test_a_value_that_cannot_exceed_its_entry_is_impossible(name, side):
    fields = {"censored": [[side], [0]], "entry": [[2], [1]]}
    ensemble, rows = truncated("gaussian", name, np.full((2, 1), 2.0))
    rows = Dataset.of_cells(rows.X, rows.y, fields)
    found = NetworkPredictive.at(ensemble, rows.X, True).logpdf(rows.y, **fields)
    assert np.isneginf(found).tolist() == [True, False]
    with pytest.raises(ValueError, match="cannot have exceeded its entry"):
        ensemble.log_densities(rows)


def test_correlated_noise_refuses_an_entry():
    rng = np.random.default_rng(0)
    model = make_model(rng, n_targets=2)
    rows = replace(model.given, fields={"entry": model.given.y - 1})
    with pytest.raises(ValueError, match="correlated noise"):
        Ensemble.of_draws(model, tame_states(model, rng)).log_densities(rows)

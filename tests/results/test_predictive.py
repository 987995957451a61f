"""Chances of events, and predictions as a frame, for every kind of predictive distribution."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bnnmc
from bnnmc import Outcome
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.network_predictive import NetworkPredictive
from bnnmc.selection.averaging import AveragedPredictive
from tests._core.models import make_model, tame_states
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, fit_quietly, short, tiny
from tests.families.test_transformed import predictor

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)
N_SAMPLES = 10_000


def simulated(n_rows, seed):
    """Two outputs whose noises have a correlation of 0.9."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 2)), 7 * np.arange(n_rows)[::-1], ["a", "b"])
    noise = rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], n_rows) / 2
    return X, pd.DataFrame({"hard": 10 + X.a, "wet": X.b - X.a / 2}) + noise


X, Y = simulated(20, 0)


def additive(noise, error=None, with_noise=True):
    rng = np.random.default_rng(1)
    model = make_model(rng, n_targets=3, noise=noise)
    states = tame_states(model, rng, 40)
    if noise != "laplace":
        states[:, -4:-1] += [1.2, -1, 0.5]  # strong correlations
    ensemble = Ensemble(model, states, rng.dirichlet(np.ones(40)))
    errors = None if error is None else error * rng.uniform(0.5, 1, (2, 3))
    return NetworkPredictive.at(ensemble, rng.normal(size=(2, 2)), with_noise, y_err=errors)


def transformed(names, shape, error=None, noise=0.5):
    return predictor(names, shape, 0, noise)[0](error=error)


def linear(noise=True, n_rows=6):
    model = bnnmc.BayesianLinearRegression().fit(X[:n_rows], Y[:n_rows])
    return model.predictive(X[-2:], noise)


CASES = {
    **{n: partial(additive, n) for n in ("gaussian", "student", "heteroscedastic", "laplace")},
    "known errors": partial(additive, "student", 0.7),
    "function": partial(additive, "gaussian", with_noise=False),
    "curved": partial(transformed, ["positive", "open proportions", "real"], None),
    "curved, with errors": partial(transformed, ["positive", "real"], None, 0.2),
    "steps and bounds": partial(transformed, ["counts", "zeros", "half stars"], (1, False)),
    "mixture": partial(transformed, ["proportions", "real"], (3, True)),
    "tails": partial(transformed, ["positive", "real"], (1, False), noise=0.02),
    "linear": linear,
    "line": partial(linear, noise=False),
    "averaged": lambda: AveragedPredictive([linear(), linear(n_rows=15)], np.array([0.3, 0.7])),
}


@pytest.mark.parametrize("name", CASES)
def test_a_chance_is_the_share_of_samples(name):
    p = CASES[name]()
    drawn = p.sample(N_SAMPLES, random_state=0)
    # On steps and at bounds these are possible values, so it matters which end is included.
    ends = p.quantile([0.2, 0.5, 0.9]) + 1e-12 * (name == "function")
    (low, middle, high), is_first = ends, np.arange(drawn.shape[2]) == 0
    for above, below in [
        (middle, np.inf),
        (-np.inf, middle),
        (low, high),
        (np.where(is_first, middle, -np.inf), np.where(is_first, np.inf, middle)),
    ]:
        count = ((drawn > above) & (drawn <= below)).all(axis=2).sum(axis=0)
        chance = stats.binom(N_SAMPLES, p.probability(above, below))
        assert min(chance.cdf(count).min(), chance.sf(count - 1).min()) > 1e-7


@pytest.mark.parametrize("name", CASES)
def test_one_outputs_chance_is_a_difference_of_its_cdf(name):
    p = CASES[name]()
    low, high = p.quantile([0.2, 0.9])
    found = p.probability({1: low[:, 1]}, {1: high[:, 1]})
    assert_allclose(found, (p.cdf(high) - p.cdf(low))[:, 1], atol=1e-7)
    assert_allclose(p.probability(above=-np.inf), 1)
    assert_allclose(p.probability(below=1e300), 1)
    assert_array_equal(p.probability(above=np.inf), 0)
    assert_array_equal(p.probability(low, low), 0)


def test_a_counts_chances_are_sums_of_its_masses():
    rng = np.random.default_rng(0)
    p = tiny(outcome=Outcome(0, step=1)).fit(X, rng.poisson(2, len(X))).predictive(X[:3])
    masses = np.exp([p.logpdf(k) for k in range(4)])
    assert_allclose(p.probability(below=0), masses[0], rtol=1e-4)
    assert_allclose(p.probability(above=1, below=3), masses[2] + masses[3], rtol=1e-4)
    assert_array_equal(p.probability(above=1.5, below=3.9), p.probability(above=1, below=3))
    assert_allclose(p.probability(above=-1), 1)


def test_joint_chances_are_calibrated_and_a_product_of_single_ones_is_not():
    model = short(hidden=3, n_warmup=60, n_draws=40, sampler=bnnmc.HMC(n_steps=20))
    new, truth = simulated(900, 2)
    p = model.fit(*simulated(300, 1)).predictive(new)
    happened = ((truth.hard > 10) & (truth.wet <= 0)).to_numpy()

    def worst_miss(stated):
        thirds = np.array_split(np.argsort(stated), 3)
        return max(abs(stated[rows].mean() - happened[rows].mean()) for rows in thirds)

    assert worst_miss(p.probability(above={"hard": 10}, below={"wet": 0})) < 0.06
    assert worst_miss(p.probability(above={"hard": 10}) * p.probability(below={"wet": 0})) > 0.08


@cache
def fitted(kind):
    return fit_quietly(tiny() if kind == "network" else bnnmc.BayesianLinearRegression(), X, Y)


@pytest.mark.parametrize("kind", ["network", "linear"])
def test_every_way_to_give_the_bounds_means_the_same(kind):
    p = fitted(kind).predictive(X[:3])
    wanted = p.probability(above=[10, None], below=[None, 0])
    for above, below in [
        ({"hard": 10, "wet": None}, {"wet": 0}),
        ({0: [10] * 3}, (np.inf, 0)),
        (np.tile([10, np.nan], (3, 1)), pd.Series({"wet": 0, "hard": np.inf})),
        (pd.DataFrame({"hard": [10] * 3}), {1: 0}),
    ]:
        assert_array_equal(p.probability(above, below), wanted)
    alone = fitted(kind).predictive(X[1:2]).probability({"hard": 10}, {"wet": 0})
    assert_allclose(alone, wanted[1], atol=1e-6)


@pytest.mark.parametrize(
    ("bounds", "words"),
    [
        ({}, "give above=, below= or both"),
        ({"above": {"soft": 1}}, "'soft', which is not one of the outputs: 'hard', 'wet'"),
        ({"above": {2: 1}}, "not one of the outputs"),
        ({"below": [1, 2, 3]}, r"below has shape \(3,\), but there are 2 outputs"),
        ({"below": {"wet": [1, 2]}}, "one for each of 3 rows"),
        ({"below": {"wet": np.nan}}, r"below\['wet'\] has a missing value"),
        ({"above": "high"}, "above must hold real numbers, not 'high'"),
        ({"above": [1, 3], "below": 2}, "above 3 and below 2 for output 'wet'"),
    ],
)
def test_bad_bounds_are_named(bounds, words):
    with pytest.raises(ValueError, match=words):
        fitted("linear").predictive(X[:3]).probability(**bounds)


@pytest.mark.parametrize("kind", ["network", "linear"])
def test_a_frame_has_the_inputs_index_and_the_outputs_names(kind, tmp_path):
    fitted(kind).save(tmp_path / "model.bnn")
    p = bnnmc.load(tmp_path / "model.bnn").predictive(X[:4])
    frame = p.to_frame(0.5)
    assert frame.index.equals(X.index[:4])
    wanted = p.mean, p.median, p.std, *p.interval(0.5)
    for summary, values in zip(["mean", "median", "sd", "lower", "upper"], wanted, strict=True):
        assert_array_equal(frame[[f"hard_{summary}", f"wet_{summary}"]], values)


def test_averaged_models_keep_the_index_and_the_names():
    models = {alpha: bnnmc.BayesianLinearRegression(alpha) for alpha in (1, 2)}
    frame = bnnmc.compare(models, X, Y, n_jobs=1).predictive(X[3:6]).to_frame()
    assert frame.index.equals(X.index[3:6])
    assert frame.columns[0] == "hard_mean"

"""What the default makes of each kind of target, judged on new rows."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bnnmc
from benchmarks import small_tables
from bnnmc import Outcome
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, rms

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", IGNORE_SHORT_RUNS)

N, N_NEW = 250, 600
QUICK = {"hidden": 4, "n_chains": 2, "n_warmup": 60, "n_draws": 30, "n_jobs": 1, "random_state": 0}
BLINK = QUICK | {"hidden": 2, "n_warmup": 10, "n_draws": 5}
PLAIN = {"outcome": "real", "noise": "gaussian"}
# From the first input: a target, and words that its outcome must have.
TARGETS = {
    "six decades": (
        lambda x, rng: np.exp(6 * x + rng.normal(0, 0.4, len(x))),
        "positive.*logarithmic",
    ),
    "counts": (lambda x, rng: rng.poisson(np.exp(0.5 + 2 * x)), "counts"),
    "mostly zero": (
        lambda x, rng: (rng.random(len(x)) < 0.2) * rng.lognormal(3 + x / 2, 0.5),
        "from 0 up",
    ),
    "proportions": (lambda x, rng: rng.normal(0.5 + x / 2, 0.2).clip(0, 1), "from 0 to 1"),
    "ratings": (lambda x, rng: rng.normal(3 + 2 * x, 0.7).round().clip(1, 5), "from 1 to 5"),
    "growing noise": (lambda x, rng: rng.normal(x, 0.2 * np.exp(1.5 * x)), "real.*mixture"),
    "outliers": (
        lambda x, rng: x + 0.1 * rng.standard_t(1.5, len(x)).clip(-50, 50),
        "real.*mixture",
    ),
    "two branches": (
        lambda x, rng: rng.normal(rng.choice([-1, 1], len(x)) * (x + 1.5), 0.2),
        "mixture",
    ),
}


def table(name, n=N + N_NEW):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (n, 2))
    return X, 1.0 * TARGETS[name][0](X[:, 0], rng)


def blink(**settings):
    return bnnmc.BNNRegressor(**BLINK | settings)


def crps(predictive, y):
    levels = (np.arange(20)[:, None] + 0.5) / 20
    quantiles = predictive.quantile(levels[:, 0])
    return 2 * ((y - quantiles) * (levels - (y < quantiles))).mean()


@pytest.mark.parametrize("name", TARGETS)
def test_each_kind_of_target_is_calibrated_and_beats_a_gaussian(name):
    X, y = table(name)
    model, plain = (bnnmc.BNNRegressor(**QUICK | more).fit(X[:N], y[:N]) for more in ({}, PLAIN))
    assert re.search(TARGETS[name][1], str(model.outcome_))
    predictive, new = model.predictive(X[N:]), y[N:]
    assert model.outcome_._holds(
        np.array([*predictive.interval(0.99), *predictive.sample(3)])
    ).all()
    # Within a value's own probability, the level is drawn at random.
    below = np.exp(predictive.logpdf(new, censored=np.full(N_NEW, -1)))
    levels = np.random.default_rng(0).uniform(below, predictive.cdf(new) + 1e-6)
    # Both the training rows and the new ones are samples: this is that test's limit at 1 in 5,000.
    assert stats.kstest(levels, "uniform").statistic < 2.15 * np.sqrt(1 / N + 1 / N_NEW)
    assert crps(predictive, new) < crps(plain.predictive(X[N:]), new)
    assert_allclose(model.predict(X[N:]), predictive.mean, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("shift", [0, 20, 1e6])
def test_plain_data_are_not_transformed(shift):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (100, 2))
    y = shift + X[:, 0] + rng.normal(0, 0.3, 100)
    model, plain = blink().fit(X, y), blink(outcome="real").fit(X, y)
    assert model.plan_["transformation"].value == "linear"
    assert_array_equal(*(each.posterior_.draws["hidden_weights"] for each in (model, plain)))


@pytest.mark.parametrize("seed", range(3))
def test_a_skewed_function_without_noise_is_not_transformed(seed):
    X, y, *_ = small_tables.TABLES["Branin, no noise"][0](np.random.default_rng(seed))
    model = blink(hidden=50).fit(X, y)
    assert str(model.outcome_) == "positive numbers, with Gaussian noise"


def test_a_point_mass_at_zero_is_not_explained_by_an_absurdly_wide_component():
    X, y = table("mostly zero", N)
    family = blink(noise="mixture").fit(X, y)._fit.model.family
    outputs = np.full((1, family.n_outputs, 1), 10.0)
    parameters = family.parameters.unpack(family.parameters.start()[None])
    widest = family.distribution.components(outputs, parameters, 0).scales.max()
    latent = family.transformations[0].curve.latent(y[y > 0])
    assert latent.std() < widest < 2 * np.ptp(latent)


def test_small_counts_beside_large_ones_have_about_a_poissons_spread():
    ratios = []
    for rng in map(np.random.default_rng, range(3)):
        rates = np.exp(2 + 3.5 * (X := rng.uniform(-1, 1, (N, 1)))[:, 0])
        model = bnnmc.BNNRegressor(n_jobs=1, random_state=0).fit(X, rng.poisson(rates))
        ratios.append(np.mean((model.predictive(X).std / np.sqrt(rates))[rates < 1]))
    assert 0.8 < np.median(ratios) < 1.6


def test_a_skewed_input_is_not_taken_for_skewed_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (N, 1))
    model = blink(hidden=6).fit(X, 1 + np.exp(3 * X[:, 0]) + rng.normal(0, 0.25, N))
    assert str(model.outcome_).startswith("positive numbers, with")  # and so on no other scale


@pytest.mark.parametrize("side", [1, -1])
def test_half_censored_lives_keep_their_median(side):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (400 + N_NEW, 2))
    median = np.exp(1 + X[:, 0])
    life, limit = median * rng.lognormal(0, 0.5, len(X)), rng.lognormal(1, 0.7, len(X))
    censored = side * (side * life > side * limit)
    y = np.where(censored, limit, life)
    model = bnnmc.BNNRegressor(**QUICK).fit(X[:400], y[:400], censored=censored[:400])
    predictive = model.predictive(X[400:])
    lower, upper = predictive.interval(0.9)
    assert rms(np.log(predictive.median / median[400:])) < 0.22
    assert 0.83 < np.mean((lower < life[400:]) & (life[400:] < upper)) < 0.96


def test_a_life_censored_at_its_start_says_nothing():
    X, y = table("six decades", 60)
    y[:3], censored = [0, 0, -1], np.arange(60) < 3
    predictive = blink(outcome="positive").fit(X, y, censored=censored).predictive(X)
    assert_allclose(predictive.logpdf(y, censored=censored)[:3], 0, atol=1e-6)
    assert np.isfinite(predictive.logpdf(predictive.quantile(1e-4))).all()


@pytest.mark.parametrize("unit", [1e-150, 1, 1e100])
def test_a_target_over_thirty_decades(unit):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (100, 1))
    y = unit * np.exp(35 * X[:, 0] + rng.normal(0, 0.3, 100))
    predictive = bnnmc.BNNRegressor(**QUICK).fit(X, y).predictive(X)
    assert rms(np.log(predictive.median / y)) < 0.5
    assert rms(np.log(predictive.mean / y)) < 0.5


def test_a_noise_free_fit_has_a_density_beyond_its_draws():
    X = np.linspace(-2, 2, 30)[:, None]
    model = bnnmc.BNNRegressor(**QUICK, dtype="float64").fit(X, np.sin(X[:, 0]))
    predictive = model.predictive(np.full((50, 1), 3.0))
    at, gap = predictive.mean - np.linspace(0, 30, 50) * predictive.std, 1e-7
    slopes = (predictive.cdf(at + gap) - predictive.cdf(at - gap)) / (2 * gap)
    assert_allclose(np.exp(predictive.logpdf(at)), slopes, rtol=0.01)
    assert predictive.logpdf(at).min() > -20


@pytest.mark.parametrize("name", ["six decades", "mostly zero", "growing noise"])
def test_units_weights_and_order_change_nothing(name):
    X, y = table(name, 80)
    weights = np.arange(80) % 3
    model = blink().fit(X, y, sample_weight=weights)
    repeated = np.repeat(np.arange(80), weights)[::-1]
    other = blink().fit(X[repeated], 1e6 * y[repeated])
    one, scaled = model.predictive(X), other.predictive(X)
    for result in "mean", "std", "median":
        assert_allclose(1e6 * getattr(one, result), getattr(scaled, result), rtol=1e-5)


@pytest.mark.parametrize("name", ["six decades", "counts"])
def test_saving_and_resuming(name, tmp_path):
    X, y = table(name, 60)
    more = {"censored": np.arange(60) % 5 == 0} if name == "counts" else {}
    model, whole = (blink(n_draws=n).fit(X, y, **more) for n in (5, 9))
    model.set_params(outcome=model.outcome_).save(tmp_path / "model.bnn")
    for copy in bnnmc.load(tmp_path / "model.bnn"), pickle.loads(pickle.dumps(model)):
        assert str(copy.outcome_) == str(whole.outcome_)
        assert_array_equal(copy.resume(4).predictive(X).logpdf(y), whole.predictive(X).logpdf(y))


def test_several_outputs_each_get_their_own():
    X, visits = table("counts", 120)
    y = pd.DataFrame({"visits": visits, "cost": table("six decades", 120)[1], "level": X[:, 1] + 9})
    y.loc[::7, "cost"] = np.nan
    model = blink(outcome={"level": "real"}).fit(X, y)
    assert model.outcome_ == (Outcome(0, step=1), Outcome(0, inclusive=False), Outcome())
    assert str(model.outcome_).startswith("visits: counts")
    assert np.isfinite(model.predictive(X).logpdf(y)).all()
    assert model.posterior_.draws["output_scales"].shape == (2, 5, 3)


def test_strongly_correlated_counts_keep_their_correlation_unless_they_are_stated():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (100, 1))
    y = (3 + X + rng.multivariate_normal([0, 0], [[4, 3.6], [3.6, 4]], 100)).clip(0).round()
    predictive = blink().fit(X, y).predictive([[0]])
    assert predictive.cov[0, 0, 1] / predictive.std.prod() > 0.7
    assert "independent" in str(blink(outcome="count").fit(X, y).outcome_)


def test_transformed_outputs_keep_their_correlation():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (N, 2))
    y = np.exp(3 * X + rng.multivariate_normal([0, 0], [[0.09, 0.072], [0.072, 0.09]], N))
    predictive = bnnmc.BNNRegressor(**QUICK).fit(X, y).predictive(np.zeros((1, 2)))
    assert predictive.cov[0, 0, 1] / predictive.std.prod() == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize(
    ("settings", "more"),
    [
        ({"prior": "jeffreys"}, {}),
        ({"prior": "gaussian"}, {}),
        ({"sampler": "metropolis"}, {}),
        ({"standardize": False}, {}),
        ({"noise": "student"}, {}),
        ({"noise": "laplace"}, {}),
        ({"noise": bnnmc.GaussianNoise(sd=1)}, {}),
        ({"noise": "student"}, {"y_err": 0.5}),
    ],
)
def test_older_choices_keep_a_real_target_unless_one_is_stated(settings, more):
    X, y = table("counts", 60)
    model, plain = blink(**settings), blink(**PLAIN | settings)
    assert_array_equal(*(each.fit(X, y, **more).predict(X) for each in (model, plain)))
    stated = blink(outcome="count", **settings).fit(X, y, **more)
    assert stated.outcome_._holds(stated.predictive(X).sample(20)).all()


def test_only_bounds_that_shape_the_response_keep_the_outcome_from_being_read():
    X, y = table("counts", 60)
    for lower, expected in (0, (Outcome(), "standard")), (-3, (Outcome(0, step=1), "auto")):
        model = blink(prior=bnnmc.HierarchicalPrior([bnnmc.Constraint("output", lower)])).fit(X, y)
        assert (model.outcome_, model.plan_["inputs"].value) == expected


def test_reading_latent_weights_warns():
    draws = blink().fit(*table("six decades", 60)).posterior_.draws
    with pytest.warns(UserWarning, match="latent value"):
        assert draws["output_weights"].shape == (2, 5, 2, 1)


def test_a_tiny_unstandardized_target_is_not_swamped_by_the_noise_floor():
    X, y = table("growing noise", 60)
    model = bnnmc.BNNRegressor(**QUICK | {"n_warmup": 300}, standardize=False).fit(X, 1e-6 * y)
    assert model.posterior_.draws["noise_sd"].mean() < 2e-6 * y.std()


@pytest.mark.parametrize("outcome", ["auto", "positive", "count", Outcome(1, 3)])
@pytest.mark.parametrize("noise", ["auto", "mixture"])
@pytest.mark.parametrize("y", [[1], [2] * 50, [1, 3], [1] * 49 + [3]])
def test_scant_targets(outcome, noise, y):
    X = np.arange(len(y))[:, None]
    predictive = blink(outcome=outcome, noise=noise).fit(X, y).predictive(X)
    assert np.isfinite(
        [predictive.mean, predictive.std, predictive.median, predictive.logpdf(y)]
    ).all()


@pytest.mark.parametrize(
    ("settings", "more", "message"),
    [
        ({"outcome": "positive"}, {}, r"y, row 1: 0 is impossible.*Outcome\(lower=0\)"),
        ({"outcome": "count"}, {}, "y, row 2: 2.5 is impossible"),
        ({"outcome": Outcome(0)}, {"censored": [0, -1, 0]}, "a value below 0 is impossible"),
        ({"outcome": "skewed"}, {}, "outcome must be"),
        ({"outcome": ["real", "real"]}, {}, "2 entries, but y has 1"),
        ({"outcome": {"cost": "real"}}, {}, "outcome names 'cost'"),
        ({}, {"censored": [0, 2, 0]}, "censored, row 1: must be 1"),
        ({}, {"censored": [0, np.nan, 0]}, "censored, row 1: must be 1"),
        ({}, {"censored": [0, 1]}, "censored has 2"),
        ({}, {"censored": True}, "one value for each"),
    ],
)
def test_refusals(settings, more, message):
    with pytest.raises(ValueError, match=message):
        blink(**settings).fit([[0], [1], [2]], [1, 0, 2.5], **more)

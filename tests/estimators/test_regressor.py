"""What the regressor learns from data whose truth is known."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, cross_validate

import bnnmc
from bnnmc import Constraint, Metropolis
from tests.estimators.small_fits import (
    IGNORE_FAR_ROWS,
    IGNORE_SHORT_RUNS,
    assert_same_draws,
    curve,
    noisy_curve,
    rms,
    short,
    tiny,
)

pytestmark = pytest.mark.filterwarnings("error", IGNORE_SHORT_RUNS, IGNORE_FAR_ROWS)

LINE = np.linspace(-1.9, 1.9, 200)[:, None]


def noise_sd(model):
    return model.posterior_.draws["noise_sd"].mean(axis=(0, 1))


def unit_noise(*shape):
    """With exactly unit spread, so that a test's tolerance is for the fit alone."""
    values = np.random.default_rng(1).standard_normal(shape)
    return (values - values.mean(axis=0)) / values.std(axis=0)


@pytest.mark.parametrize("output_weights", ["integrated", "sampled", "least_squares"])
@pytest.mark.parametrize(
    ("truth", "end", "sd", "hidden"),
    [
        pytest.param(lambda x: np.exp(-x / 10), 50, 0.05, 1, id="exponential"),
        pytest.param(lambda x: 0.5 + 0.4 * np.sin(2 * np.pi * x), 1, 0.2, 2, id="sine"),
    ],
)
def test_the_papers_problems_recover_their_noise(truth, end, sd, hidden, output_weights):
    x = np.linspace(0, end, 200)
    sampler = Metropolis(output_weights)
    model = bnnmc.BNNRegressor(hidden, prior="jeffreys", sampler=sampler, n_jobs=1, random_state=0)
    model.fit(x[:, None], truth(x) + sd * unit_noise(200))
    assert noise_sd(model) == pytest.approx(sd, rel=0.1)
    assert rms(model.predict(x[:, None]) - truth(x)) < 0.4 * sd
    rates = model.posterior_.stats["accept_rate"].mean(axis=1)
    assert np.all((rates > 0.25) & (rates < 0.5))


def test_two_very_different_noise_levels_and_their_correlation_are_recovered():
    X = noisy_curve(300, 1)[0]
    noise = unit_noise(300, 2) @ [[1, 0.8], [0, 0.6]] * [0.01, 10]
    model = short(hidden=12, n_warmup=300, n_draws=50, sampler="hmc")
    model.fit(X, np.column_stack([curve(X), 20 * X[:, 0]]) + noise)
    cov = model.posterior_.draws["noise_cov"].mean(axis=(0, 1))
    assert_allclose(noise_sd(model), noise.std(axis=0), rtol=0.1)
    assert cov[0, 1] / np.sqrt(cov[0, 0] * cov[1, 1]) == pytest.approx(0.8, abs=0.08)


def test_rows_that_lack_one_output_still_teach_the_other():
    X = noisy_curve(120, 1)[0]
    y = np.column_stack([curve(X), X[:, 0]]) + 0.1 * unit_noise(120, 2)
    y[X[:, 0] > 0, 1] = np.nan
    model, right = short().fit(X, y), LINE[100:]
    assert rms(model.predict(right)[:, 0] - curve(right)) < 0.07
    assert_allclose(noise_sd(model), 0.1, rtol=0.25)
    sd = model.predictive(LINE[[50, -1]], noise=False).std[:, 1]
    assert sd[1] > 2 * sd[0]


def test_known_errors_are_added_to_the_noise_row_by_row():
    X = noisy_curve(200, 1)[0]
    errors = np.tile([0, 3.0], 100)
    model = short().fit(X, curve(X) + np.hypot(0.1, errors) * unit_noise(200), y_err=errors)
    assert noise_sd(model) == pytest.approx(0.1, rel=0.25)
    assert rms(model.predict(LINE) - curve(LINE)) < 0.07
    added = model.predictive(X, y_err=errors).std ** 2 - model.predictive(X).std ** 2
    assert_allclose(added, errors**2, atol=1e-9)


@pytest.mark.parametrize("routing", [False, True])
def test_cross_validation_slices_the_known_errors(routing):
    X, y = noisy_curve()
    errors = np.linspace(0.1, 1, 16)
    with sklearn.config_context(enable_metadata_routing=routing):
        model = tiny().set_fit_request(y_err=True) if routing else tiny()
        folds = cross_validate(model, X, y, cv=2, params={"y_err": errors}, return_estimator=True)
    for (rows, _), fitted in zip(KFold(2).split(X), folds["estimator"], strict=True):
        assert_same_draws(fitted, tiny().fit(X[rows], y[rows], y_err=errors[rows]))


def test_a_known_noise_level_is_kept():
    X, y = noisy_curve()
    model = tiny(noise=bnnmc.GaussianNoise(sd=[0.3, 70])).fit(X, np.column_stack([y, 100 * y]))
    cov = model.posterior_.draws["noise_cov"]
    assert_allclose(cov, np.broadcast_to(np.diag([0.09, 4900]), cov.shape), rtol=1e-6)


def test_heteroscedastic_noise_covers_every_region():
    def observe(n_rows, seed):
        X, y = noisy_curve(n_rows, 1, sd=1, seed=seed)
        return X, curve(X) + (y - curve(X)) * (0.55 + 0.25 * X[:, 0])

    new_X, new_y = observe(3000, seed=1)
    region = np.digitize(new_X[:, 0], [-1, 0, 1])
    coverage = {}
    for noise in "heteroscedastic", "gaussian":
        lower, upper = short(noise=noise).fit(*observe(600, seed=0)).predictive(new_X).interval(0.9)
        covered = (lower < new_y) & (new_y < upper)
        coverage[noise] = np.bincount(region, covered) / np.bincount(region)
    assert_allclose(coverage["heteroscedastic"], 0.9, atol=0.07)
    assert np.ptp(coverage["gaussian"]) > 0.2


def test_student_noise_ignores_gross_outliers():
    X, y = noisy_curve(200, 1)
    y[::20] += 15
    student, gaussian = (
        rms(short(noise=noise).fit(X, y).predict(LINE) - curve(LINE))
        for noise in ("student", "gaussian")
    )
    assert student < 0.07
    assert gaussian > 0.5


def test_the_interval_of_the_function_widens_far_from_the_data():
    model = short().fit(*noisy_curve(60, 1))
    lower, upper = model.predictive([[0], [-8], [8]], noise=False).interval()
    near, *far = upper - lower
    assert min(far) > 4 * near


@pytest.mark.parametrize("sampler", [bnnmc.HMC(n_steps=20), "metropolis"])
@pytest.mark.parametrize(
    "prior", [bnnmc.HierarchicalPrior, bnnmc.GaussianPrior, bnnmc.JeffreysPrior]
)
def test_constraints_hold_against_the_data(prior, sampler):
    X, y = noisy_curve(40)
    rising = [Constraint("input", lower=0, index=0), Constraint("output", lower=0, upper=0.5)]
    model = tiny(prior=prior(constraints=rising), sampler=sampler, n_warmup=50, n_draws=50)
    draws = model.fit(X, y - 2 * X[:, 0] - 2 * X[:, 1]).posterior_.draws
    assert model.posterior_.stats["accept_rate"].mean() > 0.1
    assert draws["hidden_weights"][:, :, 0].min() >= 0 > draws["hidden_weights"][:, :, 1].min()
    standardized = draws["output_weights"] / np.std(y - 2 * X[:, 0] - 2 * X[:, 1])
    assert 0 <= standardized.min() < standardized.max() <= 0.5 + 1e-9
    assert np.diff(model.function_draws(np.hstack([LINE, 0 * LINE]))).min() > -1e-5


def test_relevance_is_the_sd_of_each_inputs_effect():
    X = noisy_curve(150, 3)[0]
    y = 2 * X[:, 0] + X[:, 2] + 0.1 * unit_noise(150)
    wanted = [2, 0, 1] * X.std(axis=0) / y.std()
    assert_allclose(short(hidden=3).fit(X, y).relevance_, wanted, rtol=0.12, atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_wiggly_signal_is_not_mistaken_for_noise(seed):
    rng = np.random.default_rng(seed)
    x = rng.random(100)
    model = bnnmc.BNNRegressor(n_draws=20, n_jobs=1, random_state=seed)
    model.fit(x[:, None], np.sin(25 * x) + rng.normal(0, 0.1, 100))
    assert np.median(model.posterior_.draws["noise_sd"]) < 0.2


def test_varying_noise_keeps_a_heavy_tail():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (200, 1))
    y = rng.normal(0, np.exp(X[:, 0]))
    model = tiny(outcome="real", n_warmup=40, sampler="hmc").fit(X, y)
    assert "changes with the inputs" in str(model.outcome_)
    predictive = model.predictive([[0.0]])
    assert predictive.logpdf(predictive.mean + 60 * predictive.std) > -35


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize(("sd", "is_heavy"), [(0.005, True), (0.5, False)])
def test_the_misfit_of_a_nearly_exact_target_keeps_a_heavy_tail(sd, is_heavy):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (200, 1))
    model = short(outcome="real", noise="gaussian").fit(X, rng.normal(X[:, 0], sd))
    predictive = model.predictive([[0.0]])
    assert (predictive.logpdf(predictive.mean + 25 * predictive.std) > -35) == is_heavy

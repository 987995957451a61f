from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bnnmc
from benchmarks.evidence import sine
from bnnmc import BayesianLinearRegression, Constraint, GaussianPrior, SamplingWarning
from bnnmc.inference.smc import long_runs
from bnnmc.inference.smc.populations import Ladder, SMCSampler
from bnnmc.selection.model_evidence import _shortfall
from tests.estimators.small_fits import planner
from tests.selection.small_models import (
    LABELS,
    MODELS,
    PLAIN,
    X,
    Y,
    classifier,
    exact,
    exact_classes,
    regressor,
)

QUADRATURE_ERROR = 0.01
TWO = np.column_stack([Y, [5.0, 3, 6, 2, 2, 3, -1, 0]])
GAPPY = np.where([[0, 1], [0, 0], [1, 0], [1, 1]] * 2, np.nan, TWO)
# Settings, targets and the rest of the data, for which there is no quadrature.
OTHER_MODELS = {
    "two layers": ({"hidden": (2, 2), "activation": "relu"}, Y, {}),
    "too wide for a random walk": ({"hidden": 21, "prior": GaussianPrior(0.4)}, Y, {}),
    "student": ({"noise": "student", "prior": "gaussian"}, Y, {}),
    "heteroscedastic": ({"noise": "heteroscedastic", "prior": "gaussian"}, Y, {}),
    "constrained": ({"prior": GaussianPrior(1, [Constraint("output", lower=0.5)])}, Y, {}),
    "inferred cut-offs": ({"prior": bnnmc.JeffreysPrior(0.3, 3, 0.1, infer_cutoffs=True)}, Y, {}),
    "two targets": ({"prior": "gaussian"}, TWO, {}),
    "missing targets": ({"prior": "gaussian"}, GAPPY, {}),
    "known errors": ({}, Y, {"y_err": np.linspace(1, 5, 8)}),
}


def assert_near(found, value, other_error, largest_error=0.06):
    assert found.reliable
    assert found.stderr < largest_error
    assert abs(found.log_evidence - value) < 4 * np.hypot(found.stderr, other_error)


@pytest.mark.parametrize("name", MODELS)
def test_the_evidence_and_occam_factor_are_those_of_quadrature(name):
    found = bnnmc.evidence(regressor(**MODELS[name]), X, Y, tolerance=0.02, effort=0.12)
    answer = exact(name)
    assert_near(found, answer.log_evidence, QUADRATURE_ERROR)
    assert found.log_occam_factor == pytest.approx(
        answer.log_evidence - answer.log_likelihood, abs=0.3
    )


def test_a_classifier_has_the_evidence_of_quadrature():
    found = bnnmc.evidence(classifier(prior="gaussian"), X, LABELS)
    assert_near(found, exact_classes()[0], QUADRATURE_ERROR)


@pytest.mark.parametrize("name", OTHER_MODELS)
def test_the_evidence_is_the_mean_likelihood_of_prior_draws(name):
    settings, y, more = OTHER_MODELS[name]
    model = regressor(**settings)
    plain = bnnmc.importance_sample(model, X, y, proposal="prior", n_draws=300_000, **more)
    assert plain.stderr < 0.08
    found = bnnmc.evidence(model, X, y, tolerance=0.05, effort=0.1, **more)
    assert_near(found, plain.log_evidence, plain.stderr, largest_error=0.1)


def test_the_stated_error_is_the_scatter_about_the_truth():
    found = [
        bnnmc.evidence(regressor(n_chains=1), X, Y, effort=0.005, random_state=seed)
        for seed in range(40)
    ]
    truth = exact("hierarchical").log_evidence
    scores = np.array([(one.log_evidence - truth) / one.stderr for one in found])
    assert abs(scores.mean()) < 0.7
    assert 0.65 < scores.std() < 1.55


def test_rungs_gather_where_runs_scatter_and_end_at_the_posterior():
    ladder = Ladder(np.geomspace(1e-8, 1, 9), np.zeros((9, 1)), np.ones(9))
    rises = np.outer([1, -1], np.where(np.arange(9) == 4, 5, 1))
    stages = [levels for levels, _ in ladder.rebalanced(rises).rungs(200)]
    assert len(stages[4]) > 3 * len(stages[0]) > 0
    levels = np.concatenate(stages)
    assert (len(levels), levels[-1]) == (200, 1)
    assert (np.diff(levels, prepend=0) > 0).all()


def test_other_units_shift_the_evidence_by_their_jacobian_alone():
    for model in regressor(), BayesianLinearRegression():
        plain = bnnmc.evidence(model, X, Y, effort=0.01)
        scaled = bnnmc.evidence(model, 1e6 * X + 1e9, 1e6 * Y + 1e9, effort=0.01)
        assert scaled.log_evidence + 8 * np.log(1e6) == pytest.approx(plain.log_evidence, abs=1e-9)
        assert scaled.log_occam_factor == pytest.approx(plain.log_occam_factor, abs=1e-9)


def test_a_weight_repeats_a_row_and_threads_change_nothing():
    counts = np.array([2, 1, 0, 1, 1, 3, 1, 1])
    weighted = bnnmc.evidence(regressor(), X, Y, sample_weight=counts, effort=0.01)
    rows = np.repeat(np.arange(8), counts)
    assert bnnmc.evidence(regressor(), X[rows], Y[rows], effort=0.01, n_jobs=2) == weighted


def test_the_estimator_is_left_as_it_was():
    model = regressor()
    before = dict(vars(model))
    bnnmc.evidence(model, X, Y, effort=0.01, random_state=5)
    assert vars(model) == before


def test_runs_that_disagree_are_reported():
    with pytest.warns(SamplingWarning, match="independent runs differ"):
        found = bnnmc.evidence(regressor(32), *sine(noise=0.01), effort=0.01)
    assert not found.reliable
    assert found.stderr > 1
    assert "Unreliable" in str(found)


def test_runs_that_all_miss_the_good_fit_are_reported(monkeypatch):
    # These runs agree with each other, but their one unit cannot fit a sine.
    narrow = planner(regressor(1, inputs="standard"), *sine(30)).draft
    monkeypatch.setattr("bnnmc.selection.model_evidence.SMCSampler", lambda _: SMCSampler(narrow))
    with pytest.warns(SamplingWarning, match="never reached the fit"):
        assert not bnnmc.evidence(regressor(4), *sine(30), effort=0.02).reliable


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize("sampler", ["hmc", "metropolis"])
def test_a_chain_counts_against_long_runs_only_if_its_better_fit_lasts(sampler):
    fitted = regressor(21, n_draws=20, sampler=sampler, **PLAIN).fit(X, Y)
    model, seed = fitted._fitted.model, np.random.SeedSequence(0)
    runs = long_runs.anneal(model, seed, 0.03, 0.01, 1, False, False)
    missed = replace(runs, fits=runs.fits - 30)
    assert "never reached the fit" in _shortfall(missed, fitted, model, seed)
    fitted.posterior_.stats["log_likelihood"][0] += 30
    assert _shortfall(runs, fitted, model, seed) is None


@pytest.mark.parametrize("alpha", [None, 2.0])
def test_the_linear_fit_is_the_mean_log_likelihood_of_posterior_draws(alpha):
    model, weights = BayesianLinearRegression(alpha), np.array([2, 1, 0, 1, 1, 3, 1, 0.5])
    found = bnnmc.evidence(model, X, TWO, sample_weight=weights)
    draws = model.fit(X, TWO, weights).sample_posterior(20_000, random_state=0)
    residuals = TWO - X @ draws["coef"].mT - draws["intercept"][:, None]
    squares = (residuals @ np.linalg.inv(draws["noise_cov"]) * residuals).sum(axis=2)
    fits = -(squares + np.linalg.slogdet(2 * np.pi * draws["noise_cov"])[1][:, None]) @ weights / 2
    assert (found.log_evidence, found.stderr) == (model.log_evidence_, 0)
    assert found.log_likelihood == pytest.approx(fits.mean(), abs=4 * stats.sem(fits))


def test_the_linear_occam_factor_bears_unlike_and_collinear_targets():
    def occam(y):
        return bnnmc.evidence(BayesianLinearRegression(), X, y).log_occam_factor

    assert occam(TWO * [1e-9, 1e9]) == pytest.approx(occam(TWO))
    assert -np.inf < occam(np.column_stack([Y, 2 * Y])) < 0


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"estimator": "tanh"}, TypeError, "must be a BNNRegressor.*not str"),
        ({"estimator": bnnmc.BNNRegressor}, TypeError, r"call BNNRegressor\(\)"),
        ({"estimator": BayesianLinearRegression(), "y_err": 1}, ValueError, "takes no y_err"),
        (
            {"estimator": regressor(sampler=bnnmc.Metropolis("least_squares"))},
            ValueError,
            "no prior, and so no evidence",
        ),
        ({"y": Y[:3]}, ValueError, "X has 8 rows but y has 3"),
        ({"tolerance": 0}, ValueError, "tolerance must be a positive number"),
        ({"effort": np.inf}, ValueError, "effort must be a positive number"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        bnnmc.evidence(**{"estimator": regressor(), "X": X, "y": Y} | changes)

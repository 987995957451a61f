"""Scores and predictive distributions, alone and through scikit-learn's wrappers."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RANSACRegressor, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import bnnmc
from bnnmc import BayesianLinearRegression
from bnnmc.scorers import log_likelihood, neg_crps
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, tiny

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(-2, 2, (30, 2)), [f"row {k}" for k in range(30)], ["a", "b"])
Y = X.a**2 + RNG.normal(0, 0.2, 30)
SCORING = {"density": log_likelihood, "crps": neg_crps}


def curved():
    return make_pipeline(PolynomialFeatures(), "passthrough", BayesianLinearRegression())


def test_the_crps_is_the_integral_of_the_squared_error_in_the_cdf():
    line, grid = BayesianLinearRegression().fit(X, Y), np.arange(-15, 15, 0.01) + 0.005
    cdf = line.predictive(X.iloc[[0] * len(grid)]).cdf(grid)
    for y in 0, 1.5, 9:
        wanted = ((cdf - (grid > y)) ** 2).sum() * 0.01
        assert neg_crps(line, X[:1], [y]) == pytest.approx(-wanted, rel=1e-3)


def test_the_crps_of_counts_is_a_sum():
    counts = np.random.default_rng(0).poisson(2, 30)
    model = tiny(outcome="count", noise="gaussian").fit(X, counts)
    p = model.predictive(X)
    wanted = sum((p.cdf(k) - (counts <= k)) ** 2 for k in range(25)).mean()
    assert neg_crps(model, X, counts) == pytest.approx(-wanted, rel=0.01)


@pytest.mark.parametrize("scorer", SCORING.values())
def test_a_weight_repeats_a_row_and_nan_drops_it(scorer):
    both = np.column_stack([Y, X.b + Y**2])
    line, holed = BayesianLinearRegression().fit(X, both), both[:3] * [[1], [1], [np.nan]]
    wanted = scorer(line, X.iloc[[0, 1, 1]], both[[0, 1, 1]])
    assert scorer(line, X[:3], holed, sample_weight=[1, 2, 5]) == pytest.approx(wanted)
    with pytest.raises(ValueError, match="no value to score"):
        scorer(line, X[:1], holed[2:])


def test_cross_validation_of_a_pipeline_scores_each_folds_predictive():
    pipeline = make_pipeline(StandardScaler(), tiny(outcome="real", noise="gaussian"))
    found = cross_validate(pipeline, X, Y, cv=2, scoring=SCORING, return_estimator=True)
    scaler, network = found["estimator"][0]
    wanted = network.predictive(scaler.transform(X[:15])).logpdf(Y[:15]).mean()
    assert found["test_density"][0] == pytest.approx(wanted)
    assert (found["test_crps"] < 0).all()


@pytest.mark.parametrize("best", SCORING)
def test_a_search_finds_the_curve_and_gives_its_predictive(best):
    search = GridSearchCV(
        curved(), {"polynomialfeatures__degree": [1, 2]}, scoring=SCORING[best], cv=2
    ).fit(X, Y)
    assert search.best_params_ == {"polynomialfeatures__degree": 2}
    assert search.score(X, Y) == SCORING[best](search, X, Y)
    frame = bnnmc.predictive(make_pipeline(search), X[5:9], noise=False).to_frame()
    assert frame.index.equals(X.index[5:9])
    assert_allclose(frame["mean"], search.predict(X[5:9]))


@pytest.mark.parametrize("scoring", [log_likelihood, SCORING], ids=["one", "several"])
def test_a_search_passes_its_weights_to_the_scorers(scoring):
    pytest.importorskip("sklearn", "1.7")  # earlier searches weigh only the fits
    weights, folds = np.arange(30) % 3, [(np.arange(20), np.arange(20, 30))]
    search = GridSearchCV(BayesianLinearRegression(), {}, scoring=scoring, cv=folds, refit=False)
    results = search.fit(X, Y, sample_weight=weights).cv_results_
    line = BayesianLinearRegression().fit(X[:20], Y[:20], weights[:20])
    found = results.get("mean_test_score", results.get("mean_test_density"))
    assert_allclose(found, log_likelihood(line, X[20:], Y[20:], weights[20:]))


def test_classes_have_a_log_likelihood_and_no_crps():
    labels = np.array(["low", "mid", "high"])[np.digitize(Y, [0.5, 2])]
    pipeline = make_pipeline(StandardScaler(), tiny(bnnmc.BNNClassifier)).fit(X, labels)
    wanted = -log_loss(labels, pipeline.predict_proba(X))
    assert log_likelihood(pipeline, X, labels) == pytest.approx(wanted)
    assert_array_equal(log_likelihood(pipeline, X[:1], ["new"]), -np.inf)
    with pytest.raises(TypeError, match="classes have predict_proba"):
        neg_crps(pipeline, X, labels)


def test_what_has_no_predictive_is_named():
    with pytest.raises(NotFittedError):
        bnnmc.predictive(curved(), X)
    for model, words in [
        (make_pipeline(Ridge()), "Ridge has no predictive distribution"),
        (TransformedTargetRegressor(curved()), "fit a BNNRegressor to y itself"),
        (GridSearchCV(Ridge(), {}, cv=2, refit=False), "refit=False"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            bnnmc.predictive(model.fit(X, Y), X)


LAST_TEN = [(np.arange(20), np.arange(20, 30))]
WEIGHTS, ERRORS, RUNNING = 1 + np.arange(30) % 3, np.linspace(0.1, 1, 30), (Y > 2).to_numpy()


@pytest.mark.parametrize(("name", "values"), [("censored", RUNNING), ("y_err", ERRORS)])
def test_routing_takes_each_folds_metadata_to_the_scorer(name, values):
    y, params = np.minimum(Y, 2), {name: values, "sample_weight": WEIGHTS}
    with sklearn.config_context(enable_metadata_routing=True):
        network = tiny(outcome="real", noise="gaussian")
        network.set_fit_request(**dict.fromkeys(params, True))
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), network)
        options = {"cv": LAST_TEN, "error_score": "raise"}
        search = GridSearchCV(pipeline, {}, scoring=log_likelihood, **options).fit(X, y, **params)
        options |= {"scoring": {"density": log_likelihood}, "return_estimator": True}
        found = cross_validate(pipeline, X, y, params=params, **options)
    (fitted,), held = found["estimator"], {name: values[20:]}
    p = bnnmc.predictive(fitted, X[20:], y_err=held.get("y_err"))
    wanted = np.average(p.logpdf(y[20:], held.get("censored")), weights=WEIGHTS[20:])
    assert_allclose([*found["test_density"], search.best_score_], wanted)


@pytest.mark.parametrize("scorer", SCORING.values())
@pytest.mark.parametrize(("name", "values"), [("censored", RUNNING), ("y_err", ERRORS)])
def test_what_the_fit_was_told_the_scorer_must_be_told(scorer, name, values):
    pipeline = make_pipeline(tiny(outcome="real", noise="gaussian"))
    pipeline.fit(X, Y, **{f"bnnregressor__{name}": values})
    with pytest.raises(ValueError, match=f"fitted with {name}.*enable_metadata_routing"):
        scorer(pipeline, X, Y)
    assert scorer(pipeline, X, Y, **{name: 0}) == scorer(pipeline, X, Y, **{name: np.zeros(30)})


def test_the_crps_refuses_censored_rows_that_count():
    line = BayesianLinearRegression().fit(X, Y)
    with pytest.raises(ValueError, match="neg_crps cannot score censored"):
        neg_crps(line, X, Y, censored=RUNNING)
    wanted = neg_crps(line, X[~RUNNING], Y[~RUNNING])
    assert neg_crps(line, X, Y, ~RUNNING, censored=RUNNING) == pytest.approx(wanted)


def test_a_missing_target_needs_no_error_or_flag():
    model, gap = tiny(outcome="real", noise="gaussian").fit(X, Y), np.r_[np.nan, np.ones(29)]
    wanted = log_likelihood(model, X[1:], Y[1:], y_err=ERRORS[1:], censored=RUNNING[1:])
    found = log_likelihood(model, X, gap * Y, y_err=gap * ERRORS, censored=gap * RUNNING)
    assert found == pytest.approx(wanted, rel=1e-5)


def test_a_missing_label_is_left_out():
    labels = pd.Series(np.where(RUNNING, "high", "low"))
    model = tiny(bnnmc.BNNClassifier).fit(X, labels)
    wanted = log_likelihood(model, X[3:], labels[3:])
    assert log_likelihood(model, X, labels.mask(labels.index < 3)) == pytest.approx(wanted)


@pytest.mark.parametrize("scorer", SCORING.values())
def test_a_scorer_is_pickled_by_name(scorer):
    assert pickle.loads(pickle.dumps(scorer)) is scorer


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "wrapper",
    [
        FrozenEstimator(GridSearchCV(curved(), {}, cv=2).fit(X, Y)),
        make_pipeline("passthrough", FrozenEstimator(curved().fit(X, Y))),
        RFE(BayesianLinearRegression(), n_features_to_select=1),
        RANSACRegressor(curved(), min_samples=20, max_trials=2, random_state=0),
        StackingRegressor([("ridge", Ridge())], curved(), cv=2),
    ],
    ids=lambda wrapper: type(wrapper).__name__,
)
def test_a_wrapper_gives_the_predictive_behind_its_predictions(wrapper):
    assert_allclose(bnnmc.predictive(wrapper.fit(X, Y), X).mean, wrapper.predict(X))

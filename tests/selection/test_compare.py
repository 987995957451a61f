"""`compare` from end to end, and its held-out scores against refits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import bnnmc
from benchmarks.evidence import sine, two_units
from benchmarks.quadrature import integrate
from bnnmc import BayesianLinearRegression, Metropolis
from bnnmc.selection.leave_one_out import leave_one_out
from bnnmc.selection.splitting import deal_folds
from tests.selection.small_models import (
    LABELS,
    MODELS,
    PLAIN,
    PROBES,
    X,
    Y,
    classifier,
    exact,
    exact_classes,
    regressor,
)

LINE = BayesianLinearRegression()
BRIEF = {"n_chains": 2, "n_warmup": 40, "n_draws": 40}  # too few draws for leave-one-out


def refitted_scores(model, X, y, folds):
    scores = np.empty(len(y))
    for fold in np.unique(folds):
        held = folds == fold
        scores[held] = model.fit(X[~held], y[~held]).predictive(X[held]).logpdf(y[held])
    return scores


def test_probabilities_follow_from_the_exact_evidence_and_the_prior():
    models = {"line": LINE, "net": regressor(prior="gaussian", n_draws=1500)}
    result = bnnmc.compare(models, X, Y, prior={"net": 1, "line": 4}, tolerance=0.03)
    logs = BayesianLinearRegression().fit(X, Y).log_evidence_, exact("gaussian").log_evidence
    expected = softmax(np.log([4, 1]) + logs)
    assert result.criterion == "evidence"
    assert result.prior == {"line": 0.8, "net": 0.2}
    np.testing.assert_allclose(list(result.weights.values()), expected, atol=0.03)
    means = result.models["line"].predict(PROBES), exact("gaussian").mean
    np.testing.assert_allclose(result.predict(PROBES), expected @ np.array(means), atol=0.2)
    np.testing.assert_allclose(result.predictive(PROBES).mean, result.predict(PROBES))
    assert not hasattr(LINE, "coef_")
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_classifiers_are_compared_and_averaged():
    frame, probes = (pd.DataFrame(table, columns=["x"]) for table in (X, PROBES))
    # The second can only say that the classes are equally likely.
    models = {1: classifier(prior="gaussian"), 2: classifier(prior=bnnmc.GaussianPrior(1e-6))}
    result = bnnmc.compare(models, frame, pd.Series(LABELS), tolerance=0.02)
    log_evidence, chances = exact_classes()
    shares = softmax([log_evidence, 8 * np.log(0.5)])
    assert result.probabilities[1] == pytest.approx(shares[0], abs=0.02)
    assert result.held_out[2] == pytest.approx(8 * np.log(0.5))
    averaged = shares[0] * chances + shares[1] / 2
    np.testing.assert_allclose(result.predict_proba(probes)[:, 1], averaged, atol=0.02)
    assert list(result.predict(probes.iloc[[0, 2]])) == ["low", "high"]
    with pytest.raises(TypeError, match="classes have predict_proba"):
        result.predictive(probes)


def test_one_unit_is_rejected_for_a_sine():
    models = {units: regressor(units, **PLAIN) for units in (1, 2)}
    result = bnnmc.compare(models, *sine(40, 0.2), effort=0.15)
    assert (result.criterion, result.best, result.tied) == ("evidence", 2, [])
    assert result.probabilities[1] < 1e-4


def test_a_much_larger_network_than_the_true_one_is_not_preferred():
    models = {units: regressor(units, n_chains=2, n_draws=100, **PLAIN) for units in (24, 2, 1)}
    assert bnnmc.compare(models, *two_units(60), effort=0.02, n_folds=3).best == 2


def test_leave_one_out_is_a_ratio_of_exact_evidences():
    # Quadrature keeps the whole table's standardisation, as leave-one-out does.
    model = regressor(**MODELS["known noise"], sampler="metropolis", n_draws=4000)
    others = [integrate(model, X, Y, without=row, n_cells=32).log_evidence for row in range(8)]
    found = leave_one_out(model.fit(X, Y))
    expected = exact("known noise").log_evidence - np.array(others)
    np.testing.assert_allclose(found.log_densities, expected, atol=0.15)


def test_a_row_leaves_with_all_of_its_weight():
    settings = {"standardize": False, "prior": "gaussian", "noise": bnnmc.GaussianNoise(0.6)}
    model = regressor(**settings, sampler="metropolis", n_draws=4000)
    x, y, weights = X / 4 - 1, Y / 10 - 1.5, np.array([1, 1, 1, 1, 3, 1, 1, 1])
    found = leave_one_out(model.fit(x, y, weights)).log_densities[4]
    refit = model.fit(x, y, weights == 1).predictive(x[4:5]).logpdf(y[4:5])[0]
    assert found == pytest.approx(refit, abs=0.1)


def test_rows_that_decide_the_fit_send_every_model_to_the_same_folds():
    model = regressor(prior="gaussian", noise=bnnmc.GaussianNoise(0.5), n_chains=2)
    result = bnnmc.compare({"line": LINE, "net": model}, X, Y, n_folds=3, effort=0.01)
    assert result.held_out_method == "3-fold"
    assert "Leave-one-out was unsound" in str(result)
    folds = deal_folds(8, 3, np.random.SeedSequence(0))
    line, net = (refitted_scores(m, X, Y, folds) for m in (BayesianLinearRegression(), model))
    assert result.held_out == pytest.approx({"line": line.sum(), "net": net.sum()})
    assert result.held_out_stderr["net"] == pytest.approx(np.std(line - net) * 8**0.5)


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
def test_folds_skip_empty_rows_and_take_their_own_errors_and_weights():
    y, errors = np.where(np.arange(8) == 2, np.nan, Y), np.linspace(1, 4, 8)
    weights, model = np.array([1, 2, 1, 0, 1, 1, 3, 1]), regressor(**BRIEF | PLAIN)
    data = {"sample_weight": weights, "y_err": errors}
    result = bnnmc.compare({"net": model}, X, y, **data, n_folds=99, effort=0.005)
    total = 0
    for row in 0, 1, 4, 5, 6, 7:
        model.fit(X, y, weights * (np.arange(8) != row), errors)
        total += weights[row] * model.predictive(X[[row]], y_err=errors[row]).logpdf(y[[row]])[0]
    assert result.held_out_method == "6-fold"
    assert result.held_out["net"] == pytest.approx(total)


def test_folds_spread_each_class():
    classes = np.repeat([0, 1, 2], [12, 4, 8])
    folds = deal_folds(24, 4, 0, classes)
    assert all(list(np.bincount(classes[folds == k])) == [3, 1, 2] for k in range(4))


def test_least_squares_is_judged_by_folds_alone():
    models = {"line": LINE, "paper": regressor(sampler=Metropolis("least_squares"), n_draws=100)}
    result = bnnmc.compare(models, X, Y, n_folds=2)
    assert (result.criterion, result.held_out_method) == ("held_out", "2-fold")
    assert sum(result.weights.values()) == pytest.approx(1)
    assert "no prior" in str(result)
    assert "nan" not in str(result)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"models": [LINE]}, ValueError, "must map names to estimators"),
        ({"models": {}}, ValueError, "must map names to estimators"),
        ({"models": {"a": 3}}, TypeError, r"models\['a'\] must be"),
        ({"models": {"a": LINE, "b": classifier()}}, ValueError, "regressors and classifiers"),
        ({"models": {"a": LINE, "b": regressor(0)}}, ValueError, "model 'b': .*hidden"),
        ({"y": Y * np.nan}, ValueError, "model 'a': y"),
        ({"X": X[:1], "y": Y[:1]}, ValueError, "needs at least 2"),
        ({"prior": {"b": 1}}, ValueError, r"prior must map each of \['a'\]"),
        ({"prior": {"a": -1}}, ValueError, r"prior\['a'\]"),
        ({"prior": {"a": 0}}, ValueError, "zero for every model"),
        ({"n_folds": 1}, ValueError, "n_folds"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        bnnmc.compare(**{"models": {"a": LINE}, "X": X, "y": Y} | changes)

"""Every kind of structure goes through files, resuming, updates, folds and the decision tools."""

import pickle
from functools import cache

import numpy as np
import pytest

import bnnmc
from tests.estimators.small_fits import IGNORE_FAR_ROWS, IGNORE_SHORT_RUNS, assert_same_draws
from tests.estimators.structured import N_ROWS, TABLES, estimator

pytestmark = [
    pytest.mark.filterwarnings(IGNORE_SHORT_RUNS, IGNORE_FAR_ROWS),
    pytest.mark.parametrize("name", TABLES),
]
TERMS = {
    "series": {"days", "process"},
    "panel": {"process"},
    "nested": {"groups"},
    "two targets": {"groups"},
    "ordered": {"groups"},
    "dated classes": {"process"},
}
N_FITTED = 80


@cache
def fitted(name):
    X, y, _ = TABLES[name]
    return estimator(name).fit(X[:N_FITTED], y[:N_FITTED])


def predictions(model, X):
    if hasattr(model, "classes_"):
        return model.predict_proba(X)
    return np.moveaxis(model.predictive(X).quantile([0.1, 0.9]), 0, 1)


def test_a_row_s_prediction_does_not_depend_on_the_others(name):
    model, X = fitted(name), TABLES[name][0]
    assert {term.kind for term in model._fit.model.terms} >= TERMS.get(name, {name})
    whole = predictions(model, X[70:])
    for rows in [25], [20, 3, 20, 11]:
        assert predictions(model, X[70:].iloc[rows]) == pytest.approx(whole[rows], rel=1e-9)


def test_files_and_pickles_predict_as_the_model_does(name, tmp_path):
    model, X = fitted(name), TABLES[name][0]
    model.save(tmp_path / "whole.bnn")
    model.save(tmp_path / "slim.bnn", slim=True)
    wanted = predictions(model, X)
    for copy in bnnmc.load(tmp_path / "whole.bnn"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(predictions(copy, X), wanted)
    assert predictions(bnnmc.load(tmp_path / "slim.bnn"), X) == pytest.approx(wanted, abs=1e-4)


def test_a_resumed_file_has_the_draws_of_an_unbroken_run_on_other_threads(name, tmp_path):
    X, y, _ = TABLES[name]
    fitted(name).save(tmp_path / "model.bnn")
    unbroken = estimator(name, n_draws=14, n_jobs=2).fit(X[:N_FITTED], y[:N_FITTED])
    assert_same_draws(bnnmc.load(tmp_path / "model.bnn").resume(4), unbroken)


def test_an_update_has_the_model_of_a_fresh_fit(name):
    X, y, _ = TABLES[name]
    model = pickle.loads(pickle.dumps(fitted(name))).update(X[N_FITTED:], y[N_FITTED:])
    fresh = estimator(name).fit(X, y)
    assert len(model._fit.model.given) == N_ROWS
    assert model._fit.model.effects.span == fresh._fit.model.effects.span
    assert model.inputs_.equals(fresh.inputs_)
    gaps = predictions(model, X) - predictions(fresh, X)
    assert gaps.std() < predictions(fresh, X).std()


def test_the_tools_take_it(name):
    model, X = fitted(name), TABLES[name][0][:6]
    assert np.isfinite(bnnmc.effect(model, "x", grid=3).mean).all()
    step = 1e-5
    ends = [model.function_draws(X.assign(x=X.x + shift)) for shift in (-step, step)]
    wanted = np.diff(ends, axis=0)[0] / (2 * step)
    assert model.gradient_draws(X)[:, :, :, 0] == pytest.approx(wanted, rel=0.01, abs=0.01)
    assert np.isfinite(model.relevance_).all()
    assert "R-hat" in model.posterior_.summary()
    assert bnnmc.verdict(model, cv=2).findings

"""What PPCA and GTM must both do."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import bnnmc
from bnnmc import GTM, PPCA
from bnnmc.classical.latent import base

MODELS = [PPCA(), GTM(grid_size=5, n_basis=3)]


@pytest.fixture(params=MODELS, ids=["PPCA", "GTM"])
def model(request):
    return clone(request.param)


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 5)) + 0.3 * rng.normal(size=(100, 5))
    table[50:][rng.random((50, 5)) < 0.2] = np.nan
    table[-1] = np.nan
    table.flags.writeable = False
    return table


@parametrize_with_checks(MODELS)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("factor", "shift"), [(1e6, 1e9), (1e-100, 0)])
def test_units_do_not_matter(model, X, factor, shift):
    moved = factor * X + shift
    other = clone(model).fit(moved)
    mean, std = model.fit(X).impute(X, return_std=True)
    other_mean, other_std = other.impute(moved, return_std=True)
    assert_allclose((other_mean - shift) / factor, mean, atol=1e-8)
    assert_allclose(other_std / factor, std, atol=1e-8)
    jacobian = (~np.isnan(X)).sum(axis=1) * np.log(factor)
    assert_allclose(other.score_samples(moved) + jacobian, model.score_samples(X), atol=1e-7)


def test_batches_do_not_matter(model, X, monkeypatch):
    whole = clone(model).fit(X).denoise(X, return_std=True)
    monkeypatch.setattr(base, "BATCH_CELLS", 1)
    monkeypatch.setattr(base, "MIN_BATCH_ROWS", 33)
    assert_allclose(model.fit(X).denoise(X, return_std=True), whole, atol=1e-8)


@pytest.mark.parametrize("table", [np.full((9, 3), 0.1), np.eye(2, 4), np.eye(5, 3) * [1, 0, 2]])
def test_degenerate_tables_give_finite_results(model, table):
    assert np.isfinite(model.fit(table).score(table))
    assert np.isfinite(model.denoise(table, return_std=True)).all()


def test_save_and_load(model, X, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde"))
    model.fit(frame).save(tmp_path / "model.bnn")
    loaded = bnnmc.load(tmp_path / "model.bnn")
    assert_array_equal(loaded.impute(frame, return_std=True), model.impute(frame, return_std=True))
    assert_array_equal(loaded.sample(3, random_state=0), model.sample(3, random_state=0))
    with pytest.raises(ValueError, match="same order"):
        loaded.transform(frame[list("edcba")])


@pytest.mark.parametrize("model", [PPCA(10, max_iter=1), GTM(max_iter=1)], ids=["PPCA", "GTM"])
def test_memory_is_bounded_and_an_unfinished_fit_warns(model):
    X = np.random.default_rng(0).normal(size=(20_000, 12))
    X[::3, 0] = np.nan
    tracemalloc.start()
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16e6  # every row's posterior at once would be 19 MB for PPCA and 64 MB for GTM


def test_bad_input(model, X):
    with pytest.raises(ValueError, match="X, column 'f': every value is missing"):
        model.fit(pd.DataFrame(X, columns=list("abcde")).assign(f=np.nan))
    with pytest.raises(ValueError, match="X, row 0, column 0: infinity"):
        model.fit(X + np.inf)
    with pytest.raises(ValueError, match=r"Z must have shape \(rows, 2\)"):
        model.fit(X).inverse_transform([1, 2])
    with pytest.raises(ValueError, match="n_components"):
        model.set_params(n_components=6).fit(X)

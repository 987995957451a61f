import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.decomposition import PCA

from bnnmc import PPCA


def factor_data(seed, n=200, columns=6, rank=2, noise=0.3, missing=0.0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(n, rank)) @ rng.normal(size=(rank, columns)) + 5
    X = rng.normal(signal, noise)
    return np.where(rng.random(X.shape) < missing, np.nan, X), X


def covariance(model):
    return model.loadings_ @ model.loadings_.T + model.noise_variance_ * np.eye(len(model.mean_))


@pytest.mark.parametrize("n", [5, 200])
def test_em_reaches_the_closed_form_from_a_poor_start(n):
    class PoorStart(PPCA):
        def _start(self, X):
            super()._start(X)
            self._loadings_, self._noise_ = np.random.default_rng(0).normal(size=(6, 2)), 1.0

    X, _ = factor_data(0, n)
    values, vectors = np.linalg.eigh(np.cov(X.T, bias=True))
    values[:-2] = values[:-2].mean()
    for model in PPCA(2).fit(X), PoorStart(2, tol=1e-14).fit(X):
        assert_allclose(covariance(model), vectors * values @ vectors.T, atol=1e-5)
        assert_allclose(model.explained_variance_, values[:-3:-1], rtol=1e-5)
        assert_allclose(model.mean_, X.mean(axis=0))


def test_it_becomes_pca_as_the_noise_vanishes():
    X, _ = factor_data(0, noise=1e-5)
    model, pca = PPCA(2).fit(X), PCA(2).fit(X)
    assert_allclose(model.components_, pca.components_, atol=1e-8)
    assert_allclose(model.denoise(X), pca.inverse_transform(pca.transform(X)), atol=1e-8)
    assert_allclose(model.inverse_transform(model.transform(X)), model.denoise(X))


def test_with_missing_values_em_finds_the_maximum_of_the_likelihood():
    X, _ = factor_data(0, n=60, columns=3, rank=1, missing=0.25)
    seen = ~np.isnan(X)
    groups = [(s, X[(seen == s).all(axis=1)][:, s]) for s in np.unique(seen, axis=0) if s.any()]

    def loss(p):
        cov = np.outer(p[:3], p[:3]) + np.exp(p[6]) * np.eye(3)
        logpdf = stats.multivariate_normal.logpdf
        return -sum(np.sum(logpdf(rows, p[3:6][s], cov[np.ix_(s, s)])) for s, rows in groups)

    model = PPCA(1, tol=1e-13).fit(X)
    found = np.r_[model.loadings_[:, 0], model.mean_, np.log(model.noise_variance_)]
    assert model.score_samples(X).sum() == pytest.approx(-loss(found))
    assert_allclose(optimize.minimize(loss, found + 0.05).x, found, atol=1e-4)


@given(st.lists(st.booleans(), min_size=6, max_size=6))
def test_inference_is_gaussian_conditioning(pattern):
    X, _ = factor_data(1)
    model, seen = PPCA(2).fit(X), np.array(pattern)
    row, cov, W = np.where(seen, X[:1], np.nan), covariance(model), model.loadings_
    precision = np.linalg.inv(cov[np.ix_(seen, seen)])
    pull = precision @ (X[0] - model.mean_)[seen]
    mean, std = model.impute(row, return_std=True)
    assert_allclose(mean[0], model.mean_ + cov[:, seen] @ pull)
    assert_allclose(std[0] ** 2, np.diag(cov - cov[:, seen] @ precision @ cov[seen]), atol=1e-10)
    assert_allclose(model.transform(row)[0], W[seen].T @ pull, atol=1e-10)
    signal_cov = W @ (np.eye(2) - W[seen].T @ precision @ W[seen]) @ W.T
    assert_allclose(model.denoise(row, return_std=True)[1][0] ** 2, np.diag(signal_cov))


@pytest.mark.parametrize("noise", [0.3, 1e-4])
def test_error_bars_cover_the_missing_values(noise):
    X, truth = factor_data(2, n=2000, columns=10, noise=noise, missing=0.3)
    mean, std = PPCA(2).fit(X).impute(X, return_std=True)
    assert (np.abs(mean - truth) < 1.645 * std)[np.isnan(X)].mean() == pytest.approx(0.9, abs=0.025)


def test_noise_free_data_are_completed():
    X, truth = factor_data(3, columns=12, noise=0, missing=0.2)
    X[0, 1:] = np.nan
    assert_allclose(PPCA(2).fit(X).impute(X)[1:], truth[1:], atol=1e-5)


def test_samples_follow_the_model():
    model = PPCA(2).fit(factor_data(4)[0])
    draws = model.sample(20_000, random_state=0) - model.mean_
    distances = (draws @ np.linalg.inv(covariance(model)) * draws).sum(axis=1)
    assert stats.kstest(distances, stats.chi2(6).cdf).pvalue > 1e-6

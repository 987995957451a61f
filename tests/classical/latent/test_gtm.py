import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning

from bnnmc import GTM, PPCA


def arc(seed, n=300, missing=0.0):
    rng = np.random.default_rng(seed)
    t = rng.uniform(-1, 1, n)
    X = rng.normal(np.column_stack([2 * t, np.cos(2.5 * t), t**3]), 0.05)
    return np.where(rng.random(X.shape) < missing, np.nan, X), t


def test_inference_matches_a_sum_over_nodes():
    X, _ = arc(0, missing=0.2)
    model = GTM(grid_size=6, n_basis=3).fit(X)
    centres, sd = model.inverse_transform(model.nodes_), np.sqrt(model.noise_variance_)
    logs = np.nansum(stats.norm.logpdf(X[:, None], centres, sd), axis=2) - np.log(36)
    shares = special.softmax(logs, axis=1)
    assert_allclose(model.score_samples(X), special.logsumexp(logs, axis=1), atol=1e-9)
    assert_allclose(model.responsibilities(X), shares, atol=1e-10)
    assert_allclose(model.transform(X), shares @ model.nodes_, atol=1e-10)
    mean, std = model.impute(X, return_std=True)
    variance = (shares[:, :, None] * (centres - mean[:, None]) ** 2).sum(axis=1) + sd**2
    assert_allclose(mean, np.where(np.isnan(X), shares @ centres, X), atol=1e-10)
    assert_allclose(std**2, np.isnan(X) * variance)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_em_climbs_to_a_stationary_point(missing):
    X, _ = arc(1, n=80, missing=missing)
    model = GTM(1, grid_size=12, n_basis=3, max_iter=1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(X)
    objectives = [model._em_step(X) for _ in range(500)]
    assert np.diff(objectives).min() > -1e-9

    def objective(weights, noise):
        model._node_centres_, model._noise_ = model._basis(model.nodes_) @ weights, noise
        return model.score_samples(X).sum() - model.alpha * (weights**2).sum() / 2

    weights, noise = model._weights_, model._noise_
    for step in 1e-6 * np.random.default_rng(0).normal(size=(5, weights.size + 1)):
        change, factor = step[1:].reshape(weights.shape), np.exp(step[0])
        rise = objective(weights + change, noise * factor)
        assert abs(rise - objective(weights - change, noise / factor)) / 2e-6 < 0.05


def test_it_unrolls_a_curve_and_imputes_along_it():
    X, t = arc(2, n=600, missing=0.1)
    model = GTM(1, grid_size=60).fit(X)
    truth, _ = arc(2, n=600)
    assert abs(stats.spearmanr(model.transform(truth)[:, 0], t).statistic) > 0.99
    assert np.sqrt(model.noise_variance_) == pytest.approx(0.05, rel=0.2)
    errors = [np.abs(m.impute(X) - truth).sum() for m in (model, PPCA(1).fit(X))]
    assert errors[0] < errors[1] / 2


def test_hundreds_of_dimensions_do_not_underflow():
    rng = np.random.default_rng(0)
    groups = np.arange(90) % 3
    X = rng.normal(10 * rng.normal(size=(3, 600))[groups])
    model = GTM(grid_size=8, n_basis=4).fit(X)
    assert_allclose(model.responsibilities(np.vstack([X, 1e3 * X])).sum(axis=1), 1)
    assert np.isfinite(model.score(1e3 * X))
    points = model.transform(X)
    nearest = np.linalg.norm(points[:, None] - points[:3], axis=2).argmin(axis=1)
    assert (nearest == groups).all()


def test_samples_follow_the_mixture():
    model = GTM(1, grid_size=8).fit(arc(3)[0])
    centres, sd = model.inverse_transform(model.nodes_), np.sqrt(model.noise_variance_)
    draws = model.sample(20_000, random_state=0)
    levels = stats.norm.cdf(draws[:, None], centres, sd).mean(axis=1)
    assert stats.kstest(levels, "uniform").pvalue.min() > 1e-6


def test_magnification_matches_differences():
    model = GTM(grid_size=6, n_basis=3).fit(7 * arc(4)[0])
    z, h = np.array([[0.3, -0.6]]), 1e-6 * np.eye(2)
    slopes = (model.inverse_transform(z + h) - model.inverse_transform(z - h)) / 2e-6
    assert_allclose(model.magnification(z), np.linalg.norm(np.cross(*slopes)), rtol=1e-5)

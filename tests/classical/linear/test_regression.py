import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

import bnnmc
from bnnmc import BayesianLinearRegression
from bnnmc.classical.linear.fit import NOISE_TO_SIGNAL, PRIOR_SCATTER, LinearFit


def line(seed, n=30, inputs=3, noise=0.5):
    """y has a column for each entry of `noise`, if that is a list."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, inputs))
    return X, rng.normal(X @ rng.normal(size=(inputs, *np.shape(noise))) + 2, noise)


def fit(X, y, **options):
    return BayesianLinearRegression().fit(X, y, **options)


def log_marginal(X, y):
    """The density of standardised y, from the covariance between all rows and Bayes' rule."""
    (n, outputs), shares = y.shape, NOISE_TO_SIGNAL / (1 + NOISE_TO_SIGNAL)
    prior = np.sqrt(shares) * (1 - shares)
    terms = []
    for share, weight in zip(shares, prior / prior.sum(), strict=True):
        if share > 1e-9:  # below, the covariance cannot be inverted, and noisy data give no weight
            rows = np.eye(n) + (1 + X @ X.T * (1 - share) / X.shape[1]) / share
            before = PRIOR_SCATTER * share * np.eye(outputs)
            after = before + y.T @ np.linalg.solve(rows, y)
            noise = after / (n + 1)
            distance = np.trace(np.linalg.solve(noise, after - before))
            volume = (
                outputs * np.linalg.slogdet(2 * np.pi * rows)[1] + n * np.linalg.slogdet(noise)[1]
            )
            terms.append(
                np.log(weight)
                - (distance + volume) / 2
                + stats.invwishart.logpdf(noise, outputs + 1, before)
                - stats.invwishart.logpdf(noise, outputs + 1 + n, after)
            )
    return special.logsumexp(terms)


@parametrize_with_checks([BayesianLinearRegression()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_evidence_and_posterior_match_quadrature():
    X, y = (stats.zscore(values) for values in line(0, n=6, inputs=1, noise=1.0))
    model = BayesianLinearRegression(alpha=1.0).fit(X, y)
    side = np.sinh(np.linspace(-3.5, 3.5, 81)) / 2
    logs = np.linspace(-4, 6, 50)
    a, b, variance = np.meshgrid(side, side, np.exp(logs), indexing="ij", sparse=True)
    sd, widths = np.sqrt(variance), np.sqrt(0.25 + side**2) * 7 / 80
    density = stats.invgamma.pdf(variance, 1, scale=PRIOR_SCATTER / 4) * variance
    density = density * stats.norm.pdf(a, 0, sd * np.sqrt(2)) * stats.norm.pdf(b, 0, sd)
    for x, target in zip(X[:, 0], y, strict=True):
        density *= stats.norm.pdf(target, a + b * x, sd)
    mass = density * np.outer(widths, widths)[:, :, None] * (logs[1] - logs[0])
    assert model.log_evidence_ == pytest.approx(np.log(mass.sum()), abs=1e-5)
    mass /= mass.sum()
    assert_allclose(model.coef_, (mass * b).sum(), rtol=1e-4)
    assert_allclose(model.coef_cov_, (mass * (b - model.coef_) ** 2).sum(), rtol=1e-4)
    assert_allclose(model.noise_cov_, (mass * variance).sum(), rtol=1e-4)


@pytest.mark.parametrize(("inputs", "noise"), [(2, [1.0]), (2, [0.3, 1.0]), (12, [1.0, 1.0])])
def test_evidence_and_predictions_match_the_joint_density_of_all_rows(inputs, noise):
    X, y = line(1, n=10, inputs=inputs, noise=noise)
    X, y = ((v - v[1:].mean(axis=0)) / v[1:].std(axis=0) for v in (X, y))
    model = fit(X[1:], y[1:])
    assert model.log_evidence_ == pytest.approx(log_marginal(X[1:], y[1:]), abs=1e-3)
    joint = model.log_evidence_ + model.predictive(X[:1]).logpdf(y[:1])[0]
    assert joint == pytest.approx(log_marginal(X, y), abs=1e-3)


@pytest.mark.parametrize(("inputs", "noise"), [(2, [1.0]), (3, [0.3, 1.0]), (12, [1.0])])
def test_leave_one_out_matches_the_ratio_of_evidences(inputs, noise):
    X, y = map(stats.zscore, line(2, n=8, inputs=inputs, noise=noise))
    expected = log_marginal(X, y) - log_marginal(X[1:], y[1:])
    assert fit(X, y).loo_log_density_[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("inputs", [3, 12])
@pytest.mark.parametrize("noise", [[1.0], [0.1, 1.0], [1e-7]])
def test_leave_one_out_removes_all_of_a_rows_weight(inputs, noise):
    X, y = map(stats.zscore, line(2, 8, inputs, noise))
    # Rows in mirrored pairs keep their mean when a row at the origin leaves, so a refit is exact.
    X, y = np.vstack([0 * X[:1], X, -X]), np.vstack([np.array(noise), y, -y])
    weights = np.r_[2.5, np.tile(np.linspace(0.5, 2, 8), 2)]
    refit = LinearFit(X[1:], y[1:], weights[1:], None).log_evidence
    with_one = LinearFit(X, y, np.r_[1, weights[1:]], None).log_evidence
    loo = LinearFit(X, y, weights, None).loo_log_density()[0]
    assert loo == pytest.approx(with_one - refit, abs=1e-5)


def test_ml_is_least_squares_and_map_is_ridge():
    X, y = line(3, noise=[0.5, 2.0])
    X = stats.zscore(X) + 4
    model = fit(X, y)
    ols, ridge = LinearRegression().fit(X, y), Ridge(model.alpha_).fit(X, y)
    assert_allclose(model.coef_ml_, ols.coef_)
    assert_allclose(model.intercept_ml_, ols.intercept_)
    assert_allclose(model.coef_map_, ridge.coef_)
    assert_allclose(model.intercept_map_, ridge.intercept_)
    assert_allclose(model.predict(X), X @ model.coef_.T + model.intercept_)


@pytest.mark.parametrize("noise", [True, False])
def test_the_predictive_agrees_with_itself(noise):
    X, y = line(4, n=8)
    grid = np.sinh(np.linspace(-9, 9, 3001))
    model = fit(X, y)
    density = np.exp(model.predictive(np.ones((len(grid), 3)), noise).logpdf(grid))
    p = model.predictive(np.ones((1, 3)), noise)

    def expect(values):
        return integrate.trapezoid(values * density * np.hypot(1, grid), dx=18 / 3000)

    assert expect(1) == pytest.approx(1)
    assert_allclose([expect(grid), expect((grid - p.mean) ** 2)], [p.mean[0], p.std[0] ** 2], 1e-6)
    assert_allclose(p.cdf(grid[1600]), expect(np.heaviside(grid[1600] - grid, 0.5)), atol=1e-4)
    for level in 1e-8, 0.05, 0.5, 0.99:
        assert_allclose(p.cdf(p.quantile(level)), level, rtol=1e-7)


@pytest.mark.parametrize(("n", "inputs"), [(12, 2), (6, 8)])
def test_draws_follow_the_closed_forms(n, inputs):
    X, y = line(5, n=n, inputs=inputs, noise=[1.0, 2.0])
    model, new = fit(X * 3 + 1, y + y[:, :1]), np.full((1, inputs), 4.0)
    for noise in True, False:
        p = model.predictive(new, noise)
        draws, edges = p.sample(20_000, random_state=0)[:, 0], p.quantile(np.arange(1, 20) / 20)
        for output in range(2):
            bins = np.bincount(np.searchsorted(edges[:, 0, output], draws[:, output]))
            assert stats.chisquare(bins).pvalue > 1e-6
    draws = model.sample_posterior(20_000, random_state=0)
    shifts = draws["coef"] - model.coef_
    for values, expected in [
        (draws["intercept"], model.intercept_),
        (draws["noise_cov"], model.noise_cov_),
        (
            np.einsum("nki,nlj->nkilj", shifts[..., :2], shifts[..., :2]),
            model.coef_cov_[:, :2, :, :2],
        ),
    ]:
        assert (np.abs(values.mean(axis=0) - expected) < 5.5 * stats.sem(values)).all()


def test_a_missing_output_is_integrated_out():
    X, y = line(6, noise=[1.0, 2.0])
    model, grid = fit(X, y), np.linspace(-60, 60, 601)
    joint = model.predictive(np.ones((601, 3))).logpdf(np.column_stack([grid, np.ones(601)]))
    marginal = model.predictive(np.ones((2, 3))).logpdf([[np.nan, 1], [np.nan, np.nan]])
    assert_allclose(marginal, [special.logsumexp(joint) + np.log(0.2), 0], atol=1e-8)


@pytest.mark.parametrize(
    ("n", "inputs", "noise"), [(5, 1, 1), (12, 3, 3), (20, 50, 1), (40, 3, 1e-7)]
)
def test_intervals_cover(n, inputs, noise):
    covered = []
    for seed in range(100):
        X, y = line(seed, n + 20, inputs, noise)
        covered.append(np.abs(fit(X[:n], y[:n]).predictive(X[n:]).cdf(y[n:]) - 0.5) < 0.45)
    assert 0.8 < np.mean(covered) < 0.97


def test_a_long_table_gives_back_its_noise_in_bounded_memory():
    cov = np.array([[1e-4, 0.08], [0.08, 100]])
    X, y = line(7, n=50_000, noise=[0, 0])
    y += np.random.default_rng(0).multivariate_normal([0, 0], cov, len(y))
    tracemalloc.start()
    model = fit(X + 1e9, y)
    predictive = model.predictive(X + 1e9)
    assert_allclose(predictive.cov.mean(axis=0), cov, rtol=0.04)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(model.noise_cov_, cov, rtol=0.04)
    assert peak < 40e6  # one value for each row, output and point of the grid would be 94 MB


@given(st.integers(0, 1000), st.integers(3, 12), st.integers(1, 6))
def test_units_do_not_matter(seed, n, inputs):
    X, y = line(seed, n, inputs, [0.5, 1.0])
    model, moved = fit(X, y), fit(1e6 * X + 1e9, 1e6 * y + 1e9)
    mean, std = moved.predict(1e6 * (X + 1) + 1e9, return_std=True)
    assert_allclose([(mean - 1e9) / 1e6, std / 1e6], model.predict(X + 1, True), atol=1e-7)
    assert_allclose(moved.noise_cov_ / 1e12, model.noise_cov_, atol=1e-7)
    assert moved.log_evidence_ + y.size * np.log(1e6) == pytest.approx(model.log_evidence_)
    assert_allclose(moved.loo_log_density_ + 2 * np.log(1e6), model.loo_log_density_, atol=1e-6)


def test_weights_repeat_and_drop_rows():
    X, y = line(8, n=12)
    counts = np.arange(12) % 3
    weighted = fit(X, y, sample_weight=counts)
    repeated = fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.log_evidence_ == pytest.approx(repeated.log_evidence_)
    assert_allclose(weighted.predict(X, return_std=True), repeated.predict(X, return_std=True))
    assert_allclose(weighted.loo_log_density_[::3], repeated.predictive(X[::3]).logpdf(y[::3]))


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1.0, 2.0]], [3.0]),
        (np.ones((5, 2)), np.arange(5)),
        (np.eye(5), np.full(5, 0.1)),
        (np.arange(9.0)[:, None], np.arange(9) + 100.0 * (np.arange(9) == 4)),
        (line(0)[0][:, [0, 0, 1]], line(0)[1][:, None] * [1, 2]),
        line(0, n=6, noise=[1.0] * 16),
        line(0, noise=0),
    ],
)
def test_degenerate_tables_give_finite_results(X, y):
    model = fit(X, y)
    p = model.predictive(X)
    lower, upper = p.interval()
    assert (lower < upper).all()
    for values in model.log_evidence_, model.loo_log_density_, p.std, p.logpdf(y), p.sample(2, 0):
        assert np.isfinite(values).all()


@pytest.mark.parametrize("shape", [(30,), (30, 1)])
def test_shapes_follow_y_and_survive_a_file(shape, tmp_path):
    X, y = line(9)
    model = fit(X, y.reshape(shape))
    model.save(tmp_path / "line.bnn")
    loaded = bnnmc.load(tmp_path / "line.bnn")
    assert loaded.predict(X).shape == loaded.predictive(X).interval()[0].shape == shape
    assert loaded.sample_posterior(1)["coef"].shape == (1, *shape[1:], 3)
    assert_array_equal(loaded.predictive(X).sample(2, 0), model.predictive(X).sample(2, 0))


def test_bad_input():
    X, y = line(0)
    with pytest.raises(ValueError, match="alpha must be a positive number"):
        BayesianLinearRegression(alpha=0).fit(X, y)
    with pytest.raises(ValueError, match="y, row 29: a missing value"):
        fit(X, np.r_[y[1:], np.nan])

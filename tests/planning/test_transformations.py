"""The Box-Cox power that is found, and what soft bounds, identities and errors make of it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bnnmc
from bnnmc import Outcome
from tests.estimators.small_fits import IGNORE_FAR_ROWS, IGNORE_SHORT_RUNS, planner

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", IGNORE_SHORT_RUNS, IGNORE_FAR_ROWS)
QUICK = {"hidden": 4, "n_chains": 2, "n_warmup": 50, "n_draws": 30, "n_jobs": 1, "random_state": 0}


def fitted(X, y, settings=None, **fields):
    return bnnmc.BNNRegressor(**QUICK | (settings or {})).fit(X, y, **fields)


def power_of(X, y, **fields):
    """Over the bulk of the values, since a greater offset makes up for a greater power."""
    family = planner(bnnmc.BNNRegressor(4), X, y, **fields).plan().model.family
    ends = np.quantile(y, [0.1, 0.9])
    return np.ptp(np.log(family.transformations[0].curve.slope(ends))) / np.ptp(np.log(ends))


def box_cox_rows(power, seed, n=300):
    X = (rng := np.random.default_rng(seed)).uniform(-1, 1, (n, 2))
    latent = 4 + 2.5 * X[:, 0] + rng.normal(0, 0.3, n)
    return X, np.exp(latent) if power == 1 else latent ** (1 / (1 - power))


@pytest.mark.parametrize("power", [0, 0.5, 0.75, 1])
def test_the_power_that_made_the_data_is_found(power):
    found = [power_of(*box_cox_rows(power, seed)) for seed in range(4)]
    assert np.mean(found) == pytest.approx(power, abs=0.17)


def test_one_more_row_moves_the_power_little():
    X, y = box_cox_rows(0.4, 0, 48)
    assert np.abs(np.diff([power_of(X[:n], y[:n]) for n in range(40, 49)])).max() <= 0.25


def test_a_tiny_error_changes_no_power_and_a_large_one_is_not_bent():
    X, y = box_cox_rows(1, 0, 100)
    assert power_of(X, y, y_err=1e-6) == pytest.approx(power_of(X, y), abs=0.11)
    errors = np.linspace(0.5, 3, 100)
    model = planner(bnnmc.BNNRegressor(4), X, y, y_err=errors).plan().model
    curve, rows = model.family.transformations[0].curve, model.distinct
    y, errors = rows.y[:, 0], rows.fields["y_err"][:, 0]
    exact = (curve.latent(y + errors / 2) - curve.latent(y - errors / 2))[y > errors]
    assert_allclose(model.rows.fields["errors"][y > errors, 0], exact, rtol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_one_exact_zero_leaves_the_power_free_of_units(seed):
    X, y = (rng := np.random.default_rng(seed)).normal(size=(25, 1)), rng.gamma(3, size=25)
    y[y.argmin()] = 0
    assert power_of(X, y / 1e3) == pytest.approx(power_of(X, y * 1e3))


def test_lives_that_are_nearly_all_censored_are_log_normal():
    X = (rng := np.random.default_rng(0)).normal(size=(600, 1))
    life, watched = np.exp(8 + X[:, 0] / 2 + rng.normal(0, 0.8, 600)), rng.uniform(30, 1500, 200)
    is_running = life[:200] > watched
    model = fitted(X[:200], np.minimum(life[:200], watched), censored=is_running)
    lower, upper = model.predictive(X[200:]).interval(0.9)
    assert is_running.mean() > 0.85
    assert np.mean((lower < life[200:]) & (life[200:] < upper)) > 0.7


def test_a_bound_that_was_read_is_soft_and_a_stated_one_is_not():
    X, y = box_cox_rows(1, 0, 9)
    read, stated = (
        fitted(X, y, {"outcome": each}).predictive(X[:2]) for each in ("auto", "positive")
    )
    assert (read.quantile(0.001) > 0).all()
    assert (read.logpdf([-1, 0]) > -30).all()
    assert (read.logpdf([-1, 0]) < read.logpdf(y[:2]) - 5).all()
    assert np.isneginf(stated.logpdf([-1, 0])).all()


def test_dilutions_have_all_the_probability(tmp_path):
    X = (rng := np.random.default_rng(0)).uniform(-1, 1, (150, 1))
    y = 10 * 2 ** np.round(3 * X[:, 0] + rng.normal(0, 0.6, 150))
    fitted(X, y).save(tmp_path / "model.bnn")
    predictive = bnnmc.load(tmp_path / "model.bnn").predictive(np.zeros((41, 1)))
    chances = np.exp(predictive.logpdf(10 * 2.0 ** np.arange(-20, 21)))
    assert chances.sum() == pytest.approx(1, abs=1e-3)
    assert_allclose(chances[19:22], np.diff(stats.norm.cdf(np.arange(-1.5, 2), 0, 0.6)), atol=0.12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"ratio": 1}, "above 1"), ({"ratio": 2, "upper": 8}, "no bounds"), ({"ratio": "2"}, "ratio")],
)
def test_a_bad_ratio_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Outcome(**settings)


@pytest.mark.parametrize(("digits", "allowed"), [(12, 1e-4), (1, 0.1)])
def test_parts_of_a_whole_add_up_far_from_the_data_too(digits, allowed, tmp_path):
    X = (rng := np.random.default_rng(0)).normal(size=(60, 2))
    parts = np.exp(X @ [[1.5, -1, 0], [0.5, 1, -1.5]] + rng.normal(0, 0.15, (60, 3)))
    parts = (100 * parts / parts.sum(axis=1, keepdims=True)).round(digits)
    model = fitted(X, np.column_stack([parts, np.exp(X[:, 0] + rng.normal(0, 0.3, 60))]))
    model.save(tmp_path / "slim.bnn", slim=True)
    for each in model, bnnmc.load(tmp_path / "slim.bnn"):
        assert_allclose(each.function_draws(2 * X)[..., :3].sum(axis=-1), 100, atol=10 * allowed)
        assert_allclose(each.predict(2 * X)[:, :3].sum(axis=1), 100, atol=5 * allowed)
    assert model.outcome_[3] == Outcome(0, inclusive=False)


def test_targets_that_only_correlate_or_are_mostly_zero_obey_no_identity():
    X = (rng := np.random.default_rng(0)).normal(size=(60, 1))
    y = np.exp(X + rng.normal(0, 0.02, (60, 2)))
    sparse = np.vstack([[3, 1, 0], [0, 2, 5], np.zeros((58, 3))])
    for each in y, sparse:
        assert planner(bnnmc.BNNRegressor(4), X, each).plan().model.family.identities is None

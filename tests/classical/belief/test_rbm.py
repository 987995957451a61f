import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import kstest, norm
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

import bnnmc
from bnnmc.classical.belief import annealing
from bnnmc.classical.belief import rbm as rbm_module
from tests.classical.belief.small_models import (
    all_states,
    assert_follows,
    assert_mean_is,
    conditional,
    marginal,
    plane,
    random_rbm,
    stream,
)


@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 99))
def test_scores_are_the_enumerated_probabilities(n_visible, n_hidden, seed):
    rbm, states = random_rbm(n_visible, n_hidden, seed=seed), all_states(n_visible)
    np.testing.assert_allclose(np.exp(rbm.score_samples(states)), marginal(rbm._layer, states))


def test_gaussian_scores_are_a_density_in_the_users_units():
    rbm = random_rbm(2, 3, "gaussian")
    masses = np.exp(rbm.score_samples(rbm.center_ + rbm.scale_ * plane())) * np.prod(rbm.scale_ / 4)
    np.testing.assert_allclose(masses, marginal(rbm._layer, plane()), atol=1e-9)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("visible", ["binary", "gaussian"])
def test_annealing_finds_the_exact_partition_function(visible, dtype, monkeypatch):
    rbm = random_rbm(4, 11, visible, dtype=dtype)
    exact = rbm.log_partition()
    monkeypatch.setattr(annealing, "MAX_ENUMERATED_UNITS", 0)
    estimate = rbm.log_partition(n_runs=1000, n_steps=300)
    assert exact.stderr == 0 < estimate.stderr < 0.1
    assert abs(estimate.value - exact.value) < 5.5 * estimate.stderr


@pytest.mark.parametrize("visible", ["binary", "gaussian"])
def test_forward_and_reverse_annealing_close_in_on_the_exact_value(visible, monkeypatch):
    rbm = random_rbm(6, 8, visible, dtype="float32")
    exact, rows = rbm.log_partition().value, rbm.sample(300, n_steps=200)
    monkeypatch.setattr(annealing, "MAX_ENUMERATED_UNITS", 0)
    hasty, slow = (rbm.log_partition(300, n_steps, reverse_from=rows) for n_steps in (2, 1000))
    assert hasty.value - exact > 5 * hasty.stderr
    assert slow.value == pytest.approx(exact, abs=0.2)


def test_reverse_annealing_is_unbiased_for_where_forward_annealing_ends():
    rbm, states = random_rbm(3, 2), all_states(3)
    layer, start, hidden = rbm._layer, rbm.independent_bias_, all_states(2)
    ends = conditional(start[None])[0]
    for beta in annealing._betas(2)[1:]:
        up = conditional(beta * (states @ layer.weights + layer.hidden_bias))
        bias = start + beta * (layer.visible_bias - start)
        ends = ends @ up @ conditional(beta * hidden @ layer.weights.T + bias)
    path, rows = annealing.Path(layer, start, stream()), np.repeat(states, 2000, axis=0)

    def estimate():
        log_probabilities = -layer.free_energy(rows) - path.reverse_runs(rows, 2, False)
        return np.exp(log_probabilities).reshape(8, -1).mean(axis=1) / ends

    assert_mean_is(estimate, np.ones(8))


def test_estimated_scores_repeat_without_a_seed_and_after_loading(tmp_path, monkeypatch):
    monkeypatch.setattr(rbm_module, "ANNEALING_STEPS", (100,))
    X = np.eye(25)
    rbm = bnnmc.RBM(25, n_epochs=1).fit(X)
    rbm.save(tmp_path / "rbm.bnn")
    scores = rbm.score_samples(X)
    assert rbm.log_partition().stderr > 0
    np.testing.assert_array_equal(rbm.score_samples(X), scores)
    np.testing.assert_array_equal(bnnmc.load(tmp_path / "rbm.bnn").score_samples(X), scores)


def test_a_poor_partition_function_is_reported(monkeypatch):
    monkeypatch.setattr(rbm_module, "ANNEALING_STEPS", (1, 2))
    with pytest.warns(ConvergenceWarning, match="unreliable"):
        random_rbm(60, 60).score_samples(np.eye(60))


def test_binary_samples_follow_the_gibbs_distribution():
    rbm = random_rbm(4, 3, dtype="float32")
    assert_follows(rbm.sample(20_000, n_steps=20), marginal(rbm._layer, all_states(4)))


def test_gaussian_samples_follow_their_mixture():
    rbm = random_rbm(1, 1, "gaussian")
    rbm.weights_[:], rbm.hidden_bias_[:], rbm.log_precision_[:] = 2, -1, 0.5
    (weight,), bias, hidden_bias, log_precision = rbm._layer.parameters()
    variance = np.exp(-log_precision)
    means = (bias + weight * [0, 1]) * variance
    shares = softmax(hidden_bias * [0, 1] + means**2 / variance / 2)
    samples = (rbm.sample(20_000, n_steps=20) - rbm.center_) / rbm.scale_
    assert kstest(norm.cdf(samples, means, variance**0.5) @ shares, "uniform").pvalue > 1e-6


@pytest.mark.parametrize("task", ["impute", "denoise"])
@pytest.mark.parametrize("visible", ["binary", "gaussian"])
def test_restoration_gives_the_posterior_mean(visible, task):
    if visible == "binary":
        rbm, states, index = random_rbm(4, 3), all_states(4), 9
    else:
        rbm, states, index = random_rbm(2, 3, visible), plane(), 161 * 84 + 75
    rows = rbm.center_ + rbm.scale_ * states
    seen, noise = rows[index].copy(), {"noise": 0.2} if task == "denoise" else {}
    if task == "impute":
        seen[1::2] = np.nan
        likelihood = (rows == seen)[:, ::2].all(axis=1)
    elif visible == "binary":
        likelihood = np.where(rows == seen, 0.8, 0.2).prod(axis=1)
    else:
        likelihood = norm.pdf(seen, rows, 0.2).prod(axis=1)
    expected = np.average(rows, axis=0, weights=likelihood * marginal(rbm._layer, states))
    means = getattr(rbm, task)(np.tile(seen, (1000, 1)), **noise)
    assert_mean_is(iter(means).__next__, expected, repeats=1000)


def test_imputing_leaves_known_cells_and_the_input_alone():
    rbm = random_rbm(2, 3, "gaussian", dtype="float32")
    X = np.array([[0.1, np.nan], [0.3, 0.7], [np.nan, np.nan]])
    filled = rbm.impute(X)
    assert np.isnan(X).sum() == 3
    assert np.isfinite(filled).all()
    np.testing.assert_array_equal(filled[~np.isnan(X)], [0.1, 0.3, 0.7])
    np.testing.assert_array_equal(rbm.impute(X[1:2]), X[1:2])


@pytest.mark.parametrize("settings", [{}, {"persistent": False, "n_gibbs_steps": 5}])
def test_it_learns_noisy_patterns_and_cleans_them(settings):
    random = np.random.default_rng(0)
    clean = np.repeat(random.integers(2, size=(3000, 3)), 5, axis=1)
    noisy = clean ^ (random.random(clean.shape) < 0.1)
    rbm = bnnmc.RBM(8, n_epochs=30, random_state=0, **settings).fit(noisy)
    entropy = 3 * np.log(2) - 15 * (0.1 * np.log(0.1) + 0.9 * np.log(0.9))
    assert rbm.score(noisy) == pytest.approx(-entropy, abs=0.5)
    assert np.mean(rbm.denoise(noisy).round() != clean) < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_many_columns_are_learnt_better_than_at_the_full_rate(seed, monkeypatch):
    X = np.kron(load_digits().images >= 8, np.ones((3, 3), bool)).reshape(-1, 576)
    X ^= np.random.default_rng(seed).random(X.shape) < 0.02
    rbm = bnnmc.RBM(12, n_epochs=20, random_state=seed)
    score = rbm.fit(X[:1500]).score(X[1500:])
    monkeypatch.setattr(rbm_module, "FULL_RATE_COLUMNS", X.shape[1])
    assert score > rbm.fit(X[:1500]).score(X[1500:]) + 5


def test_gaussian_units_learn_a_correlation_at_any_scale():
    random = np.random.default_rng(0)
    X = random.choice([-1, 1], (1000, 1)) + random.normal(0, 0.7, (1000, 3))
    rbm = bnnmc.RBM(3, visible="gaussian", n_epochs=100, dtype="float64", random_state=0)
    truth = np.log(sum(norm.pdf(X, centre, 0.7).prod(axis=1) for centre in (-1, 1)) / 2).mean()
    score = rbm.fit(X).score(X)
    assert score == pytest.approx(truth, abs=0.15)
    far = 1e6 * X + 1e9
    assert rbm.fit(far).score(far) == pytest.approx(score - 3 * np.log(1e6), abs=1e-6)


@pytest.mark.parametrize("visible", ["binary", "gaussian"])
@pytest.mark.parametrize("X", [[[1, 0]], [[1, 0], [1, 1], [1, 0]]])
def test_one_row_or_a_constant_column_gives_finite_results(visible, X):
    rbm = bnnmc.RBM(2, visible=visible, n_epochs=300, random_state=0).fit(X)
    assert np.isfinite(rbm.score_samples([[1, 0], [0, 1]])).all()
    assert rbm.sample(100, n_steps=10)[:, 0].mean() == pytest.approx(1, abs=0.3)

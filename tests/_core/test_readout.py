"""The output layer's marginal and conditional, against dense linear algebra."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import stats

from bnnmc import BNNRegressor, GaussianNoise, GaussianPrior, Metropolis
from bnnmc._core.base.random import RandomStream
from tests._core import reference
from tests._core.models import make_model, tame_states, with_rows
from tests._core.strategies import SEEDS, SHAPES, TOLERANCES, examples_in_each_dtype


def conditional(model, state, beta):
    """The mean and covariance of the flattened output layer, and where it lies in a state."""
    rows, where = model.rows, model.layout.layer_indices()[-1].ravel()
    (features,) = reference.features(model.layout, state, rows.X)
    noise_precision = beta * np.linalg.inv(reference.noise_matrices(model, state)[0])
    sds = np.empty(model.prior.n_weights)
    for group in model.prior.groups:
        sds[group.weights] = reference.group_scales(model, state, group).item()
    weighted = features.T * rows.weights
    precision = np.kron(weighted @ features, noise_precision) + np.diag(sds[where] ** -2)
    covariance = np.linalg.inv(precision)
    return covariance @ (weighted @ rows.y @ noise_precision).ravel(), covariance, where


@examples_in_each_dtype(
    20, shape=SHAPES, n_targets=st.integers(1, 4), beta=st.sampled_from([0, 0.3, 1]), seed=SEEDS
)
def test_integrated_energy_and_conditional_mean(
    instruction_set, dtype, shape, n_targets, beta, seed
):
    rng = np.random.default_rng(seed)
    layout = {"n_targets": n_targets, "output_weights": "integrated", "dtype": dtype, **shape}
    model = make_model(rng, weighted=True, **layout)
    state, target = tame_states(model, rng), model.target()
    target.beta = beta
    mean, covariance, where = conditional(model, state, beta)
    marginal = target.evaluate(state)[1].item()
    target.set_output_weights(state, None)
    np.testing.assert_allclose(state[0, where], mean, rtol=0, atol=100 * TOLERANCES[dtype])

    # At any point, the marginal is likelihood times prior over posterior.
    state[0, where] = mean
    joint = beta * reference.log_likelihood(model, state).item()
    joint += reference.weight_log_priors(model, state)[0, where].sum()
    expected = joint + np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    assert marginal == pytest.approx(expected, abs=100 * TOLERANCES[dtype] * len(model.rows) ** 0.5)


def test_output_weights_are_drawn_from_their_conditional():
    rng = np.random.default_rng(0)
    model = make_model(rng, 20, n_targets=3, weighted=True)
    state, target = tame_states(model, rng), model.target()
    target.beta = 0.3
    mean, covariance, where = conditional(model, state, 0.3)
    states = np.repeat(state, 20_000, axis=0)
    target.set_output_weights(states, RandomStream(np.random.SeedSequence(0)))
    white = np.linalg.solve(np.linalg.cholesky(covariance), (states[:, where] - mean).T)
    assert stats.kstest(white.ravel(), "norm").pvalue > 1e-6
    assert abs(np.cov(white) - np.eye(len(mean))).max() < 7 / np.sqrt(len(states))


@pytest.mark.parametrize(("n_rows", "hidden"), [(60, 20), (100, 100), (5000, 20)])
def test_output_weights_are_drawn_although_rounding_swamps_the_prior(
    instruction_set, n_rows, hidden
):
    """A move with the output weights integrated out relies on their being replaced."""
    rng = np.random.default_rng(0)
    sharp = {"noise": GaussianNoise(1e-7), "prior": GaussianPrior(100)}
    model = make_model(rng, n_rows, 1, hidden=hidden, output_weights="integrated", **sharp)
    states = tame_states(model, rng, 20)
    model = with_rows(model, replace(model.rows, y=np.tanh(model.rows.X / 2)))
    target = model.target()
    assert np.isfinite(target.evaluate(states)).all()
    target.set_output_weights(states, RandomStream(np.random.SeedSequence(0)))
    errors = reference.outputs(model.layout, states, model.rows.X) - model.rows.y
    assert errors.std(axis=(1, 2)).max() < 1e-4


@pytest.mark.parametrize("n_targets", [1, 3])
def test_least_squares_energy_is_that_of_the_best_output_weights(instruction_set, n_targets):
    rng = np.random.default_rng(0)
    layout = {"hidden": 5, "weighted": True, "output_weights": "least_squares"}
    model = make_model(rng, 37, 4, n_targets, **layout)
    state, rows = tame_states(model, rng), model.rows
    energy = model.target().evaluate(state)[1]
    root = np.sqrt(rows.weights)[:, None]
    (features,) = reference.features(model.layout, state, rows.X)
    model.layout.layers(state)[-1][:] = np.linalg.lstsq(root * features, root * rows.y)[0]
    assert energy == pytest.approx(reference.log_likelihood(model, state))


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
def test_every_least_squares_draw_is_numpys_solution():
    rng = np.random.default_rng(0)
    X = rng.normal(3, 2, (60, 3))
    y = 5 + np.sin(X[:, :2]) + rng.normal(0, 0.3, (60, 2))
    lengths = {"n_chains": 1, "n_warmup": 20, "n_draws": 10, "random_state": 0}
    sampler = Metropolis("least_squares")
    model = BNNRegressor(3, prior="gaussian", sampler=sampler, dtype="float64", **lengths).fit(X, y)
    draws = model.posterior_.draws
    weights, biases = draws["hidden_weights"][0], draws["hidden_biases"][0]
    for units, fitted in zip(
        X @ weights + biases[:, None], model.function_draws(X)[0], strict=True
    ):
        features = np.column_stack([np.tanh(units), np.ones(len(X))])
        np.testing.assert_allclose(fitted, features @ np.linalg.lstsq(features, y)[0], atol=1e-4)

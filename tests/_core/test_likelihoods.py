"""The pass over the patterns, on every instruction set and on ragged sizes, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bnnmc import GaussianNoise, GaussianPrior, Outcome, StudentNoise
from tests._core import reference
from tests._core.models import make_model, start, tame_states
from tests._core.strategies import SEEDS, SHAPES, TOLERANCES, examples_in_each_dtype

INCOMPLETE = {"n_targets": 3, "missing": True}
COUNT = Outcome(0, step=1)
LIKELIHOODS = {
    "one target": {},
    "several targets": {"n_targets": 5},
    "known noise": {"n_targets": 2, "noise": GaussianNoise([0.5, 2])},
    "missing targets": INCOMPLETE,
    "measurement errors": {"n_targets": 2, "errors": True},
    "student": {"n_targets": 2, "noise": "student"},
    "student, incomplete": {"noise": StudentNoise(2.5), "errors": True, **INCOMPLETE},
    "student, one target": {"noise": "student"},
    "heteroscedastic, one target": {"noise": "heteroscedastic", "errors": True},
    "heteroscedastic": {"n_targets": 2, "noise": "heteroscedastic"},
    "heteroscedastic, incomplete": {"noise": "heteroscedastic", "errors": True, **INCOMPLETE},
    "a point mass at zero": {"outcomes": [Outcome(0)]},
    "counts, known noise": {"outcomes": [COUNT], "noise": GaussianNoise(0.7)},
    "ratings, heteroscedastic": {"outcomes": [Outcome(-2, 2, 0.5)], "mixture": (1, True)},
    "a fixed mixture": {"outcomes": [Outcome(), COUNT], "mixture": (2, False), "errors": True},
    "a mixture": {"outcomes": [Outcome()], "mixture": (2, True)},
    "three components, incomplete": {
        "outcomes": [Outcome(upper=1), COUNT],
        "mixture": (3, True),
        "missing": True,
    },
    "student ratings": {"outcomes": [Outcome(-2, 2, 0.5)], "noise": "student", "errors": True},
    "laplace, a point mass": {"outcomes": [Outcome(0), Outcome()], "noise": "laplace"},
    "truncated": {"n_targets": 2, "truncated": True, "missing": True},
    "two classes": {"n_classes": 2},
    "four classes": {"n_classes": 4},
}


@examples_in_each_dtype(40, shape=SHAPES, n_targets=st.integers(1, 7), seed=SEEDS)
def test_outputs(instruction_set, dtype, shape, n_targets, seed):
    rng = np.random.default_rng(seed)
    model = make_model(rng, n_targets=n_targets, dtype=dtype, **shape)
    states, X = tame_states(model, rng, 2), model.rows.X
    expected = reference.outputs(model.layout, states, X)
    found = model.layout.network(X).outputs(states).mT
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCES[dtype])


@pytest.mark.parametrize(("dtype", "error"), [("float32", 3e-7), ("float64", 1e-15)])
@pytest.mark.parametrize("activation", reference.ACTIVATIONS)
def test_activations_over_their_whole_range(instruction_set, activation, dtype, error):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 500), np.linspace(0, 45, 5000)])
    x = np.concatenate([sizes, -sizes]).astype(dtype).astype(float)
    layout = {"n_inputs": 1, "hidden": 1, "activation": activation, "dtype": dtype}
    network = make_model(np.random.default_rng(0), **layout).layout.network(x[:, None])
    found = network.outputs(np.array([[1.0, 0, 1, 0]]))[0, 0]
    np.testing.assert_allclose(found, reference.ACTIVATIONS[activation](x), rtol=0, atol=error)
    network.coarse = True
    coarse = network.outputs(np.array([[1.0, 0, 1, 0]]))[0, 0]
    is_quicker = (activation, dtype) == ("tanh", "float32")
    np.testing.assert_allclose(coarse, found, rtol=0, atol=1e-4 if is_quicker else 0)


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@examples_in_each_dtype(6, shape=SHAPES, beta=st.sampled_from([0.3, 1]), seed=SEEDS)
def test_energy_and_gradient(instruction_set, dtype, likelihood, shape, beta, seed):
    rng = np.random.default_rng(seed)
    layout = shape | LIKELIHOODS[likelihood]
    model = make_model(rng, prior=GaussianPrior(1), dtype=dtype, weighted=True, **layout)
    state, target, n = tame_states(model, rng), model.target(), model.prior.n_weights
    target.beta = beta

    def energies(states):
        prior = (states[:, :n] ** 2).sum(axis=1) / 2
        return prior - beta * reference.log_likelihood(model, states)

    energy, gradient = target.energy_and_gradient(state[0])
    tolerance = TOLERANCES[dtype] * len(model.rows)
    assert energy == pytest.approx(energies(state)[0], rel=TOLERANCES[dtype], abs=tolerance)

    # Each random direction checks every component. The gap is too short to cross a relu's kink.
    directions, gap = np.zeros((3, model.state_size)), 1e-8
    directions[:, :n] = rng.normal(size=(3, n)) / np.sqrt(n)
    slopes = (energies(state + gap * directions) - energies(state - gap * directions)) / (2 * gap)
    allowed = max(TOLERANCES[dtype], 1e-6) * (len(model.rows) + abs(energy))
    np.testing.assert_allclose(directions[:, :n] @ gradient, slopes, rtol=0, atol=allowed)


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@settings(max_examples=4)
@given(shape=SHAPES, seed=SEEDS)
def test_log_density_of_each_row(likelihood, shape, seed):
    rng = np.random.default_rng(seed)
    model = make_model(rng, weighted=True, **shape, **LIKELIHOODS[likelihood])
    states = tame_states(model, rng, 2)
    expected = reference.log_densities(model, states, model.rows)
    np.testing.assert_allclose(model.target().sweep.log_densities(states), expected, atol=1e-10)


@pytest.mark.parametrize("noise", ["heteroscedastic", "student"])
def test_the_reference_is_scipys_marginal_density(noise):
    rng = np.random.default_rng(0)
    model = make_model(rng, noise=noise, errors=True, **INCOMPLETE)
    state, rows, df = tame_states(model, rng), model.rows, model.family.distribution.standard.df
    (means,), (matrices,) = reference.means_and_scale_matrices(model, state, rows)
    expected = [
        stats.multivariate_t(mean[seen], matrix[seen][:, seen], df or np.inf).logpdf(y[seen])
        for y, seen, mean, matrix in zip(rows.y, ~np.isnan(rows.y), means, matrices, strict=True)
    ]
    np.testing.assert_allclose(reference.log_densities(model, state, rows)[0], expected)


def model_with_outputs(outputs, **settings):
    """A model, and a state of it in which every row has these outputs."""
    rng = np.random.default_rng(0)
    model = make_model(rng, 21, prior=GaussianPrior(1e12), **settings)
    state = start(model, rng)
    state[: model.prior.n_weights] = 0
    state[model.prior.n_weights - len(outputs) : model.prior.n_weights] = outputs
    return model, state


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("size", [15, 90, 1e12])
@pytest.mark.parametrize("logits", [[1], [-1], [1, 0, -1], [-1, -1, -2]])
def test_logits_of_any_size(instruction_set, dtype, size, logits):
    n = len(logits)
    model, state = model_with_outputs(size * np.array(logits), n_classes=max(2, n), dtype=dtype)
    (logs,) = reference.class_log_probabilities(model, state[None], model.rows)
    is_label, target = model.rows.y == np.arange(max(2, n)), model.target()
    assert target.evaluate(state[None])[1] == pytest.approx(
        logs[is_label].sum(), rel=TOLERANCES[dtype]
    )
    slopes = (np.exp(logs) - is_label).sum(axis=0)[-n:]
    found = target.energy_and_gradient(state)[1][-n:]
    np.testing.assert_allclose(found, slopes, rtol=0, atol=21 * TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_any_output_that_is_nan_makes_the_likelihood_nan(instruction_set, dtype, likelihood):
    model, sound = model_with_outputs([0], dtype=dtype, **LIKELIHOODS[likelihood])
    target = model.target()
    for bias in model.layout.layer_indices()[-1][-1]:
        state = sound.copy()
        state[bias] = np.nan
        assert np.isnan(target.evaluate(state[None])[1]), bias


@pytest.mark.parametrize("log_factor", [-1e6, 1e6])
def test_extreme_noise_factors_are_unlikely(instruction_set, log_factor):
    model, state = model_with_outputs([log_factor], noise="heteroscedastic")
    assert model.target().evaluate(state[None])[1] < -5000

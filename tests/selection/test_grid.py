import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import bnnmc
from benchmarks.evidence import exponential
from bnnmc.inference.quadrature.lattice import Lattice
from tests.selection.small_models import (
    LABELS,
    MODELS,
    PROBES,
    X,
    Y,
    assert_predicts,
    classifier,
    exact,
    exact_classes,
    regressor,
)


@pytest.fixture(scope="module")
def paper_model():
    return regressor(prior="jeffreys", sampler=bnnmc.Metropolis("integrated"))


@pytest.fixture(scope="module")
def paper_grid(paper_model):
    return bnnmc.grid_posterior(paper_model, *exponential())


def test_refining_keeps_a_narrow_branch_that_the_coarse_grid_barely_sees():
    centres, sds, shares = [(0.3, 0.3), (0.75, 0.75)], [0.04, 0.002], [[0.7], [0.3]]

    def log_density(places):
        parts = [stats.norm.logpdf(places, *pair).sum(1) for pair in zip(centres, sds, strict=True)]
        return logsumexp(parts, 0, shares)

    lattice = Lattice(log_density, 2, 10**6)
    assert lattice.logs[lattice.centres(lattice.keys)[:, 0] > 0.6].max() < lattice.logs.max() - 20
    lattice.refine(np.full(2, 0.1))
    narrow = lattice.centres(lattice.keys)[:, 0] > 0.6
    assert lattice.log_integral == pytest.approx(0, abs=0.01)
    assert lattice.probabilities()[narrow].sum() == pytest.approx(0.3, abs=0.01)


def test_refining_follows_a_thin_slanting_ridge():
    ridge = stats.multivariate_normal([0.5, 0.5], np.array([[1, 0.7], [0.7, 0.4901]]) * 0.01)
    lattice = Lattice(ridge.logpdf, 2, 10**6)
    lattice.refine(np.ones(2))
    assert lattice.log_integral == pytest.approx(0, abs=0.001)
    assert lattice.n_evaluations < np.prod(lattice.shape) / 10


@pytest.mark.parametrize("name", [name for name in MODELS if name != "jeffreys"])
def test_the_grid_is_that_of_quadrature(name):
    grid = bnnmc.grid_posterior(regressor(**MODELS[name]), X, Y)
    assert grid.reliable
    assert grid.log_evidence == pytest.approx(exact(name).log_evidence, abs=0.025)
    assert_predicts(grid, exact(name), 0.08)


def test_a_classifier_has_a_grid_over_all_its_weights():
    grid = bnnmc.grid_posterior(classifier(prior="gaussian"), X, LABELS, max_points=150_000)
    log_evidence, chances = exact_classes()
    assert len(grid.names) == 4
    assert grid.log_evidence == pytest.approx(log_evidence, abs=0.02)
    np.testing.assert_allclose(grid.predict_proba(PROBES)[:, 1], chances, atol=0.01)


def test_jeffreys_output_weights_stay_on_the_grid_with_their_prior():
    grid = bnnmc.grid_posterior(regressor(**MODELS["jeffreys"]), X, Y, max_points=200_000)
    assert len(grid.names) == 4
    assert grid.log_evidence == pytest.approx(exact("jeffreys").log_evidence, abs=0.05)


def test_both_branches_of_the_exponential_are_kept(paper_grid):
    assert paper_grid.probabilities[paper_grid.points[:, 0] > 0].sum() == pytest.approx(0.5, 1e-3)
    slopes, biases, density = paper_grid.marginal("hidden_weights[0, 0]", "hidden_biases[0]")
    masses = (density * np.outer(np.diff(slopes), np.diff(biases))).sum(axis=1)
    assert masses.sum() == pytest.approx(1, abs=0.01)
    assert masses[45:55].sum() < 1e-3


def test_the_methods_agree_on_the_exponential(paper_model, paper_grid):
    x, y = exponential()
    on_grid = paper_grid.predictive(x, noise=False)
    chains = regressor(**paper_model.get_params() | {"n_draws": 4000}).fit(x, y)
    for found in bnnmc.importance_sample(paper_model, x, y), chains:
        other = found.predictive(x, noise=False)
        np.testing.assert_allclose((other.mean - on_grid.mean) / on_grid.std, 0, atol=0.12)
        np.testing.assert_allclose(other.std, on_grid.std, rtol=0.1)
    slopes = np.abs(chains.posterior_.draws["hidden_weights"])
    mean_slope = paper_grid.probabilities @ np.abs(paper_grid.points[:, 0])
    assert mean_slope == pytest.approx(slopes.mean(), abs=0.2 * slopes.std())


def test_other_units_rescale_the_grid():
    model = regressor(**MODELS["known noise"])
    plain = bnnmc.grid_posterior(model, X, Y)
    model.set_params(noise=bnnmc.GaussianNoise(3e6))
    scaled = bnnmc.grid_posterior(model, 1e3 * X, 1e6 * Y + 1e9)
    assert scaled.log_evidence + 8 * np.log(1e6) == pytest.approx(plain.log_evidence, abs=1e-9)
    np.testing.assert_allclose(scaled.cell_sizes * [1e3, 1], plain.cell_sizes)
    np.testing.assert_allclose((scaled.predict(1e3 * PROBES) - 1e9) / 1e6, plain.predict(PROBES))


def test_a_grid_too_coarse_says_so(paper_model):
    with pytest.warns(bnnmc.SamplingWarning, match="too coarse"):
        assert not bnnmc.grid_posterior(paper_model, *exponential(), max_points=5000).reliable


def test_too_many_dimensions_are_refused_with_the_cost():
    with pytest.raises(ValueError, match=r"102 dimensions .* needs 1.3e92 points"):
        bnnmc.grid_posterior(regressor(50), X, Y)


def test_bad_input_is_named(paper_grid):
    with pytest.raises(TypeError, match="must be a BNNRegressor or BNNClassifier"):
        bnnmc.grid_posterior(bnnmc.BayesianLinearRegression(), X, Y)
    with pytest.raises(ValueError, match="second must be one of 'hidden_weights"):
        paper_grid.marginal(0, "bias")
    with pytest.raises(TypeError, match="regression has predictive"):
        paper_grid.predict_proba(X)

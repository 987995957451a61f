"""The negative binomial likelihood, against SciPy, high-precision arithmetic and quadrature."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from bnnmc._core.likelihoods.counts import NegativeBinomial
from tests._core.bare import Bare, assert_drawn_from
from tests._core.strategies import SEEDS, examples


def counts_of(bare, counts, weights=None, prior_scale=1.0):
    weights = np.ones(len(counts)) if weights is None else weights
    return NegativeBinomial(bare.network, np.asarray(counts, float), weights, prior_scale)


def any_counts(rng, outputs):
    counts = rng.poisson(np.exp(outputs + rng.normal(0, 0.7, outputs.shape)))
    return np.where(rng.random(outputs.shape) < 0.15, np.nan, counts)


def scipy_log_terms(counts, outputs, log_s):
    size = np.exp(-2 * log_s)
    terms = stats.nbinom.logpmf(counts, size, size / (size + np.exp(outputs)))
    return np.where(np.isnan(counts), 0, terms)


@examples(
    20,
    n_rows=st.integers(1, 40) | st.integers(500, 700),
    n_targets=st.integers(1, 3),
    beta=st.sampled_from([1, 0.3]),
    seed=SEEDS,
)
def test_energies_and_gradients(n_rows, n_targets, beta, seed):
    rng, bare = np.random.default_rng(seed), Bare(n_rows, n_targets, seed)
    counts, weights = any_counts(rng, bare.outputs), rng.uniform(0, 2, n_rows)
    log_s = rng.uniform(-3, 2, n_targets)
    expected = scipy_log_terms(counts, bare.outputs, log_s).sum(axis=1)
    model = counts_of(bare, counts, weights, 0.7), log_s

    assert_allclose(bare.log_densities(*model), expected, rtol=1e-10, atol=1e-10)
    assert_allclose(bare.log_likelihood(*model, beta), beta * weights @ expected, atol=1e-8)
    log_prior = stats.halfnorm.logpdf(np.exp(log_s), scale=0.7) + log_s
    assert_allclose(bare.log_prior(*model), log_prior.sum(), atol=1e-10)
    gradient = bare.gradient(*model, beta)
    assert_allclose(gradient, bare.differences(*model, beta), rtol=1e-5, atol=1e-6 * n_rows)
    single = Bare(n_rows, n_targets, seed, "float32")
    draft = single.gradient(counts_of(single, counts, weights), log_s, beta)
    assert_allclose(draft, gradient, rtol=1e-4, atol=1e-4 * n_rows)


def log_gamma(x):
    if x < 1000:
        return Decimal(special.gammaln(float(x)))
    series = 1 / (12 * x) - 1 / (360 * x**3)
    return (x - Decimal("0.5")) * x.ln() - x + Decimal(np.log(2 * np.pi) / 2) + series


def precise_log_term_and_slope(count, output, log_s):
    """The textbook formula, with enough digits to survive its cancellation."""
    with localcontext(prec=60):
        y, mean, size = Decimal(count), Decimal(output).exp(), Decimal(-2 * log_s).exp()
        term = log_gamma(y + size) - log_gamma(size) - log_gamma(y + 1)
        term += size * (size / (size + mean)).ln() + y * (mean / (size + mean)).ln()
        return float(term), float(size * (mean - y) / (size + mean))


@pytest.mark.parametrize("log_s", [-30, -18, -10.3, -5, -1, 0, 4])
def test_huge_counts_and_outputs_and_the_poisson_limit(log_s):
    for count in 0, 1, 14, 15, 3000, 10**6, 10**9:
        centre = np.log(max(count, 1))
        for output in *(centre + np.array([0, 3e-5, -1e-3, 0.5, -4, 25])), -2000, -400, 400, 2000:
            term, slope = precise_log_term_and_slope(count, output, log_s)
            bare = Bare(1, 1, biases=output)
            model = counts_of(bare, [[count]]), [log_s]
            assert_allclose(bare.log_densities(*model), term, rtol=1e-10, atol=1e-9)
            assert_allclose(bare.log_likelihood(*model), term, rtol=1e-10, atol=1e-9)
            rounding = 1e-13 + 1e-15 * min(count, np.exp(-2 * log_s))  # that of the mean
            assert_allclose(bare.gradient(*model)[-1], slope, rtol=1e-10, atol=rounding)


@pytest.mark.parametrize("log_s", [-30, -1000])
def test_a_tiny_s_is_poisson(log_s):
    bare, counts = Bare(40, 1), np.arange(40)[:, None]
    expected = stats.poisson.logpmf(counts, np.exp(bare.outputs))[:, 0]
    assert_allclose(bare.log_densities(counts_of(bare, counts), [log_s]), expected, rtol=1e-12)


@examples(20, output=st.floats(-8, 3), log_s=st.floats(-30, 0.3))
def test_the_probabilities_have_the_stated_moments(output, log_s):
    bare, counts, mean = Bare(2000, 1, biases=output), np.arange(2000), np.exp(output)
    chances = np.exp(bare.log_densities(counts_of(bare, counts[:, None]), [log_s]))
    moments = chances.sum(), chances @ counts, chances @ (counts - mean) ** 2
    assert_allclose(moments, [1, mean, mean + (np.exp(log_s) * mean) ** 2], rtol=1e-10)


@pytest.mark.parametrize(
    ("output", "log_s"), [(np.nan, 0), (np.inf, 0), (-np.inf, 0), (0, np.nan), (0, 1000)]
)
@pytest.mark.parametrize("count", [0, 3])
def test_what_is_beyond_the_floats_is_rejected(output, log_s, count):
    bare = Bare(1, 1, biases=output)
    assert not bare.log_likelihood(counts_of(bare, [[count]]), [log_s]) > -np.inf


@pytest.mark.parametrize("mean", [0.01, 1, 300])
@pytest.mark.parametrize("s", [1e-3, 1])
def test_the_curvature_is_near_the_information_whatever_the_outputs(mean, s):
    levels = np.linspace(0, 1, 2002)[1:-1, None]
    counts = stats.nbinom.ppf(levels, s**-2, 1 / (1 + s * s * mean))
    found = []
    for bare in Bare(2000, 1), Bare(2000, 1, biases=9):
        found += [bare.curvatures(counts_of(bare, counts, np.full(2000, 3.0)), [np.log(s)], 0.5)]
    assert_allclose(*found)
    assert 0.5 < found[0] / (0.5 * 3 * 2000 * mean / (1 + s * s * mean)) < 2.1


@pytest.mark.parametrize("beta", [0, 0.6])
def test_each_s_is_drawn_from_its_tempered_conditional(beta):
    rng, bare = np.random.default_rng(0), Bare(25, 3)
    counts, weights = any_counts(rng, bare.outputs), rng.uniform(0.2, 2, 25)
    counts[:, 1], counts[:, 2] = rng.poisson(np.exp(bare.outputs[:, 1])), np.nan
    draws = bare.draws(counts_of(bare, counts, weights, 0.7), np.zeros(3), beta)
    grid = np.linspace(-10, 2, 1500)
    log_terms = scipy_log_terms(counts, bare.outputs, grid[:, None, None])
    log_prior = stats.halfnorm.logpdf(np.exp(grid), scale=0.7) + grid
    for k in range(3):
        assert_drawn_from(draws[:, k], grid, log_prior + beta * log_terms[..., k] @ weights)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        *[({"counts": np.ones(shape)}, "shape") for shape in [(2, 1), (3, 2), (3,)]],
        *[({"counts": np.full((3, 1), bad)}, "whole number") for bad in (-1, 0.5, np.inf)],
        ({"weights": np.ones(2)}, "3 values"),
        *[({"weights": np.full(3, bad)}, "weight") for bad in (-1, np.nan)],
        *[({"prior_scale": bad}, "scale") for bad in (0, -1, np.inf, np.nan)],
    ],
)
def test_refusals(fault, message):
    with pytest.raises(ValueError, match=message):
        counts_of(Bare(3, 1), **{"counts": np.ones((3, 1)), "weights": np.ones(3)} | fault)

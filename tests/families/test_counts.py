"""The negative binomial's predictions, against SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bnnmc.families.distributions.counts import NegativeBinomial

LEVELS = np.array([1e-6, 0.05, 0.3, 0.5, 0.95, 1 - 1e-6])


def components(log_means, dispersions):
    outputs, parameters = log_means[:, None], np.log(dispersions)[:, None]
    return NegativeBinomial(1, 1.0).components(outputs, parameters, 0)


def exact(log_means, dispersions):
    sizes = dispersions[:, None] ** -2.0
    return stats.nbinom(sizes, sizes / (sizes + np.exp(log_means)))


@given(st.floats(-6, 12), st.floats(0.01, 3), st.integers(0, 99))
def test_a_quantile_is_the_least_count_that_reaches_its_level(centre, dispersion, seed):
    rng = np.random.default_rng(seed)
    draws = centre + rng.normal(size=(5, 3)), dispersion * rng.uniform(0.5, 1.5, 5)
    weights = rng.dirichlet(np.ones(5))
    mixture = components(*draws).mixture(weights)
    for level, counts in zip(LEVELS, mixture.quantiles(LEVELS), strict=True):
        below, up_to = (weights @ exact(*draws).cdf(each) for each in (counts - 1, counts))
        assert (below < level + 1e-9).all()
        assert (up_to >= level - 1e-9).all()
        assert mixture.cdf(counts + 0.5) == pytest.approx(up_to, abs=1e-9)


def test_masses_moments_and_samples_are_of_one_distribution():
    draws = np.log([[0.2, 4, 300]]), np.array([0.6])
    own, truth, rng = components(*draws), exact(*draws), np.random.default_rng(0)
    assert np.allclose(own.latent_moments(), truth.stats())
    start, end = np.array([-np.inf, 2.5, 250.5]), np.array([0.5, np.inf, 400.5])
    assert own.masses(start, end) == pytest.approx(truth.cdf(end) - truth.cdf(start))
    many = components(*(each.repeat(20_000, axis=0) for each in draws))
    sample = many.sample(np.zeros((20_000, 3)), rng)
    inside = ((start < sample) & (sample < end)).mean(axis=0)
    assert inside == pytest.approx(own.masses(start, end)[0], abs=0.015)
    assert sample.mean(axis=0) == pytest.approx([0.2, 4, 300], rel=0.07)


def test_no_dispersion_is_poisson():
    mixture = components(np.log([[0.01, 7, 1e5]]), np.array([1e-40])).mixture(np.ones(1))
    expected = stats.poisson([0.01, 7, 1e5]).ppf(LEVELS[:, None])
    assert np.array_equal(mixture.quantiles(LEVELS), expected)

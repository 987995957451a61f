"""Probabilities of boxes, against closed forms and SciPy's own integration."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bnnmc.families.rectangles import rectangle_probability
from tests._core.strategies import SEEDS


def of_one(lower, upper, cov, df=0, n_copies=1):
    """One distribution, cut into identical components."""
    lower, upper, cov = (
        np.array([each] * n_copies, float)[..., None] for each in (lower, upper, cov)
    )
    return rectangle_probability(lower, upper, cov, np.full(n_copies, 1 / n_copies), df)[0]


@pytest.mark.parametrize("df", [0, 3])
@pytest.mark.parametrize("rho", [-1, -0.99, -0.5, 0, 0.9, 0.999, 1])
def test_a_quadrant_has_sheppards_probability(rho, df):
    found = of_one([0, 0], [np.inf] * 2, [[4, 2 * rho], [2 * rho, 1]], df)
    assert found == pytest.approx(0.25 + np.arcsin(rho) / (2 * np.pi), abs=2e-4)


@pytest.mark.parametrize("size", [3, 10])
def test_an_orthant_with_correlations_of_a_half(size):
    found = of_one([-np.inf] * size, [0] * size, (1 + np.eye(size)) / 2, n_copies=1200)
    assert found == pytest.approx(1 / (size + 1), abs=1e-3)


@settings(max_examples=6)
@given(size=st.integers(1, 4), df=st.sampled_from([0, 2.5, 9]), seed=SEEDS)
def test_a_mixture_of_any_boxes(size, df, seed):
    rng = np.random.default_rng(seed)
    roots, shares = rng.normal(size=(3, size, size + 1)), rng.dirichlet(np.ones(3))
    covs, centres = roots @ roots.mT, rng.normal(size=(3, size))
    lower = np.where(rng.random(size) < 0.3, -np.inf, rng.normal(-1, 1, size)) - centres
    upper = np.where(rng.random(size) < 0.3, np.inf, np.fmax(lower, 0) + 2)
    each = [
        stats.multivariate_t(shape=cov, df=df or 1e7, seed=0).cdf(b, lower_limit=a, maxpts=10_000)
        for a, b, cov in zip(lower, upper, covs, strict=True)
    ]
    found = rectangle_probability(lower[..., None], upper[..., None], covs[..., None], shares, df)
    assert found[0] == pytest.approx(shares @ each, abs=1e-3)


def test_an_upper_tail_keeps_its_digits():
    found = of_one([12, 11], [np.inf] * 2, np.eye(2))
    assert found == pytest.approx(stats.norm.sf(12) * stats.norm.sf(11), rel=1e-9, abs=0)

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from bnnmc.decisions.importance import Proposal
from bnnmc.decisions.spans import even_points


def weighted_values(function, n_axes, seed, n=2**14):
    rng = np.random.default_rng(seed)
    pilot = even_points(n, n_axes, rng)
    proposal = Proposal.towards_tails(pilot, function(special.ndtri(pilot.clip(1e-12)))[None])
    unit, weights = proposal.points(n, rng)
    return function(special.ndtri(unit.clip(1e-300, 1 - 1e-16))), weights


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 12))
def test_both_tails_of_a_plane_are_precise(seed, n_axes):
    slopes = np.random.default_rng(seed).normal(size=n_axes)
    values, weights = weighted_values(lambda Z: Z @ slopes / np.linalg.norm(slopes), n_axes, seed)
    chances = np.array([0.3, 1e-3, 1e-6])  # plain points would be 25% out at 1e-3
    for side in values, -values:
        assert_allclose(weights @ (side[:, None] > stats.norm.isf(chances)), chances, rtol=0.2)


def test_a_bowl_has_its_tail_on_every_side():
    values, weights = weighted_values(lambda Z: (Z[:, :2] ** 2).sum(axis=1), 4, 0)
    assert_allclose(weights @ (values > stats.chi2(2).isf(1e-5)), 1e-5, rtol=0.15)
    assert weights.max() < 2.1 / len(weights)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.fronts import hypervolume
from bnnmc.experiments.hypervolume import Fronts, reference_box, undominated


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_a_rise_is_the_difference_of_two_exact_volumes(seed, n_goals):
    rng = np.random.default_rng(seed)
    old, new = rng.uniform(-0.1, 1, (2, 2, 5, n_goals))
    counts = rng.random((2, 5)) < 0.7
    fronts = Fronts(2, np.zeros(n_goals), np.ones(n_goals), rng)
    fronts.add(old, counts)
    for found, front, points, kept in zip(fronts.rises(new)[0], old, new, counts, strict=True):
        before = hypervolume(-front[kept], np.zeros(n_goals))
        after = [hypervolume(-np.vstack([front[kept], p]), np.zeros(n_goals)) for p in points]
        assert found == pytest.approx(np.subtract(after, before), abs=0.005)


def test_the_exact_volume_counts_an_overlap_once():
    assert hypervolume(np.array([[1, 2, 0], [2, 1, 0], [4, 0, 0]]), np.array([3, 3, 2])) == 6


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_the_front_is_the_points_that_no_other_beats(seed, n_goals):
    gains = np.unique(np.random.default_rng(seed).integers(0, 5, (30, n_goals)), axis=0)
    assert undominated(gains).tolist() == ((gains >= gains[:, None]).all(2).sum(1) == 1).tolist()


def test_the_reference_point_follows_the_front_or_a_limit():
    gains = np.array([[0.0, 9], [9, 0], [-1, -1]])
    origin, extents = reference_box(gains, np.array([-np.inf, 4]))
    assert (origin.tolist(), extents.tolist()) == ([-1, 4], [10, 5])

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from benchmarks.ishigami import FIRST, TOTAL, ishigami
from bnnmc.decisions.sobol import sobol_indices
from bnnmc.decisions.spans import even_points


def indices(function, n_inputs, n=2**13, seed=0):
    unit = even_points(n, 2 * n_inputs, np.random.default_rng(seed))
    A, B = np.split(unit, 2, axis=1)
    found = sobol_indices(lambda X: function(X)[None, None], A, B, range(n_inputs))
    return [each[0, ..., 0] for each in found]


def test_the_indices_of_ishigamis_function_are_the_exact_ones():
    first, total, pairs = indices(lambda X: 1e6 + ishigami(np.pi * (2 * X - 1)), 3)
    shared = TOTAL[2]
    assert_allclose([first, total], [FIRST, TOTAL], atol=0.01)
    assert_allclose(pairs, [[0, 0, shared], [0, 0, 0], [shared, 0, 0]], atol=0.01)


def test_a_product_of_three_inputs_belongs_to_no_pair():
    first, total, pairs = indices(lambda X: (X - 0.5).prod(axis=1), 3)
    assert_allclose([first, total - 1, *pairs], 0, atol=0.03)


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=5), st.integers(0, 99))
def test_a_plane_shares_its_variance_by_squared_slopes(slopes, seed):
    first, total, pairs = indices(lambda X: X @ slopes, len(slopes), 1024, seed)
    assert_allclose(first, np.square(slopes) / (np.square(slopes).sum() or 1), atol=0.03)
    assert_allclose(total, first, atol=1e-9)
    assert_allclose(pairs, 0, atol=0.03)

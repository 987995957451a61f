import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnnmc.decisions.identities import find_identities


def words(*columns):
    cells = np.column_stack(columns).astype(float)
    return find_identities(cells).words("abcdefghijklmnop"[: cells.shape[1]])


def three_digits(values):
    return np.vectorize(lambda value: float(f"{value:.3g}"))(values)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(12, 60), st.sampled_from([1, 2, 9]))
def test_a_rounded_mixture_is_found_beside_other_inputs(seed, n_parts, n_rows, decimals):
    rng = np.random.default_rng(seed)
    parts = (100 * rng.dirichlet([2] * n_parts, n_rows)).round(decimals)
    others = rng.integers(60, 160, n_rows), rng.random(n_rows)
    assert words(parts, *others) == [" + ".join("abcde"[:n_parts]) + " = 100"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 12), st.integers(2, 25), st.sampled_from([2, 5, 1000]))
def test_unrelated_inputs_have_none(seed, n_columns, n_rows, n_values):
    assert words(np.random.default_rng(seed).integers(0, n_values, (n_rows, n_columns))) == []


@pytest.mark.parametrize("written", [np.round, three_digits, np.float32])
def test_each_way_of_rounding_is_allowed_for(written):
    parts = written(100 * np.random.default_rng(0).dirichlet([4, 2, 1], 40))
    assert words(parts) == ["a + b + c = 100"]


def test_other_identities_get_their_simplest_coefficients():
    a, b, c, d = np.random.default_rng(0).uniform(0, 50, (4, 30)).round(1)
    assert words(a, b, a + 2 * b, c, (1.8 * c + 32).round(1), d) == [
        "1.8 d - e = -32",
        "a + 2 b - c = 0",
    ]
    assert words(np.eye(3)[np.arange(30) % 3], a) == ["a + b + c = 1"]


def test_one_row_that_breaks_it_rules_it_out_but_a_gap_does_not():
    parts = (100 * np.random.default_rng(0).dirichlet([2, 2, 2], 3000)).round(2)
    parts[5, 0] = np.nan
    assert words(parts, np.full(3000, np.nan), np.ones(3000)) == ["a + b + c = 100"]
    parts[1234, 1] += 0.1
    assert words(parts) == []


@pytest.mark.filterwarnings("error")
def test_extreme_columns_take_no_part():
    a, b, c = np.random.default_rng(0).random((3, 20))
    assert words(a, 1 - a, 1e200 * b, 1e-200 * c) == ["a + b = 1"]


def test_ratings_that_nearly_agree_are_no_identity():
    rng = np.random.default_rng(0)
    first = rng.integers(1, 6, 200)
    assert words(first, np.clip(first + rng.integers(-1, 2, 200), 1, 5)) == []

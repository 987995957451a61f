"""The quick R-hat by which a run stops is the one that it then reports."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc.results.diagnostics import median_rhat, rhat_and_ess


@given(st.integers(1, 5), st.integers(8, 41), st.integers(1, 6), st.integers(0, 2**32))
def test_the_median_rhat_is_that_of_arviz(n_chains, n_draws, n_series, seed):
    rng = np.random.default_rng(seed)
    centres, sds = rng.random((2, n_chains, 1, n_series + 1))
    draws = rng.normal(centres, 0.1 + sds, (n_chains, n_draws, n_series + 1)).round(2)
    draws[..., 0] = 3
    assert median_rhat(draws) == pytest.approx(np.nanmedian(rhat_and_ess(draws)[0]))


@pytest.mark.parametrize("draws", [np.ones((4, 30, 2)), np.arange(12.0).reshape(4, 3, 1)])
def test_constants_and_very_short_chains_have_none(draws):
    assert np.isnan(median_rhat(draws))

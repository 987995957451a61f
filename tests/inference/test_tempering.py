import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc.inference.smc.tempering import (
    LogNormalizer,
    effective_sample_size,
    estimate_log_normalizer,
)


def test_the_stated_error_is_the_scatter_about_the_truth():
    # The mean of exp(N(0, 1)) is exp(1/2).
    logs = np.random.default_rng(0).normal(size=(1000, 500))
    estimates = [estimate_log_normalizer(row, log_start=3.0) for row in logs]
    scores = np.array([(each.value - 3.5) / each.stderr for each in estimates])
    assert abs(scores.mean()) < 0.3
    assert 0.85 < scores.std() < 1.2


@given(st.lists(st.floats(-50, 50), min_size=2, max_size=30), st.floats(-1e5, 1e5))
def test_a_common_factor_moves_only_the_value(logs, shift):
    plain, shifted = estimate_log_normalizer(logs), estimate_log_normalizer(np.add(logs, shift))
    assert shifted.value - shift == pytest.approx(plain.value, abs=1e-8)
    assert shifted.ess == pytest.approx(plain.ess)
    assert 1 - 1e-9 <= plain.ess <= len(logs) + 1e-9


@pytest.mark.parametrize("logs", [[0.0], [30.0] + [0.0] * 999, [-np.inf] * 50])
def test_an_estimate_that_rests_on_one_run_or_none_is_unreliable(logs):
    estimate = estimate_log_normalizer(logs)
    assert not estimate.reliable
    assert "unreliable" in str(estimate)


def test_an_exact_value_prints_as_exact():
    assert str(LogNormalizer(2.5)) == "2.5 (exact)"


def test_a_weight_that_is_not_a_number_is_named():
    with pytest.raises(ValueError, match="run 1 is nan"):
        effective_sample_size([0.0, np.nan])

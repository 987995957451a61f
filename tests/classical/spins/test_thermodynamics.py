import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bnnmc import BoltzmannDistribution
from bnnmc.classical.spins.thermodynamics import Estimate


def test_two_levels_match_the_closed_form():
    levels = BoltzmannDistribution([-1, 1], temperature=2)
    assert levels.partition == pytest.approx(2 * np.cosh(0.5))
    assert levels.mean_energy == pytest.approx(-np.tanh(0.5))
    assert levels.free_energy == pytest.approx(-2 * np.log(2 * np.cosh(0.5)))
    assert "entropy" in repr(levels)


@given(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=20), st.floats(1e-3, 1e3))
def test_mean_energy_less_free_energy_is_temperature_times_entropy(energies, temperature):
    levels = BoltzmannDistribution(energies, temperature)
    assert levels.entropy == pytest.approx(stats.entropy(levels.probabilities), abs=1e-9)
    assert levels.mean_energy - levels.free_energy == pytest.approx(
        temperature * levels.entropy, abs=1e-8
    )


def test_a_cold_system_keeps_the_entropy_of_its_ground_states():
    levels = BoltzmannDistribution([-1e9, -1e9, 0], temperature=1e-9)
    assert levels.entropy == pytest.approx(np.log(2))
    assert levels.free_energy == pytest.approx(-1e9)


def test_draws_follow_the_probabilities():
    counts = np.bincount(BoltzmannDistribution([0, 1, 2]).sample(5000, random_state=0))
    weights = np.exp([0, -1, -2])
    assert stats.chisquare(counts, 5000 * weights / weights.sum()).pvalue > 1e-6


def test_an_estimate_is_a_float_that_keeps_its_error():
    estimate = pickle.loads(pickle.dumps(Estimate(1.5, 0.25, reliable=False)))
    assert estimate + 1 == 2.5
    assert float(str(estimate)) == 1.5
    assert repr(estimate) == "1.5 ± 0.25 (unreliable)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([],), "list of numbers"), (([0, np.nan],), "energies, row 1"), (([0], 0), "temperature")],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        BoltzmannDistribution(*arguments)

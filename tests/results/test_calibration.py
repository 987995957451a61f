"""The checks on forecasts whose truth is known: they pass right ones and name each wrong one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, softmax

from bnnmc.results.calibration import Cases, interval_misses, probability_misses
from bnnmc.results.pit import Pit


def independent(n):
    return Cases(np.ones(n), np.arange(n))


def misses(errors, predicted=None, cases=None):
    """Of standard normal forecasts."""
    below, n = stats.norm.cdf(errors), len(errors)
    predicted = np.arange(n) if predicted is None else predicted
    return interval_misses(Pit(below, below), predicted, cases or independent(n), 1)


def two_classes(logits, hits):
    both = np.c_[expit(-logits), expit(logits)]
    return probability_misses(both, np.c_[~hits, hits], ["'no'", "'{yes}'"], independent(len(hits)))


@pytest.mark.parametrize("n", [30, 200])
def test_right_forecasts_rarely_raise_an_alarm(n):
    rng = np.random.default_rng(0)
    assert np.mean([bool(misses(rng.normal(size=n))) for _ in range(200)]) < 0.07
    alarms = 0
    for _ in range(100):
        chances = softmax(rng.normal(0, 2, (n, 3)), axis=1)
        hits = rng.multinomial(1, chances) > 0
        alarms += bool(probability_misses(chances, hits, "abc", independent(n)))
    assert alarms < 8


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda z, place: 1.6 * z, "are too narrow: "),
        (lambda z, place: 0.5 * z, "are too wide: "),
        (lambda z, place: z + 0.6, "lie too low: "),
        (lambda z, place: z - 0.6, "lie too high: "),
        (lambda z, place: z * np.where(place > 2 / 3, 1.8, 0.8), "narrow in the highest third"),
        (lambda z, place: z + np.where(place < 1 / 3, -0.8, 0.3), "high in the lowest third"),
    ],
)
def test_each_fault_is_named(spoil, words):
    z = np.random.default_rng(0).normal(size=1500)
    assert words in misses(spoil(z, np.linspace(0, 1, 1500)))[0].words


def test_a_slight_fault_is_harmless_however_many_rows_show_it():
    assert not misses(np.random.default_rng(0).normal(0.05, 1.08, 100_000))


def test_rows_of_one_group_are_not_taken_as_independent():
    rng, groups = np.random.default_rng(0), np.arange(400) // 20
    errors = [0.95 * rng.normal(size=20)[groups] + 0.312 * rng.normal(size=400) for _ in range(60)]
    assert np.mean([bool(misses(each)) for each in errors]) > 0.6
    grouped = Cases(np.ones(400), groups)
    assert np.mean([bool(misses(each, cases=grouped)) for each in errors]) < 0.15


def test_right_forecasts_of_counts_and_censored_values_are_calibrated():
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.05, 2, 5000)
    counts, cdf = rng.poisson(rates), stats.poisson(rates).cdf
    assert not interval_misses(Pit(cdf(counts - 1), cdf(counts)), rates, independent(5000), 1)
    assert interval_misses(Pit(cdf(counts), cdf(counts)), rates, independent(5000), 1)
    lives, ends = rng.random((2, 5000))
    pit = Pit(np.minimum(lives, ends), np.where(lives > ends, 1, lives))
    assert pit.inside(0.5).mean() == pytest.approx(0.5, abs=0.02)


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0.01, 0.99))
def test_a_range_counts_as_its_random_points_would(first, second, level):
    lower, upper = sorted([first, second])
    share = np.mean(np.linspace(lower, upper, 2001) <= level)
    assert Pit(np.array([lower]), np.array([upper])).below(level) == pytest.approx(share, abs=0.01)


def test_wrong_probabilities_are_named():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, 1500)
    hits = rng.random(1500) < expit(logits)
    assert not two_classes(logits, hits)
    assert "overconfident" in two_classes(3 * logits, hits)[0].words
    assert "underconfident" in two_classes(logits / 6, hits)[0].words
    assert "of '{yes}' are too high" in two_classes(logits + 1.2, hits)[0].words

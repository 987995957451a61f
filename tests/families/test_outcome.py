"""Outcomes as they are stated, and as they are read from a target's values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc import Outcome
from bnnmc.families.bends import Values
from bnnmc.families.support import read_outcome
from tests._core.strategies import SEEDS

REAL, POSITIVE, COUNT = Outcome(), Outcome(0, inclusive=False), Outcome(0, step=1)
N = 300
# Values, and the outcome that they show for certain.
SHOWN = {
    "signed": (lambda rng: rng.normal(size=N), REAL),
    "far from zero": (lambda rng: rng.normal(100, 1, N), REAL),
    "rounded to a tenth": (lambda rng: rng.normal(0, 3, N).round(1), REAL),
    "a few positive rows": (lambda rng: rng.lognormal(size=10), REAL),
    "log-normal": (lambda rng: rng.lognormal(size=N), POSITIVE),
    "prices": (lambda rng: rng.lognormal(11, 0.5, N).round(), POSITIVE),
    "poisson": (lambda rng: rng.poisson(4, N), COUNT),
    "rare events": (lambda rng: rng.poisson(0.4, N), COUNT),
    "large counts": (lambda rng: rng.poisson(200, N), COUNT),
    "zeros": (lambda rng: np.maximum(rng.normal(size=N), 0), Outcome(0)),
    "a cap": (lambda rng: np.minimum(rng.normal(size=N), 0.7), Outcome(upper=0.7)),
    "proportions": (lambda rng: rng.normal(0.5, 0.4, N).clip(0, 1), Outcome(0, 1)),
    "yes or no": (lambda rng: rng.integers(2, size=N), Outcome(0, 1, 1)),
    "ratings": (lambda rng: rng.choice(5, N, p=[0.05, 0.1, 0.4, 0.4, 0.05]) + 1, Outcome(1, 5, 1)),
    "half stars": (lambda rng: rng.integers(1, 11, N) / 2, Outcome(0.5, 5, 0.5)),
    "tenths": (lambda rng: rng.integers(11, size=N) * 0.1, Outcome(0, 1, 0.1)),
}


def read(y, censored=None, weights=None):
    return read_outcome(
        Values.of(1.0 * y, censored, np.ones(len(y)) if weights is None else weights)
    )


@pytest.mark.parametrize("name", SHOWN)
def test_what_values_show(name):
    make, outcome = SHOWN[name]
    found = [read(make(np.random.default_rng(seed)))[0] for seed in range(40)]
    assert found.count(outcome) >= 37


@given(name=st.sampled_from(list(SHOWN)), seed=SEEDS, share=st.sampled_from([0, 0.3]))
def test_an_outcome_allows_the_values_that_it_was_read_from(name, seed, share):
    rng = np.random.default_rng(seed)
    y = 1.0 * SHOWN[name][0](rng)
    censored = rng.choice([-1.0, 0, 1], len(y), p=[share, 1 - 2 * share, share])
    for outcome in read(y, censored):
        assert outcome._allows(y, censored).all()


def test_the_end_of_a_study_is_no_bound():
    life = np.random.default_rng(0).lognormal(size=N)
    assert read(np.minimum(life, 1.5), 1.0 * (life > 1.5))[1] == POSITIVE


def test_heavy_weights_make_no_pile():
    y = np.sort(np.random.default_rng(0).normal(size=N))
    assert read(y, weights=np.r_[50, np.ones(N - 2), 50]) == (REAL, REAL)


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        (REAL, "real numbers"),
        (POSITIVE, "positive numbers"),
        (COUNT, "counts (whole numbers from 0 up)"),
        (Outcome(upper=3), "real numbers up to 3"),
        (Outcome(0, 1, inclusive=False), "numbers between 0 and 1"),
        (Outcome(0.5, 5, 0.5), "steps of 0.5 from 0.5 to 5"),
    ],
)
def test_words(outcome, words):
    assert str(outcome) == words


def test_decimal_steps_are_the_numbers_that_a_user_types():
    assert Outcome(0, 1, 0.1)._nearest(np.array([0.31, 0.68, 7])).tolist() == [0.3, 0.7, 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lower": np.nan}, "lower must be a finite number"),
        ({"upper": "5"}, "upper must be a finite number"),
        ({"lower": 2, "upper": 2}, "lower must be below upper"),
        ({"step": 0}, "step"),
        ({"lower": 0, "upper": 1, "step": 0.3}, "do not lead from 0 to 1"),
        ({"lower": 0, "step": 1, "inclusive": False}, "inclusive"),
    ],
)
def test_impossible_outcomes_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Outcome(**settings)

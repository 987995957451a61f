"""Outcomes as they are stated."""

import numpy as np
import pytest

from bnnmc import Outcome

REAL, POSITIVE, COUNT = Outcome(), Outcome(0, inclusive=False), Outcome(0, step=1)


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

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc.classical.spins.schedules import SHAPES, make_temperatures


def temperatures(schedule="geometric", n_steps=None, temperature_range=None):
    return make_temperatures(schedule, n_steps, temperature_range, 3, lambda n_steps: (4.0, 1.0))


@pytest.mark.parametrize(
    ("schedule", "middle"),
    [("geometric", 2), ("linear", 2.5), ("inverse", 1.6), (lambda done: 4 - 3 * done**2, 3.25)],
)
def test_each_schedule_has_its_shape(schedule, middle):
    assert temperatures(schedule) == pytest.approx([4, middle, 1])


@given(st.sampled_from(list(SHAPES)), st.integers(2, 500), st.floats(1e-9, 1e9), st.floats(2, 1e3))
def test_named_schedules_fall_from_hot_to_cold(name, n_steps, cold, ratio):
    values = temperatures(name, n_steps, (cold * ratio, cold))
    assert len(values) == n_steps
    assert values[[0, -1]] / cold == pytest.approx([ratio, 1])
    assert (np.diff(values) < 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schedule": "fast"}, "schedule must be one of"),
        ({"schedule": [1, -1]}, "schedule, row 1: a negative"),
        ({"schedule": 2.0}, "list of temperatures"),
        ({"schedule": [2, 1], "n_steps": 3}, "n_steps is 3 but schedule has 2"),
        ({"schedule": [2, 1], "temperature_range": (2, 1)}, "named schedule"),
        ({"temperature_range": (1, 2)}, r"must be \(hot, cold\)"),
        ({"temperature_range": 1}, "a pair"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        temperatures(**options)

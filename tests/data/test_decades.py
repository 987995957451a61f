import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bnnmc.data.decades import Scale

pytestmark = pytest.mark.filterwarnings("error")
EVEN, DOSES = np.linspace(1e-9, 1, 200), np.geomspace(1e-4, 10, 30)


@pytest.mark.parametrize(
    ("cells", "knee"),
    [
        (DOSES, 1e-4),
        (-DOSES, 1e-4),
        ([*DOSES, *-DOSES, np.nan], 1e-4),
        ([0] * 50 + [0.1, 1, 10], 0.1),
        (np.geomspace(1, 1000, 5000).round(), 1),
        ([1e-15, 0.1, 1, 10, 100], 0.001),
        ([*DOSES[::3], *np.linspace(2, 3, 30)], DOSES[6]),
    ],
)
def test_values_over_decades_get_a_log_scale(cells, knee):
    assert Scale.of(np.array(cells, float)).knee == pytest.approx(knee)


@pytest.mark.parametrize(
    "cells", [EVEN, EVEN - 0.5, np.arange(1000), [1] * 9 + [1000], [0, 1], [0], [np.nan], []]
)
def test_other_values_stay_linear(cells):
    assert not Scale.of(np.array(cells, float)).is_log


def test_random_uniform_and_normal_values_stay_linear():
    rng = np.random.default_rng(0)
    samples = [*rng.random((100, 40)), *rng.normal(size=(100, 40)), rng.normal(size=50_000)]
    assert not any(Scale.of(cells).is_log for cells in samples)


@pytest.mark.parametrize(
    ("ends", "cells", "knee"),
    [
        ((1e-8, 1), DOSES, 1e-8),
        ((-1, -1e-8), -DOSES, 1e-8),
        ((0, 5), DOSES, 1e-4),
        ((2, 8), DOSES, np.inf),
        ((1e-8, 1), EVEN, np.inf),
        ((0, 1000), EVEN, np.inf),
        ((1e-5, 1), np.array([0.001, 0.002, 0.003]), 1e-5),
    ],
)
def test_a_stated_range_is_judged_with_the_cells(ends, cells, knee):
    assert Scale.of_range(*ends, cells).knee == pytest.approx(knee)


@settings(max_examples=25)
@given(st.floats(1e-100, 1e100), st.floats(-1e100, 1e100, allow_subnormal=False))
def test_a_position_leads_back_to_its_cell(knee, cell):
    scale = Scale(knee)
    back = scale.cells(scale.positions(np.array([cell])))
    assert_allclose(back, cell, rtol=1e-11, atol=1e-12 * knee)

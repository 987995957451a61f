"""`bnnmc.sample(bounds=...)` against distributions whose moments are known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnmc import HMC, Metropolis
from bnnmc._core.targets.function import PythonTarget
from bnnmc.inference.bounds import Bounds
from tests.inference.monte_carlo import assert_mean
from tests.inference.test_own_density import Callback, sample

# x[0] - 2 is gamma(2), -1 - x[1] is exponential, (x[2] - 1) / 4 is beta(1, 2), x[3] is normal.
BOUNDS = [(2, None), (-np.inf, -1), (1, 5), (None, None)]
ON_BOUNDS, MEANS, VARIANCES = [2, -1, 5, 0], np.array([4, -2, 7 / 3, 0]), np.array([2, 1, 8 / 9, 1])


def log_density(x):
    assert x[1] < -1
    assert x[2] > 1
    return math.log(x[0] - 2) - x[0] + x[1] + math.log(5 - x[2]) - x[3] ** 2 / 2


def gradient(x):
    return [1 / (x[0] - 2) - 1, 1, -1 / (5 - x[2]), -x[3]]


@Callback
def compiled(n, x, slope, data):
    if slope:
        slope[0], slope[1], slope[2], slope[3] = gradient(x)
    return log_density(x)


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize(
    ("function", "sampler", "slope"),
    [
        pytest.param(log_density, "hmc", gradient, id="hmc"),
        pytest.param(log_density, "hmc", None, id="differences"),
        pytest.param(compiled, "hmc", None, id="compiled"),
        pytest.param(log_density, "metropolis", None, id="walk"),
        pytest.param(log_density, HMC(8, 0.3, adapt=False), gradient, id="fixed step"),
        pytest.param(log_density, Metropolis(step=1, n_steps=12), None, id="given walk"),
        pytest.param(
            log_density,
            Metropolis(proposal=lambda x, rng: (x + rng.normal(size=4), 0), n_steps=12),
            None,
            id="own proposal",
        ),
    ],
)
def test_each_kind_of_bound_from_a_start_on_it(function, sampler, slope):
    found = sample(function, ON_BOUNDS, sampler, gradient=slope, bounds=BOUNDS, n_draws=600)
    x = found.draws["x"]
    assert_mean((x - MEANS) / VARIANCES**0.5, 0, 0.08)
    assert_mean((x - MEANS) ** 2 / VARIANCES, 1, 0.25)
    assert found.stats["log_likelihood"][1, 5] == pytest.approx(log_density(x[1, 5]))


def test_a_density_that_is_infinite_at_its_bounds():
    found = sample(lambda x: -math.log(x[0] * (1 - x[0])) / 2, [0], bounds=[(0, 1)])
    assert_mean(found.draws["x"] < math.sin(math.pi / 40) ** 2, 0.05, 0.01)


def mapped():
    target, bounds = PythonTarget(4, log_density, gradient), Bounds.of(BOUNDS, 4)
    target.set_bounds(bounds.lower, bounds.upper, True)
    return target, bounds


@given(st.lists(st.floats(-8, 8), min_size=4, max_size=4).map(np.array))
def test_the_map_has_its_inverse_and_its_gradient(position):
    target, bounds = mapped()
    np.testing.assert_allclose(bounds.freed(target.points(position)), position, atol=1e-9)
    energy, steps = target.energy_at, 1e-4 * np.eye(4)
    slope = [(energy(position + step) - energy(position - step)) / 2e-4 for step in steps]
    np.testing.assert_allclose(target.energy_and_gradient(position)[1], slope, 1e-5, 1e-5)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ((0, 1), r"a pair \(lower, upper\) for each of the 2"),
        ([(0, 1)], "for each of the 2"),
        (3, "for each of the 2"),
        ([(0, 1), (0, 1, 2)], r"bounds\[1\] must be a pair"),
        ([("0", 1), (0, 1)], r"bounds\[0\] must be a pair"),
        ([(0, 1), (1, 1)], r"bounds\[1\] must have lower below upper"),
        ([(0, 1), (np.nan, 1)], "lower below upper"),
        ([(0, 1), (-1e308, 1e308)], "too far apart"),
        (np.array([[0, 1], [2, 3]]), r"start has x\[1\] = 0.5, outside its bounds of 2 to 3"),
    ],
)
def test_bad_bounds_are_refused(bounds, message):
    with pytest.raises(ValueError, match=message):
        sample(lambda x: 0, [0.5, 0.5], bounds=bounds)

"""`bnnmc.sample` against densities whose moments are known."""

import ctypes
import math

import numpy as np
import pytest

import bnnmc
from bnnmc import HMC, Metropolis
from tests.inference.monte_carlo import assert_mean

MEAN, SD, CORRELATION = np.array([1.0, -200]), np.array([0.1, 30]), 0.6
PRECISION = np.linalg.inv(np.array([[1, CORRELATION], [CORRELATION, 1]]) * np.outer(SD, SD))
DOUBLES = ctypes.POINTER(ctypes.c_double)
Callback = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int, DOUBLES, DOUBLES, ctypes.c_void_p)


def normal_gradient(x):
    return PRECISION @ (MEAN - x)


def normal(x):
    return (x - MEAN) @ normal_gradient(x) / 2


@Callback
def compiled_normal(n, x, gradient, data):
    point = np.array(x[:n])
    if gradient:
        gradient[0], gradient[1] = normal_gradient(point)
    return normal(point)


@Callback
def compiled_normal_without_gradient(n, x, gradient, data):
    return normal(np.array(x[:n]))


def gamma_of_shape_3(x):
    assert math.isfinite(x[0])
    return 2 * math.log(x[0]) - x[0] if x[0] > 0 else -math.inf


def multiply_at_random(x, rng):
    log_factor = rng.normal()
    return x * math.exp(log_factor), log_factor


def sample(log_density, start, sampler="hmc", **settings):
    settings = {"n_warmup": 300, "n_draws": 1000, "n_jobs": 1, "random_state": 0} | settings
    return bnnmc.sample(log_density, start, sampler, **settings)


@pytest.mark.parametrize(
    ("log_density", "sampler", "settings"),
    [
        pytest.param(normal, "hmc", {"gradient": normal_gradient}, id="gradient"),
        pytest.param(normal, "hmc", {}, id="differences"),
        pytest.param(compiled_normal, "hmc", {}, id="compiled"),
        pytest.param(compiled_normal_without_gradient, "hmc", {}, id="compiled, differences"),
        pytest.param(normal, "metropolis", {"thin": 3}, id="joint walk"),
        pytest.param(normal, Metropolis(proposal="unit"), {"thin": 3}, id="walk by coordinate"),
    ],
)
def test_a_badly_scaled_normal_has_its_moments(log_density, sampler, settings):
    z = (sample(log_density, MEAN + SD, sampler, **settings).draws["x"] - MEAN) / SD
    assert_mean(z, 0, 0.05)
    assert_mean(z**2, 1, 0.08)
    assert_mean(z.prod(axis=2), CORRELATION, 0.07)


@pytest.mark.parametrize(
    "sampler",
    ["hmc", Metropolis(n_steps=4), Metropolis(proposal=multiply_at_random, n_steps=4)],
    ids=["hmc", "walk", "asymmetric proposal"],
)
def test_a_density_on_the_positive_numbers_has_its_moments(sampler):
    x = sample(gamma_of_shape_3, [1.0], sampler).draws["x"]
    assert_mean(x, 3, 0.12)
    assert_mean(1 / (1 + x), 0.298174, 0.009)  # e E1(1) / 2


def test_an_undeclared_bound_does_not_slow_hmc_even_from_a_start_on_it():
    found = sample(lambda x: -x[0] if x[0] >= 0 else -math.inf, [0.0])
    assert_mean(found.draws["x"], 1, 0.06)
    assert_mean(found.draws["x"] ** 2, 2, 0.25)
    assert found.diagnostics.divergences == 0
    assert found.stats["n_steps"].mean() < 20


@pytest.mark.parametrize("sampler", ["hmc", "metropolis"])
def test_scales_twelve_decades_apart_are_found_from_far_away(sampler):
    mean, sd = np.array([1e3, 0, -1e8]), np.array([1e-6, 1, 1e6])
    found = sample(
        lambda x: -np.sum(((x - mean) / sd) ** 2) / 2,
        np.zeros(3),
        sampler,
        gradient=lambda x: (mean - x) / sd**2,
        n_draws=500,
    )
    z = (found.draws["x"] - mean) / sd
    assert_mean(z, 0, 0.1)
    assert_mean(z**2, 1, 0.15)


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize("bounds", [None, [(-50, 50)]])
@pytest.mark.parametrize("kind", [HMC, Metropolis])
def test_a_fixed_step_is_the_sd_of_a_move_in_the_users_units(kind, bounds):
    found = sample(lambda x: 0, [0], kind(n_steps=1, step=0.01, adapt=False), bounds=bounds)
    assert_mean((np.diff(found.draws["x"], axis=1, prepend=np.nan)[:, 10:] / 0.01) ** 2, 1, 0.03)


def test_an_hmc_step_that_is_tuned_is_a_factor_on_each_coordinates_scale():
    found = sample(normal, MEAN, HMC(step=0.5), gradient=normal_gradient, n_draws=300)
    assert found.stats["n_steps"].mean() < 10
    assert_mean(((found.draws["x"] - MEAN) / SD) ** 2, 1, 0.12)


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
def test_a_slow_walk_makes_more_proposals_unless_their_number_is_given():
    def ridge(x):
        return -((x[0] - x[1]) ** 2) * 50 - x[0] ** 2 / 2

    chosen, given = (
        sample(ridge, [0, 0], Metropolis(n_steps=n), n_draws=4).stats["n_steps"] for n in (None, 2)
    )
    assert chosen.min() > 2
    assert np.all(given == 2)


def failing_after(calls, function):
    countdown = iter(range(calls))

    def failing(*arguments):
        if next(countdown, None) is None:
            raise KeyError("the user's own")
        return function(*arguments)

    return failing


@pytest.mark.parametrize("calls", [0, 100])
@pytest.mark.parametrize("culprit", ["density under hmc", "density", "gradient", "proposal"])
def test_an_error_in_the_users_function_reaches_the_user(culprit, calls):
    settings = {
        "density under hmc": {"log_density": failing_after(calls, normal)},
        "density": {"log_density": failing_after(calls, normal), "sampler": "metropolis"},
        "gradient": {"gradient": failing_after(calls, normal_gradient)},
        "proposal": {"sampler": Metropolis(proposal=failing_after(calls, multiply_at_random))},
    }
    with pytest.raises(KeyError, match="the user's own"):
        sample(**{"log_density": normal, "start": MEAN} | settings[culprit])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gradient": lambda x: x[:1]}, "gradient gave 1 values"),
        ({"sampler": Metropolis(proposal=lambda x, rng: (x[:1], 0))}, "proposal gave 1 values"),
        ({"log_density": lambda x: -math.inf}, "at the start"),
        ({"log_density": ctypes.CFUNCTYPE(ctypes.c_double)(float)}, "must be double"),
    ],
)
def test_a_function_that_breaks_its_contract_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        sample(**{"log_density": normal, "start": MEAN} | settings)

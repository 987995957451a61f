"""Each check on a user's own density speaks on its own fault, and is silent on sound draws."""

import math
import pickle

import numpy as np
import pytest
from scipy.signal import lfilter

import bnnmc
from bnnmc.inference.bounds import Bounds
from bnnmc.inference.mcmc.run import Run, Snapshot
from bnnmc.inference.own_density import OwnDensity
from bnnmc.results.density_posterior import DensityPosterior
from tests.inference.test_own_density import sample

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning", "error::RuntimeWarning")
SHAPE = 4, 1000


def noise(seed, memory=0.0):
    white = np.random.default_rng(seed).normal(size=SHAPE)
    return lfilter([math.sqrt(1 - memory**2)], [1, -memory], white)


def problems(x, divergences=0, energy=None):
    draws, stats = np.dstack([x, noise(10)]), np.ones((*SHAPE, 5))
    stats[..., 2], stats[..., 3] = 0, noise(11)
    stats[..., 4] = noise(12) if energy is None else energy
    stats[0, 0, 2] = divergences
    run = Run(0, 1, [Snapshot(None, None, None, SHAPE[1])] * SHAPE[0], draws, stats)
    return " ".join(DensityPosterior(run, draws, [], []).diagnostics.problems)


@pytest.mark.parametrize("seed", range(3))
def test_sound_draws_have_no_problem(seed):
    assert problems(noise(seed, memory=0.5)) == ""
    assert problems(np.random.default_rng(seed).exponential(size=SHAPE)) == ""


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"x": noise(0), "divergences": 1}, "1 of the trajectories diverged"),
        ({"x": noise(0) + np.c_[[0, 0, 0, 1]]}, "disagree on x[0]"),
        ({"x": noise(0) * np.c_[[1, 1, 1, 3]]}, "disagree on x[0]"),
        ({"x": noise(0) * np.c_[[1, 1, 1, 0]]}, "never moved along x[0]"),
        ({"x": np.tile(noise(0, 0.9)[:, :500], 2)[[0, 0, 0, 0]]}, "x[0] are worth only"),
        ({"x": np.where(np.arange(1000) % 500 < 25, 3 + noise(1) / 9, noise(0))}, "worth only"),
        ({"x": noise(0) / noise(1)}, "x[0] has a heavy tail"),
        ({"x": noise(0), "energy": noise(1, 0.95)}, "E-BFMI"),
    ],
    ids=["divergence", "shift", "spread", "still", "bulk", "tail", "heavy", "energy"],
)
def test_a_fault_is_named(settings, message):
    assert message in problems(**settings)


def test_a_funnel_warns():
    def gradient(x):
        pull = x[1] * np.exp(-x[0])
        return [-x[0] / 9 - 0.5 + pull * x[1] / 2, -pull]

    def log_density(x):
        return -x[0] * (x[0] / 9 + 1) / 2 + x[1] * gradient(x)[1] / 2

    with pytest.warns(bnnmc.SamplingWarning, match="funnel"):
        sample(log_density, [0, 0], gradient=gradient, n_draws=500)


def said(*arguments, **settings):
    return " ".join(sample(*arguments, "metropolis", **settings).diagnostics.problems)


def test_a_doubtful_run_names_an_undeclared_bound():
    text = said(lambda x: x[1] - x[0] ** 2 if x[1] < 3 else -math.inf, [0, 0], n_draws=50)
    assert "-inf or NaN just beyond x[1]" in text


def test_a_doubtful_run_names_a_strong_correlation():
    text = said(lambda x: -1e4 * (x[0] + x[1]) ** 2 - x[0] ** 2, [0, 0], n_draws=100)
    assert "x[0] and x[1] have a correlation of -0.9" in text


@pytest.mark.parametrize(("log_weight", "matters"), [(0, True), (-15, False)])
def test_a_mode_that_the_chains_have_left_is_named_if_it_matters(log_weight, matters):
    def log_density(x):
        spike = log_weight + math.log(1e3) - ((x[0] + 5) * 1e3) ** 2 / 2
        return np.logaddexp(spike, -(x[0] ** 2) / 2)

    bounds = Bounds.of(None, 1)
    density = OwnDensity(log_density, None, bounds, bnnmc.HMC())
    starts = [np.array([2.0]), np.array([-5.001]), np.array([9.0])]
    assert density.lost_modes(starts, noise(0)[..., None]) == [1] * matters


def test_separate_modes_from_spread_starts_are_not_converged():
    def log_density(x):
        return np.logaddexp(math.log(10) - 50 * (x[0] + 5) ** 2, -((x[0] - 5) ** 2) / 2)

    text = said(log_density, [[-7.5], [-2.5], [2.5], [7.5]])
    assert "lies by a mode" in text or "several modes" in text


def test_a_posterior_pickles_without_the_users_function():
    found = sample(lambda x: -x[0], [1], bounds=[(0, None)], n_warmup=20, n_draws=20)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


@pytest.mark.parametrize("n_draws", [1, 4, 200])
def test_a_flat_density_and_the_shortest_runs_get_a_verdict(n_draws):
    found = sample(lambda x: 0, [0.5], bounds=[(0, 1)], n_chains=1, n_warmup=0, n_draws=n_draws)
    assert "n_draws" in " ".join(found.diagnostics.problems)

"""Exact draws must stay exact under trajectories that turn back at edges, or are tried again."""

import math

import numpy as np
import pytest
from scipy import stats

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc._core.samplers.hmc import GuardedHamiltonian
from bnnmc._core.targets.function import PythonTarget
from tests.inference.invariance import SMALLEST_P

REPLICATES, STEPS = 4000, 4


def moved(target, starts, step):
    """Each start after two moves, and the leapfrogs that each move made."""
    transition = GuardedHamiltonian(target, STEPS, STEPS, 1, step, 0, 0.8)
    transition.retries = True
    stream, ends = RandomStream(np.random.SeedSequence(0)), starts.copy()
    found = np.empty((len(starts), 2, len(STATS) + 1))
    for state, row in zip(ends, found, strict=True):
        assert advance(transition, state, stream, np.zeros(2), 1, np.empty((2, 2)), row, StopFlag())
    assert np.mean(ends != starts) > 0.4
    return ends, found[..., STATS.index("n_steps")]


@pytest.mark.parametrize("walls", [False, True])
def test_a_support_with_a_slanting_edge(walls):
    """Two exponentials in order: the lesser and the gap are exponentials of rates 2 and 1."""

    def gradient(x):
        assert 0 < x[0] < x[1]
        return -np.ones(2)

    target = PythonTarget(2, lambda x: -x[0] - x[1] if 0 < x[0] < x[1] else -math.inf, gradient)
    if walls:
        target.set_bounds(np.zeros(2), np.full(2, np.inf), False)
    starts = np.sort(np.random.default_rng(0).exponential(size=(REPLICATES, 2)))
    ends, _ = moved(target, starts, 0.5)
    for values in 2 * ends[:, 0], ends[:, 1] - ends[:, 0]:
        assert stats.kstest(values, "expon").pvalue > SMALLEST_P


def test_a_funnel_whose_neck_needs_second_tries():
    def gradient(x):
        pull = x[1] * math.exp(min(-x[0], 300))
        return [-x[0] / 9 - 0.5 + pull * x[1] / 2, -pull]

    target = PythonTarget(
        2, lambda x: -x[0] * (x[0] / 9 + 1) / 2 + x[1] * gradient(x)[1] / 2, gradient
    )
    v, z = np.random.default_rng(0).normal(size=(2, REPLICATES)) * [[3], [1]]
    ends, steps = moved(target, np.column_stack([v, z * np.exp(v / 2)]), 1)
    assert np.mean(steps > 4 * STEPS) > 0.1
    assert stats.kstest(ends[:, 0] / 3, "norm").pvalue > SMALLEST_P
    assert stats.kstest(ends[:, 1] / np.exp(ends[:, 0] / 2), "norm").pvalue > SMALLEST_P
    # As many must go down past any level as come up past it.
    for level in -3, -2, -1, 0:
        crossed = (v < level) != (ends[:, 0] < level)
        assert stats.binomtest(np.sum(v[crossed] < level), crossed.sum()).pvalue > SMALLEST_P

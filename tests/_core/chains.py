"""Short untuned chains, made of core objects alone."""

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS, advance


def run_chain(transition, start, n_draws, seed=0):
    """The (draw, state) draws, and each of STATS by name."""
    draws = np.empty((n_draws, len(start)))
    stats = np.empty((n_draws, len(STATS) + transition.n_notes))
    stream, gains = RandomStream(np.random.SeedSequence(seed)), np.zeros(n_draws)
    assert advance(transition, start.copy(), stream, gains, 1, draws, stats, StopFlag())
    return draws, dict(zip(STATS, stats.T, strict=False))

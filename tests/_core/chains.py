"""Small networks and short chains, for tests that build the core's objects themselves."""

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc.model.layout import InputGroup, Layout


def layout_of(n_inputs, n_units, n_targets, linear, dtype="float64", n_effects=0):
    shape = (InputGroup(0, n_inputs),), (n_units,), n_targets, n_targets
    return Layout(*shape, "tanh", dtype, linear, n_effects)


def run_chain(transition, start, n_draws, seed=0, gain=0.0):
    """The (draw, state) draws, each of STATS by name, and the transition's notes."""
    draws = np.empty((n_draws, len(start)))
    stats = np.empty((n_draws, len(STATS) + transition.n_notes))
    stream, gains = RandomStream(np.random.SeedSequence(seed)), np.full(n_draws, gain)
    assert advance(transition, start.copy(), stream, gains, 1, draws, stats, StopFlag())
    return draws, dict(zip(STATS, stats.T, strict=False)) | {"notes": stats[:, len(STATS) :]}

"""A unit's proposal reuses the other units' work, which must never be stale."""

import numpy as np
import pytest
from hypothesis import strategies as st

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc._core.samplers.metropolis import RandomWalk
from tests._core.models import make_model, tame_states
from tests._core.strategies import SEEDS, SHAPES, TOLERANCES, examples_in_each_dtype

MODES = {
    "integrated": {"output_weights": "integrated", "n_targets": 3},
    "sampled": {"output_weights": "sampled", "n_targets": 3},
    "sampled, classes": {"output_weights": "sampled", "n_classes": 2},
}


@pytest.mark.parametrize("mode", MODES)
@examples_in_each_dtype(6, shape=SHAPES, hidden=st.integers(2, 9), seed=SEEDS)
def test_acceptance_is_that_of_full_passes(instruction_set, dtype, mode, shape, hidden, seed):
    rng = np.random.default_rng(seed)
    layout = shape | MODES[mode] | {"hidden": hidden, "dtype": dtype}
    model = make_model(rng, prior="gaussian", weighted=True, **layout)
    target = model.target()
    target.beta = 0.3
    inward, outward = model.layout.layer_indices()
    blocks = inward.T if model.hides_output_weights else np.hstack([inward.T, outward[:-1]])
    walk = RandomWalk(target, list(blocks), 2, 0.5, True, 1, 0.35, keep_pair=True)

    n, state = 20, tame_states(model, rng)[0]
    draws, stats = np.empty((n, len(state))), np.empty((n, len(STATS) + walk.n_notes))
    stream = RandomStream(np.random.SeedSequence(seed))
    assert advance(walk, state, stream, np.zeros(n), 1, draws, stats, StopFlag())

    pairs = stats[:, len(STATS) : -1].reshape(2 * n, -1)
    current, proposed = sum(target.evaluate(pairs)).reshape(n, 2).T
    tolerance = 100 * TOLERANCES[dtype] * len(model.rows) ** 0.5
    expected = np.exp(np.minimum(proposed - current, 0))
    np.testing.assert_allclose(stats[:, -1], expected, rtol=0, atol=tolerance)

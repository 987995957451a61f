"""A short fit of one chain to some of the rows, from which a family is chosen."""

from collections import deque

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc.data.checks import Floats
from bnnmc.families.automatic import Trial
from bnnmc.families.linked import Linked
from bnnmc.inference.model import Model
from bnnmc.inference.samplers.hmc import HMC
from bnnmc.inference.starts import chain_start

# These make it a few percent of a default run.
MOST_ROWS, N_WARMUP, N_DRAWS, MOST_LEAPFROGS = 1500, 50, 8, 150


def try_out(model: Model, family: Linked) -> Trial:
    """Its seed is fixed, so that what is chosen depends on the data alone."""
    sampler = HMC()
    model = model.with_family(family, MOST_ROWS).with_output_weights(sampler._output_weights)
    tuning = sampler._tuning(model)
    tuning["n_steps"] = min(tuning["n_steps"], MOST_LEAPFROGS)
    windows, seed = sampler._windows(model, tuning, N_WARMUP), np.random.SeedSequence(0)
    state = chain_start(model, model.target(), np.random.default_rng(seed))
    stream, visited = RandomStream(seed), deque[Floats](maxlen=N_DRAWS)
    for window in windows:
        window.prepare()
        # One iteration a call, so that Ctrl-C is heard.
        for gain in np.zeros(N_DRAWS) if window is windows[-1] else window.gains:
            visited.append(np.empty((1, len(state))))
            stats = np.empty((1, len(STATS)))
            advance(
                window.transition,
                state,
                stream,
                np.array([gain]),
                1,
                visited[-1],
                stats,
                StopFlag(),
            )
    states = np.vstack(visited)
    outputs = model.training_network().outputs(states)
    means, variances = family.latent_moments(outputs, family.unpack(states[:, model.noise_start :]))
    return Trial(model.distinct, means, np.sqrt(variances[..., :1]))

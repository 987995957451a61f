"""Posterior means of an RBM's visible units, given some of them or a noisy copy of them all."""

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.random import RandomStream
from bnnmc.classical.belief.layer import Layer
from bnnmc.classical.belief.units import Reals, Units
from bnnmc.data.checks import Floats

WARM_UP_DIVISOR = 5  # a fifth of the steps is enough, since the chains start at the data


def fill_missing(
    layer: Layer, data: Reals, guess: Reals, n_steps: int, random: RandomStream
) -> Floats:
    """The mean of each NaN cell given the rest of its row, from chains that start at `guess`."""
    known = ~np.isnan(data)
    return _gibbs_mean(layer, layer.units, 0, np.where(known, data, guess), known, n_steps, random)


def remove_noise(
    layer: Layer, data: Reals, noise: Reals, n_steps: int, random: RandomStream
) -> Floats:
    units, evidence = layer.units.given_noisy(data, noise)
    return _gibbs_mean(layer, units, evidence, data, np.zeros(data.shape, bool), n_steps, random)


def _gibbs_mean(
    layer: Layer,
    units: Units,
    evidence: Reals | int,
    start: Reals,
    clamped: NDArray[np.bool_],
    n_steps: int,
    random: RandomStream,
) -> Floats:
    """The Rao-Blackwellised mean: conditional means, not states, averaged after a warm-up."""
    visible, total, n_warmup = start, np.zeros(start.shape), n_steps // WARM_UP_DIVISOR
    for step in range(n_steps):
        inputs = layer.sample_hidden(visible, random) @ layer.weights.T + evidence
        if step >= n_warmup:
            total += units.mean(inputs.copy(), layer.visible_bias)
        visible = np.where(clamped, start, units.sample(inputs, layer.visible_bias, random))
    return total / (n_steps - n_warmup)

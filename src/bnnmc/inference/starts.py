"""Where a network's chain starts.

From a smooth function, a chain can mistake a wiggly signal for noise and stay there. From a rough
one it soon loses the roughness that it does not need, unless tiny noise pins it down first.
"""

import math

import numpy as np

from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc.data.checks import Floats
from bnnmc.inference.model import Model

ROUGH_BOOST, QUIET_BOOST = 3, 0.1
# As shares of a target's sd: the noise that a trial fit assumes, an error that suggests little
# noise, and one that shows that a smooth function is too far off.
TRIAL_NOISE, CLOSE_FIT, POOR_FIT = 0.003, 0.15, 0.35


def chain_start(model: Model, target: NetworkTarget, rng: np.random.Generator) -> Floats:
    """Rougher than the prior's median, unless some target seems smooth and nearly noise-free."""
    smooth, rough = model.start(rng), model.start(rng, ROUGH_BOOST)
    if model.starts_smooth:
        return _quietened(model, smooth, QUIET_BOOST)
    if target.readout is None:
        return _quietened(model, rough, QUIET_BOOST / ROUGH_BOOST)
    errors = [_least_error(model, target, state) for state in (smooth, rough)]
    return smooth if min(errors) < CLOSE_FIT and errors[0] < POOR_FIT else rough


def _quietened(model: Model, state: Floats, factor: float) -> Floats:
    """Free from the start, the noise's outputs would explain away rows that are only hard."""
    prior, family = model.prior, model.family
    if not family.starts_quiet:
        return state
    names = {f"output_scales {k}" for k in range(family.n_targets, family.n_outputs)}
    quiet = [k for k, scale in enumerate(prior.scales) if scale.name in names]
    state[prior.n_weights :][quiet] += math.log(factor)
    for group in prior.groups:
        if group.scale in quiet:
            state[group.weights] *= factor
    return state


def _least_error(model: Model, target: NetworkTarget, state: Floats) -> float:
    """Over the targets, once the output weights are fitted."""
    trial, rows = state[None].copy(), model.rows
    trial[0, model.noise_start :][: rows.y.shape[1]] = math.log(TRIAL_NOISE)
    target.set_output_weights(trial, None)
    errors = model.training_network().outputs(trial)[0] - rows.y.T
    return math.sqrt(np.average(errors**2, axis=1, weights=rows.weights).min())

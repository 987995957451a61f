"""Where a network's chain starts.

From a smooth function, a chain can mistake a wiggly signal for noise and stay there. From a rough
one it soon loses the roughness that it does not need, unless tiny noise pins it down first.
"""

import math
from collections.abc import Mapping

import numpy as np

from bnnmc._core.base.random import RandomStream
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc.data.checks import Floats
from bnnmc.families.regression import Regression
from bnnmc.model.model import Model
from bnnmc.planning.defaults import Start

# Small, so that neither looked-up values nor the linear path fit anything at first.
LOOKUP_SD, SLOPE_SD = 0.3, 0.01
# The chains start from rough to smooth, as powers of the factor on the inputs' scales.
LADDER = 1, 0, 2 / 3, 1 / 3
SETTLING_UPDATES = 3  # of the random effects, before the first trajectory


def chain_start(
    model: Model, target: NetworkTarget, defaults: Start, rng: np.random.Generator, chain: int = 0
) -> Floats:
    state = _network_start(model, target, defaults, rng, chain)
    if model.effects.terms:
        stream = RandomStream(np.random.SeedSequence(rng.integers(2**63)))
        target.settle_effects(state[None], stream, SETTLING_UPDATES)
    return state


def _network_start(
    model: Model, target: NetworkTarget, defaults: Start, rng: np.random.Generator, chain: int
) -> Floats:
    """Rougher than the paper's prior, unless some target seems smooth and nearly noise-free."""
    least = min(1, len(model.distinct) / (defaults.safe_rows_a_weight * model.layout.n_weights))
    has_classes, factor = not isinstance(model.family, Regression), defaults.rough
    if has_classes:  # a rough network can part any labels, and is slow to let them go
        factor = defaults.class_rough + least * (factor - defaults.class_rough)
    of_inputs = factor ** max(least, LADDER[chain % len(LADDER)])
    boosts = {"input": of_inputs, "hidden": factor, "output": factor}
    if has_classes:
        # Either the linear path or the units may part the classes. A chain takes hundreds of
        # iterations to pass from one mode to the other, so some start in each.
        return small_state(model, rng, boosts | {"linear": defaults.class_slopes ** (chain % 2)})
    rough = small_state(model, rng, boosts)
    if target.readout is None:
        return rough
    smooth = small_state(model, rng)
    errors = [_least_error(model, target, state, defaults) for state in (smooth, rough)]
    return smooth if min(errors) < defaults.close_fit and errors[0] < defaults.poor_fit else rough


def small_state(
    model: Model, rng: np.random.Generator, boosts: Mapping[str, float] | None = None
) -> Floats:
    """Weights too small to saturate a unit, times the `boosts` of their inferred scales by role."""
    layout, prior, boosts = model.layout, model.prior, dict(boosts or {})
    largest = np.full(layout.n_weights, LOOKUP_SD)
    layout.linear_path.of(largest)[:] = SLOPE_SD
    for depth, layer in enumerate(layout.layers(largest)):
        layer[:] = (layout.fan_in(depth) + 1) ** -0.5
    # Biases only need to spread the units' thresholds over the range of one input.
    boosts["bias"] = max(1, boosts.get("input", 1) / layout.fan_in(0) ** 0.5)
    factors = [boosts.get(scale.name.split("_")[0], 1) for scale in prior.scales]
    weights = prior.start(rng, largest, np.where(prior.free_scales, factors, 1))
    return np.concatenate([weights, model.effects.start(), model.family.parameters.start()])


def _least_error(model: Model, target: NetworkTarget, state: Floats, defaults: Start) -> float:
    """The smallest of the targets' RMS errors, once the output weights are fitted."""
    fitted, rows = state[None].copy(), model.rows
    fitted[0, model.noise_start :][: rows.y.shape[1]] = math.log(defaults.assumed_noise)
    target.set_output_weights(fitted, None)
    errors = model.training_network().outputs(fitted)[0] - rows.y.T
    return math.sqrt(np.average(errors**2, axis=1, weights=rows.weights).min())

"""Where a network's chain starts.

From a smooth function, a chain can mistake a wiggly signal for noise and stay there. From a rough
one it soon loses the roughness that it does not need, unless tiny noise pins it down first.
"""

import math
from typing import cast

import numpy as np

from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc.data.checks import Floats
from bnnmc.families.regression import Regression
from bnnmc.model.model import Model
from bnnmc.planning.defaults import Start
from bnnmc.planning.plan import Findings


def chain_start(
    model: Model,
    target: NetworkTarget,
    findings: Findings,
    defaults: Start,
    rng: np.random.Generator,
    chain: int = 0,
) -> Floats:
    """Rougher than the prior's median, unless some target seems smooth and nearly noise-free."""
    if not isinstance(model.family, Regression):
        # Either the linear path or the units may part the classes. A chain takes hundreds of
        # iterations to pass from one mode to the other, so some start in each.
        boost = 1 if findings.starts_smooth else defaults.rough
        is_tall = len(model.distinct) > defaults.class_rows_an_input * model.layout.widths[0]
        slopes = defaults.class_slopes if is_tall and chain % 2 else 1
        return small_state(model, defaults, rng, boost, slopes)
    if findings.starts_smooth:
        return _with_quiet_noise(model, small_state(model, defaults, rng), defaults.quiet)
    rough = small_state(model, defaults, rng, defaults.rough)
    if target.readout is None:
        return _with_quiet_noise(model, rough, defaults.quiet / defaults.rough)
    smooth = small_state(model, defaults, rng)
    errors = [_least_error(model, target, state, defaults) for state in (smooth, rough)]
    return smooth if min(errors) < defaults.close_fit and errors[0] < defaults.poor_fit else rough


def small_state(
    model: Model,
    defaults: Start,
    rng: np.random.Generator,
    boost: float = 1,
    linear_boost: float = 1,
) -> Floats:
    """Weights too small to saturate a unit. Inferred scales and their weights get the `boost`."""
    layout, prior = model.layout, model.prior
    largest = np.full(layout.n_weights, defaults.lookup)
    layout.linear_path.of(largest)[:] = defaults.slope
    for depth, layer in enumerate(layout.layers(largest)):
        layer[:] = (layout.fan_in(depth) + 1) ** -0.5
    # Biases only need to spread the units' thresholds over the range of one input.
    of_biases = max(1, boost / layout.fan_in(0) ** 0.5)
    by_role = {"input": boost, "hidden": boost, "output": boost, "bias": of_biases}
    by_role |= {"linear": linear_boost}
    boosts = [by_role.get(scale.name.split("_")[0], 1) for scale in prior.scales]
    weights = prior.start(rng, largest, np.where(prior.free_scales, boosts, 1))
    return np.concatenate([weights, model.family.parameters.start()])


def _with_quiet_noise(model: Model, state: Floats, factor: float) -> Floats:
    """Shrinks the outputs that shape the noise, which would otherwise explain away hard rows."""
    prior, family = model.prior, cast(Regression, model.family)
    if not family.distribution.starts_quiet:
        return state
    names = {f"output_scales {k}" for k in range(family.n_targets, family.n_outputs)}
    quiet = [k for k, scale in enumerate(prior.scales) if scale.name in names]
    state[prior.n_weights :][quiet] += math.log(factor)
    for group in prior.groups:
        if group.scale in quiet:
            state[group.weights] *= factor
    return state


def _least_error(model: Model, target: NetworkTarget, state: Floats, defaults: Start) -> float:
    """The smallest of the targets' RMS errors, once the output weights are fitted."""
    fitted, rows = state[None].copy(), model.rows
    fitted[0, model.noise_start :][: rows.y.shape[1]] = math.log(defaults.assumed_noise)
    target.set_output_weights(fitted, None)
    errors = model.training_network().outputs(fitted)[0] - rows.y.T
    return math.sqrt(np.average(errors**2, axis=1, weights=rows.weights).min())

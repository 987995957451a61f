"""Where a network's chain starts.

From a smooth function, a chain can mistake a wiggly signal for noise and stay there. From a rough
one it soon loses the roughness that it does not need, unless tiny noise pins it down first.
"""

import math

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
) -> Floats:
    """Rougher than the prior's median, unless some target seems smooth and nearly noise-free."""
    smooth, rough = (small_state(model, defaults, rng, boost) for boost in (1, defaults.rough))
    if findings.starts_smooth:
        return _with_quiet_noise(model, smooth, defaults.quiet)
    if target.readout is None:
        return _with_quiet_noise(model, rough, defaults.quiet / defaults.rough)
    errors = [_least_error(model, target, state, defaults) for state in (smooth, rough)]
    return smooth if min(errors) < defaults.close_fit and errors[0] < defaults.poor_fit else rough


def small_state(
    model: Model, defaults: Start, rng: np.random.Generator, boost: float = 1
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
    boosts = [by_role.get(scale.name.split("_")[0], 1) for scale in prior.scales]
    weights = prior.start(rng, largest, np.where(prior.free_scales, boosts, 1))
    return np.concatenate([weights, model.family.parameters.start()])


def _with_quiet_noise(model: Model, state: Floats, factor: float) -> Floats:
    """Shrinks the outputs that shape the noise, which would otherwise explain away hard rows."""
    prior, family = model.prior, model.family
    if not (isinstance(family, Regression) and family.distribution.starts_quiet):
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

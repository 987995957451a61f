"""A real target's distribution, given a network's outputs, in one form for every family.

It is a mixture of one standard distribution on a latent scale, which an increasing
transformation maps to the target. Each component's mean, log sd (above a floor) and logit are
linear in the outputs, so their coefficients are found by evaluating the family at a few outputs.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.families import tails
from bnnmc.families.distributions.distribution import Distribution
from bnnmc.families.distributions.mixture import NormalMixture
from bnnmc.families.regression import Regression
from bnnmc.results.ensemble import Ensemble

# Curves are tabulated at these many sds from the centre: closely at first, then ever further.
STANDARD_POINTS = np.sinh(np.linspace(-6, 6, 601))
LATENT_POINTS = np.sinh(np.linspace(-9, 9, 1801))
# An output this large, of one sign or the other, drives an sd down to its floor.
EXTREME_OUTPUT = 100.0
NO_CEILING = 1e30


def target_tables(ensemble: Ensemble, target: int) -> dict[str, object]:
    model, family = ensemble.model, cast(Regression, ensemble.model.family)
    outcome, y = family.outcomes[target], model.distinct.y[:, target]
    found = _coefficients(family, ensemble.parameters, target)
    found |= {"lower": outcome.lower, "upper": outcome.upper, "step": outcome.step}
    found["ratio"] = outcome.ratio
    found |= {"origin": outcome._origin, "range": [np.nanmin(y).item(), np.nanmax(y).item()]}
    at_zero = np.zeros((1, family.n_outputs, 1)), ensemble.parameters[:1], target
    standard = family.distribution.components(*at_zero).standard
    found["standard"] = [STANDARD_POINTS.tolist(), standard.cdf(STANDARD_POINTS).tolist()]

    fitted = model.rows.y[:, target]
    latent = np.nanmean(fitted) + (np.nanstd(fitted) or 1) * LATENT_POINTS
    curve = family.transformations[target].curve
    latent = latent[[0, -1]] if curve.is_straight else latent
    if family.tails:
        components = np.column_stack([tails.WIDE_SDS, tails.WIDE_WEIGHTS]).tolist()
        found["tails"] = {
            "share": family.tails.largest,
            "least": family.tails.least,
            "widest": min(family.tails.widest, NO_CEILING),
            "components": components,
        }
    return found | {"latent": latent.tolist(), "values": curve.values(latent).tolist()}


def _components(
    distribution: Distribution, outputs: Floats, parameters: Floats, target: int
) -> Floats:
    """(3, draw, component, row): means, scales and weights, at (output, row) outputs."""
    own = distribution.components(np.tile(outputs, (len(parameters), 1, 1)), parameters, target)
    return np.array(np.broadcast_arrays(own.means, own.scales, own.weights))


def _coefficients(family: Regression, parameters: Floats, target: int) -> dict[str, object]:
    """`bases`: (draw, component, 3); `slopes`: (component, 3, output); `floors`: (component,)."""
    distribution, ceiling = family.distribution, NO_CEILING
    # The sd's ceiling would hide the slopes, so the page applies it.
    if isinstance(distribution, NormalMixture):
        ceiling = distribution.ceilings[target]
        distribution = replace(distribution, ceilings=np.full(family.n_targets, NO_CEILING))
    units = np.eye(family.n_outputs)
    extremes = EXTREME_OUTPUT * np.hstack([units, -units])
    sds = _components(distribution, extremes, parameters[:1], target)[1, 0]
    floors = np.where(np.ptp(sds, axis=1) > 0, sds.min(axis=1), 0)

    def linear(outputs: Floats, parameters: Floats) -> Floats:
        means, sds, weights = _components(distribution, outputs, parameters, target)
        variances = np.maximum(sds**2 - floors[:, None] ** 2, np.finfo(float).tiny)
        return np.stack([means, np.log(variances) / 2, np.log(weights / weights[:, :1])], axis=2)

    bases = linear(np.zeros((len(units), 1)), parameters)
    slopes = linear(units, parameters[:1])[0] - bases[0]
    limits = {"floors": floors.tolist(), "ceiling": float(ceiling)}
    return {"bases": bases[..., 0].tolist(), "slopes": slopes.tolist()} | limits

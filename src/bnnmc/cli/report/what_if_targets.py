"""A real target's distribution, given a network's outputs, in one form for every family.

It is a mixture of one standard distribution on a latent scale, which an increasing
transformation maps to the target. Each component's mean, log sd (above a floor) and logit are
linear in the outputs, so their coefficients are found by evaluating the family at a few outputs.
"""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import ndtr

from bnnmc.data.checks import Floats
from bnnmc.families import tails
from bnnmc.families.additive import Additive
from bnnmc.families.latent import LatentMixture
from bnnmc.families.linked import Linked
from bnnmc.families.mixtures import ScaleMixture
from bnnmc.families.regression import Draws, Regression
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
    found |= {"origin": outcome._origin, "range": [np.nanmin(y).item(), np.nanmax(y).item()]}
    found["standard"] = [STANDARD_POINTS.tolist(), _standard_cdf(ensemble, target).tolist()]

    fitted = model.rows.y[:, target]
    latent = np.nanmean(fitted) + (np.nanstd(fitted) or 1) * LATENT_POINTS
    if isinstance(family, Linked):
        transformation = family.links[target].warp
        latent = latent[[0, -1]] if transformation.is_straight else latent
        values = transformation.values(latent)
        if family.has_tails:
            components = np.column_stack([tails.SDS.ravel(), tails.WEIGHTS.ravel()])
            found["tails"] = {
                "share": tails.LARGEST_SHARE,
                "least": family.least_tail_share,
                "components": components.tolist(),
            }
    else:
        latent = latent[[0, -1]]
        values = family.targets.restore(latent[:, None])[:, target]
    return found | {"latent": latent.tolist(), "values": values.tolist()}


def _marginal(family: Regression, outputs: Floats, parameters: Floats, target: int) -> ScaleMixture:
    """One target's marginal: a `ScaleMixture`, or another dataclass with the same fields."""
    draws = Draws(outputs, parameters, np.full(len(outputs), 1 / len(outputs)))
    return cast(ScaleMixture, cast(Additive, family)._marginal(draws, target))


def _standard_cdf(ensemble: Ensemble, target: int) -> Floats:
    family, one = cast(Regression, ensemble.model.family), np.ones(1)
    if isinstance(family, Linked):
        return ndtr(STANDARD_POINTS)
    marginal = _marginal(
        family, np.zeros((1, family.n_outputs, 1)), ensemble.parameters[:1], target
    )
    means = np.zeros((len(STANDARD_POINTS), 1))
    return replace(marginal, means=means, scales=one, shares=one).cdf(STANDARD_POINTS)


def _components(family: Regression, outputs: Floats, parameters: Floats, target: int) -> Floats:
    """(3, draw, component, row): means, sds and weights, at (output, row) outputs."""
    outputs = np.tile(outputs, (len(parameters), 1, 1))
    if isinstance(family, Linked):
        return np.array(np.broadcast_arrays(*family._parts(outputs, parameters, target)))
    marginal = _marginal(family, outputs, parameters, target)
    each = np.broadcast_arrays(marginal.means, marginal.scales, 1.0)
    return np.array([values.T[:, None] for values in each])


def _coefficients(family: Regression, parameters: Floats, target: int) -> dict[str, object]:
    """`bases`: (draw, component, 3); `slopes`: (component, 3, output); `floors`: (component,)."""
    ceiling = NO_CEILING
    if isinstance(
        family, LatentMixture
    ):  # the sd's ceiling would hide the slopes: the page adds it
        ceiling = family.ceilings[target]
        family = replace(family, ceilings=np.full(family.n_targets, NO_CEILING))
    units = np.eye(family.n_outputs)
    extremes = EXTREME_OUTPUT * np.hstack([units, -units])
    sds = _components(family, extremes, parameters[:1], target)[1, 0]
    floors = np.where(np.ptp(sds, axis=1) > 0, sds.min(axis=1), 0)

    def linear(outputs: Floats, parameters: Floats) -> Floats:
        means, sds, weights = _components(family, outputs, parameters, target)
        variances = np.maximum(sds**2 - floors[:, None] ** 2, np.finfo(float).tiny)
        return np.stack([means, np.log(variances) / 2, np.log(weights / weights[:, :1])], axis=2)

    bases = linear(np.zeros((len(units), 1)), parameters)
    slopes = linear(units, parameters[:1])[0] - bases[0]
    limits = {"floors": floors.tolist(), "ceiling": float(ceiling)}
    return {"bases": bases[..., 0].tolist(), "slopes": slopes.tolist()} | limits

"""A real target's distribution, given a network's outputs, in one form for every family.

It is a mixture of one standard distribution on a latent scale, which an increasing
transformation maps to the target. Each component's mean, log sd (above a floor) and logit are
linear in the outputs, so their coefficients are found by evaluating the family at a few outputs.
Counts with an exposure or trials are the exception, and give their dispersions.
"""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy import special

from bnnmc.cli.report.panel.packing import packed
from bnnmc.data.checks import Floats
from bnnmc.families import tails
from bnnmc.families.curve import Pieces
from bnnmc.families.distributions.counts import NegativeBinomial
from bnnmc.families.distributions.distribution import Distribution
from bnnmc.families.distributions.mixture import NormalMixture
from bnnmc.families.draws import Draws
from bnnmc.families.regression import Regression
from bnnmc.families.standard import NORMAL, Standard
from bnnmc.families.transformation import Transformation
from bnnmc.model.known import Trials
from bnnmc.results.ensemble import Ensemble

# Distribution functions are tabulated at these many sds: closely at first, then ever further.
STANDARD_POINTS = np.sinh(np.linspace(-6, 6, 601))
N_RADII = 512  # quantiles of the factor that Student's t puts on correlated normals
# An output this large, of one sign or the other, drives an sd down to its floor.
EXTREME_OUTPUT = 100.0
NO_CEILING = 1e30


def regression_tables(ensemble: Ensemble, names: list[str]) -> dict[str, object]:
    """For the first targets, which have these names."""
    model, family = ensemble.model, cast(Regression, ensemble.model.family)
    targets = []
    for k, name in enumerate(names):
        y = model.distinct.y[:, k]
        own = _transformation(family.transformations[k])
        own |= {"name": name, "range": [np.nanmin(y).item(), np.nanmax(y).item()]}
        if isinstance(family.distribution, NegativeBinomial):
            targets.append(own | {"dispersions": np.exp(ensemble.parameters[:, k]).tolist()})
        else:
            targets.append(own | _coefficients(family, ensemble.parameters, k))
    if isinstance(family.distribution, NegativeBinomial):
        trials = next((term.column for term in model.terms_of(Trials)), None)
        return {"targets": targets, "trials": trials}
    return {"targets": targets} | _noise(ensemble, family, len(names))


def _transformation(transformation: Transformation) -> dict[str, object]:
    outcome, curve = transformation.outcome, transformation.curve
    found: dict[str, object] = {k: getattr(outcome, k) for k in ("lower", "upper", "step", "ratio")}
    found |= {"origin": outcome._origin, "tolerance": outcome._tolerance}
    pieces = [Pieces(*own)._asdict() for own in np.transpose(curve.pieces).tolist()]
    found |= {"knots": curve.knots.tolist(), "pieces": pieces}
    places = curve.places.clip(-NO_CEILING, NO_CEILING).tolist()
    return found | {"places": places, "isLinear": transformation.is_linear}


def _standard(standard: Standard) -> dict[str, object]:
    cdf = packed(standard.cdf(STANDARD_POINTS))
    return {"points": packed(STANDARD_POINTS), "cdf": cdf, "variance": standard.variance}


def _noise(ensemble: Ensemble, family: Regression, n_shown: int) -> dict[str, object]:
    """What the targets share: a standard distribution, and any tails and correlations."""
    outputs = np.zeros((len(ensemble.states), family.n_outputs, 1))
    draws = Draws(family, outputs, ensemble.parameters, ensemble.weights)
    standard = draws.marginals[0][1].standard
    found: dict[str, object] = {"standard": _standard(standard), "normal": _standard(NORMAL)}
    if family.tails:
        wide = np.column_stack([tails.WIDE_SDS, tails.WIDE_WEIGHTS]).tolist()
        limits = family.tails._replace(widest=min(family.tails.widest, NO_CEILING))._asdict()
        found["tails"] = limits | {"wide": wide, "reach": tails.REACH}
    if draws.is_correlated:
        found["correlations"] = draws.latent_correlations()[:, :n_shown, :n_shown, 0].tolist()
        levels, df = (np.arange(N_RADII) + 0.5) / N_RADII, standard.df
        found["radii"] = packed(np.sqrt(special.chdtri(df, levels) / df) if df else np.ones(1))
    return found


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

"""How much of what the inputs leave lies between groups, along time, and in the noise."""

from typing import cast

import numpy as np
import pandas as pd

from bnnmc.data.checks import Floats
from bnnmc.families.distributions.binomial import BetaBinomial
from bnnmc.families.distributions.counts import NegativeBinomial
from bnnmc.families.regression import Regression
from bnnmc.results.ensemble import Ensemble

MOST_ROWS, LEVELS = 1000, (0.5, 0.05, 0.95)
LOGISTIC_VARIANCE = np.pi**2 / 3


def variance_components(ensemble: Ensemble) -> pd.DataFrame:
    """A row for each component; with several targets or classes, for each of those too."""
    model, frames = ensemble.model, []
    cells, states = model.distinct.X[:MOST_ROWS], ensemble.states
    sds: list[dict[str, Floats]] = [{} for _ in range(model.family.n_targets)]
    for term, target, drawn in model.effects.each(states):
        sds[target] |= term.sds(cells, drawn)
    outputs = ensemble.outputs(cells)
    for target, own in enumerate(sds):
        noise, unit, scale = _noise(ensemble, outputs, target)
        draws = unit * np.column_stack([*own.values(), noise])
        frame = pd.DataFrame(
            np.quantile(draws, LEVELS, axis=0).T, [*own, "noise"], ["sd", "lower", "upper"]
        )
        shares = draws**2 / np.maximum((draws**2).sum(axis=1, keepdims=True), np.finfo(float).tiny)
        frames.append(frame.assign(share=shares.mean(axis=0), scale=scale).rename_axis("component"))
    if len(frames) == 1:
        return frames[0]
    is_named = isinstance(model.family, Regression) and model.target_names
    return pd.concat(frames, keys=is_named or range(len(frames)), names=["output"])


def _noise(ensemble: Ensemble, outputs: Floats, target: int) -> tuple[Floats, float, str]:
    """Each draw's noise sd on the scale of the outputs, their unit, and the name of that scale.

    Under a link, it is that of the latent value behind a class or a count (Nakagawa et al. 2017).
    """
    model, parameters = ensemble.model, ensemble.parameters
    if not isinstance(family := model.family, Regression):
        scales = (
            np.exp(2 * outputs[:, 1]).mean(axis=1) if family.n_outputs > family.n_targets else 1
        )
        return np.sqrt(LOGISTIC_VARIANCE * scales * np.ones(len(outputs))), 1.0, "log-odds"
    means, variances = family.latent_moments(outputs, parameters)
    if isinstance(family.distribution, BetaBinomial):
        return np.full(len(outputs), np.sqrt(LOGISTIC_VARIANCE)), 1.0, "log-odds"
    if isinstance(family.distribution, NegativeBinomial):
        excess = 1 / means[:, target].mean(axis=1) + np.exp(2 * parameters[:, target])
        return np.sqrt(np.log1p(excess)), 1.0, "log"
    # To first order, a latent sd is in the target's units at the transformation's typical slope.
    slopes = family.transformations[target].curve.slope(model.distinct.y[:, target])
    unit = cast(float, np.sqrt(np.nanmean(slopes**2)))
    return np.sqrt(variances[:, target].mean(axis=1)), unit, "target"

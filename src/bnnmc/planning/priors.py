"""Lays the user's prior over a network, with the hyperprior that suits it."""

from dataclasses import replace

import numpy as np
from scipy import special

from bnnmc.families.categorical import Categorical
from bnnmc.families.family import Family
from bnnmc.families.regression import Regression
from bnnmc.model.layout import Layout
from bnnmc.model.model import Model
from bnnmc.model.priors import Hyperprior, Prior
from bnnmc.model.weight_prior import WeightPrior
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.quick_fits import MOST_INPUTS, one_thread


def weight_prior(
    prior: Prior,
    layout: Layout,
    family: Family,
    gaussian_outputs: bool,
    defaults: Defaults,
    factors: tuple[float, ...] = (),
) -> WeightPrior:
    """The learned hyperpriors are for automatic inputs, and not for the paper's network."""
    learned = defaults.class_hyperprior if isinstance(family, Categorical) else defaults.hyperprior
    hyperprior = learned if layout.has_linear_path else Hyperprior()
    return prior._lay_out(layout, gaussian_outputs, replace(hyperprior, target_factors=factors))


def target_factors(model: Model, family: Family, defaults: Defaults) -> tuple[float, ...]:
    """How much each of several targets may need the hidden units, beyond the linear path.

    A linear target, such as a cost, would otherwise flatten those units for the other targets too.
    """
    layout, own = model.layout, defaults.network
    if not (isinstance(family, Regression) and family.n_targets > 1 and layout.has_linear_path):
        return ()
    is_main = np.repeat([g.is_main for g in layout.inputs], [g.width for g in layout.inputs])
    lines = model.rows.X[:, np.flatnonzero(is_main)[:MOST_INPUTS]]
    lines, found = np.column_stack([np.ones(len(lines)), lines]), []
    for y in family.standardized(model.with_fields(model.distinct)).y.T:
        X, y, factor = lines[np.isfinite(y)], y[np.isfinite(y)], 1.0
        with one_thread():
            slopes, _, rank, _ = np.linalg.lstsq(X, y, rcond=1e-6)
        if len(y) > rank and np.ptp(y) > 0:
            # The upper end of a confidence interval, since a few rows may lie on a line by chance.
            variance = np.sum((y - X @ slopes) ** 2) / special.chdtri(len(y) - rank, 0.95)
            factor = np.clip(own.room_over_line * variance**0.5, defaults.noise.floor, 1)
        found.append(float(2 ** np.round(np.log2(factor))))  # so that rounding changes no draw
    return tuple(found)

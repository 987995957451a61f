"""Lays the user's prior over a network, with the hyperprior that suits it."""

from dataclasses import replace

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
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
    numbers = model.distinct.X[:, [column.kind == "number" for column in model.columns]]
    found = []
    for y in family.standardized(model.with_fields(model.distinct)).y.T:
        known = np.isfinite(y)
        # Rows at two levels of a number cannot show a curve between them.
        is_blind = any(len(np.unique(each[np.isfinite(each)])) == 2 for each in numbers[known].T)
        left = np.inf if is_blind else _left_by_line(lines[known], y[known])
        factor = np.clip(own.room_over_line * left, defaults.noise.floor, 1)
        found.append(float(2 ** np.round(np.log2(factor))))  # so that rounding changes no draw
    return tuple(found)


def _left_by_line(inputs: Floats, y: Floats) -> float:
    """An upper confidence limit of the residual sd, since few rows may lie on a line by chance."""
    X = np.column_stack([np.ones(len(y)), inputs])
    with one_thread():
        slopes, _, rank, _ = np.linalg.lstsq(X, y, rcond=1e-6)
    if (n_free := len(np.unique(X, axis=0)) - rank) < 1 or np.ptp(y) == 0:
        return np.inf
    variance = np.sum((y - X @ slopes) ** 2) / (len(y) - rank)
    return float(np.sqrt(variance * n_free / special.chdtri(n_free, 0.95)))

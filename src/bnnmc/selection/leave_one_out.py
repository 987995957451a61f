"""Each row's density given all the others, from one fit, by Pareto-smoothed importance sampling."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bnnmc.classical.linear.regression import BayesianLinearRegression
from bnnmc.data.checks import Floats
from bnnmc.selection.arguments import Comparable

FEWEST_DRAWS = 100
LARGEST_SHAPE = 0.7
# If a row's log weights span less than this, they count as equal and no Pareto tail is fitted.
FLAT = 0.01


class LeftOut(NamedTuple):
    log_densities: Floats
    n_doubtful: int  # rows whose importance weights have too heavy a tail


def leave_one_out(model: Comparable) -> LeftOut:
    """Leave-one-out densities of the training rows. A weighted row is left out whole."""
    if isinstance(model, BayesianLinearRegression):
        return LeftOut(model.loo_log_density_, 0)
    ensemble = model._ensemble()
    fitted, n_draws = ensemble.model, len(ensemble.states)
    rows = fitted.weighting.without_slips(fitted.given)
    # Reweighting cannot remove a row from least-squares output weights, nor what it shares with
    # related rows.
    if n_draws < FEWEST_DRAWS or fitted.is_least_squares or fitted.has_related_rows:
        return LeftOut(np.full(len(rows), np.nan), len(rows))

    weights = rows.weights * fitted.weighting.scale

    def smooth(chunk: slice) -> Floats:
        log_densities = ensemble.log_densities(rows.take(chunk)).T
        with np.errstate(all="ignore"):
            return np.column_stack(smoothed(log_densities, weights[chunk]))

    log_densities, shapes = ensemble.by_chunks(len(rows), smooth).T
    limit = min(LARGEST_SHAPE, 1 - 1 / math.log10(n_draws))
    return LeftOut(log_densities, int((~(shapes <= limit)).sum()))


def smoothed(log_densities: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """From (row, draw): each row's log density when left out, and its weights' Pareto shape."""
    from arviz_stats.base import array_stats  # slow to import, and a fit does not need it

    n_draws = log_densities.shape[1]
    n_tail = int(min(n_draws / 5, 3 * math.sqrt(n_draws)))  # as in Vehtari et al. (2024)
    log_weights = weights[:, None] * (log_densities.min(axis=1, keepdims=True) - log_densities)
    is_flat = log_weights.min(axis=1) > -FLAT
    # A stuck chain fills the tail with one value, which ArviZ refuses.
    is_stuck = ((log_weights == 0).sum(axis=1) >= n_tail) & ~is_flat
    log_weights[is_flat] = 0
    shapes = np.select([is_flat, is_stuck], [0, np.inf], np.nan)
    for row in np.flatnonzero(~is_flat & ~is_stuck):
        fitted, shape = array_stats.psislw(-log_weights[row])
        # Many ties in the tail give NaN weights with a harmless-looking shape.
        if not np.isnan(fitted).any():
            log_weights[row], shapes[row] = fitted, shape
    found = logsumexp(log_weights + log_densities, axis=1) - logsumexp(log_weights, axis=1)
    return np.where(is_stuck, np.nan, found), shapes

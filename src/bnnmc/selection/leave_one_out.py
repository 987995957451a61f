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


class LeftOut(NamedTuple):
    log_densities: Floats
    n_doubtful: int  # rows whose importance weights have too heavy a tail


def leave_one_out(model: Comparable) -> LeftOut:
    """Of a fitted model's training rows. A row leaves with all of its weight."""
    if isinstance(model, BayesianLinearRegression):
        return LeftOut(model.loo_log_density_, 0)
    ensemble = model._ensemble()
    rows, n_draws = ensemble.model.given, len(ensemble.states)
    # Least-squares weights were fitted to each row, which no reweighing of the draws can undo.
    if n_draws < FEWEST_DRAWS or ensemble.model.is_least_squares:
        return LeftOut(np.full(len(rows), np.nan), len(rows))

    def smooth(chunk: slice) -> Floats:
        pairs = zip(ensemble.log_densities(rows.take(chunk)).T, rows.weights[chunk], strict=True)
        with np.errstate(all="ignore"):
            return np.array([_smooth_row(*pair) for pair in pairs])

    log_densities, shapes = ensemble.by_chunks(len(rows), smooth).T
    limit = min(LARGEST_SHAPE, 1 - 1 / math.log10(n_draws))
    return LeftOut(log_densities, int((~(shapes <= limit)).sum()))


def _smooth_row(log_densities: Floats, weight: float) -> tuple[float, float]:
    """The row's log density when left out, and the Pareto shape of its importance weights."""
    from arviz_stats.base import array_stats

    # Such a row changes no draw's weight, and leaves no tail to fit.
    if weight * np.ptp(log_densities) < 0.01:
        return logsumexp(log_densities) - math.log(len(log_densities)), 0
    try:
        log_weights, shape = array_stats.psislw(weight * log_densities)
    except ValueError:  # a stuck chain fills the tail with one value
        return math.nan, math.inf
    return logsumexp(log_weights + log_densities), float(shape)

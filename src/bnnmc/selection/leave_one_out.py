"""Each row's density given all the others, from one fit, by Pareto-smoothed importance sampling."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from bnnmc.classical.linear.regression import BayesianLinearRegression
from bnnmc.data.checks import Floats
from bnnmc.selection.arguments import Comparable

FEWEST_DRAWS = 100
LARGEST_SHAPE = 0.7
# A row whose log weights all lie within this range changes no draw's, and leaves no tail to fit.
FLAT = 0.01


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
    # Nor does a repeat leave the error that it shares with the others of its design.
    if (
        n_draws < FEWEST_DRAWS
        or ensemble.model.is_least_squares
        or ensemble.model.repeat_correlation
    ):
        return LeftOut(np.full(len(rows), np.nan), len(rows))

    weights = rows.weights * ensemble.model.weight_scale

    def smooth(chunk: slice) -> Floats:
        log_densities = ensemble.log_densities(rows.take(chunk)).T
        with np.errstate(all="ignore"):
            return np.column_stack(smoothed(log_densities, weights[chunk]))

    log_densities, shapes = ensemble.by_chunks(len(rows), smooth).T
    limit = min(LARGEST_SHAPE, 1 - 1 / math.log10(n_draws))
    return LeftOut(log_densities, int((~(shapes <= limit)).sum()))


def smoothed(log_densities: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """From (row, draw): each row's log density when left out, and its weights' Pareto shape.

    It follows Vehtari et al. (2024), for all rows at once. ArviZ takes a millisecond for each.
    """
    n_draws = log_densities.shape[1]
    n_tail = int(min(n_draws / 5, 3 * math.sqrt(n_draws)))
    log_densities = -np.sort(-log_densities, axis=1)
    log_weights = weights[:, None] * (log_densities[:, -1:] - log_densities)
    is_flat, is_stuck = log_weights[:, 0] > -FLAT, log_weights[:, -n_tail] == 0
    cutoff = np.exp(log_weights[:, [-n_tail - 1]])
    shapes, scales = _fit_pareto(np.exp(log_weights[:, -n_tail:]) - cutoff)
    levels = (np.arange(n_tail) + 0.5) / n_tail
    tail = np.log(np.minimum(cutoff + scales * np.expm1(-shapes * np.log1p(-levels)) / shapes, 1))
    log_weights[:, -n_tail:] = np.where(np.isfinite(shapes), tail, log_weights[:, -n_tail:])
    log_weights[is_flat] = 0
    found = logsumexp(log_weights + log_densities, axis=1) - logsumexp(log_weights, axis=1)
    is_stuck &= ~is_flat  # such a chain fills the tail with one value
    return np.where(is_stuck, np.nan, found), np.select(
        [is_flat, is_stuck], [0, np.inf], shapes[:, 0]
    )


def _fit_pareto(tails: Floats) -> tuple[Floats, Floats]:
    """(row, 1) shapes and scales of rising rows, by Zhang and Stephens's (2009) estimator."""
    n = tails.shape[1]
    n_points, quartile = 30 + math.isqrt(n), tails[:, [int(n / 4 + 0.5) - 1]]
    steps = 1 - np.sqrt(n_points / (np.arange(n_points) + 0.5))
    rates = 1 / tails[:, -1:] + steps / (3 * quartile)
    shapes = np.column_stack([np.log1p(-rate[:, None] * tails).mean(axis=1) for rate in rates.T])
    shares = softmax(n * (np.log(-rates / shapes) - shapes - 1), axis=1)
    rate = (shares * rates).sum(axis=1, keepdims=True)
    shape = np.log1p(-rate * tails).mean(axis=1, keepdims=True)
    # The shape's prior is worth ten values of 0.5.
    return (n * shape + 5) / (n + 10), -shape / rate

"""A row's mean, sd and quantiles for counts, whose probabilities are summed from 0 up."""

from collections.abc import Callable

import numpy as np
from scipy import special

from bnnmc.data.checks import Floats
from bnnmc.export.control import Arrays, loop
from bnnmc.export.tensor import Array
from bnnmc.families.distributions.binomial import LARGEST_CONCENTRATION, LARGEST_LOGIT
from bnnmc.families.distributions.counts import _sizes_and_chances
from bnnmc.families.quantiles import spread
from bnnmc.families.regression import Regression

# Counts are summed so many at a time. A quantile beyond the most is NaN.
BLOCK, MOST_COUNT = 32, 100_000
BLOCK_COUNTS = np.arange(BLOCK, dtype=float)[:, None]
TINY = 1e-300  # stands for a ratio of 0, so that logarithms stay finite


def count_summaries(
    family: Regression,
    outputs: Array,
    parameters: Floats,
    of_draws: Floats,
    levels: Floats,
    trials: Array | None,
) -> list[Array]:
    """For each target, a vector of its mean, its sd and its quantiles."""
    found = []
    for k in range(family.n_targets):
        if trials is None:
            own = _negative_binomial(family, outputs, parameters, k)
        else:
            own = _beta_binomial(outputs[:, k, 0], parameters[:, k], trials)
        means, variances, log_zero, ratios = own
        mean, variance = spread(means[:, None], of_draws)
        sd = np.sqrt(variance + variances @ of_draws)
        found.append(np.concatenate([mean, sd, _quantiles(log_zero, ratios, of_draws, levels)]))
    return found


def _negative_binomial(family: Regression, outputs: Array, parameters: Floats, k: int) -> Arrays:
    """Each draw's mean and variance, its log probability of 0, and the ratio to the next count."""
    own = family.distribution.components(outputs, parameters, k)
    means, sds = own.means.reshape(-1), own.scales.reshape(-1)
    sizes, chances = _sizes_and_chances(means, sds)

    def ratios(counts: Array) -> Array:
        return (sizes + counts) * (1 - chances) / (counts + 1)

    return means, sds * sds, sizes * np.log(chances), ratios


def _beta_binomial(logits: Array, log_dispersions: Floats, trials: Array) -> Arrays:
    """The same."""
    logits = np.clip(logits, -LARGEST_LOGIT, LARGEST_LOGIT)
    sizes = np.minimum(np.exp(-2 * log_dispersions), LARGEST_CONCENTRATION)
    a, b = sizes * special.expit(logits), sizes * special.expit(-logits)

    def add_failures(block: Array, total: Array) -> Arrays:
        counts = block * BLOCK + BLOCK_COUNTS
        logs = np.log((b + counts) / (sizes + counts)) * (counts < trials)
        return (block + 1) * BLOCK < trials, total + logs.sum(axis=0)

    def ratios(counts: Array) -> Array:
        left = np.maximum(trials - counts, 0)
        return left / (counts + 1) * (a + counts) / (b + np.maximum(left - 1, 0))

    is_summed = trials <= MOST_COUNT
    (of_zero,) = loop(add_failures, [np.zeros(len(a))], MOST_COUNT // BLOCK, is_summed)
    variances = trials * a * b / sizes**2 * (sizes + trials) / (sizes + 1)
    return trials * a / sizes, variances, np.where(is_summed, of_zero, np.nan), ratios


def _quantiles(
    log_zero: Array, ratios: Callable[[Array], Array], of_draws: Floats, levels: Floats
) -> Array:
    """Each is the number of counts at which the distribution function is under its level."""

    def add_block(block: Array, log_first: Array, below: Array, n_under: Array) -> Arrays:
        steps = np.log(np.maximum(ratios(block * BLOCK + BLOCK_COUNTS), TINY))
        log_next = log_first + steps.cumsum(axis=0)
        cdf = below + (np.exp(log_next - steps) @ of_draws).cumsum(axis=0)
        n_under = n_under + (cdf < levels[:, None]).astype(float).sum(axis=1)
        return cdf[-1] < levels.max(), log_next[-1], cdf[-1], n_under

    start = log_zero, np.zeros(()), np.zeros(len(levels))
    _, reached, n_under = loop(add_block, start, MOST_COUNT // BLOCK)
    return np.where(reached >= levels, n_under, np.nan)

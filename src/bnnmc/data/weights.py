"""Rescaling of relative row weights, and warnings about how weights were counted."""

import numpy as np

from bnnmc.data.checks import Floats, warn_of_data

# Weights whose mean is within this factor of 1 move an interval's width by under a quarter.
NEAR_ONE = 1.5
# From these sizes up, integer weights are more likely survey weights or percentages than counts.
UNLIKELY_LEAST_COUNT, UNLIKELY_MEAN_COUNT = 5, 50
# Shares are taken for counts over their weights if this many fit exactly, or if rounded ones fit
# as only this share of other tables would.
FEWEST_SHARES, BY_CHANCE = 3, 1e-4


def relative_scale(weights: Floats) -> float:
    """The factor on the weights: 1, or 1 / mean if they are too small to be counts."""
    mean = float(weights[weights > 0].mean())
    return 1 / mean if mean < 1 / NEAR_ONE else 1.0


def are_shares_of_trials(y: Floats, weights: Floats) -> bool:
    """Whether (row, target) values are whole counts over their weights, also in rounded percent."""
    is_used = ~np.isnan(y) & (weights[:, None] > 0)
    values, trials = y[is_used], np.broadcast_to(weights[:, None], y.shape)[is_used]
    if not len(values) or (trials % 1).any() or values.min() < 0 or values.max() > 100:
        return False
    whole = 1 if values.max() <= 1 else 100
    decimals = next((k for k in range(7) if np.allclose(values, values.round(k), 0, 1e-12)), 7)
    misses = np.abs(values / whole * trials - np.round(values / whole * trials))
    is_inner = (values > 0) & (values < whole)
    if whole == 1 and misses.max() < 1e-4:
        return bool(is_inner.sum() >= FEWEST_SHARES)
    slack = trials / whole * 0.5001 / 10**decimals
    log_chance = np.log(np.minimum(2 * slack[is_inner], 1)).sum()
    return bool((misses <= slack).all() and log_chance < np.log(BY_CHANCE))


def warn_of_weights(weights: Floats, total: float | None = None) -> None:
    """Warn if the fitted `total` weight, which sets the posterior's width, may be a surprise."""
    used = weights[weights > 0]
    total = used.sum() * relative_scale(weights) if total is None else total
    taken = f"these {len(used):,} rows are taken as {total:,.6g} observations in all"
    is_changed = not np.isclose(total, used.sum())
    if is_changed and total > used.sum():
        warn_of_data(f"sample_weight averages {used.mean():.3g}, so it is relative, and {taken}")
    elif is_changed:
        warn_of_data(
            "Rows are repeated or weighted with the very same targets, as new measurements would "
            f"not be, so {taken}, and not as {used.sum():,.6g}"
        )
    elif used.mean() > NEAR_ONE and (
        (used % 1).any() or used.min() >= UNLIKELY_LEAST_COUNT or used.mean() >= UNLIKELY_MEAN_COUNT
    ):
        warn_of_data(
            f"sample_weight counts repeats of a row, so {taken}, and the fit is more certain for "
            "it. If the weights are only relative, divide them by their mean"
        )

"""Rescaling of relative row weights, and warnings about how weights were counted."""

import numpy as np

from bnnmc.data.checks import Floats, warn_of_data

# Weights whose mean is within this factor of 1 move an interval's width by under a quarter.
NEAR_ONE = 1.5
# From these sizes up, integer weights are more likely survey weights or percentages than counts.
UNLIKELY_LEAST_COUNT, UNLIKELY_MEAN_COUNT = 5, 50


def relative_scale(weights: Floats) -> float:
    """The factor on the weights: 1, or 1 / mean if they are too small to be counts."""
    mean = float(weights[weights > 0].mean())
    return 1 / mean if mean < 1 / NEAR_ONE else 1.0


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

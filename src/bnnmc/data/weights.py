"""Weights that can only be relative, and warnings of how weights were counted."""

import numpy as np

from bnnmc.data.checks import Floats, warn_of_data

# Weights whose mean is within this factor of 1 move an interval's width by under a quarter.
NEAR_ONE = 1.5
# Whole weights are more likely a survey's, or percentages, than counts from these sizes up.
UNLIKELY_LEAST_COUNT, UNLIKELY_MEAN_COUNT = 5, 50


def relative_scale(weights: Floats) -> float:
    """Weights that average well under 1, as those that sum to 1, can only be relative."""
    mean = float(weights[weights > 0].mean())
    return 1 / mean if mean < 1 / NEAR_ONE else 1.0


def warn_of_weights(weights: Floats, total: float | None = None) -> None:
    """Their `total`, as it is fitted, sets the width of the function's intervals."""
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

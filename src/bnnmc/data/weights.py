"""How many observations weighted or repeated rows stand for."""

import numpy as np

from bnnmc.data.checks import Floats, warn_of_data
from bnnmc.data.repeats import Repeats
from bnnmc.data.rows import Rows

# Weights whose mean is within this factor of 1 move an interval's width by under a quarter.
NEAR_ONE = 1.5
# Whole weights are more likely a survey's, or percentages, than counts from these sizes up.
UNLIKELY_LEAST_COUNT, UNLIKELY_MEAN_COUNT = 5, 50
# With fewer different inputs than this, rows may be a table of frequencies.
FEWEST_DESIGNS = 10


def relative_scale(weights: Floats) -> float:
    """Weights that average well under 1, as those that sum to 1, can only be relative."""
    mean = float(weights[weights > 0].mean())
    return 1 / mean if mean < 1 / NEAR_ONE else 1.0


def scale_of_weights(merged: Rows, may_be_copies: bool) -> float:
    """What the weights of these distinct rows are multiplied by."""
    if len(merged) == 0:
        return 1.0
    mean = float(merged.weights.mean())
    if may_be_copies and mean >= NEAR_ONE and _are_copies(merged):
        return 1 / mean
    return relative_scale(merged.weights)


def _are_copies(merged: Rows) -> bool:
    """Whether rows recur, as after a join, that new measurements would not have reproduced.

    Counted in full, they would show the model that there is no noise.
    """
    n_designs = Repeats.of(merged).designs.max() + 1

    def count_scattered(table: Floats) -> int:
        return sum(2 * len(np.unique(own)) > len(merged) for own in table.T)

    if n_designs < FEWEST_DESIGNS:
        return False
    # Classes and counts do recur. Then the inputs must be unlikely to, and never with two results.
    never_differ = n_designs == len(merged) and count_scattered(merged.X) >= 2
    return never_differ or count_scattered(merged.y) > 0


def warn_of_weights(weights: Floats, scale: float | None = None) -> None:
    """A weight counts repeats of a row, so its scale sets the width of the function's intervals."""
    used = weights[weights > 0]
    scale = relative_scale(weights) if scale is None else scale
    taken = f"these {len(used):,} rows are taken as {used.sum() * scale:,.6g} observations in all"
    if scale > 1:
        warn_of_data(
            f"sample_weight averages {used.mean():.3g}, so it is only relative, and {taken}"
        )
    elif scale < 1:
        warn_of_data(
            f"Rows are repeated or weighted with the very same targets, as new measurements would "
            f"not be, so {taken}"
        )
    elif used.mean() > NEAR_ONE and (
        (used % 1).any() or used.min() >= UNLIKELY_LEAST_COUNT or used.mean() >= UNLIKELY_MEAN_COUNT
    ):
        warn_of_data(
            f"sample_weight counts repeats of a row, so {taken}, and the fit is more certain for "
            "it. If the weights are only relative, divide them by their mean"
        )
